# A whole stack to try on one machine: docker compose -f deploy/compose.yaml up --build
name: misinfo

x-misinfo: &misinfo
  build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 15s
      timeout: 30s
      start_period: 2m

  # Trains on the bundled example, once.
  model:
    <<: *misinfo
    entrypoint: [sh, -ec]
    command:
      - |
        test -d /models/example && exit
        misinfo-train fewshot --backbone distilbert/distilroberta-base --out /cache/example --overwrite
        misinfo-train export --model /cache/example --bundle --out /models/example
    volumes: ["cache:/cache", "models:/models"]

  worker:
    <<: *misinfo
    environment:
      MISINFO_BROKERS: kafka:19092
      MISINFO_MODEL: /models/example
      MISINFO_ALLOW_EXAMPLE: "true"
      HF_HUB_OFFLINE: 1
      OMP_NUM_THREADS: 2
    volumes: ["cache:/cache", "models:/models:ro"]
    depends_on:
      kafka: {condition: service_healthy}
      model: {condition: service_completed_successfully}
    restart: unless-stopped
    stop_grace_period: 35s

  # Publishes the example's posts over and over, five a second.
  posts:
    image: apache/kafka:4.4.0
    init: true
    entrypoint: [bash, -c]
    command:
      - |
        while cat /posts.jsonl; do :; done |
          while read -r post; do printf '%s\n' "$$post"; sleep 0.2; done |
          /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:19092 --topic posts
    volumes: ["../model/misinfo_model/example/posts.jsonl:/posts.jsonl:ro"]
    depends_on: [worker]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  # There is no account, and so no password: visitors can only view.
  grafana:
    image: grafana/grafana:12.2.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/misinfo.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/misinfo.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/misinfo.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/misinfo.json:ro

volumes:
  cache:
  kafka:
  models:
  prometheus:
