# Each target does its own set-up, once. `make` lists them.

PYTHON ?= python3
VENV ?= .venv
# The SAM CLI pins boto3 and click to versions of its own, so it lives apart.
SAM_VENV ?= .cache/sam
SAM_VERSION := 1.170.0

BIN := $(VENV)/bin
SAM := $(SAM_VENV)/bin/sam
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
INSTALL_PRODUCT := $(INSTALL) --python $(BIN)/python --constraints constraints.txt --editable .

export SAM_CLI_TELEMETRY := 0
export AWS_EC2_METADATA_DISABLED := true
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo demo-aws test test-trino lint check-template pins

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.product ## Show Rowbell on sample data with a planted incident
	@$(BIN)/rowbell demo

demo-aws: $(VENV)/.dev ## Run the same story through the stack's handlers, under moto
	@scripts/install postgres
	@$(BIN)/python -m tests.aws.demo

test: $(VENV)/.dev ## Run all tests but those on Trino
	@scripts/install postgres mysql chromium
	$(BIN)/pytest -n 2 -m "not trino"

test-trino: $(VENV)/.dev ## Run the Trino and Athena tests
	@scripts/install postgres trino
	$(BIN)/pytest -m trino

lint: $(VENV)/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --cache-dir .cache/import-linter

check-template: $(SAM) ## Validate template.yaml
	$(SAM) validate --lint --region us-east-1

# Resolves for every Python from 3.11 on. Pins that still fit stay; UPGRADE=1 moves them all.
pins: | $(BIN)/uv ## Regenerate constraints.txt from pyproject.toml
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make pins" --output-file constraints.txt $(if $(UPGRADE),--upgrade)

$(BIN)/uv:
	@scripts/make-venv $(PYTHON) $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Rowbell in $(VENV)"
	@$(INSTALL_PRODUCT)
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Rowbell, its extras and the development tools in $(VENV)"
	@$(INSTALL_PRODUCT) --requirements pyproject.toml --all-extras --group dev
	@touch $@ $(VENV)/.product

$(SAM): | $(BIN)/uv
	@echo "Installing the SAM CLI in $(SAM_VENV)"
	@$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(SAM_VENV)
	@$(INSTALL) --python $(SAM_VENV)/bin/python aws-sam-cli==$(SAM_VERSION)
