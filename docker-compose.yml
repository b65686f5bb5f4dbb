# Start with `make up`, which writes random secrets to .env and builds the image.
# There is no default password: each server refuses to start with an empty one.
# Any service takes --scale. What has a container_name holds a store or a port, and compose refuses a second by name.

x-service: &service
  image: bokgi:local
  build:
    context: .
    dockerfile: infra/Dockerfile
  environment: &environment
    BOKGI_HOME: /data
    BOKGI_NATS_URL: nats://bokgi:${NATS_PASSWORD:-}@nats:4222
    BOKGI_JOURNAL_URL: postgresql://bokgi:${POSTGRES_PASSWORD:-}@postgres:5432/bokgi
    # The gateway chooses the judge, and need not hold the key to know that there is one.
    BOKGI_JUDGE: ${BOKGI_JUDGE:-${ANTHROPIC_API_KEY:+hybrid}}
    # With a lake in a bucket, every service reads it. The defaults are those of the profile `bucket`.
    BOKGI_LAKE_URL: ${BOKGI_LAKE_URL:-}
    BOKGI_LAKE_ENDPOINT: ${BOKGI_LAKE_ENDPOINT:-${BOKGI_LAKE_URL:+http://seaweedfs:8333}}
    BOKGI_LAKE_REGION: ${BOKGI_LAKE_REGION:-${BOKGI_LAKE_URL:+us-east-1}}
    BOKGI_LAKE_KEY: ${BOKGI_LAKE_KEY:-}
    BOKGI_LAKE_SECRET: ${BOKGI_LAKE_SECRET:-}
    # Every setting that is no secret, from .env. An empty value means the default.
    BOKGI_LANG: ${BOKGI_LANG:-}
    BOKGI_CLOCK: ${BOKGI_CLOCK:-}
    BOKGI_LAKE_CACHE_MEGABYTES: ${BOKGI_LAKE_CACHE_MEGABYTES:-}
    BOKGI_WEB_HOSTS: ${BOKGI_WEB_HOSTS:-}
    BOKGI_STREAM_HOURS: ${BOKGI_STREAM_HOURS:-}
    BOKGI_STREAM_MEGABYTES: ${BOKGI_STREAM_MEGABYTES:-}
    BOKGI_OFFLINE: ${BOKGI_OFFLINE:-}
    BOKGI_WATCH: ${BOKGI_WATCH:-}
    BOKGI_HISTORY_YEARS: ${BOKGI_HISTORY_YEARS:-}
    BOKGI_VENDORS_OFF: ${BOKGI_VENDORS_OFF:-}
    BOKGI_VENDOR_TIMEOUT_SECONDS: ${BOKGI_VENDOR_TIMEOUT_SECONDS:-}
    BOKGI_SYNC_DEADLINE_SECONDS: ${BOKGI_SYNC_DEADLINE_SECONDS:-}
    BOKGI_RUN_DEADLINE_SECONDS: ${BOKGI_RUN_DEADLINE_SECONDS:-}
    BOKGI_RUNS_AT_ONCE: ${BOKGI_RUNS_AT_ONCE:-}
    BOKGI_SWEEP_SECONDS: ${BOKGI_SWEEP_SECONDS:-}
    BOKGI_ACK_WAIT_SECONDS: ${BOKGI_ACK_WAIT_SECONDS:-}
    BOKGI_RETRY_DELAY_SECONDS: ${BOKGI_RETRY_DELAY_SECONDS:-}
    BOKGI_CATCH_UP_DAYS: ${BOKGI_CATCH_UP_DAYS:-}
    BOKGI_NOTIFY_TIMEOUT_SECONDS: ${BOKGI_NOTIFY_TIMEOUT_SECONDS:-}
    BOKGI_MODELS: ${BOKGI_MODELS:-}
    BOKGI_MODEL_SERVERS: ${BOKGI_MODEL_SERVERS:-}
    BOKGI_MODEL_EFFORT: ${BOKGI_MODEL_EFFORT:-}
    BOKGI_MODEL_MAX_TOKENS: ${BOKGI_MODEL_MAX_TOKENS:-}
    BOKGI_MODEL_TOOL_STEPS: ${BOKGI_MODEL_TOOL_STEPS:-}
    BOKGI_MODEL_CONCURRENCY: ${BOKGI_MODEL_CONCURRENCY:-}
    BOKGI_MODEL_CALL_SECONDS: ${BOKGI_MODEL_CALL_SECONDS:-}
    BOKGI_MODEL_RUN_SECONDS: ${BOKGI_MODEL_RUN_SECONDS:-}
    BOKGI_MODEL_KNOWLEDGE_CUTOFF: ${BOKGI_MODEL_KNOWLEDGE_CUTOFF:-}
    BOKGI_BUDGET_RUN_CALLS: ${BOKGI_BUDGET_RUN_CALLS:-}
    BOKGI_BUDGET_RUN_USD: ${BOKGI_BUDGET_RUN_USD:-}
    BOKGI_BUDGET_DAY_USD: ${BOKGI_BUDGET_DAY_USD:-}
    BOKGI_RESEARCH_WEIGHTS: ${BOKGI_RESEARCH_WEIGHTS:-}
    BOKGI_RESEARCH_VOTE: ${BOKGI_RESEARCH_VOTE:-}
    BOKGI_DEBATE_ROUNDS: ${BOKGI_DEBATE_ROUNDS:-}
    BOKGI_RISK_ROUNDS: ${BOKGI_RISK_ROUNDS:-}
    BOKGI_RECALL_COUNT: ${BOKGI_RECALL_COUNT:-}
    BOKGI_ANALYST_SECONDS: ${BOKGI_ANALYST_SECONDS:-}
    BOKGI_FOLLOW: ${BOKGI_FOLLOW:-}
    BOKGI_FEE_KRW: ${BOKGI_FEE_KRW:-}
    BOKGI_FEE_USD: ${BOKGI_FEE_USD:-}
    BOKGI_WITHHOLDING: ${BOKGI_WITHHOLDING:-}
    BOKGI_RISK_PER_TRADE: ${BOKGI_RISK_PER_TRADE:-}
    BOKGI_MAX_POSITION: ${BOKGI_MAX_POSITION:-}
    BOKGI_MAX_THEME: ${BOKGI_MAX_THEME:-}
    BOKGI_MAX_HEAT: ${BOKGI_MAX_HEAT:-}
    BOKGI_MAX_TRADED_SHARE: ${BOKGI_MAX_TRADED_SHARE:-}
    BOKGI_MAX_DAILY_LOSS: ${BOKGI_MAX_DAILY_LOSS:-}
    BOKGI_COOL_DOWN_SESSIONS: ${BOKGI_COOL_DOWN_SESSIONS:-}
    BOKGI_MAX_COMMITTEES: ${BOKGI_MAX_COMMITTEES:-}
    BOKGI_KIS_BOOK: ${BOKGI_KIS_BOOK:-}
    BOKGI_BROKER_ORDERS: ${BOKGI_BROKER_ORDERS:-}
    BOKGI_BROKER_ORDER_KRW: ${BOKGI_BROKER_ORDER_KRW:-}
    BOKGI_BROKER_DAY_KRW: ${BOKGI_BROKER_DAY_KRW:-}
  # Each volume has one writer, which alone fills it from the image (nocopy): several would race.
  volumes:
    - home:/data:ro,nocopy
    - lake:/data/lake:ro,nocopy
    - shared-cache:/data/cache:nocopy
  # Prometheus finds every copy of every service but the gateway under this name.
  networks:
    default:
      aliases: [bokgi-services]
  depends_on:
    nats:
      condition: service_healthy
    postgres:
      condition: service_healthy
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz', timeout=8)"]
    interval: 10s
    timeout: 10s
    retries: 3
    start_period: 60s
  restart: unless-stopped
  # Longer than the 20 seconds that a service gives the message in hand.
  stop_grace_period: 30s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

# The collector obeys these. The gateway reuses no run that was made under other ones.
x-vendor-choices: &vendor-choices
  BOKGI_NAVER_NEWS_PLATFORM: ${BOKGI_NAVER_NEWS_PLATFORM:-}
  BOKGI_CHAIN_LISTING: ${BOKGI_CHAIN_LISTING:-}
  BOKGI_CHAIN_COMPANY_CODES: ${BOKGI_CHAIN_COMPANY_CODES:-}
  BOKGI_CHAIN_US_LISTING: ${BOKGI_CHAIN_US_LISTING:-}
  BOKGI_CHAIN_BARS: ${BOKGI_CHAIN_BARS:-}
  BOKGI_CHAIN_INDICES: ${BOKGI_CHAIN_INDICES:-}
  BOKGI_CHAIN_DERIVATIVES: ${BOKGI_CHAIN_DERIVATIVES:-}
  BOKGI_CHAIN_MACRO: ${BOKGI_CHAIN_MACRO:-}
  BOKGI_CHAIN_US_BARS: ${BOKGI_CHAIN_US_BARS:-}
  BOKGI_CHAIN_THEMES: ${BOKGI_CHAIN_THEMES:-}
  BOKGI_CHAIN_DESIGNATIONS: ${BOKGI_CHAIN_DESIGNATIONS:-}
  BOKGI_CHAIN_FINANCIALS: ${BOKGI_CHAIN_FINANCIALS:-}
  BOKGI_CHAIN_DISCLOSURES: ${BOKGI_CHAIN_DISCLOSURES:-}
  BOKGI_CHAIN_MARKET_FLOWS: ${BOKGI_CHAIN_MARKET_FLOWS:-}
  BOKGI_CHAIN_MACRO_NEWS: ${BOKGI_CHAIN_MACRO_NEWS:-}
  BOKGI_CHAIN_US_OPTIONS: ${BOKGI_CHAIN_US_OPTIONS:-}
  BOKGI_CHAIN_HALF_HOURS: ${BOKGI_CHAIN_HALF_HOURS:-}
  BOKGI_CHAIN_FUND_BARS: ${BOKGI_CHAIN_FUND_BARS:-}
  BOKGI_CHAIN_FLOWS: ${BOKGI_CHAIN_FLOWS:-}
  BOKGI_CHAIN_SHORT_SALES: ${BOKGI_CHAIN_SHORT_SALES:-}
  BOKGI_CHAIN_NEWS: ${BOKGI_CHAIN_NEWS:-}
  BOKGI_CHAIN_FILING_TEXTS: ${BOKGI_CHAIN_FILING_TEXTS:-}
  BOKGI_CHAIN_INSIDERS: ${BOKGI_CHAIN_INSIDERS:-}
  BOKGI_CHAIN_DIVIDENDS: ${BOKGI_CHAIN_DIVIDENDS:-}
  BOKGI_CHAIN_ACTIONS: ${BOKGI_CHAIN_ACTIONS:-}
  BOKGI_CHAIN_US_DIVIDENDS: ${BOKGI_CHAIN_US_DIVIDENDS:-}
  BOKGI_CHAIN_US_NEWS: ${BOKGI_CHAIN_US_NEWS:-}
  BOKGI_CHAIN_US_FILINGS: ${BOKGI_CHAIN_US_FILINGS:-}
  BOKGI_CHAIN_US_INSIDERS: ${BOKGI_CHAIN_US_INSIDERS:-}
  BOKGI_CHAIN_US_FINANCIALS: ${BOKGI_CHAIN_US_FINANCIALS:-}
  BOKGI_CHAIN_US_FUNDAMENTALS: ${BOKGI_CHAIN_US_FUNDAMENTALS:-}
  BOKGI_CHAIN_SOCIAL: ${BOKGI_CHAIN_SOCIAL:-}

services:
  nats:
    image: nats:2.15-alpine
    container_name: ${COMPOSE_PROJECT_NAME:-bokgi}-nats
    # Given no password, NATS would ask for none.
    entrypoint: [sh, -c, ': "$${NATS_PASSWORD:?run make up}" && exec "$$@"', sh]
    command: [nats-server, --config, /etc/nats/bokgi.conf, --jetstream, --store_dir, /data, --http_port, "8222"]
    environment:
      NATS_PASSWORD: ${NATS_PASSWORD:-}
    ports: ["127.0.0.1:${NATS_PORT:-4222}:4222"]
    volumes: ["nats:/data", "./infra/nats.conf:/etc/nats/bokgi.conf:ro"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      timeout: 5s
      retries: 6
    restart: unless-stopped
    logging: *logging

  postgres:
    image: postgres:15-alpine
    container_name: ${COMPOSE_PROJECT_NAME:-bokgi}-postgres
    # Each copy of a service keeps up to five open, and the default is 100.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: bokgi
      POSTGRES_DB: bokgi
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["journal:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the server that sets up a new database listens only on its socket, and then stops.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, bokgi, -d, bokgi]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped
    logging: *logging

  # For a lake in a bucket: docs/hosts.md. Its master, volumes and filer ask for no key, so they stay on loopback.
  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    container_name: ${COMPOSE_PROJECT_NAME:-bokgi}-seaweedfs
    profiles: [bucket]
    # Given no key, SeaweedFS would ask for none.
    entrypoint:
      - sh
      - -c
      - ': "$${AWS_ACCESS_KEY_ID:?run make up}" "$${AWS_SECRET_ACCESS_KEY:?run make up}" && exec weed "$$@"'
      - sh
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.volumeSizeLimitMB=256
      - -volume.max=0
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: ${BOKGI_LAKE_KEY:-}
      AWS_SECRET_ACCESS_KEY: ${BOKGI_LAKE_SECRET:-}
    volumes: ["bucket:/data"]
    healthcheck:
      # The first check makes the bucket `bokgi`.
      test:
        - CMD-SHELL
        - >-
          { wget -q -O /dev/null http://127.0.0.1:8888/buckets/bokgi/ ||
          echo 's3.bucket.create -name bokgi' | weed shell -master=127.0.0.1:9333; } &&
          wget -q -O /dev/null http://127.0.0.1:8333/healthz
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped
    logging: *logging

  prometheus:
    image: prom/prometheus:v3.13.5
    container_name: ${COMPOSE_PROJECT_NAME:-bokgi}-prometheus
    # Its configuration cannot read a variable, and its pages show its flags, so the token goes into a file in memory.
    entrypoint:
      - sh
      - -c
      - 'umask 077 && printf %s "$${BOKGI_GATEWAY_TOKEN:?run make up}" > /tmp/gateway-token && exec /bin/prometheus "$$@"'
      - sh
    environment:
      BOKGI_GATEWAY_TOKEN: ${BOKGI_GATEWAY_TOKEN:-}
    tmpfs: [/tmp]
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1y
      - --storage.tsdb.retention.size=2GB
    volumes: ["metrics:/prometheus", "./infra/prometheus:/etc/prometheus:ro"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 60s
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: *logging

  # It has no volume: all that it shows is provisioned, and so its password is always the one in .env.
  grafana:
    image: grafana/grafana:12.4.15
    container_name: ${COMPOSE_PROJECT_NAME:-bokgi}-grafana
    # Given no password, Grafana would take "admin".
    entrypoint: [sh, -c, ': "$${GF_SECURITY_ADMIN_PASSWORD:?run make up}" && exec /run.sh']
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-}
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./infra/grafana/grafana.ini:/etc/grafana/grafana.ini:ro
      - ./infra/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./infra/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./infra/grafana/dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 120s
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: *logging

  collector:
    <<: *service
    command: [bokgi, serve, collector, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: [*environment, *vendor-choices]
      # A key goes only to the service that uses it, and so does an address, which may hold a password.
      BOKGI_SEC_CONTACT: ${BOKGI_SEC_CONTACT:-}
      BOKGI_KRX_KEY: ${BOKGI_KRX_KEY:-}
      BOKGI_KIS_KEY: ${BOKGI_KIS_KEY:-}
      BOKGI_KIS_SECRET: ${BOKGI_KIS_SECRET:-}
      BOKGI_OPENDART_KEY: ${BOKGI_OPENDART_KEY:-}
      BOKGI_FRED_KEY: ${BOKGI_FRED_KEY:-}
      BOKGI_ECOS_KEY: ${BOKGI_ECOS_KEY:-}
      BOKGI_DATA_GO_KR_KEY: ${BOKGI_DATA_GO_KR_KEY:-}
      BOKGI_NAVER_NEWS_KEY: ${BOKGI_NAVER_NEWS_KEY:-}
      BOKGI_NAVER_NEWS_SECRET: ${BOKGI_NAVER_NEWS_SECRET:-}
      BOKGI_ALPHA_VANTAGE_KEY: ${BOKGI_ALPHA_VANTAGE_KEY:-}
      BOKGI_FINNHUB_KEY: ${BOKGI_FINNHUB_KEY:-}
      BOKGI_NEWSAPI_KEY: ${BOKGI_NEWSAPI_KEY:-}
      BOKGI_BIGKINDS_KEY: ${BOKGI_BIGKINDS_KEY:-}
      BOKGI_MARCAP_URL: ${BOKGI_MARCAP_URL:-}
      BOKGI_MARCAP_RATE: ${BOKGI_MARCAP_RATE:-}
      BOKGI_FDR_CACHE_URL: ${BOKGI_FDR_CACHE_URL:-}
      BOKGI_FDR_CACHE_RATE: ${BOKGI_FDR_CACHE_RATE:-}
      BOKGI_NAVER_URL: ${BOKGI_NAVER_URL:-}
      BOKGI_NAVER_RATE: ${BOKGI_NAVER_RATE:-}
      BOKGI_YFINANCE_URL: ${BOKGI_YFINANCE_URL:-}
      BOKGI_YFINANCE_RATE: ${BOKGI_YFINANCE_RATE:-}
      BOKGI_FRED_CSV_URL: ${BOKGI_FRED_CSV_URL:-}
      BOKGI_FRED_CSV_RATE: ${BOKGI_FRED_CSV_RATE:-}
      BOKGI_SEC_URL: ${BOKGI_SEC_URL:-}
      BOKGI_SEC_RATE: ${BOKGI_SEC_RATE:-}
      BOKGI_KRX_URL: ${BOKGI_KRX_URL:-}
      BOKGI_KRX_RATE: ${BOKGI_KRX_RATE:-}
      BOKGI_KIS_URL: ${BOKGI_KIS_URL:-}
      BOKGI_KIS_RATE: ${BOKGI_KIS_RATE:-}
      BOKGI_OPENDART_URL: ${BOKGI_OPENDART_URL:-}
      BOKGI_OPENDART_RATE: ${BOKGI_OPENDART_RATE:-}
      BOKGI_FRED_URL: ${BOKGI_FRED_URL:-}
      BOKGI_FRED_RATE: ${BOKGI_FRED_RATE:-}
      BOKGI_ECOS_URL: ${BOKGI_ECOS_URL:-}
      BOKGI_ECOS_RATE: ${BOKGI_ECOS_RATE:-}
      BOKGI_DATA_GO_KR_URL: ${BOKGI_DATA_GO_KR_URL:-}
      BOKGI_DATA_GO_KR_RATE: ${BOKGI_DATA_GO_KR_RATE:-}
      BOKGI_NAVER_NEWS_URL: ${BOKGI_NAVER_NEWS_URL:-}
      BOKGI_NAVER_NEWS_RATE: ${BOKGI_NAVER_NEWS_RATE:-}
      BOKGI_ALPHA_VANTAGE_URL: ${BOKGI_ALPHA_VANTAGE_URL:-}
      BOKGI_ALPHA_VANTAGE_RATE: ${BOKGI_ALPHA_VANTAGE_RATE:-}
      BOKGI_FINNHUB_URL: ${BOKGI_FINNHUB_URL:-}
      BOKGI_FINNHUB_RATE: ${BOKGI_FINNHUB_RATE:-}
      BOKGI_GDELT_URL: ${BOKGI_GDELT_URL:-}
      BOKGI_GDELT_RATE: ${BOKGI_GDELT_RATE:-}
      BOKGI_CNN_URL: ${BOKGI_CNN_URL:-}
      BOKGI_CNN_RATE: ${BOKGI_CNN_RATE:-}
      BOKGI_KIS_MASTER_URL: ${BOKGI_KIS_MASTER_URL:-}
      BOKGI_KIS_MASTER_RATE: ${BOKGI_KIS_MASTER_RATE:-}
      BOKGI_KIND_URL: ${BOKGI_KIND_URL:-}
      BOKGI_KIND_RATE: ${BOKGI_KIND_RATE:-}
      BOKGI_NEWSAPI_URL: ${BOKGI_NEWSAPI_URL:-}
      BOKGI_NEWSAPI_RATE: ${BOKGI_NEWSAPI_RATE:-}
      BOKGI_BIGKINDS_URL: ${BOKGI_BIGKINDS_URL:-}
      BOKGI_BIGKINDS_RATE: ${BOKGI_BIGKINDS_RATE:-}
    volumes:
      - home:/data:ro,nocopy
      - lake:/data/lake
      - cache:/data/cache

  indicator:
    <<: *service
    command: [bokgi, serve, indicator, --host, 0.0.0.0, --port, "8000"]

  judge:
    <<: *service
    command: [bokgi, serve, judge, --host, 0.0.0.0, --port, "8000"]
    environment: &models
      <<: *environment
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-https://api.anthropic.com}
      BOKGI_MODEL_KEYS: ${BOKGI_MODEL_KEYS:-}

  selector:
    <<: *service
    command: [bokgi, serve, selector, --host, 0.0.0.0, --port, "8000"]

  monitor:
    <<: *service
    command: [bokgi, serve, monitor, --host, 0.0.0.0, --port, "8000"]

  research:
    <<: *service
    command: [bokgi, serve, research, --host, 0.0.0.0, --port, "8000"]
    environment: *models

  briefing:
    <<: *service
    command: [bokgi, serve, briefing, --host, 0.0.0.0, --port, "8000"]
    environment: *models

  retro:
    <<: *service
    command: [bokgi, serve, retro, --host, 0.0.0.0, --port, "8000"]
    environment: *models

  trader:
    <<: *service
    command: [bokgi, serve, trader, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      BOKGI_KIS_ACCOUNT: ${BOKGI_KIS_ACCOUNT:-}
      BOKGI_KIS_KEY: ${BOKGI_KIS_KEY:-}
      BOKGI_KIS_SECRET: ${BOKGI_KIS_SECRET:-}
      BOKGI_KIS_URL: ${BOKGI_KIS_URL:-}
      BOKGI_KIS_RATE: ${BOKGI_KIS_RATE:-}
      BOKGI_KIS_MOCK_ACCOUNT: ${BOKGI_KIS_MOCK_ACCOUNT:-}
      BOKGI_KIS_MOCK_KEY: ${BOKGI_KIS_MOCK_KEY:-}
      BOKGI_KIS_MOCK_SECRET: ${BOKGI_KIS_MOCK_SECRET:-}
      BOKGI_KIS_MOCK_URL: ${BOKGI_KIS_MOCK_URL:-}
      BOKGI_KIS_MOCK_RATE: ${BOKGI_KIS_MOCK_RATE:-}
    # KIS issues one token a minute, so the trader shares the collector's.
    volumes:
      - home:/data:ro,nocopy
      - lake:/data/lake:ro,nocopy
      - cache:/data/cache:nocopy

  gateway:
    <<: *service
    command: [bokgi, serve, gateway, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: [*environment, *vendor-choices]
      # Which keys are set, and not the keys, so that a run is made again once one has been added.
      BOKGI_VENDORS_WITH_KEY: >-
        ${BOKGI_SEC_CONTACT:+sec_contact}
        ${BOKGI_KRX_KEY:+krx_key}
        ${BOKGI_KIS_KEY:+kis_key}
        ${BOKGI_KIS_SECRET:+kis_secret}
        ${BOKGI_OPENDART_KEY:+opendart_key}
        ${BOKGI_FRED_KEY:+fred_key}
        ${BOKGI_ECOS_KEY:+ecos_key}
        ${BOKGI_DATA_GO_KR_KEY:+data_go_kr_key}
        ${BOKGI_NAVER_NEWS_KEY:+naver_news_key}
        ${BOKGI_NAVER_NEWS_SECRET:+naver_news_secret}
        ${BOKGI_ALPHA_VANTAGE_KEY:+alpha_vantage_key}
        ${BOKGI_FINNHUB_KEY:+finnhub_key}
        ${BOKGI_NEWSAPI_KEY:+newsapi_key}
        ${BOKGI_BIGKINDS_KEY:+bigkinds_key}
      # Kept unless BOKGI_OFFLINE is set; 0 turns it off.
      BOKGI_SCHEDULE: ${BOKGI_SCHEDULE:-online}
      BOKGI_GATEWAY_TOKEN: ${BOKGI_GATEWAY_TOKEN:-}
      BOKGI_TELEGRAM_TOKEN: ${BOKGI_TELEGRAM_TOKEN:-}
      BOKGI_TELEGRAM_CHAT: ${BOKGI_TELEGRAM_CHAT:-}
      BOKGI_TELEGRAM_URL: ${BOKGI_TELEGRAM_URL:-}
      BOKGI_SLACK_WEBHOOK: ${BOKGI_SLACK_WEBHOOK:-}
    # Prometheus finds its copies under another name than the rest, because only they may be sent the token.
    networks:
      default:
        aliases: [bokgi-gateways]
    # Each copy takes a free port of the range.
    ports: ["127.0.0.1:${GATEWAY_PORTS:-8000-8009}:8000"]
    volumes:
      - home:/data
      - lake:/data/lake:ro,nocopy
      - shared-cache:/data/cache

  lab:
    <<: *service
    command: [bokgi, serve, lab, --host, 0.0.0.0, --port, "8000"]

  # For `make restore`, which alone writes both the home and the lake. `make import` has it set up new volumes.
  restore:
    <<: *service
    profiles: [tools]
    command: [bokgi, restore, "-"]
    volumes: ["home:/data", "lake:/data/lake"]
    healthcheck: { disable: true }
    restart: "no"

volumes:
  home: # reports/, and the user's calendar.toml, strategies/, prompts/ and teams/
  lake:
  cache: # downloads that may not have changed, and the KIS token
  shared-cache: # the other services' copies of a bucket's files
  bucket:
  journal:
  nats:
  metrics:
