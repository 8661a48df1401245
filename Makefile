PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install demo test lint soak bench generate constraints

install: $(READY)

$(READY): pyproject.toml constraints.txt .python-version
	$(BIN)/python -V 2>/dev/null | grep -qF "$$($(PYTHON) -V)" || $(PYTHON) -m venv --clear .venv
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

# POSTS: a file of posts. OTHERS: more files, of short posts and of long articles.
# MODELS: model folders, of which the worker serves the first.
bench: $(READY)
	@test -n "$(POSTS)" -a -n "$(MODELS)" || { echo "Give POSTS=FILE and MODELS=DIR: see docs/speed.md" >&2; exit 2; }
	@status=0; for bench in \
		"engine $(POSTS) $(OTHERS) --write" \
		"engine $(POSTS) $(OTHERS) --write --backbone distilbert/distilroberta-base" \
		"models $(POSTS) --model $(MODELS) --write" \
		"worker $(POSTS) --model $(firstword $(MODELS))" \
		"feed $(POSTS) --model $(firstword $(MODELS))" \
		"start --model $(firstword $(MODELS))" \
		transport; \
	do $(BIN)/python -m bench.$$bench || status=1; done; exit $$status

generate: $(READY)
	$(BIN)/python scripts/reference.py
	$(BIN)/python scripts/dashboard.py

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
