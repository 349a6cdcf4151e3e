# Two workers on PostgreSQL. docs/operations.md says how to start them.
name: deskhand

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: deskhand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=deskhand]
      interval: 2s
      retries: 30

  worker:
    build: ..
    restart: unless-stopped
    stop_grace_period: 45s
    depends_on:
      database:
        condition: service_healthy
    env_file: ../.env
    environment:
      DESKHAND_DATABASE_URL: postgresql://deskhand@database/deskhand
      PGPASSWORD: ${POSTGRES_PASSWORD}
      DESKHAND_HOME: /data
      DESKHAND_HOST: 0.0.0.0
      DESKHAND_PORT: "8040"
      DESKHAND_CONFIG: /config/deskhand.toml
    volumes:
      - cache:/data
      - ../config:/config:ro
    ports:
      - 127.0.0.1:8040-8041:8040
    deploy:
      replicas: 2

volumes:
  database:
  cache:
