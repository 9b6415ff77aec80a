# critical: work has stopped, or the record is in doubt. warning: for working hours.
groups:
  - name: agent-vault-alerts
    rules:
      - alert: AgentVaultServiceDown
        expr: |
          label_replace(absent(up{job="agent-vault-gateway"} == 1), "job", "agent-vault-gateway", "", "")
            or label_replace(absent(up{job="agent-vault-planner"} == 1), "job", "agent-vault-planner", "", "")
            or label_replace(absent(up{job="agent-vault-executor"} == 1), "job", "agent-vault-executor", "", "")
            or label_replace(absent(up{job="agent-vault-ledger"} == 1), "job", "agent-vault-ledger", "", "")
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.job }} answers."
          description: "Read its log. The last line of a service that cannot start gives the cause."
      - alert: AgentVaultReplicaDown
        expr: up{job=~"agent-vault-.+"} == 0 and on (job) up == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer."
          description: "The others carry its work. Read its log."
      - alert: AgentVaultRestarting
        expr: changes(agent_vault_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} keeps restarting."
          description: "Read its log, and check its memory limit."
      - alert: AgentVaultRpcErrors
        expr: |
          sum by (job) (job_code:agent_vault_rpcs:rate5m{code=~"INTERNAL|UNKNOWN|DATA_LOSS"})
            / sum by (job) (job_code:agent_vault_rpcs:rate5m) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} fails {{ $value | humanizePercentage }} of its calls."
          description: "Read its log."
      - alert: AgentVaultCertificateExpiring
        expr: agent_vault_certificate_expiry_time_seconds - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} of {{ $labels.job }} has under 14 days left."
          description: "Run `agent-vault certs` again, or see why cert-manager has not renewed it."
      - alert: AgentVaultVerificationFailed
        expr: agent_vault_self_verification_ok == 0
        labels: {severity: critical}
        annotations:
          summary: "The ledger has found damage in its store."
          description: "`agent-vault verify` gives the position. Restore a backup."
      - alert: AgentVaultVerificationOverdue
        expr: time() - agent_vault_self_verification_time_seconds > 3 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ledger has not checked itself for three hours."
          description: "Read its log, and run `agent-vault verify`."
      - alert: AgentVaultLedgerReadOnly
        expr: agent_vault_ledger_writable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The ledger takes no new task."
          description: "Its disk is full, or its store is damaged or behind a checkpoint. See docs/ledger-care.md."
      - alert: AgentVaultLedgerShrank
        expr: max(agent_vault_ledger_commits) < max(max_over_time(agent_vault_ledger_commits[1d]))
        labels: {severity: critical}
        annotations:
          summary: "The ledger has fewer commits than it had."
          description: "Unless you restored a backup, run `agent-vault verify --since` with a checkpoint kept elsewhere."
      - alert: AgentVaultLedgerDiskFilling
        expr: |
          agent_vault_ledger_free_bytes < 2 * 1024 ^ 3
            or predict_linear(agent_vault_ledger_free_bytes[1d], 4 * 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The ledger's disk is nearly full, or will be within four days."
          description: "Enlarge it, or set AGENT_VAULT_RETENTION."
      - alert: AgentVaultWitnessStale
        expr: time() - agent_vault_witness_time_seconds > 600 or agent_vault_witness_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The witness {{ $labels.witness }} does not cosign."
          description: "The ledger's log says whether it is unreachable, or refuses the checkpoint."
      - alert: AgentVaultBackupOverdue
        expr: |
          time() - max by (namespace) (
            kube_cronjob_status_last_successful_time{cronjob="ledger-backup"}
              or on (namespace) kube_cronjob_created{cronjob="ledger-backup"}
          ) > 36 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ledger has had no backup for 36 hours."
          description: "Read the log of the last ledger-backup Job, and check the Secret backup-token."
      - alert: AgentVaultNoExecutorReady
        expr: max(agent_vault_executor_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No executor can run a step."
          description: "GET /ready on an executor's metrics port gives the reason."
      - alert: AgentVaultQueueNearlyFull
        expr: agent_vault_queue_depth / agent_vault_queue_limit > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          description: "Raise AGENT_VAULT_WORKERS, or add gateways and executors."
      - alert: AgentVaultTasksStalled
        expr: |
          sum(state:agent_vault_tasks:max{state=~"queued|running"}) > 0
            and time() - max(agent_vault_checkpoint_time_seconds) > 75 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Tasks are open, and the ledger has not grown for 75 minutes."
          description: "`agent-vault status` says what a task waits for."
      - alert: AgentVaultTasksFailing
        expr: |
          sum(state:agent_vault_tasks_ended:added1h{state="failed"}) >= 3
            and sum(state:agent_vault_tasks_ended:added1h{state="failed"})
              / sum(state:agent_vault_tasks_ended:added1h) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} tasks failed in the last hour, which is most of those that ended."
          description: "`agent-vault report` gives their errors."
      - alert: AgentVaultHostileAttempt
        expr: class:agent_vault_blocks:added1h{class=~"privilege_escalation|tool_poisoning"} > 0
        labels: {severity: info}
        annotations:
          summary: "Blocks of class {{ $labels.class }} in the last hour: {{ $value }}."
          description: "They were refused. Read them in `agent-vault report` before you approve anything."
