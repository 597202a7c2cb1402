PYTHON ?= python3
PYTHON_CL1 ?= python3.12
BIN := .venv/bin
INSTALL := -m pip install --quiet --no-compile --constraint constraints.txt
PINS := pyproject.toml constraints.txt
LOWEST_TOOLS := hypothesis jsonschema psutil pytest pytest-timeout pytest-xdist
BENCHMARKS := engine session tasks wire capacity interfaces device_latency viewer soak study importing analysis twin

.PHONY: demo install test lint test-cl1 test-brian2 test-lowest test-install verify bench

demo: .venv/has-demo
	$(BIN)/dishloop demo

install: .venv/has-all

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm install --silent --no-package-lock && npm run --silent lint

# cl-sdk needs Python 3.12, and has a licence of its own, so it gets its own environment.
test-cl1: .venv-cl1/has-cl1
	.venv-cl1/bin/pytest -m "cl_sdk and not verify" tests/devices/cl1

# Brian2 needs Python 3.12 too, and a C++ compiler.
test-brian2: .venv-brian2/has-brian2
	.venv-brian2/bin/pytest -m brian2 tests/spiking/test_equations.py tests/spiking/test_everywhere.py

# The server's tests and a few others, on the lowest versions that pyproject.toml allows.
test-lowest: .venv-lowest/has-lowest install
	ln -sf ../../$(BIN)/schemathesis .venv-lowest/bin/  # It needs newer libraries than we do.
	.venv-lowest/bin/pytest --numprocesses 2 --dist loadfile tests/server tests/studies/test_results.py \
	  tests/tasks/test_gymnasium.py

# Installs a wheel and a git URL into new environments, with each interpreter in PYTHONS.
test-install: install
	$(BIN)/python -m tests.installs $(or $(PYTHONS),$(PYTHON))

verify: install .venv-cl1/has-cl1 test-brian2
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "verify and not cl_sdk"
	.venv-cl1/bin/pytest -m cl_sdk tests/devices/cl1

bench: .venv/has-peers .venv-cl1/has-cl1 .venv-brian2/has-brian2
	@echo "| Work | dishloop | Beside | Ratio |"; echo "|---|---|---|---|"
	@for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done
	@.venv-brian2/bin/python -m benchmarks.spiking

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	  "dishloop needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/has-demo: $(PINS) | $(BIN)/python
	@echo "Installing dishloop in .venv"
	$(BIN)/python $(INSTALL) --editable ".[nwb]" && touch $@

.venv/has-all: $(PINS) | $(BIN)/python
	@echo "Installing dishloop, its extras and the test tools in .venv"
	$(BIN)/python $(INSTALL) --editable ".[all,test]" && touch $@ .venv/has-demo

.venv/has-peers: .venv/has-all
	$(BIN)/python $(INSTALL) --editable ".[bench]" && touch $@

.venv-lowest/has-lowest: $(PINS) tests/lowest.py
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) -m tests.lowest > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --no-compile --constraint .venv-lowest/lowest.txt \
	  --editable ".[all]" $(LOWEST_TOOLS) && touch $@

.venv-cl1/has-cl1: $(PINS)
	$(PYTHON_CL1) -m venv .venv-cl1
	.venv-cl1/bin/python $(INSTALL) --editable ".[cl1]" pytest pytest-timeout && touch $@

.venv-brian2/has-brian2: $(PINS)
	$(PYTHON_CL1) -m venv .venv-brian2
	.venv-brian2/bin/python $(INSTALL) --editable . brian2 pytest pytest-timeout && touch $@
