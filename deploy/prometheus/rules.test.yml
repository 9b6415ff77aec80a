# promtool test rules rules.test.yml
#
# Each alert is shown quiet and then firing. They are read from ALERTS, so that
# their wording is not repeated here.
rule_files: [recording-rules.yml, alert-rules.yml]
evaluation_interval: 1m

tests:
  - name: a service is down when its last replica is, or when it has no target
    interval: 1m
    input_series:
      - series: 'up{job="agent-vault-gateway", instance="a"}'
        values: 1x40
      - series: 'up{job="agent-vault-gateway", instance="b"}'
        values: 0x40
      - series: 'up{job="agent-vault-planner", instance="a"}'
        values: 1x40
      - series: 'up{job="agent-vault-executor", instance="a"}'
        values: 1x9 stale
      - series: 'up{job="agent-vault-ledger", instance="a"}'
        values: 1 0 0 1x6 0x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultServiceDown", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="AgentVaultServiceDown", alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{job="agent-vault-executor"}', value: 1}
          - {labels: '{job="agent-vault-ledger"}', value: 1}
      - expr: count(ALERTS{alertname="AgentVaultReplicaDown", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="AgentVaultReplicaDown", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="b"}', value: 1}

  - name: two restarts pass, and a third does not
    interval: 1m
    input_series:
      - series: 'agent_vault_start_time_seconds{instance="a"}'
        values: 1 2 3x5 4x5
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultRestarting", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="AgentVaultRestarting", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a"}', value: 1}

  - name: a caller's mistakes are not the service's errors
    interval: 1m
    input_series:
      - series: 'agent_vault_rpcs_total{job="a", code="OK"}'
        values: 0+60x30
      - series: 'agent_vault_rpcs_total{job="a", code="NOT_FOUND"}'
        values: 0+60x30
      - series: 'agent_vault_rpcs_total{job="b", code="OK"}'
        values: 0+60x30
      - series: 'agent_vault_rpcs_total{job="b", code="INTERNAL"}'
        values: 0+6x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultRpcErrors", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="AgentVaultRpcErrors", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{job="b"}', value: 1}

  - name: a certificate comes within 14 days of its end
    interval: 1m
    input_series:
      - series: 'agent_vault_certificate_expiry_time_seconds{instance="a"}'
        values: 1211400x60
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultCertificateExpiring", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="AgentVaultCertificateExpiring", alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{instance="a"}', value: 1}

  - name: damage is told at once, and a read-only ledger after five minutes
    interval: 1m
    input_series:
      - series: 'agent_vault_self_verification_ok'
        values: 1x4 0x10
      - series: 'agent_vault_ledger_writable'
        values: 1x4 0x10
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultVerificationFailed", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count(ALERTS{alertname="AgentVaultVerificationFailed", alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{}', value: 1}
      - expr: count(ALERTS{alertname="AgentVaultLedgerReadOnly", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="AgentVaultLedgerReadOnly", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: the hourly check stops
    interval: 1m
    input_series:
      - series: 'agent_vault_self_verification_time_seconds'
        values: 0x59 3600x240
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultVerificationOverdue", alertstate="firing"})
        eval_time: 4h
        exp_samples: []
      - expr: count(ALERTS{alertname="AgentVaultVerificationOverdue", alertstate="firing"})
        eval_time: 4h20m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: a ledger comes back shorter at another address
    interval: 1m
    input_series:
      - series: 'agent_vault_ledger_commits{instance="a"}'
        values: 100+10x5 stale
      - series: 'agent_vault_ledger_commits{instance="b"}'
        values: _x8 150 150 stale
      - series: 'agent_vault_ledger_commits{instance="c"}'
        values: _x12 120x5
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultLedgerShrank", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="AgentVaultLedgerShrank", alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: a disk that is nearly full or filling fast, but not one that fills slowly
    interval: 1m
    input_series:
      - series: 'agent_vault_ledger_free_bytes{instance="low"}'
        values: 1e9x90
      - series: 'agent_vault_ledger_free_bytes{instance="fast"}'
        values: 20e9-10e6x90
      - series: 'agent_vault_ledger_free_bytes{instance="slow"}'
        values: 20e9-1e6x90
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultLedgerDiskFilling", alertstate="firing"})
        eval_time: 50m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="AgentVaultLedgerDiskFilling", alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{instance="low"}', value: 1}
          - {labels: '{instance="fast"}', value: 1}

  - name: a witness refuses, and another falls silent
    interval: 1m
    input_series:
      - series: 'agent_vault_witness_up{witness="good"}'
        values: 1x30
      - series: 'agent_vault_witness_time_seconds{witness="good"}'
        values: 0+60x30
      - series: 'agent_vault_witness_up{witness="refuses"}'
        values: 0x30
      - series: 'agent_vault_witness_up{witness="silent"}'
        values: 1x30
      - series: 'agent_vault_witness_time_seconds{witness="silent"}'
        values: 0x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultWitnessStale", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (witness) (ALERTS{alertname="AgentVaultWitnessStale", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{witness="refuses"}', value: 1}
          - {labels: '{witness="silent"}', value: 1}

  - name: backups have stopped, or never began
    interval: 1m
    input_series:
      - series: 'kube_cronjob_created{cronjob="ledger-backup", namespace="good"}'
        values: -200000x30
      - series: 'kube_cronjob_status_last_successful_time{cronjob="ledger-backup", namespace="good"}'
        values: 0x30
      - series: 'kube_cronjob_created{cronjob="ledger-backup", namespace="stopped"}'
        values: -300000x30
      - series: 'kube_cronjob_status_last_successful_time{cronjob="ledger-backup", namespace="stopped"}'
        values: -200000x30
      - series: 'kube_cronjob_created{cronjob="ledger-backup", namespace="never"}'
        values: -200000x30
      - series: 'kube_cronjob_created{cronjob="ledger-backup", namespace="new"}'
        values: 0x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultBackupOverdue", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (namespace) (ALERTS{alertname="AgentVaultBackupOverdue", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{namespace="stopped"}', value: 1}
          - {labels: '{namespace="never"}', value: 1}

  - name: one ready executor is enough
    interval: 1m
    input_series:
      - series: 'agent_vault_executor_ready{instance="a"}'
        values: 0x30
      - series: 'agent_vault_executor_ready{instance="b"}'
        values: 1x9 0x20
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultNoExecutorReady", alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="AgentVaultNoExecutorReady", alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: each gateway's queue is held against its own limit
    interval: 1m
    input_series:
      - series: 'agent_vault_queue_depth{instance="a"}'
        values: 90x30
      - series: 'agent_vault_queue_limit{instance="a"}'
        values: 100x30
      - series: 'agent_vault_queue_depth{instance="b"}'
        values: 90x30
      - series: 'agent_vault_queue_limit{instance="b"}'
        values: 1000x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultQueueNearlyFull", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="AgentVaultQueueNearlyFull", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{instance="a"}', value: 1}

  - name: an old checkpoint matters only while tasks are open
    interval: 1m
    input_series:
      - series: 'agent_vault_checkpoint_time_seconds'
        values: 0x120
      - series: 'agent_vault_tasks{state="awaiting_approval"}'
        values: 4x120
      - series: 'agent_vault_tasks{state="running"}'
        values: 0x99 1x20
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultTasksStalled", alertstate="firing"})
        eval_time: 99m
        exp_samples: []
      - expr: count(ALERTS{alertname="AgentVaultTasksStalled", alertstate="firing"})
        eval_time: 110m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: old failures do not count, nor a few among many
    interval: 1m
    input_series:
      - series: 'agent_vault_tasks{state="failed"}'
        values: 500x9 504x19 510x80
      - series: 'agent_vault_tasks{state="done"}'
        values: 20x9 26x100
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultTasksFailing", alertstate="firing"})
        eval_time: 25m
        exp_samples: []
      - expr: count(ALERTS{alertname="AgentVaultTasksFailing", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 1}
      - expr: count(ALERTS{alertname="AgentVaultTasksFailing", alertstate="firing"})
        eval_time: 100m
        exp_samples: []

  - name: blocks are counted exactly across a gap and a move
    interval: 1m
    input_series:
      - series: 'agent_vault_blocks_total{class="tool_poisoning", instance="a"}'
        values: 7x9 stale
      - series: 'agent_vault_blocks_total{class="tool_poisoning", instance="b"}'
        values: _x20 7x4 9x70
      - series: 'agent_vault_blocks_total{class="network_exfil", instance="b"}'
        values: _x20 0+1x75
    promql_expr_test:
      - expr: count(ALERTS{alertname="AgentVaultHostileAttempt", alertstate="firing"})
        eval_time: 22m
        exp_samples: []
      - expr: count by (class) (ALERTS{alertname="AgentVaultHostileAttempt", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{class="tool_poisoning"}', value: 1}
      - expr: class:agent_vault_blocks:added1h{class="tool_poisoning"}
        eval_time: 30m
        exp_samples:
          - {labels: 'class:agent_vault_blocks:added1h{class="tool_poisoning"}', value: 2}
      - expr: count(ALERTS{alertname="AgentVaultHostileAttempt", alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: latency is that of all replicas together
    interval: 1m
    input_series:
      - series: 'agent_vault_step_seconds_bucket{instance="a", le="1"}'
        values: 0+60x10
      - series: 'agent_vault_step_seconds_bucket{instance="a", le="+Inf"}'
        values: 0+60x10
      - series: 'agent_vault_step_seconds_bucket{instance="b", le="1"}'
        values: 0x10
      - series: 'agent_vault_step_seconds_bucket{instance="b", le="+Inf"}'
        values: 0+60x10
      - series: 'agent_vault_model_seconds_bucket{instance="a", le="1"}'
        values: 0+60x10
      - series: 'agent_vault_model_seconds_bucket{instance="a", le="+Inf"}'
        values: 0+60x10
      - series: 'agent_vault_model_seconds_bucket{instance="b", le="1"}'
        values: 0x10
      - series: 'agent_vault_model_seconds_bucket{instance="b", le="+Inf"}'
        values: 0+60x10
    promql_expr_test:
      - expr: le:agent_vault_step_seconds_bucket:rate5m
        eval_time: 10m
        exp_samples:
          - {labels: 'le:agent_vault_step_seconds_bucket:rate5m{le="1"}', value: 1}
          - {labels: 'le:agent_vault_step_seconds_bucket:rate5m{le="+Inf"}', value: 2}
      - expr: le:agent_vault_model_seconds_bucket:rate5m
        eval_time: 10m
        exp_samples:
          - {labels: 'le:agent_vault_model_seconds_bucket:rate5m{le="1"}', value: 1}
          - {labels: 'le:agent_vault_model_seconds_bucket:rate5m{le="+Inf"}', value: 2}
