PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install demo test lint soak generate constraints

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/misinfo-stream demo

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Three processes, since the system tests mostly wait for brokers and workers.
test: lint
	$(BIN)/pytest -n 3 --dist loadfile -m 'not soak'

soak: $(READY)
	$(BIN)/pytest -m soak -s

generate: $(READY)
	$(BIN)/python scripts/reference.py
	$(BIN)/python scripts/dashboard.py

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
