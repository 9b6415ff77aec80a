# The services that run no task's code.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agent-vault
labels:
  - pairs:
      app.kubernetes.io/part-of: agent-vault
    includeTemplates: true
resources:
  - namespace.yaml
  - gateway.yaml
  - planner.yaml
  - ledger.yaml
  - backup.yaml
  - restore.yaml
  - network-policies.yaml
configMapGenerator:
  - name: gateway-settings
    literals:
      - AGENT_VAULT_PLANNER_ADDRESS=planner.agent-vault.svc:8002
      - AGENT_VAULT_EXECUTOR_ADDRESS=executor.agent-vault-executor.svc:8003
      - AGENT_VAULT_LEDGER_ADDRESS=ledger.agent-vault.svc:8004
      - AGENT_VAULT_HTTP_HOSTS=gateway.agent-vault.svc,gateway.agent-vault.internal
      - AGENT_VAULT_WORKERS=16
  - name: gateway-config
    files:
      - gateway.toml
  - name: planner-settings
    literals:
      - AGENT_VAULT_LEDGER_ADDRESS=ledger.agent-vault.svc:8004
  - name: ledger-settings
    literals:
      - AGENT_VAULT_MIN_FREE_MIB=1024
  - name: backup-settings
    literals:
      - AGENT_VAULT_URL=grpcs://gateway.agent-vault.svc:8001
      - BACKUPS_KEPT=7
