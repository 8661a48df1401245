apiVersion: apps/v1
kind: Deployment
metadata:
  name: misinfo
  labels: {app.kubernetes.io/name: misinfo}
spec:
  # No `replicas`, so that applying this again does not undo KEDA or `kubectl scale`.
  progressDeadlineSeconds: 1800
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: misinfo}
  template:
    metadata:
      labels: {app.kubernetes.io/name: misinfo}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # a Service named misinfo-metrics would set MISINFO_METRICS_PORT
      terminationGracePeriodSeconds: 35  # over --shutdown-timeout
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: misinfo
          args: [run]
          envFrom:
            - configMapRef: {name: misinfo}
          env:
            # torch would start a thread for each of the node's cores.
            - name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:  # 15 minutes, to load and compile
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 4, memory: 6Gi}
            limits: {memory: 10Gi}  # the ONNX engine's export needs the most
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 10Gi}
        - name: secrets
          secret: {secretName: misinfo-kafka, optional: true}
