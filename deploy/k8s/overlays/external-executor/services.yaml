# Add your cloud's annotation for an internal load balancer. It must pass TLS through.
apiVersion: v1
kind: Service
metadata:
  name: planner-external
  labels: {agent-vault/for: executors}
spec:
  type: LoadBalancer
  # Keeps the executor's address, which the NetworkPolicy goes by.
  externalTrafficPolicy: Local
  loadBalancerSourceRanges: [EXECUTOR_NETWORK]
  selector: {app.kubernetes.io/name: planner}
  ports:
    - {name: grpc, port: 8002, targetPort: grpc}
---
apiVersion: v1
kind: Service
metadata:
  name: ledger-external
  labels: {agent-vault/for: executors}
spec:
  type: LoadBalancer
  # Keeps the executor's address, which the NetworkPolicy goes by.
  externalTrafficPolicy: Local
  loadBalancerSourceRanges: [EXECUTOR_NETWORK]
  selector: {app.kubernetes.io/name: ledger}
  ports:
    - {name: grpc, port: 8004, targetPort: grpc}
