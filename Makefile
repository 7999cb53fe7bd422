PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint format bench pins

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
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: setup
	$(BIN)/python benchmarks/targets.py; status=$$?; $(BIN)/python benchmarks/own_data.py && exit $$status

# Pins what .venv holds. A local version such as +cpu is cut, so that the pin holds on any machine.
pins:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
