PYTHON ?= python3
BIN := .venv/bin
TV := .venv-torchvision
# The seed chooses a generated game in which a vase is to go on the dresser.
GAME := alfworld.games=generated data_seed=4 --limit 1 "alfworld.order=Find a vase and carry it over to the dresser."
# The requirements of extras of pyproject.toml. The scripts run from here, so the project itself isn't installed.
extra = $(BIN)/python -c "import tomllib; extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; print(*(line for name in '$(1)'.split() for line in extras[name]), sep='\n')"

.PHONY: setup demo test test-torchvision lint

setup: .venv/.base

demo: export TQDM_DISABLE = 1
demo: .venv/.base
	@printf '\n1. The shipped agent talks over what it sees, and follows an order in everyday words.\n'
	$(BIN)/python evaluate.py $(GAME) --adapter pretrained/alfworld-wide --out runs/demo
	@printf '\n2. PPO teaches a new adapter a small text task, from reward alone.\n'
	$(BIN)/python train_ppo.py --env examples/key_door.py:KeyDoor ppo.init=none ppo.updates=6 ppo.enough=0 --out runs/demo-ppo
	@printf '\n3. STREAM answers a question about that game, if the eqa extra is installed.\n'
	@if $(BIN)/python -c 'import pydantic_monty' 2>/dev/null; then $(BIN)/python -m eqa.stream --run runs/demo "where did you find the vase"; fi
	@printf '\nTo step through the game, open $(CURDIR)/runs/demo/report.html\n'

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
