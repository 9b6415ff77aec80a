apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dns
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {agent-vault/clients: "true"}
      ports: [{port: 8000}, {port: 8001}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ledger-backup}
      ports: [{port: 8001}]
    - from:
        - namespaceSelector:
            matchLabels: {agent-vault/monitoring: "true"}
          podSelector:
            matchLabels: {app.kubernetes.io/name: prometheus}
      ports: [{port: 8011}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: planner}
      ports: [{port: 8002}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: agent-vault-executor}
          podSelector:
            matchLabels: {app.kubernetes.io/name: executor}
      ports: [{port: 8003}]
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ledger}
      ports: [{port: 8004}]
---
# Git remotes and forges.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway-outside
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gateway}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
      ports: [{port: 443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: planner
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: planner}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: agent-vault-executor}
          podSelector:
            matchLabels: {app.kubernetes.io/name: executor}
      ports: [{port: 8002}]
    - from:
        - namespaceSelector:
            matchLabels: {agent-vault/monitoring: "true"}
          podSelector:
            matchLabels: {app.kubernetes.io/name: prometheus}
      ports: [{port: 8012}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ledger}
      ports: [{port: 8004}]
---
# The model.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: planner-outside
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: planner}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
      ports: [{port: 443}]
---
# Clients are here as auditors.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ledger
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: ledger}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: planner}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: agent-vault-executor}
          podSelector:
            matchLabels: {app.kubernetes.io/name: executor}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ledger-backup}
        - namespaceSelector:
            matchLabels: {agent-vault/clients: "true"}
      ports: [{port: 8004}]
    - from:
        - namespaceSelector:
            matchLabels: {agent-vault/monitoring: "true"}
          podSelector:
            matchLabels: {app.kubernetes.io/name: prometheus}
      ports: [{port: 8014}]
---
# Witnesses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ledger-outside
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: ledger}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
      ports: [{port: 443}, {port: 8020}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ledger-backup
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: ledger-backup}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ledger}
      ports: [{port: 8004}]
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
      ports: [{port: 8001}]
