# The executor and its Docker engine.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agent-vault-executor
labels:
  - pairs:
      app.kubernetes.io/part-of: agent-vault
    includeTemplates: true
resources:
  - namespace.yaml
  - executor.yaml
  - network-policies.yaml
configMapGenerator:
  - name: executor-settings
    literals:
      - AGENT_VAULT_PLANNER_ADDRESS=planner.agent-vault.svc:8002
      - AGENT_VAULT_LEDGER_ADDRESS=ledger.agent-vault.svc:8004
      # Below the pod's terminationGracePeriodSeconds.
      - AGENT_VAULT_DRAIN_LIMIT=5m
      # Below the docker container's memory limit, by what the engine needs.
      - AGENT_VAULT_SANDBOX_MEMORY_MIB=5120
  # Blank means Debian and PyPI for the image, and OSV's own zips.
  - name: executor-sources
    literals:
      - SANDBOX_ARCHIVE_URL=
      - SANDBOX_ARCHIVE_SHA256=
      - OSV_SOURCES=
  - name: executor-policy
    files:
      - policy.toml
  - name: executor-scripts
    files:
      - scripts/get-sandbox-image
      - scripts/refresh-osv
      - scripts/start-docker
