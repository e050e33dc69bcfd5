# A service with a peer beside it. It needs the Secret troth-peer: see docs/deployment.md.
# A StatefulSet, because a peer's key and history must outlive its pod. Needs Kubernetes 1.29 or later.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: example
spec:
  serviceName: example
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: example}
  template:
    metadata:
      labels: {app: example}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # With restartPolicy Always it is a sidecar: ready before the service starts, and stopped after it.
        - name: troth
          image: troth:0.1.0
          restartPolicy: Always
          command: [troth, serve, --log-json]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: REGISTRY_ID
              valueFrom:
                secretKeyRef: {name: troth-peer, key: registry}
            - name: TROTH_JOIN
              valueFrom:
                secretKeyRef: {name: troth-peer, key: join}
            - {name: TROTH_REGISTRY, value: "$(REGISTRY_ID)@troth-registry:7410"}
            - {name: TROTH_LISTEN, value: "[::]:7400"}
            - {name: TROTH_ADVERTISE, value: "[$(POD_IP)]:7400"} # the brackets suit IPv4 and IPv6 alike
            - {name: TROTH_HTTP, value: "127.0.0.1:7401"}
          ports:
            - {name: peers, containerPort: 7400}
          startupProbe:
            exec: {command: [troth, status]}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 150
          livenessProbe:
            exec: {command: [troth, status]}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: troth, mountPath: /var/lib/troth}
            - {name: token, mountPath: /var/lib/troth/token, subPath: token, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      containers:
        # Yours. It calls http://127.0.0.1:7401 with the token, and never sees the peer's key.
        - name: service
          image: your-service
          env:
            - name: TROTH_TOKEN
              valueFrom:
                secretKeyRef: {name: troth-peer, key: token}
      volumes:
        - name: token
          secret:
            secretName: troth-peer
            defaultMode: 0440
            items: [{key: token, path: token}]
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: troth
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
