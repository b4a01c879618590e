PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs wheel benchmark

demo: .venv/.product
	$(BIN)/finmine demo

test: lint
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site: open build/manual/index.html.
docs: .venv/.docs
	$(BIN)/python docs/write_site.py

wheel: .venv/.product
	.ci/wheel

# `make benchmark ONLY="dtw reading"` runs some of the suites.
benchmark: .venv-peers/.peers
	.venv-peers/bin/python -m benchmarks $(ONLY)

%/bin/uv:
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet uv

.PRECIOUS: %/bin/uv
INSTALL = $(@D)/bin/uv pip install --quiet --compile-bytecode --python $(@D) --editable .

.venv/.product: pyproject.toml | .venv/bin/uv
	$(INSTALL)
	touch $@

.venv/.test: pyproject.toml | .venv/bin/uv
	$(INSTALL) --group test
	touch $@

.venv/.docs: pyproject.toml | .venv/bin/uv
	$(INSTALL) --group docs
	touch $@

.venv-peers/.peers: pyproject.toml | .venv-peers/bin/uv
	$(INSTALL) --group peers
	touch $@
