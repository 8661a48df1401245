# Its job is named NAMESPACE/misinfo, which the alerts match.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: misinfo
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: misinfo}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
