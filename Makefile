PYTHON ?= python3
BIN = .venv/bin
# ARGS="-m ''" adds the slow tests, which start real schedulers.
ARGS ?=

.PHONY: run test lint pins

run: .venv/installed
	$(BIN)/scheduler-ui serve --demo $(ARGS)

test: .venv/installed
	$(BIN)/pytest -m "not slow" $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: .venv/installed
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt -e .
	touch $@
