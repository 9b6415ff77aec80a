# For services on hosts. Put ca.crt from `agent-vault certs` beside this file, and
# list every replica. Under a plain `agent-vault up`, remove scheme and tls_config.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - recording-rules.yml
  - alert-rules.yml

# A job for each service, since each has its own name in its certificate.
scrape_configs:
  - job_name: agent-vault-gateway
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: gateway.agent-vault.internal
    static_configs:
      - targets: ["127.0.0.1:8011"]
  - job_name: agent-vault-planner
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: planner.agent-vault.internal
    static_configs:
      - targets: ["127.0.0.1:8012"]
  - job_name: agent-vault-executor
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: executor.agent-vault.internal
    static_configs:
      - targets: ["127.0.0.1:8013"]
  - job_name: agent-vault-ledger
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: ledger.agent-vault.internal
    static_configs:
      - targets: ["127.0.0.1:8014"]
