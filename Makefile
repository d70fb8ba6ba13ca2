PYTHON ?= python3
BIN := .venv/bin
# The tests start hundreds of processes, and each would otherwise compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-fast lint test-harnesses requirements

## Start the database, the web server and the worker. Pass options as ARGS="--port 9000".
run: .venv/installed
	@exec $(BIN)/flaremo serve $(ARGS)

test: .venv/installed-dev
	env -u DJANGO_SETTINGS_MODULE $(BIN)/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder $(ARGS)

## The tests that need no server, browser or model, and the ledger's and the API's own.
test-fast: .venv/installed-dev
	env -u DJANGO_SETTINGS_MODULE $(BIN)/pytest --numprocesses=2 --dist=loadfile -m "not (slow or browser or services)" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	@export FLAREMO_DATA_DIR=$$(mktemp -d) && trap 'rm -rf "$$FLAREMO_DATA_DIR"' EXIT && set -x && \
		$(BIN)/mypy && $(BIN)/python manage.py makemigrations --check --dry-run

## Runs real coding agents against a mock model. It downloads them first.
test-harnesses: .venv/installed-dev
	tests/harnesses/run $(ARGS)

## Pin the versions that pyproject.toml allows. Needs uv.
requirements:
	uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 pyproject.toml -o requirements.txt
	uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 pyproject.toml --extra dev \
		--constraint requirements.txt -o requirements-dev.txt

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("FlareMo needs Python 3.11 or newer. Name one: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	@echo "Installing dependencies into .venv (once) ..."
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q flaremo_cli flaremo_common
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	@touch $@
