PYTHON ?= python3
DATA ?= ../shared/data
DEMO ?= build/demo
AIRFLOW_HOME ?= $(CURDIR)/build/airflow
AIRFLOW_PORT ?= 8080

BIN := .venv/bin
UV := $(BIN)/uv
INSTALL := $(UV) pip install --quiet --python .venv --constraint requirements/constraints.txt
LOCK := $(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header
export MLFLOW_DISABLE_TELEMETRY ?= true

.PHONY: demo test test-slow lint bench airflow lock java

demo: java .venv/.demo
	@$(BIN)/python demo/demo.py "$(DEMO)"

test: java .venv/.dev .venv-airflow/.installed
	$(BIN)/pytest $(ARGS)

test-slow: java .venv/.dev .venv-airflow/.installed
	$(BIN)/pytest -m slow $(ARGS)

lint: .venv/.dev .venv-airflow/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file= --strict --python-executable .venv-airflow/bin/python --cache-dir .mypy_cache/airflow airflow_dags
	$(BIN)/lint-imports

bench: java .venv/.dev
	$(BIN)/python -m benchmarks --data "$(DATA)" $(ARGS)

airflow: java .venv/.demo .venv/.train .venv-airflow/.installed
	@AIRFLOW_HOME="$(AIRFLOW_HOME)" AIRFLOW_PORT="$(AIRFLOW_PORT)" exec airflow_dags/local.sh

# Adds and removes pins after a change to the dependencies. `make lock ARGS=--upgrade` also moves them.
lock: | $(UV)
	$(LOCK) $(ARGS) --extra dev pyproject.toml --output-file requirements/constraints.txt
	$(LOCK) $(ARGS) requirements/airflow.in --output-file requirements/airflow.txt

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 \
		|| { echo "Spark needs Java 17 or later, and none was found: install it, or set JAVA_HOME." >&2; exit 2; }

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nfetc needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv==0.14.0

# The demo needs no torch, which is most of a full install.
.venv/.demo: pyproject.toml requirements/constraints.txt | $(UV)
	$(INSTALL) --editable '.[spark,mlflow]' deltalake
	@touch $@

.venv/.dev .venv/.train: .venv/.%: pyproject.toml requirements/constraints.txt | $(UV)
	$(INSTALL) --editable '.[$*]'
	@touch $@

.venv-airflow/.installed: requirements/airflow.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(BIN)/python .venv-airflow
	$(UV) pip sync --quiet --python .venv-airflow requirements/airflow.txt
	@touch $@
