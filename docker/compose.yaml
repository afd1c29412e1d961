# `paddock mcp serve` for the directory in PADDOCK_ROOT. An MCP client starts it with:
#   docker compose -f compose.yaml run --rm -T --service-ports --name paddock-files files
name: paddock

services:
  files:
    image: paddock
    pull_policy: never
    build:
      context: .
      args:
        BASE: ${PADDOCK_BASE:-debian:13-slim}
    stdin_open: true
    user: ${PADDOCK_USER:-1000:1000}
    environment:
      PADDOCK_APPROVE_URL: http://127.0.0.1:${PADDOCK_APPROVE_PORT:-8787}
    ports:
      - 127.0.0.1:${PADDOCK_APPROVE_PORT:-8787}:8787
    volumes:
      - type: bind
        source: ${PADDOCK_ROOT:?set PADDOCK_ROOT to the full path of the directory to serve}
        target: /files
        bind:
          create_host_path: false
      - state:/state
    read_only: true
    tmpfs: /tmp
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # bwrap needs these three, and no capability.
      - seccomp=seccomp.json    # Docker's own filter refuses new namespaces and mounts
      - apparmor=unconfined     # so does its AppArmor profile
      - systempaths=unconfined  # the kernel gives no fresh /proc while parts of this one are masked

volumes:
  state:
