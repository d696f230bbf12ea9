# Put POSTGRES_PASSWORD and any ELFBOT_ settings in a file named .env beside this one.
services:
  elfbot:
    build: .
    restart: unless-stopped
    env_file: .env
    environment:
      ELFBOT_DATABASE_URL: postgres://elfbot:${POSTGRES_PASSWORD:?put it in .env}@postgres:5432/elfbot?sslmode=disable
      ELFBOT_REDIS_URL: redis://redis:6379
    ports:
      - 127.0.0.1:8420:8420
    volumes:
      - tokens:/data
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: elfbot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, elfbot]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that cannot be lost.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  tokens:
  postgres:
