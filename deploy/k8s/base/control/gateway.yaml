apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gateway}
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
      # The pause container then reaps what git leaves behind.
      shareProcessNamespace: true
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
      containers:
        - name: gateway
          image: agent-vault
          command: [agent-vault-gateway]
          terminationMessagePolicy: FallbackToLogsOnError
          envFrom:
            - configMapRef: {name: gateway-settings}
          env:
            - {name: AGENT_VAULT_GATEWAY_ADDRESS, value: "0.0.0.0:8001"}
            - {name: AGENT_VAULT_GATEWAY_METRICS_ADDRESS, value: "0.0.0.0:8011"}
            - {name: AGENT_VAULT_TLS_DIR, value: /etc/agent-vault/tls}
            - {name: AGENT_VAULT_HTTP_ADDRESS, value: "0.0.0.0:8000"}
          ports:
            - {name: https, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8011}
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
            # Time for every node to stop sending it connections.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 200m, memory: 256Mi, ephemeral-storage: 2Gi}
            limits: {memory: 2Gi, ephemeral-storage: 20Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/agent-vault}
            - {name: keys, mountPath: /var/lib/agent-vault/keys, readOnly: true}
            - {name: tls, mountPath: /etc/agent-vault/tls/gateway, readOnly: true}
            - {name: config, mountPath: /var/lib/agent-vault/gateway.toml, subPath: gateway.toml, readOnly: true}
            - {name: chores, mountPath: /var/lib/agent-vault/chores, readOnly: true}
            - {name: tools, mountPath: /var/lib/agent-vault/tools, readOnly: true}
            - {name: forge-tokens, mountPath: /etc/agent-vault/forge-tokens, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: keys
          secret: {secretName: gateway-keys, defaultMode: 0440}
        - name: tls
          secret: {secretName: gateway-tls, defaultMode: 0440}
        - name: forge-tokens
          secret: {secretName: forge-tokens, defaultMode: 0440, optional: true}
        - name: config
          configMap: {name: gateway-config}
        - name: chores
          configMap: {name: chores, optional: true}
        - name: tools
          configMap: {name: tools, optional: true}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  # A sign-in code is known only to the gateway that made it.
  sessionAffinity: ClientIP
  selector: {app.kubernetes.io/name: gateway}
  ports:
    - {name: https, port: 8000, targetPort: https, appProtocol: https}
    - {name: grpc, port: 8001, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
