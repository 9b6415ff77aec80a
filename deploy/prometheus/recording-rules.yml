groups:
  - name: agent-vault-recording
    rules:
      # The ledger reads these two from its index. Without `instance`, they are one
      # series even if it moves.
      - record: class:agent_vault_blocks_total:max
        expr: max by (class) (agent_vault_blocks_total)
      - record: state:agent_vault_tasks:max
        expr: max by (state) (agent_vault_tasks)
      # Whole numbers, which increase() would not give.
      - record: class:agent_vault_blocks:added1h
        expr: class:agent_vault_blocks_total:max - min_over_time(class:agent_vault_blocks_total:max[1h])
      - record: state:agent_vault_tasks_ended:added1h
        expr: |
          state:agent_vault_tasks:max{state=~"done|failed|cancelled|rejected"}
            - min_over_time(state:agent_vault_tasks:max[1h])
      - record: le:agent_vault_step_seconds_bucket:rate5m
        expr: sum by (le) (rate(agent_vault_step_seconds_bucket[5m]))
      - record: le:agent_vault_model_seconds_bucket:rate5m
        expr: sum by (le) (rate(agent_vault_model_seconds_bucket[5m]))
      - record: job_code:agent_vault_rpcs:rate5m
        expr: sum by (job, code) (rate(agent_vault_rpcs_total[5m]))
