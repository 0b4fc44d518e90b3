# The whole service on one machine. See docs/docker.md.
name: seqrec

x-environment: &environment
  SEQREC_CONFIG: /etc/seqrec/seqrec.toml
  SEQREC_KAFKA: kafka:9092
  SEQREC_REDIS: redis://redis:6379

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile

x-probe: &probe
  interval: 10s
  start_period: 3m # the first start compiles the kernels

x-worker: &worker
  build: *build
  environment:
    <<: *environment
    SEQREC_METRICS_HOST: 0.0.0.0
    SEQREC_METRICS_PORT: 9400
  volumes:
    - ./seqrec.toml:/etc/seqrec/seqrec.toml:ro
    - kernels:/var/cache/seqrec
  healthcheck:
    <<: *probe
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9400/readyz')"]
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # which rotates, as the default driver does not

services:
  stream:
    <<: *worker
    command: [stream]

  train:
    <<: *worker
    command: [train, --device, cpu]

  train-gpu:
    <<: *worker
    profiles: [gpu]
    build:
      <<: *build
      args: { TORCH: cuda }
    command: [train, --device, cuda]
    networks:
      default:
        aliases: [train] # the name that Prometheus looks up
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  serve:
    <<: *worker
    command: [serve]
    environment:
      <<: *environment
      SEQREC_HTTP_HOST: 0.0.0.0
      SEQREC_HTTP_PORT: 8080
      SEQREC_ADMIN_TOKEN: ${SEQREC_ADMIN_TOKEN:?put one in docker/.env, as docs/docker.md shows}
      # Passed on if they are set.
      SEQREC_READ_TOKEN:
      SEQREC_WRITE_TOKEN:
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]

  kafka:
    image: apache/kafka:4.3.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://0.0.0.0:9092,HOST://0.0.0.0:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # A topic that a client created in passing would not be compacted.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # Kafka ages records by their timestamps, which a replayed file may put decades back.
      KAFKA_LOG_RETENTION_MS: -1
    ports: ["127.0.0.1:19092:19092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *probe
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
    restart: unless-stopped
    stop_grace_period: 30s
    logging: *logging

  redis:
    image: redis:8.2
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --protected-mode, "no"]
    ports: ["127.0.0.1:16379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *probe
      test: [CMD, bash, -c, "redis-cli -u redis://127.0.0.1:6379 ping | grep PONG"]
    restart: unless-stopped
    stop_grace_period: 30s
    logging: *logging

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped
    logging: *logging

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put one in docker/.env, as docs/docker.md shows}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/seqrec.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped
    logging: *logging

volumes:
  kafka:
  redis:
  kernels:
  prometheus:
  grafana:
