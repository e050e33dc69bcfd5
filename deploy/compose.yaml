# A test network. See docs/deployment.md.
#   docker compose -f deploy/compose.yaml up --build --scale honest=8 --scale liar=4
# Without a container engine, `python -m deploy.testnet` runs this same file in network namespaces.

name: troth

x-troth: &troth
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true

x-registry: &registry
  <<: *troth
  environment:
    TROTH_REGISTRY_DATABASE: postgresql://postgres@database/postgres
    PGPASSWORD: &password ${TROTH_TESTNET_PASSWORD:-testnet}

x-peer: &peer
  <<: *troth
  command: [sh, /var/opt/testnet/peer.sh]
  volumes:
    - &invitation invitation:/run/troth:ro
    - &scripts ./testnet:/var/opt/testnet:ro
  depends_on:
    registry: {condition: service_healthy}

services:
  database:
    image: postgres:15
    environment:
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      start_period: 60s

  # Makes the key that the replicas share, and leaves its ID and a join token where the peers find them.
  invite:
    <<: *registry
    command:
      - sh
      - -ec
      - |
        troth-registry id > /run/troth/registry
        troth-registry token --for 30d --uses 1000 > /run/troth/join
    volumes: ["registry:/var/lib/troth", "invitation:/run/troth"]
    healthcheck: {disable: true}
    depends_on:
      database: {condition: service_healthy}

  registry:
    <<: *registry
    command: [troth-registry, serve, --listen, "0.0.0.0:7410"]
    volumes: ["registry:/var/lib/troth"]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/7410"]
      interval: 5s
      start_period: 60s
    depends_on:
      invite: {condition: service_completed_successfully}

  honest:
    <<: *peer
    environment: {TRADER: honest}
    deploy: {replicas: 4}

  liar:
    <<: *peer
    environment: {TRADER: liar}
    deploy: {replicas: 2}

  # The last three share one network stack, as the containers of a pod do. Only nginx faces the network.
  gate:
    <<: *peer
    environment: {TROTH_HTTP: "127.0.0.1:7401"}
    volumes: [*invitation, *scripts, "gate:/var/lib/troth"]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, troth, status]
      interval: 10s
      start_period: 60s

  fileshare:
    <<: *troth
    network_mode: service:gate
    command: [python, /var/opt/fileshare/fileshare.py, serve, /var/opt/fileshare/README.md]
    volumes: ["./fileshare:/var/opt/fileshare:ro"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8000"]
      interval: 5s
      start_period: 60s

  nginx:
    image: nginx:1.26
    network_mode: service:gate
    command:
      - sh
      - -ec
      - |
        cp -rT /var/opt/nginx /run/nginx
        sed -i "s/TROTH_TOKEN/$$(cat /var/opt/gate/token)/" /run/nginx/troth/token.conf
        exec nginx -c /run/nginx/nginx.conf -g "daemon off;"
    volumes: ["./nginx:/var/opt/nginx:ro", "gate:/var/opt/gate:ro"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8080"]
      interval: 5s
      start_period: 60s
    depends_on:
      gate: {condition: service_healthy}
      fileshare: {condition: service_healthy}

volumes:
  database:
  registry:
  invitation:
  gate:
