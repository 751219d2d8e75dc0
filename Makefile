PYTHON ?= python3
BIN := .venv/bin
CHECK_VERSION := -c 'import sys; sys.exit(sys.version_info < (3, 15))'

.PHONY: serve demo test bench lint openapi

serve demo: .venv/.installed
	@$(BIN)/murphy $@ $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest $(ARGS)

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/.installed
	$(BIN)/murphy openapi > .venv/openapi.yaml
	mv .venv/openapi.yaml openapi.yaml

# Recreate .venv if it is incomplete, or its interpreter is missing or too old.
ifneq ($(shell test -x $(BIN)/pip && $(BIN)/python $(CHECK_VERSION) 2>/dev/null && echo ok),ok)
.PHONY: .venv/pyvenv.cfg
endif

.venv/pyvenv.cfg:
	@$(PYTHON) $(CHECK_VERSION) || { echo "Murphy needs Python 3.15 or newer. Name one, as in: make serve PYTHON=python3.15" >&2; exit 1; }
	@$(PYTHON) -m venv --clear .venv

.venv/.installed: pyproject.toml .venv/pyvenv.cfg
	@echo "Installing Murphy into .venv" >&2
	@$(BIN)/pip install --quiet --editable . >&2
	@touch $@

.venv/.installed-dev: pyproject.toml .venv/pyvenv.cfg
	@echo "Installing Murphy and its development tools into .venv" >&2
	@$(BIN)/pip install --quiet --editable '.[dev]' >&2
	@touch $@ .venv/.installed
