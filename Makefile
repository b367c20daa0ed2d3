# Each target does its own set-up, once. `make` lists them.

PYTHON ?= python3
VENV ?= .venv
# The SAM CLI pins boto3 and click to versions of its own, so it lives apart.
SAM_VENV ?= .cache/sam
SAM_VERSION := 1.170.0
# So does dbt. From 1.12 on, installing it downloads a parser from outside the package index.
DBT_VENV ?= .cache/dbt
DBT_VERSIONS := dbt-core==1.11.17 dbt-duckdb==1.12.0

BIN := $(VENV)/bin
SAM := $(SAM_VENV)/bin/sam
LAMBDA_BIN := $(CURDIR)/.cache/lambda/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
INSTALL_PRODUCT := $(INSTALL) --python $(BIN)/python --constraints constraints.txt --editable .

export SAM_CLI_TELEMETRY := 0
export AWS_EC2_METADATA_DISABLED := true
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help docs test-dbt check-wheel demo demo-aws test test-trino lint check-template build build-Layer check-build pins

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.product ## Show Rowbell on sample data with a planted incident
	@$(BIN)/rowbell demo

demo-aws: $(VENV)/.dev ## Run the same story through the stack's handlers, under moto
	@$(BIN)/python -m tests.aws.demo

test: $(VENV)/.dev ## Run all tests but those on Trino
	@scripts/install postgres mysql chromium
	$(BIN)/pytest -n 2 -m "not trino"

test-trino: $(VENV)/.dev ## Run the Trino and Athena tests
	@scripts/install postgres trino
	$(BIN)/pytest -m trino

test-dbt: $(VENV)/.dev $(DBT_VENV)/bin/dbt ## Hold `rowbell import dbt` to real dbt
	DBT=$(abspath $(DBT_VENV))/bin/dbt $(BIN)/pytest tests/importers/against_dbt.py

check-wheel: | $(BIN)/uv ## Install from a wheel and from git, with pip and uv tool, and run each outside the checkout
	$(BIN)/python scripts/check-wheel.py

docs: $(VENV)/.product ## Regenerate docs/checks.md from the definitions
	$(BIN)/python scripts/reference.py > docs/checks.md

lint: $(VENV)/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --cache-dir .cache/import-linter

check-template: $(SAM) ## Validate template.yaml
	$(SAM) validate --lint --region us-east-1

build: $(SAM) ## Build the functions and their layer in .aws-sam, for `sam deploy`
	@scripts/install lambda_python
	PATH="$(LAMBDA_BIN):$$PATH" $(SAM) build --region us-east-1

# `sam build` calls this. A layer is read-only, so without bytecode every cold start would compile it again.
build-Layer: | $(BIN)/uv
	@scripts/install lambda_python
	$(BIN)/uv pip install --quiet --python "$(LAMBDA_BIN)/python3.13" --python-platform x86_64-manylinux_2_34 \
		--target "$(ARTIFACTS_DIR)/python" --link-mode copy --constraints constraints.txt \
		--reinstall-package rowbell ".[mysql,trino]"
	@# What only a terminal or PyPy would load.
	cd "$(ARTIFACTS_DIR)/python" && rm -rf bin rich pygments markdown_it zstandard/_cffi*.so
	"$(LAMBDA_BIN)/python3.13" -m compileall -q -j 0 --invalidation-mode unchecked-hash \
		-s "$(ARTIFACTS_DIR)" -p /opt "$(ARTIFACTS_DIR)/python"

check-build: build ## Check the layer's size, and that each handler imports from what was built alone
	"$(LAMBDA_BIN)/python3.13" scripts/check-build.py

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

$(DBT_VENV)/bin/dbt: | $(BIN)/uv
	@echo "Installing dbt in $(DBT_VENV)"
	@$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(DBT_VENV)
	@$(INSTALL) --python $(DBT_VENV)/bin/python $(DBT_VERSIONS) $$(grep -o '^duckdb==[^ ]*' constraints.txt)
