# echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env && docker compose up
# Add `--profile volunteer` to contribute this computer's CPU as well.
services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gemmcrowd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password into .env}
    command: [-c, shared_buffers=512MB, -c, max_wal_size=4GB]
    # Parallel queries work in /dev/shm, and fail in Docker's default of 64 MB.
    shm_size: 512mb
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during the first set-up listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gemmcrowd]
      interval: 2s
      retries: 30

  server:
    build:
      context: .
      target: server
    restart: unless-stopped
    environment:
      DATABASE_URL: postgres://gemmcrowd@postgres/gemmcrowd
      PGPASSWORD: ${POSTGRES_PASSWORD:?put a password into .env}
      # A proxy on this computer reaches the published port from the network's gateway, not from 127.0.0.1.
      GEMMCROWD_TRUSTED_PROXY: 10.213.87.1${GEMMCROWD_TRUSTED_PROXY:+,${GEMMCROWD_TRUSTED_PROXY}}
    # Any variable of `serve`, such as GEMMCROWD_PUBLIC_URL.
    env_file:
      - { path: .env, required: false }
    # Longer than the server takes over its last answers.
    stop_grace_period: 30s
    # The working folder, so that backups and snapshots outlive the container.
    volumes:
      - server:/home/gemmcrowd
    # Keep it on loopback. Outside callers can arrive from the gateway too, and could then claim any address.
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, curl, --fail, --silent, http://127.0.0.1:8080/healthz]
      interval: 5s
      retries: 12

  volunteer:
    profiles: [volunteer]
    build:
      context: .
      target: volunteer
    # The host name is part of what tells machines apart, so it must not change with the container.
    hostname: volunteer
    command: [contribute, --server, http://server:8080, --time, 10m, --yes]
    volumes:
      - volunteer:/home/gemmcrowd
    depends_on:
      server:
        condition: service_healthy

# The gateway's address is fixed, so that the server can trust it.
networks:
  default:
    ipam:
      config:
        - { subnet: 10.213.87.0/24, gateway: 10.213.87.1 }

volumes:
  postgres:
  server:
  volunteer:
