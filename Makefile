PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: loops demo test test-interpreted lint paper benchmarks clean

demo: $(VENV)/.demo loops
	$(BIN)/ltlcert check examples/maze.goals examples/frozenlake.goals
	$(BIN)/ltlcert check examples/certify.goals --agent planner:models/door.json

test: $(VENV)/.dev loops
	$(BIN)/python -m pytest -q -n 2 --dist worksteal

# The solver, the builder and the scanner's readers, as an install without a compiler runs them.
test-interpreted: $(VENV)/.dev
	LTLCERT_INTERPRETED=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal tests/engine tests/formats/explicit/test_explicit.py \
		tests/formats/test_variables.py tests/formats/test_round_trips.py tests/languages

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

paper: $(VENV)/.dev loops
	$(BIN)/python examples/paper/tables.py
	$(BIN)/python examples/paper/figures.py
	$(BIN)/python examples/paper/maze.py
	$(BIN)/python examples/paper/large_maze.py
	$(BIN)/python examples/paper/atari.py

# Name folders of published models to include them: make benchmarks CORPUS=path STUDIES=path
benchmarks: $(VENV)/.dev loops
	@missed=0; for name in deep_goals missions exact policies cliffs analyses rationalized everything audit samples report interrupts decisiveness scaling shapes signed sweeps markov episodes wrappers shields values "objectives $(STUDIES)" "formulas $(STUDIES)" $(if $(CORPUS),"corpus $(CORPUS)") $(if $(STUDIES),"studies $(STUDIES)"); do \
		$(BIN)/python -m benchmarks.$$name || missed=1; echo; \
	done; exit $$missed

# Builds only what has changed. The environment may hold the compiler.
loops: $(VENV)/.demo
	PATH="$$PATH:$(abspath $(BIN))" $(BIN)/python setup.py -q build_ext --inplace
	@$(BIN)/python -m compileall -q ltlcert

clean:
	rm -rf $(VENV) out build ltlcert/native/_built

$(VENV)/.demo: pyproject.toml scripts/make_environment.py
	$(PYTHON) scripts/make_environment.py $(VENV) gym
	touch $@

$(VENV)/.dev: pyproject.toml scripts/make_environment.py
	$(PYTHON) scripts/make_environment.py $(VENV) gym plot frames dask dev --if-available oracle atari
	touch $@ $(VENV)/.demo
