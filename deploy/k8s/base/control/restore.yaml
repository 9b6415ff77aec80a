# Never scheduled. It is the template of a Job that an operator starts:
#   kubectl create job --from=cronjob/ledger-restore NAME
apiVersion: batch/v1
kind: CronJob
metadata:
  name: ledger-restore
spec:
  suspend: true
  schedule: "0 0 31 2 *"
  jobTemplate:
    spec:
      backoffLimit: 0
      # Left waiting for the volume, it would run when the ledger next stops.
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels: {app.kubernetes.io/name: ledger-restore}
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
            - name: restore
              image: agent-vault
              command:
                - sh
                - -euc
                - |
                  cd /backups
                  agent-vault restore "${BACKUP:-$(printf '%s\n' [0-9]*Z | tail -n 1)}"
              resources:
                requests: {cpu: 50m, memory: 64Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: home, mountPath: /var/lib/agent-vault}
                - {name: keys, mountPath: /var/lib/agent-vault/keys, readOnly: true}
                - {name: backups, mountPath: /backups, readOnly: true}
          volumes:
            - name: home
              persistentVolumeClaim: {claimName: home-ledger-0}
            - name: backups
              persistentVolumeClaim: {claimName: ledger-backups}
            - name: keys
              secret: {secretName: ledger-keys, defaultMode: 0440}
