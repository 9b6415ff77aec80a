apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
spec:
  # Never more: two would sign two histories.
  replicas: 1
  serviceName: ledger
  # So that an update also replaces a pod that is not ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: ledger}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ledger}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10002
        runAsGroup: 10002
        fsGroup: 10002
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: bootstrap
          image: agent-vault
          command:
            - sh
            - -euc
            - |
              cd /var/lib/agent-vault
              # Checkpoints outlive a store, and show that this volume had one.
              [ ! -e ledger/CURRENT ] && [ ! -e checkpoints ] || exit 0
              if [ ! -e /etc/agent-vault/bootstrap/bootstrap.pb ]; then
                echo "The volume is empty, and there is no Secret ledger-bootstrap." \
                  "If this ledger has run before, restore a backup: see docs/kubernetes.md." >&2
                exit 2
              fi
              mkdir -p ledger
              cat /etc/agent-vault/bootstrap/bootstrap.pb >ledger/bootstrap.pb
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/agent-vault}
            - {name: bootstrap, mountPath: /etc/agent-vault/bootstrap, readOnly: true}
      containers:
        - name: ledger
          image: agent-vault
          command: [agent-vault-ledger]
          terminationMessagePolicy: FallbackToLogsOnError
          envFrom:
            - configMapRef: {name: ledger-settings}
          env:
            - {name: AGENT_VAULT_LEDGER_ADDRESS, value: "0.0.0.0:8004"}
            - {name: AGENT_VAULT_LEDGER_METRICS_ADDRESS, value: "0.0.0.0:8014"}
            - {name: AGENT_VAULT_TLS_DIR, value: /etc/agent-vault/tls}
          ports:
            - {name: grpc, containerPort: 8004}
            - {name: metrics, containerPort: 8014}
          startupProbe:
            httpGet: {path: /live, port: metrics, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /live, port: metrics, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: metrics, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/agent-vault}
            - {name: keys, mountPath: /var/lib/agent-vault/keys, readOnly: true}
            - {name: tls, mountPath: /etc/agent-vault/tls/ledger, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: ledger-keys, defaultMode: 0440}
        - name: tls
          secret: {secretName: ledger-tls, defaultMode: 0440}
        - name: bootstrap
          secret: {secretName: ledger-bootstrap, defaultMode: 0440, optional: true}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        # One pod, not one node: a restore then cannot run beside the ledger.
        accessModes: [ReadWriteOncePod]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
spec:
  # A read-only ledger is not ready, and must still answer `verify`.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: ledger}
  ports:
    - {name: grpc, port: 8004, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ledger
spec:
  # Work waits while the ledger moves, so it need not hold up a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: ledger}
