# h5py has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := -m pip install --quiet --no-compile --constraint constraints.txt
PINS := pyproject.toml constraints.txt
BENCHMARKS := engine session codes tasks wire capacity interfaces device_latency viewer soak study importing analysis twin

.PHONY: demo install test lint test-cl1 test-brian2 test-install verify bench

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

# cl-sdk has a licence of its own, so it gets its own environment.
test-cl1: .venv-cl1/has-cl1
	.venv-cl1/bin/pytest -m "cl_sdk and not verify" tests/devices/cl1

# Brian2 needs a C++ compiler.
test-brian2: .venv-brian2/has-brian2
	.venv-brian2/bin/pytest -m brian2 tests/spiking/test_equations.py tests/spiking/test_everywhere.py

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
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || \
	  { echo "dishloop needs Python 3.14: install it, or name it with make PYTHON=PATH"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/has-demo: $(PINS) | $(BIN)/python
	@echo "Installing dishloop in .venv"
	$(BIN)/python $(INSTALL) --editable ".[nwb]" && touch $@

.venv/has-all: $(PINS) | $(BIN)/python
	@echo "Installing dishloop, its extras and the test tools in .venv"
	$(BIN)/python $(INSTALL) --editable ".[all,test]" && touch $@ .venv/has-demo

.venv/has-peers: .venv/has-all
	$(BIN)/python $(INSTALL) --editable ".[bench]" && touch $@

.venv-cl1/has-cl1: $(PINS)
	$(PYTHON) -m venv .venv-cl1
	.venv-cl1/bin/python $(INSTALL) --editable ".[cl1]" pytest pytest-timeout && touch $@

.venv-brian2/has-brian2: $(PINS)
	$(PYTHON) -m venv .venv-brian2
	.venv-brian2/bin/python $(INSTALL) --editable . brian2 pytest pytest-timeout && touch $@
