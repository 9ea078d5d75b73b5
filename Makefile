PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: claims test lint docs

claims: $(VENV)/.with-test
	$(BIN)/pytest claims $(ARGS)

test: $(VENV)/.with-test
	$(BIN)/pytest claims
	$(BIN)/pytest tests -n 2 $(ARGS)

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.with-test
	$(BIN)/python docs/generate.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra, so that a target installs only what it needs.
$(VENV)/.with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
