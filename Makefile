PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

RESULTS ?= docs/results

# CPU time counts every thread, and the BLAS's idle ones spin.
TIMED := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest

# The tests start Python hundreds of times, and compiling it anew would be most of their time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: claims proofs test test-slow lint docs site benchmarks results audit-results baseline report

claims: $(VENV)/.with-test
	$(BIN)/pytest claims $(ARGS)

proofs: $(VENV)/.with-test
	$(BIN)/python -m attention_claims.harness.checking.coq --coqchk

test: $(VENV)/.with-test
	$(BIN)/pytest claims $(CLAIMS_ARGS)
	$(BIN)/pytest tests -n 2 --dist worksteal -m "not slow" $(ARGS)

test-slow: $(VENV)/.with-dev
	$(BIN)/pytest tests -n 2 --dist worksteal -m slow $(ARGS)

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.with-test
	$(BIN)/python docs/generate.py

site: $(VENV)/.with-site
	$(BIN)/python -m sphinx --fail-on-warning --fresh-env --quiet --conf-dir docs/site \
		--doctree-dir build/doctrees . site

benchmarks: $(VENV)/.with-test
	$(TIMED) benchmarks $(ARGS)

# Measures again what REPORT.md is made from. A violated claim still belongs in the report.
results: $(VENV)/.with-test
	-$(BIN)/pytest claims --claims-profile thorough --claims-json $(RESULTS)/claims.json
	-$(TIMED) benchmarks --ignore=benchmarks/test_inspector.py --ignore=benchmarks/test_served_layers.py \
		--full-size --record $(RESULTS)/benchmarks.json $(ARGS)
	-$(TIMED) benchmarks/test_inspector.py --full-size --record $(RESULTS)/benchmarks-inspector.json $(ARGS)
	-$(TIMED) benchmarks/test_served_layers.py --full-size --record $(RESULTS)/benchmarks-served.json $(ARGS)

audit-results: $(VENV)/.with-mutation
	$(BIN)/python -m tests.measure.seeds faults --seeds 1
	$(BIN)/python -m tests.measure.seeds structured
	$(BIN)/python -m tests.measure.seeds held_out --seeds 5
	$(BIN)/python -m tests.measure.seeds sometimes
	$(BIN)/python -m tests.measure.seeds correct
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.measure.hunts
	$(BIN)/python -m tests.measure.cost_gate
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.measure.mutation

baseline: $(VENV)/.with-test
	$(BIN)/pytest claims --claims-json .ci/baseline.json

report: $(VENV)/.with-test
	$(BIN)/python -m attention_claims.reporting $(RESULTS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra, so that a target installs only what it needs.
$(VENV)/.with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
