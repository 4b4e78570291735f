# Airflow with Celery workers, Redis, PostgreSQL and S3. See docs/airflow.md.
#   make secrets && docker compose up --detach --build --scale worker=4
name: probekeeper

x-environment: &environment
  AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run make secrets}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make secrets}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make secrets}@redis:6379/0
  AIRFLOW__CELERY__OPERATION_TIMEOUT: "30"
  AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg2://probekeeper:${POSTGRES_PASSWORD:?run make secrets}@postgres:5432/airflow
  AIRFLOW__CELERY__SYNC_PARALLELISM: "1"
  # Tasks at once in each worker. A shard keeps one core busy.
  AIRFLOW__CELERY__WORKER_CONCURRENCY: ${WORKER_SLOTS:-2}
  AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: "180"
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
  AIRFLOW__CORE__DAGS_FOLDER: /opt/probekeeper/dags
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make secrets}
  # The UI fetches task logs from the worker, by this address.
  AIRFLOW__CORE__HOSTNAME_CALLABLE: airflow.utils.net.get_host_ip_address
  AIRFLOW__CORE__LOAD_EXAMPLES: "False"
  AIRFLOW__CORE__MAX_ACTIVE_TASKS_PER_DAG: "128"
  AIRFLOW__CORE__PARALLELISM: "128"
  AIRFLOW__CORE__PLUGINS_FOLDER: /opt/probekeeper/plugins
  AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: "240"
  AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "600"
  AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES: "1"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://probekeeper:${POSTGRES_PASSWORD}@postgres:5432/airflow
  # A lost worker's shard is handed to another after this many seconds.
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "120"
  AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "60"
  AWS_ACCESS_KEY_ID: probekeeper
  AWS_DEFAULT_REGION: us-east-1
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run make secrets}
  # In case the operator gives the workers a proxy.
  NO_PROXY: api-server,s3,127.0.0.1
  PROBEKEEPER_DATABASE_URL: postgresql://probekeeper:${POSTGRES_PASSWORD}@postgres:5432/probekeeper
  PROBEKEEPER_PUBLISHED: s3://published
  PROBEKEEPER_S3_ENDPOINT: http://s3:8333
  PROBEKEEPER_SNAPSHOTS: s3://snapshots
  # These containers can read the signing key, so no page is rendered unless Chromium has its sandbox.
  REQUIRE_CHROMIUM_SANDBOX: "1"

x-checks: &checks
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 2m

x-airflow: &airflow
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *environment
  configs:
    - { source: settings, target: /home/probekeeper/state/probekeeper.toml }
  depends_on:
    prepare: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_DB: probekeeper
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
      POSTGRES_USER: probekeeper
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, probekeeper]

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway asks for keys, so the other parts listen inside the container alone.
    command:
      - server
      - -s3
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3.ip.bind=0.0.0.0
      - -s3.config=/etc/s3.json
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=1000
    stop_grace_period: 45s
    configs:
      - { source: s3_identities, target: /etc/s3.json }
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  prepare:
    <<: *airflow
    restart: "no"
    command: [sh, -c, python /opt/probekeeper/deploy/prepare.py && airflow db migrate]
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }

  api-server:
    <<: *airflow
    command:
      - sh
      - -c
      - >-
        umask 077 &&
        printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > "$$AIRFLOW_HOME/simple_auth_manager_passwords.json.generated" &&
        exec airflow api-server
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run make secrets}
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://api-server:8080/api/v2/monitor/health")

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *checks
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *checks
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  # No task needs it, but Airflow's home page shows it in red unless it runs.
  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck:
      <<: *checks
      test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --local]

  worker:
    <<: *airflow
    command: [airflow, celery, worker]
    scale: 2
    shm_size: 1gb # For Chromium.
    # Or each new container would download and prepare the model again.
    volumes: ["models:/home/probekeeper/.cache/huggingface"]
    # Docker's own filter forbids the namespaces that Chromium's sandbox is made of.
    security_opt: ["no-new-privileges:true", "seccomp=deploy/seccomp.json"]
    depends_on:
      api-server: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test:
        - CMD-SHELL
        - >-
          celery --app airflow.providers.celery.executors.celery_executor.app
          inspect ping --timeout 15 --destination "celery@$$(hostname)"

configs:
  settings:
    file: deploy/probekeeper.toml
  s3_identities:
    content: |
      {"identities": [
        {"name": "probekeeper",
         "credentials": [{"accessKey": "probekeeper", "secretKey": "${S3_SECRET_KEY}"}],
         "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": ["Read:published"]}
      ]}

volumes:
  models:
  postgres:
  s3:
