apiVersion: apps/v1
kind: Deployment
metadata:
  name: planner
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: planner}
  template:
    metadata:
      labels: {app.kubernetes.io/name: planner}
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
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: planner}
      containers:
        - name: planner
          image: agent-vault
          command: [agent-vault-planner]
          terminationMessagePolicy: FallbackToLogsOnError
          envFrom:
            - configMapRef: {name: planner-settings}
            - secretRef: {name: llm-key, optional: true}
          env:
            - {name: AGENT_VAULT_PLANNER_ADDRESS, value: "0.0.0.0:8002"}
            - {name: AGENT_VAULT_PLANNER_METRICS_ADDRESS, value: "0.0.0.0:8012"}
            - {name: AGENT_VAULT_TLS_DIR, value: /etc/agent-vault/tls}
          ports:
            - {name: grpc, containerPort: 8002}
            - {name: metrics, containerPort: 8012}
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
          lifecycle:
            # Time for its address to leave DNS.
            preStop:
              sleep: {seconds: 10}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/agent-vault}
            - {name: keys, mountPath: /var/lib/agent-vault/keys, readOnly: true}
            - {name: tls, mountPath: /etc/agent-vault/tls/planner, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: planner-keys, defaultMode: 0440}
        - name: tls
          secret: {secretName: planner-tls, defaultMode: 0440}
        - {name: home, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: planner
spec:
  # Headless: callers take each address as one replica.
  clusterIP: None
  selector: {app.kubernetes.io/name: planner}
  ports:
    - {name: grpc, port: 8002, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: planner
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: planner}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: planner
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: planner}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
