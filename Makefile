PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint paper benchmarks clean

demo: $(VENV)/.demo
	$(BIN)/ltlcert check examples/maze.goals examples/frozenlake.goals
	$(BIN)/ltlcert check examples/certify.goals --agent planner:models/door.json

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

paper: $(VENV)/.dev
	$(BIN)/python examples/paper/tables.py
	$(BIN)/python examples/paper/figures.py
	$(BIN)/python examples/paper/maze.py
	$(BIN)/python examples/paper/large_maze.py
	$(BIN)/python examples/paper/atari.py

clean:
	rm -rf $(VENV) out

$(VENV)/.demo: pyproject.toml scripts/make_environment.py
	$(PYTHON) scripts/make_environment.py $(VENV) gym
	touch $@

$(VENV)/.dev: pyproject.toml scripts/make_environment.py
	$(PYTHON) scripts/make_environment.py $(VENV) gym plot dask dev --if-available storm atari
	touch $@ $(VENV)/.demo
