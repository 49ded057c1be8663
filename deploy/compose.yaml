# Run ./make-secrets.sh first. See docs/operating/cluster.md.
name: tagweave

x-confined: &confined
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  networks: [private]
  logging: {driver: local}  # which rotates

x-service: &service
  <<: *confined
  image: tagweave:0.1.0
  pull_policy: never
  env_file: settings.env
  environment: &listening
    TAGWEAVE_LISTEN: 0.0.0.0:7400
  secrets:
    - {source: ca.pem, target: /secrets/ca.pem}
    - {source: services.pem, target: /secrets/tls.pem}
    - {source: services.key, target: /secrets/tls.key}
    - {source: service-token, target: /secrets/TAGWEAVE_SERVICE_TOKEN}
    - {source: redis-url, target: /secrets/TAGWEAVE_REDIS_URL}
    - {source: aws-credentials, target: /secrets/aws-credentials}
  depends_on:
    s3: {condition: service_healthy}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, ssl
        trusting = ssl.create_default_context(cafile="/secrets/ca.pem")
        probe = http.client.HTTPSConnection("127.0.0.1:9411", context=trusting)
        probe.request("GET", "/metrics")
        probe.getresponse().read()
    interval: 10s
    timeout: 10s
    start_period: 10m  # kernels are compiled first

x-stateless: &stateless
  <<: *service
  tmpfs: ["/data:uid=10001,gid=10001,mode=0700"]
  scale: 2

# A replica with a volume or a port of its own is a service of its own. An alias names them together.
x-gateway: &gateway
  <<: *service
  command: [serve, gateway]
  mem_limit: 3g
  environment:
    <<: *listening
    TAGWEAVE_PUBLIC: 0.0.0.0:7443
    TAGWEAVE_HTTP_PUBLIC: 0.0.0.0:8443
    TAGWEAVE_WORKERS: "4"  # it mostly waits for the others
  secrets:
    - {source: ca.pem, target: /secrets/ca.pem}
    - {source: gateway.pem, target: /secrets/tls.pem}
    - {source: gateway.key, target: /secrets/tls.key}
    - {source: service-token, target: /secrets/TAGWEAVE_SERVICE_TOKEN}
    - {source: owner-key, target: /secrets/TAGWEAVE_OWNER_KEY}
    - {source: catalog-url, target: /secrets/TAGWEAVE_CATALOG_URL}
    - {source: aws-credentials, target: /secrets/aws-credentials}
  networks:
    public: {}
    catalog: {}
    private: {aliases: [gateway]}
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

x-index-0: &index-0
  <<: *service
  command: [serve, index]
  mem_limit: 4g
  environment: {<<: *listening, TAGWEAVE_SHARD: "0"}
  networks: {private: {aliases: [index-0]}}

x-index-1: &index-1
  <<: *index-0
  environment: {<<: *listening, TAGWEAVE_SHARD: "1"}
  networks: {private: {aliases: [index-1]}}

services:
  # Drop 127.0.0.1 from the ports to serve other machines.
  gateway-a: {<<: *gateway, volumes: ["gateway-a:/data"], ports: ["127.0.0.1:7443:7443", "127.0.0.1:8443:8443"]}
  gateway-b: {<<: *gateway, volumes: ["gateway-b:/data"], ports: ["127.0.0.1:7444:7443", "127.0.0.1:8444:8443"]}

  index-0a: {<<: *index-0, volumes: ["index-0a:/data"]}
  index-0b: {<<: *index-0, volumes: ["index-0b:/data"]}
  index-1a: {<<: *index-1, volumes: ["index-1a:/data"]}
  index-1b: {<<: *index-1, volumes: ["index-1b:/data"]}

  features: {<<: *stateless, command: [serve, features], mem_limit: 8g}
  detector: {<<: *stateless, command: [serve, detector], mem_limit: 2g}
  matcher: {<<: *stateless, command: [serve, matcher], mem_limit: 3g}
  annotator: {<<: *stateless, command: [serve, annotator], mem_limit: 3g}

  scheduler:
    <<: *stateless
    command: [serve, scheduler]
    mem_limit: 1g
    scale: 1
    environment: {TAGWEAVE_LISTEN: "0.0.0.0:8786"}

  worker:
    <<: *stateless
    command: [serve, worker]
    mem_limit: 4g
    environment: {}  # it listens on a free port, and tells the scheduler
    depends_on:
      scheduler: {condition: service_healthy}

  postgres:
    <<: *confined
    image: postgres:15-bookworm
    user: "999:999"
    entrypoint: [sh, /start/postgres.sh]
    mem_limit: 2g
    shm_size: 256m
    networks: [catalog]
    tmpfs: [/tmp, "/var/run/postgresql:uid=999,gid=999"]
    volumes: ["./stores:/start:ro", "postgres:/var/lib/postgresql/data"]
    secrets:
      - {source: stores.pem, target: /secrets/tls.pem}
      - {source: stores.key, target: /secrets/tls.key}
      - {source: postgres-password, target: /secrets/password}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tagweave]
      interval: 5s
      start_period: 2m

  redis:
    <<: *confined
    image: redis:7.2-bookworm
    user: "999:999"
    entrypoint: [sh, /start/redis.sh]
    mem_limit: 1g
    tmpfs: ["/data:uid=999,gid=999"]
    volumes: ["./stores:/start:ro"]
    secrets:
      - {source: stores.pem, target: /secrets/tls.pem}
      - {source: stores.key, target: /secrets/tls.key}
      - {source: redis.conf, target: /secrets/redis.conf}

  s3:
    <<: *confined
    image: chrislusf/seaweedfs:4.18
    user: "1000:1000"
    entrypoint: [sh, /start/s3.sh]
    mem_limit: 2g
    tmpfs: [/tmp]
    volumes: ["./stores:/start:ro", "s3:/data"]
    secrets:
      - {source: stores.pem, target: /secrets/tls.pem}
      - {source: stores.key, target: /secrets/tls.key}
      - {source: s3.json, target: /secrets/s3.json}
    healthcheck:
      test: [CMD, test, -e, /tmp/bucket-made]
      interval: 5s
      start_period: 2m

networks:
  public: {}
  private: {internal: true}
  catalog: {internal: true}

volumes:
  postgres: {}
  s3: {}
  gateway-a: {}
  gateway-b: {}
  index-0a: {}
  index-0b: {}
  index-1a: {}
  index-1b: {}

secrets:
  ca.pem: {file: secrets/ca.pem}
  gateway.pem: {file: secrets/gateway.pem}
  gateway.key: {file: secrets/gateway.key}
  services.pem: {file: secrets/services.pem}
  services.key: {file: secrets/services.key}
  stores.pem: {file: secrets/stores.pem}
  stores.key: {file: secrets/stores.key}
  owner-key: {file: secrets/owner-key}
  service-token: {file: secrets/service-token}
  catalog-url: {file: secrets/catalog-url}
  redis-url: {file: secrets/redis-url}
  aws-credentials: {file: secrets/aws-credentials}
  postgres-password: {file: secrets/postgres-password}
  redis.conf: {file: secrets/redis.conf}
  s3.json: {file: secrets/s3.json}
