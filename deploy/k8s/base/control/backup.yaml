apiVersion: batch/v1
kind: CronJob
metadata:
  name: ledger-backup
spec:
  schedule: "0 12 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 4
      activeDeadlineSeconds: 14400
      template:
        metadata:
          labels: {app.kubernetes.io/name: ledger-backup}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10002
            runAsGroup: 10002
            fsGroup: 10002
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: backup
              image: agent-vault
              command:
                - sh
                - -euc
                - |
                  cd /backups
                  rm -rf ./*.partial-*
                  agent-vault backup "$(date -u +%Y%m%dT%H%M%SZ)"
                  # Only after a success, so that failures never use up the good ones.
                  printf '%s\n' [0-9]*Z | head -n "-$BACKUPS_KEPT" | xargs -r rm -r
              envFrom:
                - configMapRef: {name: backup-settings}
              env:
                - {name: AGENT_VAULT_CA_FILE, value: /etc/agent-vault/ca/ca.crt}
                - name: AGENT_VAULT_TOKEN
                  valueFrom:
                    secretKeyRef: {name: backup-token, key: token}
              resources:
                requests: {cpu: 50m, memory: 64Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: backups, mountPath: /backups}
                - {name: ca, mountPath: /etc/agent-vault/ca, readOnly: true}
          volumes:
            - name: backups
              persistentVolumeClaim: {claimName: ledger-backups}
            - name: ca
              secret:
                secretName: ledger-tls
                items:
                  - {key: ca.crt, path: ca.crt}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ledger-backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    # Each backup is whole, and an eighth is made before the first is dropped.
    requests: {storage: 160Gi}
