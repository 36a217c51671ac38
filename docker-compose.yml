# `docker compose up` starts PostgreSQL, the server and eight agents, plays games, and keeps serving
# at http://127.0.0.1:8000. To seat your own agent: AGENT_FILE=./my_agent.py docker compose up
# `docker compose --profile worker up` adds the sandboxed worker that submitted agents need.
name: bidhall

x-agent: &agent
  build: .
  init: true
  restart: on-failure
  environment:
    BIDHALL_SERVER: http://server:8000
  volumes:
    - tokens:/tokens:ro
  depends_on:
    setup:
      condition: service_completed_successfully

services:
  # It has no network at all. The server reaches it through a socket on a volume, so there is no password.
  database:
    image: postgres:17
    network_mode: none
    restart: unless-stopped
    environment:
      POSTGRES_USER: bidhall
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bidhall]
      interval: 2s
      retries: 30

  server:
    build: .
    init: true
    restart: unless-stopped
    command: [bidhall, serve, --host, 0.0.0.0, --port, "8000", --admin-token-file, /secrets/admin-token]
    environment:
      BIDHALL_CLUSTER: tcp://scheduler:8786  # used only once there are submissions
      BIDHALL_DATA: /data  # finished games wait here while the database is down
      BIDHALL_DATABASE: postgresql://bidhall@/bidhall?host=/var/run/postgresql
      BIDHALL_PUBLIC_URL: ${BIDHALL_PUBLIC_URL:-http://127.0.0.1:8000}
    networks: [default, cluster]
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - socket:/var/run/postgresql
      - secrets:/secrets
      - cache:/cache
      - data:/data
    healthcheck:
      test: [CMD, python, -c, "import bidhall; bidhall.Client('http://127.0.0.1:8000').get('/health')"]
      interval: 5s
      retries: 24
    depends_on:
      database:
        condition: service_healthy

  # A Dask scheduler runs any code that reaches it, so only the server shares its network.
  scheduler:
    profiles: [worker]
    build: .
    init: true
    restart: unless-stopped
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    networks: [cluster]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # It runs submissions, so it has no token, no database and no route to the internet.
  worker:
    profiles: [worker]
    build:
      context: .
      target: worker
    init: true
    restart: unless-stopped
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    networks: [cluster]
    cap_drop: [ALL]
    # bubblewrap needs no capability, but Docker's defaults refuse user namespaces, mounts and a new /proc.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    volumes:
      - worker-cache:/cache
    depends_on: [scheduler]

  setup:
    build: .
    command: [python, /app/deploy/seat_agents.py, /secrets/admin-token, /tokens, you, starter, cautious, bold, roi, margin, knapsack, baseline]
    environment:
      BIDHALL_SERVER: http://server:8000
    volumes:
      - secrets:/secrets:ro
      - tokens:/tokens
    depends_on:
      server:
        condition: service_healthy

  you:
    <<: *agent
    command: [bidhall, connect, /agent/my_agent.py, --token-file, /tokens/you]
    volumes:
      - tokens:/tokens:ro
      - type: bind
        source: ${AGENT_FILE:-./client_sdk/bidhall/ad_auctions/starter.py}
        target: /agent/my_agent.py
        read_only: true
  starter:
    <<: *agent
    command: [bidhall, connect, starter, --token-file, /tokens/starter]
  cautious:
    <<: *agent
    command: [bidhall, connect, "shade,alpha=0.25", --token-file, /tokens/cautious]
  bold:
    <<: *agent
    command: [bidhall, connect, "shade,alpha=0.35", --token-file, /tokens/bold]
  roi:
    <<: *agent
    command: [bidhall, connect, equate-roi, --token-file, /tokens/roi]
  margin:
    <<: *agent
    command: [bidhall, connect, equate-margin, --token-file, /tokens/margin]
  knapsack:
    <<: *agent
    command: [bidhall, connect, knapsack, --token-file, /tokens/knapsack]
  baseline:
    <<: *agent
    command: [bidhall, connect, baseline, --token-file, /tokens/baseline]

networks:
  cluster:
    internal: true

volumes:
  cache:
  data:
  database:
  secrets:
  socket:
  tokens:
  worker-cache:
