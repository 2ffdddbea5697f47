"""Following a run with a shield, and what it refuses."""

import copy
import enum
import pickle
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

import ltlcert
from tests.known import door

# Running falls one time in ten. Nothing leads to the island.
PATH = {
    "path": {"run": {"path": "9/10", "fallen": "1/10"}, "walk": {"path": 1}},
    "fallen": {"run": {"fallen": 1}, "walk": {"fallen": 1}},
    "island": {"walk": {"island": 1}},
}
MODEL = ltlcert.model_from_table(PATH, labels={"hurt": ["fallen"]})
TWO_STEPS = "ltl {G<=2 !hurt}"


@pytest.mark.parametrize(
    ("goal", "risk", "tau", "guarantee", "allowed"),
    [
        (TWO_STEPS, 0.19, Fraction(1, 10), Fraction(81, 100), ["run", "walk"]),
        (TWO_STEPS, "15%", 0, 1, ["walk"]),
        ("ltl {G !hurt}", 0.999, 0, 1, ["walk"]),
        ("ltl {G !hurt}", 1, Fraction(1, 10), 0, ["run", "walk"]),
        ("ltl {G [A = run]}", 0, 0, 1, ["run"]),
        ("ltl {true}", 0, 0, 1, ["run", "walk"]),
        ("ltl {false}", 1, 0, 0, ["run", "walk"]),
    ],
)
def test_small_losses_add_up(goal, risk, tau, guarantee, allowed):
    shield = ltlcert.shield(MODEL, goal, risk=risk)
    assert (shield.tau, shield.guarantee, shield.allowed("path")) == (tau, guarantee, allowed)
    assert type(shield.guarantee) is type(shield.tau) is Fraction


@pytest.mark.parametrize("engine", ["exact", "sound"])
def test_a_goal_that_can_be_put_off_is_refused_unless_no_policy_can_stall(engine):
    options, goal = ltlcert.Options(engine=engine), "Eventually [S = room]"
    with pytest.raises(ltlcert.InputError, match=r"leave a risk of 1; give the goal a deadline.*within"):
        ltlcert.shield(ltlcert.model_from_table(door()), goal, risk=0.5, options=options)
    with pytest.raises(ltlcert.InputError, match=r"least possible risk is (9/25 =|about) 0.36"):
        ltlcert.shield(ltlcert.model_from_table(door()), f"{goal} within 2", risk=0.3, options=options)
    assert ltlcert.shield(MODEL, "Eventually [hurt or A = walk]", risk=0, options=options).guarantee == 1


def test_the_worst_initial_state_counts():
    model = ltlcert.model_from_table(PATH, initial=["path", "fallen"], labels={"hurt": ["fallen"]})
    with pytest.raises(ltlcert.InputError, match='risk is 1, from the initial state "fallen"'):
        ltlcert.shield(model, TWO_STEPS, risk=0.9)


@pytest.mark.parametrize("risk", [-0.1, 1.5, float("nan"), "low", None])
def test_a_risk_is_a_probability(risk):
    with pytest.raises(ltlcert.InputError):
        ltlcert.shield(MODEL, TWO_STEPS, risk=risk)


def test_the_limit_on_states_counts_every_step_of_a_deadline():
    model = ltlcert.model_from_table({s: {"go": dict.fromkeys(range(100), "1/100")} for s in range(100)})
    with pytest.raises(ltlcert.LimitError):
        ltlcert.shield(model, "Eventually [S = 7] within 200", risk=1, options=ltlcert.Options(max_states=15_000))


def test_a_forbidden_action_is_followed_only_by_force_and_a_settled_goal_allows_everything():
    shield = ltlcert.shield(MODEL, TWO_STEPS, risk=0)
    shield.allowed("path")
    with pytest.raises(ltlcert.InputError, match='forbids "run" in "path" here; play "walk"'):
        shield.played("run")
    shield.played("run", force=True)
    assert (shield.allowed("path"), shield.status) == (["walk"], "open")
    assert (shield.allowed("fallen"), shield.status) == (["run", "walk"], "lost")
    shield.reset()
    for _ in range(3):
        shield.allowed("path")
        shield.played("walk")
    assert shield.allowed("path") == ["run", "walk"]
    assert repr(shield) == "<Shield for ltl {G<=2 !hurt}: guarantee 1, tau 0, met>"


@pytest.mark.parametrize("goal", [TWO_STEPS, "ltl {G !hurt}"])
def test_a_run_that_the_model_does_not_have_is_refused(goal):
    shield = ltlcert.shield(MODEL, goal, risk=0)
    with pytest.raises(ltlcert.InputError, match=r"call allowed\(state\) first"):
        shield.played("walk")
    for state in ("island", "fallen"):
        with pytest.raises(ltlcert.InputError, match="no initial state"):
            shield.allowed(state)
            shield.played("walk")
    shield.allowed("path")
    with pytest.raises(ltlcert.InputError, match='no action "wolk"; did you mean "walk"'):
        shield.played("wolk")
    shield.played("walk")
    with pytest.raises(ltlcert.InputError, match='"walk" in "path" cannot lead to "fallen"; the model is wrong'):
        shield.allowed("fallen")
    shield.memory = shield.memory
    with pytest.raises(ltlcert.InputError, match="no run of the model"):
        shield.allowed("island")
    with pytest.raises(ltlcert.InputError, match="no memory 99"):
        shield.memory = 99


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda shield: pickle.loads(pickle.dumps(shield))])
def test_a_copy_goes_on_from_the_same_step_by_itself(duplicate):
    shield = ltlcert.shield(MODEL, "ltl {G ([A = run] -> X [A = walk])}", risk=0)
    shield.allowed("path")
    twin = duplicate(shield)
    twin.played("run")
    shield.played("walk")
    assert (duplicate(twin).allowed("path"), shield.allowed("path")) == (["walk"], ["run", "walk"])


class Move(enum.Enum):
    STAY = 0
    ON = 1


class Cell(NamedTuple):
    x: int


def test_states_and_actions_may_be_numbers_variables_or_the_authors_values():
    model = ltlcert.model_from_function(Cell(0), Move, lambda cell, move: {Cell(min(cell.x + move.value, 2)): 1})
    made = ltlcert.shield(model, "ltl {G [x < 2]}", risk=0)
    for shield in (made, pickle.loads(pickle.dumps(made))):
        assert shield.allowed(Cell(0)) == ["STAY", "ON"]
        assert Move.ON in shield.allowed(Cell(0))
        shield.played(Move.ON)
        assert shield.allowed({"x": np.int64(1)}) == shield.allowed("Cell(x=1)") == ["STAY"]
        with pytest.raises(ltlcert.InputError, match="a whole number"):
            shield.allowed({"x": True})
    numbered = ltlcert.model_from_table({5: {0: {5: 1}, 1: {0: 1}}, 0: {0: {0: 1}}})
    shield = ltlcert.shield(numbered, "ltl {G [S = 5]}", risk=0)
    assert shield.allowed(5) == shield.allowed(np.int64(5)) == ["0"]
    for form in (int, float, str, np.int64, np.array, lambda x: np.array([x]), Move):
        assert [form(action) in shield.allowed(5) for action in (0, 1)] == [True, False]
        shield.played(form(0))
    assert 7 not in shield.allowed(5)
    with pytest.raises(ltlcert.InputError, match="actions have names"):
        assert 0 in ltlcert.shield(MODEL, TWO_STEPS, risk=0).allowed("path")
