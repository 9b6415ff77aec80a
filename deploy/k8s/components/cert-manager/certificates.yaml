# The first name is the role. localhost is for `kubectl port-forward`.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: gateway
  namespace: agent-vault
spec:
  secretName: gateway-tls
  commonName: gateway.agent-vault.internal
  dnsNames: [gateway.agent-vault.internal, gateway.agent-vault.svc, localhost]
  ipAddresses: [127.0.0.1]
  usages: [digital signature, server auth, client auth]
  duration: 2160h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: ClusterIssuer, name: agent-vault}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: planner
  namespace: agent-vault
spec:
  secretName: planner-tls
  commonName: planner.agent-vault.internal
  dnsNames: [planner.agent-vault.internal, planner.agent-vault.svc, localhost]
  ipAddresses: [127.0.0.1]
  usages: [digital signature, server auth, client auth]
  duration: 2160h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: ClusterIssuer, name: agent-vault}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: executor
  namespace: agent-vault-executor
spec:
  secretName: executor-tls
  commonName: executor.agent-vault.internal
  dnsNames: [executor.agent-vault.internal, executor.agent-vault-executor.svc, localhost]
  ipAddresses: [127.0.0.1]
  usages: [digital signature, server auth, client auth]
  duration: 2160h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: ClusterIssuer, name: agent-vault}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ledger
  namespace: agent-vault
spec:
  secretName: ledger-tls
  commonName: ledger.agent-vault.internal
  dnsNames: [ledger.agent-vault.internal, ledger.agent-vault.svc, localhost]
  ipAddresses: [127.0.0.1]
  usages: [digital signature, server auth, client auth]
  duration: 2160h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: ClusterIssuer, name: agent-vault}
