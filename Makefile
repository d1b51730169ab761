PYTHON ?= python3
BIN := .venv/bin
DEMO := --config demo.yaml
# The requirements of one extra of pyproject.toml. The scripts run from here, so the project itself isn't installed.
extra = $(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['$(1)'], sep='\n')"

.PHONY: setup demo test lint

setup: .venv/.base

demo: .venv/.base
	$(BIN)/python train_bc.py $(DEMO) --out runs/demo
	$(BIN)/python train_ppo.py $(DEMO) --out runs/demo
	$(BIN)/python evaluate.py $(DEMO) --adapter runs/demo/ppo --limit 3 --out runs/demo/eval/ppo-generated_eval

test: .venv/.extra-test
	$(BIN)/python -m pytest

lint: .venv/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.base: requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

.venv/.extra-%: .venv/.base pyproject.toml
	$(call extra,$*) > $@.txt
	$(BIN)/python -m pip install --quiet -r requirements.txt -r $@.txt
	touch $@
