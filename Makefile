# Each target does all of its own set-up. It needs only Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin
PINS := pyproject.toml constraints.txt
INSTALL := PIP_CONSTRAINT=constraints.txt $(BIN)/python -m pip install --quiet --disable-pip-version-check
WITH_ENGINE := $(BIN)/python -m onemaster.topologies.docker
NAMES_ITS_TOPOLOGY = $(findstring --broker-config,$(ARGS))$(findstring --schedules,$(ARGS))

.PHONY: conformance conformance-docker test test-slow test-docker test-all matrix compatibility lint mutants mutation clean

conformance: .venv/suite.installed
	$(BIN)/pytest suites/ $(if $(NAMES_ITS_TOPOLOGY),,--topology=lease-db) $(ARGS)

conformance-docker: .venv/suite.installed
	$(WITH_ENGINE) $(BIN)/pytest suites/ --runtime=docker $(if $(findstring --topology,$(ARGS))$(NAMES_ITS_TOPOLOGY),,--topology=lease-db) $(ARGS)

test-docker: .venv/dev.installed
	$(WITH_ENGINE) --all-images $(BIN)/pytest tests/topologies/runtimes/docker $(ARGS)

# Two files at a time, since most tests wait on processes. ARGS=-n0 runs them in one, as --pdb needs.
test: .venv/dev.installed
	$(BIN)/pytest -n2 --dist=loadfile -m "not slow" $(ARGS)

test-slow: .venv/dev.installed
	$(BIN)/pytest -n2 --dist=loadfile -m slow $(ARGS)

test-all: test test-slow test-docker

# The long matrices, of which CI runs a sample.
matrix: .venv/suite.installed
	$(BIN)/pytest suites/ --topology=all
	$(MAKE) mutants compatibility

compatibility: .venv/suite.installed
	$(BIN)/onemaster run tests/stored/release-0.1.0/suites --confcutdir=tests/stored --topology=all $(ARGS)

mutants: .venv/suite.installed
	$(BIN)/onemaster mutants $(ARGS)

# A benchmark, and no part of CI. ARGS=--help says how to use it.
mutation: .venv/suite.installed
	$(BIN)/python benchmarks/mutation.py $(or $(ARGS),run runs/mutation)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv build .pkg/*.egg-info

.venv/suite.installed: EXTRAS :=
.venv/dev.installed: EXTRAS := [audit,allure,dev]

# Under a lock, so that two runs which start at once in a fresh clone install only once. The source is
# compiled because a run starts hundreds of brokers, and CI images often forbid Python to keep bytecode.
.venv/suite.installed .venv/dev.installed: $(PINS)
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "onemaster needs Python 3.11 or later: try make PYTHON=python3.11")'
	@mkdir -p .venv
	@flock .venv/lock sh -ec '[ $@ -nt pyproject.toml ] && [ $@ -nt constraints.txt ] && exit; \
		echo "Installing onemaster$(EXTRAS) into .venv"; \
		[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv; \
		$(INSTALL) --editable ".$(EXTRAS)"; \
		$(BIN)/python -m compileall -q .pkg/onemaster/*/; \
		touch .venv/suite.installed $@'
