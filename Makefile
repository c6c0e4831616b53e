# To test on another Python: make test PYTHON=python3.13 VENV=/tmp/venv-3.13
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The real programs get an environment of their own. LangGraph's SQLite index needs a Python that
# can load SQLite extensions, which Debian's can and pyenv's cannot.
PROGRAMS_VENV ?= .venv-programs
PROGRAMS_PYTHON ?= $(shell $(PYTHON) -c 'import sqlite3; sqlite3.Connection.load_extension' \
	2>/dev/null && echo $(PYTHON) || echo /usr/bin/python3)
# Hermes pins the versions of its libraries, so it needs another, with Python 3.11 to 3.13.
HERMES_VENV ?= .venv-hermes

.PHONY: demo test test-programs lint bench

demo: $(VENV)/.run
	@$(BIN)/memadmin demo

# The tests often wait on sockets and processes, so more workers than cores is quicker. Each worker
# starts sooner if it may cache bytecode, and if it loads no plugin but the one that it needs.
test: $(VENV)/.dev
	PYTHONDONTWRITEBYTECODE= PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
		$(BIN)/pytest -q -rfEs -p xdist -n 4 --dist worksteal

test-programs: $(PROGRAMS_VENV)/.installed $(HERMES_VENV)/.installed \
		tests/programs/node_modules/.installed
	HERMES_VENV=$(abspath $(HERMES_VENV)) $(PROGRAMS_VENV)/bin/pytest -q -rs tests/programs
	$(PROGRAMS_VENV)/bin/pytest -q -rfEs -k mem0-qdrant

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev $(PROGRAMS_VENV)/.installed
	PROGRAMS_VENV=$(PROGRAMS_VENV) $(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.run

$(PROGRAMS_VENV)/.installed: pyproject.toml
	$(PROGRAMS_PYTHON) -m venv $(PROGRAMS_VENV)
	$(PROGRAMS_VENV)/bin/python -m pip install --quiet --editable '.[programs]'
	@touch $@

$(HERMES_VENV)/.installed: tests/programs/hermes-requirements.txt
	$(PROGRAMS_PYTHON) -m venv $(HERMES_VENV)
	$(HERMES_VENV)/bin/python -m pip install --quiet --requirement $<
	@touch $@

tests/programs/node_modules/.installed: tests/programs/package.json
	npm install --prefix tests/programs --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@
