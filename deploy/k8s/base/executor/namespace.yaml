apiVersion: v1
kind: Namespace
metadata:
  name: agent-vault-executor
  labels:
    # For the Docker engine alone. Whoever may make a pod here can take its node.
    pod-security.kubernetes.io/enforce: privileged
