# Each target sets up what it needs in .venv. It takes Python 3.14 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

# Modules are compiled when they are first imported, and the tests start many processes that import them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs bounds constraints bench figures pictures

demo: .venv/.base
	$(BIN)/recallnet demo

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# The API reference, at build/docs/html/index.html. Sphinx starts afresh, so that it repeats every warning.
docs: .venv/.dev
	rm -rf build/docs
	$(BIN)/python reference/pages.py build/docs/source
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir reference build/docs/source build/docs/html

bounds: .venv/.dev
	.ci/bounds

constraints: .venv/.dev
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.14 --upgrade --quiet \
		--no-header --no-annotate --output-file constraints.txt

# These two write their tables into docs/figures.md.
bench: .venv/.bench
	$(BIN)/python benchmarks/table.py

figures: bench
	for name in store scale recall tables media archive pictures sounds strings stated anneal hopfield boltzmann; do $(BIN)/python benchmarks/$$name.py || exit; done

# The tutorials' own code draws their figures.
pictures: .venv/.dev
	cd docs/images && ../../$(BIN)/python -m doctest -o ELLIPSIS -o NORMALIZE_WHITESPACE ../tutorial.md ../boltzmann.md && rm clothes.npz

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

# With no constraints, since the peers may not take the newest NumPy.
.venv/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	touch $@

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
