# See docs/deployment.md. The first password is in `docker compose logs web`.
name: scheduler-ui

x-site: &site
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  environment:
    DATABASE_URL: postgres://scheduler_ui:${POSTGRES_PASSWORD:-}@postgres/scheduler_ui
    REDIS_URL: redis://redis:6379/0
    SCHEDULER_UI_URL: ${SCHEDULER_UI_URL:-http://localhost:8000}
    SCHEDULER_UI_PROXIES: ${SCHEDULER_UI_PROXIES:-}
    SCHEDULER_UI_SECRET_KEY: ${SCHEDULER_UI_SECRET_KEY:-}
    SCHEDULER_UI_OIDC_ISSUER: ${SCHEDULER_UI_OIDC_ISSUER:-}
    SCHEDULER_UI_OIDC_CLIENT_ID: ${SCHEDULER_UI_OIDC_CLIENT_ID:-}
    SCHEDULER_UI_OIDC_CLIENT_SECRET: ${SCHEDULER_UI_OIDC_CLIENT_SECRET:-}
    SCHEDULER_UI_OIDC_SCOPES: ${SCHEDULER_UI_OIDC_SCOPES:-}
    SCHEDULER_UI_OIDC_NAME_CLAIM: ${SCHEDULER_UI_OIDC_NAME_CLAIM:-}
    SCHEDULER_UI_OIDC_GROUPS_CLAIM: ${SCHEDULER_UI_OIDC_GROUPS_CLAIM:-}
    SCHEDULER_UI_OIDC_ADMIN_GROUP: ${SCHEDULER_UI_OIDC_ADMIN_GROUP:-}
  # Unless you set a secret key, all services share the one that is generated here. It encrypts clusters' credentials.
  volumes: [data:/data]

x-background: &background
  <<: *site
  depends_on:
    web: { condition: service_healthy } # It migrates the database.
    redis: { condition: service_started }

services:
  web:
    <<: *site
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 5s
      start_period: 2m

  worker:
    <<: *background
    command: celery -A scheduler_ui --quiet worker
    deploy: { replicas: 2 }

  beat:
    <<: *background
    command: celery -A scheduler_ui --quiet beat

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: scheduler_ui
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password of letters and digits in deploy/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, scheduler_ui]
      interval: 5s
      start_period: 1m

  redis: # It holds nothing worth keeping: the database knows what is due.
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:
