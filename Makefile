PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet --no-deps
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --native-tls --universal --python-version 3.10 \
	--generate-hashes --no-header --no-annotate --group build

.PHONY: demo setup test test-containers test-full lint bench requirements

demo: .venv/core  ## A mock run of DAPO on Qwen3-8B: in Docker where it answers, otherwise local
	$(BIN)/invoke run recipes/dapo_qwen3_8b.yaml --mock --quiet

setup: .venv/dev  ## The environment, with every optional part and the test tools

test: .venv/dev  ## The tests that need neither Docker nor the trainer
	$(BIN)/pytest -m "not docker and not trainer and not full"

test-containers: .venv/dev  ## The container tests, and a mock run of every recipe
	$(BIN)/pytest -m "(docker or trainer) and not full" --durations=15

test-full: .venv/dev  ## What is too long for CI
	$(BIN)/pytest -m full --durations=15

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	set -e; for script in benchmarks/[a-z]*.py; do echo "== $$script"; $(BIN)/python $$script; done

requirements: .venv/core  ## Lock Cairn's own dependencies again; UPGRADE=--upgrade moves the pins
	$(COMPILE) $(UPGRADE) --all-extras --group dev --output-file requirements/dev.txt
	$(COMPILE) --constraint requirements/dev.txt --output-file requirements/core.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Cairn needs Python 3.10 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 3; }

.venv/core .venv/dev: .venv/%: requirements/%.txt pyproject.toml | $(BIN)/python
	@echo "Installing Cairn into .venv"
	@$(PIP) --require-hashes --requirement $<
	@$(PIP) --no-build-isolation --editable .
	@$(BIN)/python -m compileall -q src/cairn
	@touch $@
