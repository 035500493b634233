# Team mode on one machine. It reads its passwords and paths from .env: see docs/deploying.md.
name: limbo

x-limbo: &limbo
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  env_file:
    - {path: .env, required: false}  # for the variables that the configuration file names
  environment: &environment
    LIMBO_DATABASE_URL: postgresql://limbo:${POSTGRES_PASSWORD:?put the output of openssl rand -hex 24 in .env}@postgres:5432/limbo
    LIMBO_REDIS_URL: redis://:${REDIS_PASSWORD:?put the output of openssl rand -hex 24 in .env}@redis:6379/0
    LIMBO_SECRET_KEY: ${LIMBO_SECRET_KEY:?put the output of openssl rand -hex 32 in .env}
    LIMBO_BASE_URL: ${LIMBO_BASE_URL:-http://localhost:8000}
    LIMBO_CONFIG: /etc/limbo/limbo.yaml
  configs:
    - {source: limbo, target: /etc/limbo/limbo.yaml}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-patience: &patience
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  web:
    <<: *limbo
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${LIMBO_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *patience
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection("127.0.0.1:8000"); c.request("GET", "/readyz"); exit(c.getresponse().status != 200)

  worker:
    <<: *limbo
    command: [worker]
    environment:
      <<: *environment
      KUBECONFIG: /run/secrets/kubeconfig
    secrets: [kubeconfig]
    healthcheck:
      <<: *patience
      test: [CMD, limbo, alive, worker]

  beat:
    <<: *limbo
    command: [beat]
    healthcheck:
      <<: *patience
      test: [CMD, limbo, alive, beat]

  migrate:
    <<: *limbo
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: limbo
      POSTGRES_DB: limbo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put the output of openssl rand -hex 24 in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that first sets the database up answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, limbo]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    # It carries only wake-ups, so nothing is saved.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?put the output of openssl rand -hex 24 in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put the output of openssl rand -hex 24 in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

configs:
  limbo:
    file: ${LIMBO_CONFIG:-/dev/null}

secrets:
  kubeconfig:
    file: ${LIMBO_KUBECONFIG:?name a kubeconfig in .env}

volumes:
  postgres:
