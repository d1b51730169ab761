PYTHON ?= python3
BIN := .venv/bin
TV := .venv-torchvision
DEMO := --preset demo
# The requirements of extras of pyproject.toml. The scripts run from here, so the project itself isn't installed.
extra = $(BIN)/python -c "import tomllib; extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; print(*(line for name in '$(1)'.split() for line in extras[name]), sep='\n')"

.PHONY: setup demo test test-torchvision lint

setup: .venv/.base

demo: .venv/.base
	$(BIN)/python evaluate.py $(DEMO) --adapter pretrained/alfworld-pictures --limit 1 --out runs/demo/eval/shipped
	$(BIN)/python train_bc.py $(DEMO) --out runs/demo
	$(BIN)/python train_ppo.py $(DEMO) alfworld.max_steps=8 --out runs/demo
	$(BIN)/python evaluate.py $(DEMO) alfworld.max_steps=8 --adapter runs/demo/ppo --limit 1 --out runs/demo/eval/ppo-generated_eval

test: .venv/.extra-test+served+thor+4bit+studies+eqa+gymnasium
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

# The VLMs whose processors import torchvision, in an environment of their own.
test-torchvision:
	test -x $(TV)/bin/python || $(PYTHON) -m venv $(TV)
	$(TV)/bin/python -m pip install --quiet torch==2.14.1 torchvision==0.29.1 pytest hypothesis $$(grep -v '^torch=\|^#' requirements.txt)
	$(TV)/bin/python -m pytest tests/test_paper.py -k "internvl or qwen3_vl"

lint: .venv/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.base: requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

.venv/.extra-%: .venv/.base pyproject.toml
	$(call extra,$(subst +, ,$*)) > $@.txt
	$(BIN)/python -m pip install --quiet -r requirements.txt -r $@.txt
	touch $@
