PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/pip install --quiet --disable-pip-version-check
# Passed on. `make test ARGS="-m ''"` adds the slow tests, and `make run ARGS="--port 8001"` moves the site.
ARGS ?=

.PHONY: run test lint pins

run: .venv/installed
	$(BIN)/scheduler-ui serve --demo $(ARGS)

test: .venv/dev-installed
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint templates --check --lint --quiet
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

pins: .venv/dev-installed
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -r requirements.txt -e .
	touch $@

.venv/dev-installed: .venv/installed requirements-dev.txt
	$(INSTALL) -r requirements-dev.txt
	touch $@
