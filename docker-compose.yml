# A whole stack on one machine, published on loopback only. See docs/operating.md.
name: stockledger

x-stockledger: &stockledger
  build: .
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    init: {condition: service_completed_successfully}

x-check: &check {interval: 5s, timeout: 10s, retries: 12, start_period: 30s}

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:29092,HOST://:9092,CONTROLLER://:29093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # There is no second copy, so each write is synced before it is acknowledged.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      <<: *check
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "127.0.0.1:9092"]

  init:
    build: .
    command: [init, --brokers, "kafka:29092"]
    depends_on:
      kafka: {condition: service_healthy}

  process:
    <<: *stockledger
    command: [process, --brokers, "kafka:29092", --listen, ":8081", --standby, --log-format, json]
    volumes: [/data] # unnamed, so that each replica has its own
    healthcheck:
      <<: *check
      test: [CMD, wget, -qO-, "http://127.0.0.1:8081/readyz"]

  serve:
    <<: *stockledger
    command: [serve, --brokers, "kafka:29092", --listen, ":8080", --replay-every, 1h, --log-format, json]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["view:/data"]
    environment:
      STOCKLEDGER_WRITE_TOKEN: ${STOCKLEDGER_TOKEN:?set it to a secret of your choice}
    healthcheck:
      <<: *check
      test: [CMD, wget, -qO-, "http://127.0.0.1:8080/readyz"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *check
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${STOCKLEDGER_TOKEN}
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/stockledger.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/stockledger.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/stockledger.json:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *check
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  view:
  prometheus:
  grafana:
