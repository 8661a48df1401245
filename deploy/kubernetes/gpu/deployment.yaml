apiVersion: apps/v1
kind: Deployment
metadata:
  name: misinfo
spec:
  strategy:  # an old worker frees its GPU for the new one
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          env:
            # The compiler would start a process for each of the node's cores.
            - name: TORCHINDUCTOR_COMPILE_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          resources:
            requests: {memory: 12Gi}
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
