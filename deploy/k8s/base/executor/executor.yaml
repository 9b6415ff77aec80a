apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # A new pod may have to build the sandbox image.
  progressDeadlineSeconds: 1800
  selector:
    matchLabels: {app.kubernetes.io/name: executor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: executor}
      annotations: {kubectl.kubernetes.io/default-container: executor}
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
      terminationGracePeriodSeconds: 360
      nodeSelector: {agent-vault/executor: "true"}
      tolerations:
        - {key: agent-vault/executor, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: executor}
      initContainers:
        # As a sidecar, it is stopped only once the executor has drained.
        - name: docker
          image: agent-vault-executor
          restartPolicy: Always
          command: [/scripts/start-docker]
          env:
            - {name: DOCKER_HOST, value: "unix:///run/engine/docker.sock"}
          startupProbe:
            exec:
              command: [docker, version]
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 90
          livenessProbe:
            exec:
              command: [docker, version]
            periodSeconds: 30
            timeoutSeconds: 30
            failureThreshold: 4
          # These hold the engine and all its sandboxes together.
          resources:
            requests: {cpu: "2", memory: 6Gi, ephemeral-storage: 20Gi}
            limits: {cpu: "4", memory: 6Gi, ephemeral-storage: 50Gi}
          securityContext:
            privileged: true
            runAsNonRoot: false
            runAsUser: 0
            runAsGroup: 0
            seccompProfile: {type: Unconfined}
          volumeMounts:
            - {name: scripts, mountPath: /scripts, readOnly: true}
            - {name: socket, mountPath: /run/engine}
            - {name: docker, mountPath: /var/lib/docker}
        - name: sandbox-image
          image: agent-vault-executor
          command: [/scripts/get-sandbox-image]
          envFrom:
            - configMapRef: {name: executor-sources}
          env:
            - {name: DOCKER_HOST, value: "unix:///run/engine/docker.sock"}
            - {name: AGENT_VAULT_CACHE, value: /var/cache/agent-vault}
            - {name: AGENT_VAULT_SANDBOX, value: docker}
            - {name: HOME, value: /tmp}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scripts, mountPath: /scripts, readOnly: true}
            - {name: socket, mountPath: /run/engine}
            - {name: cache, mountPath: /var/cache/agent-vault}
            - {name: tmp, mountPath: /tmp}
        - name: osv
          image: agent-vault-executor
          restartPolicy: Always
          command: [/scripts/refresh-osv]
          envFrom:
            - configMapRef: {name: executor-sources}
          # The executor starts after the first try, so that no audit comes too early.
          startupProbe:
            exec:
              command: [test, -e, /var/lib/agent-vault/data/.tried]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 1800
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scripts, mountPath: /scripts, readOnly: true}
            - {name: data, mountPath: /var/lib/agent-vault/data}
      containers:
        - name: executor
          image: agent-vault-executor
          command: [agent-vault-executor]
          terminationMessagePolicy: FallbackToLogsOnError
          envFrom:
            - configMapRef: {name: executor-settings}
          env:
            - {name: AGENT_VAULT_EXECUTOR_ADDRESS, value: "0.0.0.0:8003"}
            - {name: AGENT_VAULT_EXECUTOR_METRICS_ADDRESS, value: "0.0.0.0:8013"}
            - {name: AGENT_VAULT_TLS_DIR, value: /etc/agent-vault/tls}
            - {name: AGENT_VAULT_SANDBOX, value: docker}
            - {name: AGENT_VAULT_DOCKER_SOCKET, value: /run/engine/docker.sock}
            - {name: AGENT_VAULT_CACHE, value: /var/cache/agent-vault}
          ports:
            - {name: grpc, containerPort: 8003}
            - {name: metrics, containerPort: 8013}
          startupProbe:
            httpGet: {path: /live, port: metrics, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /live, port: metrics, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: metrics, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/agent-vault}
            - {name: keys, mountPath: /var/lib/agent-vault/keys, readOnly: true}
            - {name: tls, mountPath: /etc/agent-vault/tls/executor, readOnly: true}
            - {name: policy, mountPath: /var/lib/agent-vault/policy.toml, subPath: policy.toml, readOnly: true}
            - {name: data, mountPath: /var/lib/agent-vault/data, readOnly: true}
            - {name: egress-secrets, mountPath: /etc/agent-vault/egress-secrets, readOnly: true}
            - {name: socket, mountPath: /run/engine}
            - {name: cache, mountPath: /var/cache/agent-vault, readOnly: true}
            # Steps wait for free space on this disk.
            - {name: docker, mountPath: /var/lib/docker, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: executor-keys, defaultMode: 0440}
        - name: tls
          secret: {secretName: executor-tls, defaultMode: 0440}
        - name: egress-secrets
          secret: {secretName: egress-secrets, defaultMode: 0440, optional: true}
        - name: policy
          configMap: {name: executor-policy}
        - name: scripts
          configMap: {name: executor-scripts, defaultMode: 0555}
        - {name: home, emptyDir: {}}
        - {name: data, emptyDir: {}}
        - {name: socket, emptyDir: {}}
        - {name: docker, emptyDir: {}}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: executor
spec:
  # Headless: a gateway takes each address as one replica.
  clusterIP: None
  # A draining executor is not ready, and its tasks must still reach it.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: executor}
  ports:
    - {name: grpc, port: 8003, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: executor
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: executor}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: executor
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: executor}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    # The sandboxes' time is counted here. Ten of the default size fill a pod,
    # and they also wait, so the target is low.
    - type: ContainerResource
      containerResource:
        name: cpu
        container: docker
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    # A pod is slow to start, and takes its tasks' files with it when it goes.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 360}
