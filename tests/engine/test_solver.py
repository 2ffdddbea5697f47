"""Hard numerical cases, and the agreement of the solver's paths."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import ltlcert
from ltlcert.base import progress
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.prob01 import prob0a, prob0e, prob1e
from ltlcert.native import WHY_INTERPRETED
from ltlcert.solve import problem
from ltlcert.solve.sound import interval_iteration
from tests import oracle
from tests.strategies import examples, varied_tables

REACH = ("Eventually", ("S", "won"))
ENDS = {"won": {"a": {"won": 1}}, "lost": {"a": {"lost": 1}}}


def both_engines(table, maximize, expected=None, precision=1e-6):
    model, solve = ltlcert.model_from_table(table), ltlcert.maximum if maximize else ltlcert.minimum
    value = solve(model, "Eventually [S = won]").value
    assert value == (oracle.optimum(table, model.states[0], REACH, maximize) if expected is None else expected)
    enclosed = solve(model, "Eventually [S = won]", options=ltlcert.Options(engine="sound", precision=precision))
    assert enclosed.lower <= value <= enclosed.upper <= enclosed.lower + precision * enclosed.upper
    return enclosed


def haddad_monmege(n):
    """Each arm falls back to the middle at every step, so iteration takes about 2^n sweeps. By symmetry it is 7/10."""
    table = {"middle": {"a": {"won1": "7/10", "lost1": "3/10"}}}
    for end in ENDS:
        for i in range(1, n):
            table[f"{end}{i}"] = {"a": {f"{end}{i + 1}" if i + 1 < n else end: "1/2", "middle": "1/2"}}
    return table | ENDS


def walk(names, **chance_of_right):
    """The rows of all names but the first and the last. Each action steps right with its chance, or else left."""
    return {
        name: {action: {left: 1 - Fraction(p), right: Fraction(p)} for action, p in chance_of_right.items()}
        for left, name, right in zip(names, names[1:], names[2:], strict=False)
    }


@pytest.mark.parametrize("n", [20, 100, 140])
def test_chains_on_which_iteration_stalls(n):
    assert both_engines(haddad_monmege(n), True, Fraction(7, 10)).value is None


@pytest.mark.parametrize("maximize", [True, False])
def test_a_long_random_walk_with_a_choice_of_bias(maximize):
    rows = walk(["lost", *(f"c{i}" for i in range(1, 400)), "won"], a="1/2", b="51/100")
    odds = Fraction(49, 51)
    ruin = (1 - odds**100) / (1 - odds**400) if maximize else Fraction(1, 4)
    assert both_engines({"c100": rows["c100"]} | rows | ENDS, maximize, ruin).value is None


def test_a_plateau_where_a_policy_can_wait_for_ages():
    """Walking away from the one exit makes it astronomically unlikely, but every policy ends there."""
    table = walk(["c0", *(f"c{i}" for i in range(350)), "edge"], a="1/10", b="9/10")
    table |= {"edge": {"a": {"won": "1/5", "lost": "3/10", "c349": "1/2"}}} | ENDS
    for maximize in (True, False):
        assert both_engines(table, maximize, Fraction(2, 5)).value is None


# Deepening a well in the corridor takes some 60 rounds. A tiny minimum needs none of them, and another needs them once.
@pytest.mark.parametrize(("consolation", "most_rounds"), [(Fraction(0), 20), (Fraction(1, 10**10), 90)])
def test_the_step_reward_is_not_chased_again_and_again(consolation, most_rounds):
    rows = walk(["end", *(f"c{i}" for i in range(1, 200)), "won"], left="1/10", right="9/10")
    rows["end"] = {"a": {"won": consolation, "lost": 1 - consolation}}
    model, tasks = ltlcert.model_from_table(rows | ENDS, initial="c100"), []
    with progress.listening(lambda task, *_: tasks.append(task)):
        result = ltlcert.minimum(model, oracle.text(REACH), options=ltlcert.Options(engine="sound"))
    assert result.value is None
    assert result.lower <= consolation + (1 - consolation) * Fraction(9**100 - 1, 9**200 - 1) <= result.upper
    assert 0 < sum(task.startswith("improving a policy") for task in tasks) < most_rounds


def test_probabilities_beyond_floats():
    tiny = Fraction(1, 10**400)
    both_engines({"s": {"a": {"s": 1 - 3 * tiny, "won": tiny, "lost": 2 * tiny}}} | ENDS, True, Fraction(1, 3))


def test_actions_that_floats_cannot_tell_apart():
    nudge = Fraction(1, 10**30)
    names = [f"c{i}" for i in range(15)]
    table = {
        name: {
            a: {following: "1/2", "won": Fraction(1, 4) + d, "lost": Fraction(1, 4) - d}
            for a, d in zip("ab", (0, nudge), strict=True)
        }
        for name, following in zip(names, [*names[1:], "c0"], strict=True)
    }
    both_engines(table | ENDS, True, Fraction(1, 2) + 2 * nudge, precision=1e-14)


@examples(60)
@given(varied_tables(7))
def test_graph_steps_agree_with_the_oracle(table):
    model = ltlcert.model_from_table(table)
    sure = {(s, t): oracle.optimum(table, s, ("Eventually", ("S", t))) == 1 for s in table for t in table}
    assert prob1e(model, np.arange(len(table)) == 0).tolist() == [sure[s, "s0"] for s in table]
    arguments = (model, np.arange(len(table)) == 0, search.all_rows(model), search.predecessors(model))
    for prob0, maximize in ((prob0a, True), (prob0e, False)):
        chances = [oracle.optimum(table, s, ("Eventually", ("S", "s0")), maximize) for s in table]
        assert prob0(*arguments).tolist() == [chance == 0 for chance in chances]
    # A row lies in an end component just if its state can surely be reached again after it.
    recurs = [all(sure[t, s] for t in row) for s, rows in table.items() for row in rows.values()]
    assert mecs(model, search.all_rows(model))[1].tolist() == recurs


def test_one_tiny_probability_leaves_the_sound_engine_in_floats(monkeypatch):
    tiny = Fraction(1, 10**400)
    table = {
        "s": {"a": {"t": Fraction(1, 2) - tiny, "won": tiny, "lost": "1/2"}},
        "t": {"a": {"s": "1/2", "won": "1/2"}},
    }
    monkeypatch.setattr(problem, "ExactSolver", None)
    result = ltlcert.maximum(
        ltlcert.model_from_table(table | ENDS), oracle.text(REACH), options=ltlcert.Options(engine="sound")
    )
    assert result.lower <= oracle.optimum(table | ENDS, "s", REACH) <= result.upper < result.lower + 1e-6


@pytest.mark.skipif(WHY_INTERPRETED is not None, reason="needs the compiled loops")
def test_a_long_thin_component_is_soon_solved_directly(monkeypatch):
    rows = walk(["lost", *(f"c{i}" for i in range(1, 20_000)), "won"], a="1/2")
    sweeps, iterate = [], interval_iteration.iterate
    monkeypatch.setattr(
        interval_iteration, "iterate", lambda *arguments: sweeps.append((done := iterate(*arguments))[2]) or done
    )
    result = ltlcert.maximum(
        ltlcert.model_from_table(rows | ENDS), oracle.text(REACH), options=ltlcert.Options(engine="sound")
    )
    assert result.lower <= Fraction(1, 20_000) <= result.upper
    assert max(sweeps) < 500
