PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/.ready
	$(BIN)/python train.py -m model=ggva divergence=tsallis q=0.5,0.8

test: lint
	$(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
