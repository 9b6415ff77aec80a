apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway-to-executors
  labels: {agent-vault/for: executors}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gateway}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: EXECUTOR_NETWORK}
      ports: [{port: 8003}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: executors-to-planner
  labels: {agent-vault/for: executors}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: planner}
  policyTypes: [Ingress]
  ingress:
    - from:
        - ipBlock: {cidr: EXECUTOR_NETWORK}
      ports: [{port: 8002}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: executors-to-ledger
  labels: {agent-vault/for: executors}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: ledger}
  policyTypes: [Ingress]
  ingress:
    - from:
        - ipBlock: {cidr: EXECUTOR_NETWORK}
      ports: [{port: 8004}]
