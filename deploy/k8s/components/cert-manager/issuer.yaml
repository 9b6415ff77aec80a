# A CA for Agent Vault alone. It is a ClusterIssuer since it serves two namespaces.
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: agent-vault-self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: agent-vault-ca
  # Where cert-manager looks for a ClusterIssuer's key.
  namespace: cert-manager
spec:
  isCA: true
  commonName: Agent Vault CA
  secretName: agent-vault-ca
  duration: 87600h
  # With a new key, services would not trust each other until all were renewed.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: ClusterIssuer, name: agent-vault-self-signed}
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: agent-vault
spec:
  ca: {secretName: agent-vault-ca}
