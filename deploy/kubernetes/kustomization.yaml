# Edit this file, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [base]  # or [gpu]
components: []  # keda scales on lag; monitoring is for the Prometheus Operator

images:
  - name: misinfo
    newName: registry.example.com/misinfo
    newTag: "1"

# Any variable of `misinfo-stream run`. A change here restarts the workers, one at a time.
configMapGenerator:
  - name: misinfo
    literals:
      - MISINFO_BROKERS=kafka.example.com:9092
      - MISINFO_MODEL=/models/misinformation
      # The defaults, spelled out because KEDA reads them. A trial run needs a group of its own.
      - MISINFO_TOPIC=posts
      - MISINFO_GROUP=misinfo-posts.flagged
      # With the secret misinfo-kafka:
      # - MISINFO_SASL=SCRAM-SHA-512
      # - MISINFO_SASL_USERNAME=misinfo
      # - MISINFO_SASL_PASSWORD_FILE=/secrets/password
      # - MISINFO_TLS_CA=/secrets/ca.crt
