# cert-manager issues and renews the four <service>-tls Secrets.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - issuer.yaml
  - certificates.yaml
