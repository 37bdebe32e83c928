PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin

unexport PYTHONDONTWRITEBYTECODE  # the tests start hundreds of processes

.PHONY: demo test lint docs constraints

demo: .venv/installed
	$(BIN)/hwassets demo

# Three workers fill two cores, since many tests wait for a server or the disk.
test: .venv/installed .venv/duckdb-1.5
	$(BIN)/pytest -n 3 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# docs/schema.md comes from the table declarations.
docs: .venv/installed
	$(BIN)/python -m hwassets_tests.schema_page > docs/schema.md

# Pins what is in .venv now.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The oldest DuckDB that docs/sql.md promises can read the warehouse. A test opens it with this one.
.venv/duckdb-1.5: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --target $@ duckdb==1.5.0
