PYTHON ?= python3
BIN := .venv/bin

SUPPORTED := 3.11 3.12 3.13
version = $(shell $(1) -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null)
# .venv is made anew unless its Python is supported, and is the one asked for with PYTHON=.
WANTED := $(if $(filter file,$(origin PYTHON)),$(SUPPORTED),$(call version,$(PYTHON)))
FITS := $(and $(wildcard $(BIN)/pip),$(filter $(call version,$(BIN)/python),$(filter $(SUPPORTED),$(WANTED))))

.PHONY: run test pytest lint new-venv

run: .venv/.ready
	$(BIN)/python train.py -m model=ggva divergence=tsallis q=0.5,0.8

test: lint pytest

pytest: .venv/.ready
	$(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.ready: pyproject.toml constraints.txt $(if $(FITS),,new-venv)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

new-venv:
	$(if $(filter $(SUPPORTED),$(call version,$(PYTHON))),,$(error $(PYTHON) is none of Python $(SUPPORTED). Name one, as in: make PYTHON=python3.12))
	$(PYTHON) -m venv --clear .venv
