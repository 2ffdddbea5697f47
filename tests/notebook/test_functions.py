"""Models from Python functions."""

import enum
import functools
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.logic.goals.text import quote
from tests import oracle, strategies


@dataclass(frozen=True)
class Purse:
    coins: int
    is_bold: bool = False
    owner: str = "Ann"
    note: int = field(default=0, compare=False)


class Cell(NamedTuple):
    x: int
    y: int


class Twin(NamedTuple):
    x: int
    y: int


class Bet(enum.Enum):
    ONE = 1
    TWO = 2


def gamble(purse, bet):
    stake = min(bet.value, purse.coins, 4 - purse.coins)
    return [(Purse(purse.coins + stake, bet is Bet.TWO), 0.4), (Purse(purse.coins - stake, bet is Bet.TWO), 0.6)]


def ring(*states):
    return ltlcert.model_from_function(states[0], ["go"], lambda s, _: {states[states.index(s) - 1]: 1})


def test_the_gamblers_ruin():
    """From 2 of 4 coins, bold play wins with p, and timid play with p² / (p² + q²)."""
    model = ltlcert.model_from_function(
        Purse(2),
        Bet,
        gamble,
        labels={"rich": lambda purse: purse.coins == 4},
        variables={"lacking": lambda purse: 4 - purse.coins},
        rewards={"fee": lambda purse, bet: purse.coins * bet.value / 10},
        layout=lambda purse: (purse.coins, int(purse.is_bold)),
    )
    assert ltlcert.maximum(model, "Eventually [rich]").value == Fraction(2, 5)
    assert ltlcert.maximum(model, "Eventually [coins = 4] avoiding [is_bold]").value == Fraction(4, 13)
    assert model.valuation(Purse(3)) == {"coins": 3, "is_bold": False, "lacking": 1}
    assert model.reward("fee", Purse(3), Bet.TWO) == Fraction(3, 5)
    assert model.probability(Purse(4), "ONE", Purse(4)) == 1
    assert model.layout["Purse(coins=4, is_bold=True, owner='Ann')"] == (4, 1)
    assert ltlcert.optimal_policy(model, "Eventually [rich]").controller(model).act(Purse(2)) == "TWO"
    assert pickle.loads(pickle.dumps(model)).to_json() == model.to_json()


hashables = st.recursive(
    st.sampled_from([0, 1, -1, "1", "1_4", "a b", '"', "é", "e\u0301", "", "(0,)", None, "None", 0.5, Bet.ONE, "ONE"]),
    lambda parts: st.tuples(parts) | st.frozensets(parts, max_size=2) | st.builds(Cell, parts, parts),
    max_leaves=2,
)


@given(
    strategies.tables(), st.lists(hashables, min_size=4, max_size=4, unique=True), st.sampled_from(strategies.STATES)
)
def test_any_values_give_the_tables_model(table, values, target):
    value_of, name_of = dict(zip(table, values, strict=True)), dict(zip(values, table, strict=True))
    model = ltlcert.model_from_function(
        values,
        lambda state: table[name_of[state]],
        lambda state, action: {value_of[to]: p for to, p in table[name_of[state]][action].items()},
    )
    assert len(set(model.states)) == 4
    assert [model.states.find(value) for value in values] == [0, 1, 2, 3] or {"é", "e\u0301"} <= set(values)
    goal = f"Eventually [S = {quote(model.states[list(table).index(target)])}]"
    assert ltlcert.maximum(model, goal).value == oracle.optimum(table, "s0", ("Eventually", ("S", target)))


def test_states_that_print_alike_stay_apart_and_text_keeps_its_name():
    with pytest.warns(ltlcert.LtlcertWarning, match='print as "1"'):
        model = ring(1, "1")
    assert (model.states[1], model.probability(1, "go", "1"), model.probability(1, "go", 1)) == ("1", 1, 0)


def test_names_are_the_same_in_every_process():
    script = """import ltlcert
class Room: pass
room = Room()
state = (frozenset("abcdef"), room)
model = ltlcert.model_from_function({state, "x", "y"}, set("uvw"), lambda *_: {state: 1})
print(model.to_json())"""
    runs = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    one, other = (subprocess.check_output([sys.executable, "-c", script], env=env, text=True) for env in runs)
    assert one == other and "{'a', 'b', 'c', 'd', 'e', 'f'}" in one


def test_names_are_as_python_prints_them():
    model = ring((np.int64(0), 1), Cell(2, 3), (4,), "five")
    assert set(model.states) == {"(0, 1)", "Cell(x=2, y=3)", "(4,)", "five"}


def test_an_initial_distribution_and_impossible_successors():
    model = ltlcert.model_from_function({0: 0.25, 1: 0.75}, ["go"], lambda n, _: {n: 1, n + 2: 0.0})
    assert (model.state_count, ltlcert.maximum(model, "[S = 1]").mean) == (2, Fraction(3, 4))


def test_a_field_that_some_state_lacks_is_no_variable():
    with pytest.warns(ltlcert.LtlcertWarning, match='is no variable.*"crashed"'):
        assert not ring(Cell(0, 0), "crashed").variables


@pytest.mark.parametrize(
    ("initial", "grow", "words"),
    [
        (0, lambda n: n + 1, "limit of 5,000 states"),
        ((), lambda past: (*past, "a long word"), "characters for a name"),
        (2, lambda n: n * n, "characters for a name"),
        ((), lambda inner: functools.reduce(lambda nested, _: (nested,), range(200), inner), "cap what grows"),
        (object(), lambda _: object(), "frozen dataclass"),
    ],
)
def test_endless_states_stop_at_a_limit(initial, grow, words):
    with pytest.raises(ltlcert.LimitError, match=words):
        ltlcert.model_from_function(initial, ["go"], lambda state, _: {grow(state): 1}, max_states=5000)


@pytest.mark.parametrize(
    ("actions", "outcomes", "words"),
    [
        ("go", {(0, 0): 1}, "expected a list"),
        ([], {(0, 0): 1}, "has no actions"),
        ([["go"]], {(0, 0): 1}, "not hashable"),
        (["go"], (0, 1), "a sure step is"),
        (["go"], None, "a sure step is"),
        (["go"], [([0, 1], 1)], "not hashable"),
        (["go"], [(1.0, (0, 0))], r"a pair is \(state, probability\)"),
        (["go"], {(0, 0): 0.5}, r'state "\(0, 0\)", action "go".*sum to 1/2'),
        (["go"], [((0, 0), 1.5), ((0, 0), -0.5)], "negative"),
        (["go"], [(Cell(1, 1), 0.5), (Twin(1, 1), 0.5)], "equal in Python"),
    ],
)
def test_mistakes_are_named(actions, outcomes, words):
    with pytest.raises(ltlcert.InputError, match=words):
        ltlcert.model_from_function((0, 0), actions, lambda *_: outcomes)
