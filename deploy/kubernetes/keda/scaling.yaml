apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: misinfo
spec:
  scaleTargetRef: {name: misinfo}
  minReplicaCount: 1
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      # A new worker takes minutes to help, and each change rebalances the group.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 120
          policies: [{type: Percent, value: 100, periodSeconds: 300}]
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: MISINFO_BROKERS
        topicFromEnv: MISINFO_TOPIC
        consumerGroupFromEnv: MISINFO_GROUP
        lagThreshold: "1000"  # records a worker; make it about 30 s of one worker's work
        allowIdleConsumers: "false"  # never more workers than partitions
        excludePersistentLag: "true"  # more workers do not help a paused partition
        offsetResetPolicy: earliest
        version: 2.1.0  # Kafka 4 refuses older protocols
      authenticationRef: {name: misinfo}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: misinfo
spec:
  # On a secured listener, take in place of [] the lines that apply.
  secretTargetRef: []
  # - {parameter: tls, name: misinfo-keda, key: tls}
  # - {parameter: sasl, name: misinfo-keda, key: sasl}
  # - {parameter: username, name: misinfo-keda, key: username}
  # - {parameter: password, name: misinfo-kafka, key: password}
  # - {parameter: ca, name: misinfo-kafka, key: ca.crt}
