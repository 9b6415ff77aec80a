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
  name: executor
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: executor}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: agent-vault}
          podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
      ports: [{port: 8003}]
    - from:
        - namespaceSelector:
            matchLabels: {agent-vault/monitoring: "true"}
          podSelector:
            matchLabels: {app.kubernetes.io/name: prometheus}
      ports: [{port: 8013}]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: agent-vault}
          podSelector:
            matchLabels: {app.kubernetes.io/name: planner}
      ports: [{port: 8002}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: agent-vault}
          podSelector:
            matchLabels: {app.kubernetes.io/name: ledger}
      ports: [{port: 8004}]
---
# The hosts that policy.toml allows, OSV, and the sandbox image's packages.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: executor-outside
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: executor}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
      ports: [{port: 80}, {port: 443}]
