# The whole installation. docs/kubernetes.md shows the overlay to put on it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - control
  - executor
