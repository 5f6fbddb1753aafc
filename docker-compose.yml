# The production deployment. docs/deployment.md says how to start it.
name: wishub

x-hub: &hub
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-}
  restart: unless-stopped
  init: true
  # WISHUB_DRAIN_SECONDS, and 5 s to hand back what is left.
  stop_grace_period: 30s
  # Any other setting of docs/settings.md goes here.
  env_file:
    - path: .env
      required: false
  environment:
    WISHUB_DATABASE_URL: postgresql://wishub:${POSTGRES_PASSWORD:-}@postgres/wishub
    WISHUB_REDIS_URL: redis://redis:6379/0
    # If this is empty, the hub generates a key in the shared data volume.
    WISHUB_SECRET_KEY: ${WISHUB_SECRET_KEY:-}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *hub
    command: ["serve", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      - ${WISHUB_BIND:-127.0.0.1}:8000:8000
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      interval: 10s
      timeout: 8s
      start_period: 30s

  worker:
    <<: *hub
    command: ["worker"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: wishub
      # There is no default: without one, PostgreSQL refuses to create its database.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "wishub"]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only hints and cached copies, so nothing is saved.
    command: ["redis-server", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
