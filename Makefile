PYTHON ?= python3
COMPOSE ?= $(if $(shell docker compose version 2>/dev/null),docker compose,docker-compose)
BIN := .venv/bin
JOBS ?= 3
SMALL_MODEL := .tools/models/smollm2-135m.gguf
UV_BOOTSTRAP := $(if $(shell command -v uv),,.tools/bin/uv)
GATEWAY_RUNS = test -n "$$($(COMPOSE) ps --quiet gateway)"
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: help setup demo run serve test test-slow small-model golden docs test-faults test-live lint bench secrets bucket running started up nats-url down import sync trigger reports backup restore

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-11s %s\n", $$1, $$2 }' Makefile

# Our source is installed in place, where uv does not compile it and Python may be told not to.
setup: .venv/.synced ## Create .venv from uv.lock
	@$(BIN)/python -m compileall -q services contracts

.venv/.synced: pyproject.toml uv.lock | $(UV_BOOTSTRAP)
	$(or $(UV_BOOTSTRAP),uv) sync --locked
	@touch $@

# Some systems ship Python without ensurepip, and some without pip.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --upgrade --target .tools uv || \
		{ $(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv; }

demo: setup ## Run the pipeline on an invented market, offline
	@$(BIN)/bokgi demo $(ARGS)

run: setup ## Fetch today's market, with no key, and write its report
	@$(BIN)/bokgi discover $(ARGS)

# A fixed port, so that a bookmark or an icon on a phone still works after a restart. One in ARGS wins.
serve: setup ## Open the web desk on port 8000, and keep it running by the clock: sync, briefs, the pick and notifications
	@$(BIN)/bokgi serve --schedule --port 8000 $(ARGS)

# The workers fill the cores already, so more threads in each would only spin.
test: setup ## Run the tests (ARGS="-k name" goes to pytest; JOBS=1 for one worker)
	POLARS_MAX_THREADS=1 $(BIN)/pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder -m 'not slow and not storm' $(ARGS)

test-slow: setup ## Run the long tests, and those on the real market
	$(BIN)/pytest -n 2 --dist loadfile -m slow $(ARGS)

small-model: $(SMALL_MODEL) ## Download SmolLM2-135M for the slow tests on llama.cpp

$(SMALL_MODEL): | $(UV_BOOTSTRAP)
	$(or $(UV_BOOTSTRAP),uv) run --quiet --script .ci/small_model.py $@

golden: setup ## Rewrite tests/golden after an intended change to what users and programs see
	REWRITE_GOLDEN=1 $(BIN)/pytest tests/system/test_golden.py

docs: setup ## Rewrite the docs' tables of subjects, settings and commands from the code
	$(BIN)/python docs/tables/generate.py

test-faults: setup ## Run 200 triggers while services and servers are killed (SEED=7 for another plan)
	FAULT_SEED=$(SEED) $(BIN)/pytest tests/system/faults -m storm -s $(ARGS)

test-live: setup ## Check the real vendors, with the keys that are set; needs a network
	$(BIN)/pytest live_tests $(ARGS)

lint: setup ## Check style, formatting, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy -p benchmarks
	$(BIN)/lint-imports

bench: setup ## Time bokgi against its peers (ARGS=--help for options)
	$(BIN)/python -m benchmarks $(ARGS)

secrets:
	@$(PYTHON) infra/credentials.py generate

# The services cannot depend on a server that is in a profile, so it is started before them.
bucket: secrets
	@if $(PYTHON) infra/credentials.py has-bucket; then $(COMPOSE) up --detach --wait seaweedfs; fi

# What only copies the stack's data does not start it, which would also start the schedule.
running:
	@$(GATEWAY_RUNS) || { echo 'The stack is not running. Start it with: make up' >&2; exit 2; }

# A running stack is left as it is, with its copies. ARGS is for the target that asked.
started:
	@$(GATEWAY_RUNS) || $(MAKE) --no-print-directory up ARGS=

up: bucket ## Build and start the services, NATS, PostgreSQL, Prometheus and Grafana in Docker
	$(COMPOSE) build gateway
	$(COMPOSE) up --detach --wait $(ARGS)
	@echo "Grafana: http://$$($(COMPOSE) port grafana 3000) (admin, with GRAFANA_PASSWORD from .env)"
	@echo "Gateway: http://$$($(COMPOSE) port gateway 8000)"

nats-url: ## Print the stack's BOKGI_NATS_URL for this host, with its password
	@$(PYTHON) infra/credentials.py nats-url

down: ## Stop the stack; its data stays in the volumes
	$(COMPOSE) down

# The collector mounts the home read-only, so a service that may write it first gives a new volume its folders and owner.
# The import then starts the journal's server, if that is not running.
import: bucket ## Load DIR=folder into the stack's lake; the lab service then measures it
	@test -d "$$DIR" || { echo 'Name a folder of market data: make import DIR=path/to/market' >&2; exit 2; }
	$(COMPOSE) build gateway
	$(COMPOSE) run --rm --no-deps -T restore true
	$(COMPOSE) run --rm --volume "$$(CDPATH= cd -- "$$DIR" && pwd):/import:ro" collector bokgi import /import --no-measure

sync: started ## Fetch what the stack's lake lacks; the lab service then measures it
	$(COMPOSE) exec -T collector bokgi sync --no-measure $(ARGS)

trigger: started ## Run DATE=2026-05-26 on the stack and wait; by default, the latest session
	$(COMPOSE) exec -T gateway bokgi trigger $${DATE:+"$$DATE"} --wait $(ARGS)

reports: running ## Copy the stack's reports into ./reports
	@mkdir -p reports && chmod 700 reports
	$(COMPOSE) cp gateway:/data/reports/. reports

backup: running ## Copy the running stack's journal, lake and files to FILE; by default, one named for the time
	@file=$${FILE:-bokgi-$$(date +%Y%m%d-%H%M%S).zip}; \
		if test -e "$$file"; then echo "$$file exists already. Name a new FILE." >&2; exit 2; fi; \
		umask 077; trap 'rm -f -- "$$file.part"' EXIT; \
		$(COMPOSE) exec -T gateway bokgi backup - > "$$file.part" && mv -- "$$file.part" "$$file" && echo "$$file"

restore: bucket ## Fill an empty stack from FILE=backup.zip; then make up
	@test -f "$$FILE" || { echo 'Name a backup: make restore FILE=bokgi-20260526-210000.zip' >&2; exit 2; }
	$(COMPOSE) build gateway
	$(COMPOSE) run --rm -T restore < "$$FILE"
