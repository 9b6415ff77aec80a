# Executors run on hosts of their own, and the cluster has no privileged pod.
# Copy this directory, and set the two values marked YOURS.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agent-vault
resources:
  - ../../base/control
  - services.yaml
  - network-policies.yaml
configMapGenerator:
  - name: gateway-settings
    behavior: merge
    literals:
      # YOURS: a name with one address for each executor.
      - AGENT_VAULT_EXECUTOR_ADDRESS=executors.example.invalid:8003
  - name: executor-network
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
    literals:
      # YOURS: the network that they are on.
      - cidr=192.0.2.0/24
replacements:
  - source: {kind: ConfigMap, name: executor-network, fieldPath: data.cidr}
    targets:
      - select: {kind: Service, labelSelector: agent-vault/for=executors}
        fieldPaths: [spec.loadBalancerSourceRanges.0]
      - select: {kind: NetworkPolicy, name: gateway-to-executors}
        fieldPaths: [spec.egress.0.to.0.ipBlock.cidr]
      - select: {kind: NetworkPolicy, labelSelector: agent-vault/for=executors}
        reject: [{name: gateway-to-executors}]
        fieldPaths: [spec.ingress.0.from.0.ipBlock.cidr]
