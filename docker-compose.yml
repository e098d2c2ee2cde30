# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
# docker compose up --detach --scale worker=2
# docker compose logs api      # the first sign-in link and token

x-scanlab: &scanlab
  build: .
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  SCANLAB_DATABASE_URL: postgres://scanlab@postgres/scanlab
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  # One with no value comes from .env, if it is set there.
  SCANLAB_MAX_JOB_MEMORY:
  SCANLAB_LOG_FORMAT:

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: scanlab
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is closed while the first start sets the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=scanlab]
      interval: 2s
      retries: 30

  api:
    <<: *scanlab
    command: [serve, --workers=0]
    environment:
      <<: *environment
      SCANLAB_PUBLIC_URL:
      SCANLAB_TRUSTED_PROXIES:
      SCANLAB_ADMIN_TOKEN:
      SCANLAB_METRICS_TOKEN:
    ports:
      # It speaks plain HTTP, so only a TLS proxy on this machine should reach it.
      - 127.0.0.1:8080:8080
    volumes:
      - secret-key:/data

  worker:
    <<: *scanlab
    command: [worker]
    environment: *environment

volumes:
  database:
  secret-key:
