PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-quick lint format docs bench pins

setup: .venv/.ready

.venv/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	rm -rf outputs/demo
	$(BIN)/dietlite train hydra.run.dir=outputs/demo
	$(BIN)/dietlite predict outputs/demo "will it rain in Bergen on Friday?" "wake me up at 6:45 tomorrow" \
		"add oat milk to the list"

test: setup
	$(BIN)/python -m compileall -q src  # or else, without a bytecode cache, each subprocess of a test compiles it
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-quick: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: setup
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs --doctree-dir build/doctrees . build/site
	@echo Open build/site/index.html

bench: setup
	missed=0; for name in messages robustness ablation first_day peers speed targets own_data reading inference many_types builtin_values; do $(BIN)/python benchmarks/$$name.py || missed=1; done; exit $$missed

# Pins what .venv holds. A local version such as +cpu is cut, so that the pin holds on any machine.
pins:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
