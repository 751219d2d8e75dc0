# Two nodes on one PostgreSQL, behind HAProxy. See docs/operations.md.

x-node: &node
  build: .
  restart: unless-stopped
  environment:
    MURPHY_ADMIN_KEY: ${MURPHY_ADMIN_KEY:?Set it to a long random text}
    MURPHY_PREVIOUS_ADMIN_KEY: ${MURPHY_PREVIOUS_ADMIN_KEY:-}
    MURPHY_DATABASE: postgresql://murphy@postgres/murphy
    # Outside the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random text}
  # A node keeps nothing. The image has its health check.
  read_only: true
  tmpfs: [/tmp, /var/lib/murphy:mode=1777]
  # Longer than the 30 s that a node gives the requests in flight.
  stop_grace_period: 35s
  depends_on:
    postgres: {condition: service_healthy}

services:
  node1: *node
  node2: *node

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: murphy
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random text}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, murphy]
      interval: 2s
      retries: 30

  balancer:
    image: haproxy:3.2
    restart: unless-stopped
    environment:
      LISTEN: ":8000"
      NODE1: node1:8000
      NODE2: node2:8000
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    ports:
      # Plain HTTP, so only this machine by default.
      - ${MURPHY_PUBLISH:-127.0.0.1:8000}:8000
    depends_on:
      node1: {condition: service_healthy}
      node2: {condition: service_healthy}

volumes:
  postgres:
