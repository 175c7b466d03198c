# Each target does all of its own set-up. It needs Python 3.11 or later, pip and make.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
UV := UV_SYSTEM_CERTS=1 $(BIN)/uv --quiet
BENCHMARKS ?= growth loading checking building labels evaluation models hourly ecgs scores report survey families signals gateway episodes

.PHONY: demo test test-fast test-slow test-extras test-oldest lint docs tutorials bench test-tools sandbox constraints

demo: .venv/.installed sandbox
	@$(BIN)/python -m compileall -q src
	$(BIN)/medomni demo

test: lint test-tools
	$(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder

test-fast: .venv/.installed-dev
	$(BIN)/pytest -q -n auto tests/core/timeline tests/core/loading tests/studio/plan tests/bench/scoring/test_metrics.py tests/test_api.py

test-slow: test-tools
	$(BIN)/pytest -q -m slow

test-extras: .venv/.installed-dev
	$(PIP) --editable '.[sleep,notes,images,xray]'
	$(BIN)/pytest -q -m slow tests/perception

# Replaces the pins in .venv with the oldest releases that pyproject.toml allows. The next target restores them.
test-oldest: test-tools
	rm .venv/.installed .venv/.installed-dev
	$(UV) pip install --python $(BIN)/python --upgrade --resolution lowest-direct --requirements pyproject.toml
	$(BIN)/python -m pytest -q -n auto --dist loadfile --no-loadscope-reorder -k 'not test_the_reference_is_current'

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	MEDOMNI_HOME=.venv/empty-workspace $(BIN)/medomni contracts check
	$(BIN)/mkdocs build --strict

docs: .venv/.installed-dev
	$(BIN)/medomni contracts schemas
	MEDOMNI_HOME=.venv/empty-workspace $(BIN)/medomni studio diagrams docs/assets/diagrams.yaml --out docs/assets/
	$(BIN)/python scripts/write_reference.py
	$(BIN)/mkdocs build --strict

tutorials: test-tools
	$(BIN)/python -m scripts.write_tutorials

bench: test-tools
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

test-tools: .venv/.installed-dev sandbox
	@$(BIN)/python -m compileall -q src
	@sh scripts/install_chromium.sh
	@sh scripts/install_postgresql.sh
	$(BIN)/python scripts/setup_harbor.py $(if $(CI),--strict)

sandbox:
	@sh scripts/install_bubblewrap.sh

# After a change to the dependencies. Pins that still fit are kept.
constraints: .venv/.installed
	$(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --extra dev \
		pyproject.toml --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) uv
	$(UV) pip install --python $(BIN)/python --compile-bytecode --constraints constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed
