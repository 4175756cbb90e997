# Two servers and a worker behind a proxy, on PostgreSQL and Redis: see docs/production.md.
name: integration-cms

x-hub: &hub
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 130s # a stop waits for requests, and then for sends in flight
  environment:
    CMS_PUBLIC_URL: https://${HUB_HOST:?set HUB_HOST in .env, such as hub.example.com}
    DATABASE_URL: postgresql://hub@postgres/hub
    PGPASSWORD: ${DATABASE_PASSWORD:?set DATABASE_PASSWORD in .env}
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/data # the keys, which every process must share
  ulimits:
    nofile: 65536
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  hub1: *hub
  hub2: *hub
  worker:
    <<: *hub
    command: [worker]
    healthcheck: {disable: true} # it serves no HTTP

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["443:443"]
    environment:
      HUB_HOST: ${HUB_HOST}
      HUB_SERVERS: hub1:8000 hub2:8000
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  postgres:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb
    environment:
      POSTGRES_USER: hub
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hub]
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds only this minute's counters

volumes:
  data:
  database:
  certificates:
