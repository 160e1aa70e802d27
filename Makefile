PYTHON ?= python3
LEAN_VERSION = 4.33.0

.PHONY: demo test lint lean test-lean test-lean-sample peers

demo: .venv-demo/installed
	.venv-demo/bin/sosproof demo

test: .venv/installed
	.venv/bin/python -m pytest

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# Lean is not a dependency: these targets install it from conda-forge, with micromamba (4 GB).
lean: .lean/bin/lean

test-lean: .venv/installed lean
	SOSPROOF_LEAN=$(CURDIR)/.lean/bin/lean .venv/bin/python -m pytest -m "lean or lean_all"

test-lean-sample: .venv/installed lean
	SOSPROOF_LEAN=$(CURDIR)/.lean/bin/lean .venv/bin/python -m pytest -m lean

# The tools that the benchmarks compare with.
peers: .venv/installed
	.venv/bin/python -m pip install --quiet --editable ".[peers]"

.lean/bin/lean:
	micromamba create --yes --quiet --prefix $(CURDIR)/.lean --channel conda-forge lean4=$(LEAN_VERSION)

.venv-demo/installed: setup.cfg
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install --quiet --editable .
	touch $@

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[test,lint]"
	touch $@
