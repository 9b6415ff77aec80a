# For a Prometheus in the cluster of deploy/k8s. It must be allowed to list and watch
# pods in both namespaces. Put the CA's ca.crt beside this file.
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
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [agent-vault]}
        selectors:
          - {role: pod, label: app.kubernetes.io/name=gateway, field: status.phase=Running}
    relabel_configs: &by-pod
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
  - job_name: agent-vault-planner
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: planner.agent-vault.internal
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [agent-vault]}
        selectors:
          - {role: pod, label: app.kubernetes.io/name=planner, field: status.phase=Running}
    relabel_configs: *by-pod
  - job_name: agent-vault-executor
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: executor.agent-vault.internal
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [agent-vault-executor]}
        selectors:
          - {role: pod, label: app.kubernetes.io/name=executor, field: status.phase=Running}
    relabel_configs: *by-pod
  - job_name: agent-vault-ledger
    scheme: https
    tls_config:
      ca_file: ca.crt
      server_name: ledger.agent-vault.internal
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [agent-vault]}
        selectors:
          - {role: pod, label: app.kubernetes.io/name=ledger, field: status.phase=Running}
    relabel_configs: *by-pod
