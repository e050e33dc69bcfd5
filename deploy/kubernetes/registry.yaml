# The registry as stateless replicas. It needs the Secret troth-registry: see docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: troth-registry
spec:
  replicas: 2
  selector:
    matchLabels: {app: troth-registry}
  template:
    metadata:
      labels: {app: troth-registry}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # or this Service would add TROTH_REGISTRY_* variables of its own
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: troth-registry}
      containers:
        - name: registry
          image: troth:0.1.0
          command: [troth-registry, serve, --log-json]
          env:
            - {name: TROTH_REGISTRY_LISTEN, value: "[::]:7410"}
            - name: TROTH_REGISTRY_DATABASE
              valueFrom:
                secretKeyRef: {name: troth-registry, key: database}
          ports:
            - {name: registry, containerPort: 7410}
          readinessProbe:
            tcpSocket: {port: registry}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /var/lib/troth, readOnly: true}
      volumes:
        - name: key
          secret:
            secretName: troth-registry
            defaultMode: 0440
            items: [{key: key.pem, path: key.pem}]
---
apiVersion: v1
kind: Service
metadata:
  name: troth-registry
spec:
  selector: {app: troth-registry}
  ports:
    - {name: registry, port: 7410}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: troth-registry
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: troth-registry}
