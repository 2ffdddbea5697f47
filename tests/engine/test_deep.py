"""The shortcuts of deep goals: compiled layers, patches, unreduced fractions and swept deadlines.

Each is forced on small goals, and compared with the oracle or with a plain dynamic program.
"""

import functools
import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from benchmarks.worlds import lake
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.base.arrays import ints, offsets
from ltlcert.formats.json_model import model_from_json
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.mdp import Mdp, pack_rows
from ltlcert.product.counted import explore_counts
from ltlcert.product.domain import unreduced
from ltlcert.product.explore import explore
from ltlcert.solve.problem import Problem, Solution
from ltlcert.solve.reduction import CANNOT_STOP
from tests import oracle, strategies
from tests.engine.test_limits import by_deadline
from tests.engine.test_optimum import SOUND, agree_with_oracle
from tests.strategies import examples

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")

DIRECTIONS = pytest.mark.parametrize(
    ("solve", "best"), [(ltlcert.maximum, max), (ltlcert.minimum, min)], ids=["max", "min"]
)
# A trial ends with a. Playing b first may lead to the other state, where the chances differ, or into the pit.
RISKY = {
    "x": {"a": {"x": "3/10", "y": "69/100", "pit": "1/100"}, "b": {"x": "3/5", "y": "39/100", "pit": "1/100"}},
    "y": {"a": {"x": "2/3", "y": "1/3"}, "b": {"x": "9/10", "y": "2/25", "pit": "1/50"}},
    "pit": {"b": {"pit": 1}},
}
RISKY = {s: {a: {t: Fraction(p) for t, p in row.items()} for a, row in rows.items()} for s, rows in RISKY.items()}
TRIALS = "(<Eventually [A = a], Next [S = x]> else <Eventually [A = a], Next [S = y]>)"


@pytest.fixture
def shortcuts(monkeypatch):
    """Every goal takes them."""
    for name in (
        "optimum._WORTH_COMPILING",
        "solved._WORTH_COMPILING",
        "deadline._LEAST_STEPS",
        "domain.compiled._LEAST_USES",
        "domain.unreduced._LEAST_USES",
    ):
        monkeypatch.setattr(f"ltlcert.product.{name}", 0)
    for name, bits in (("_SHORT_BITS", -1), ("_LEADING_BITS", 3), ("_LONG_BITS", 3)):
        monkeypatch.setattr(unreduced, name, bits)


@examples(10)
@given(strategies.problems(strategies.varied_tables(5)))
def test_small_goals_agree_with_the_oracle(shortcuts, problem):
    agree_with_oracle(*problem)


@examples(30)
@given(strategies.tables(), strategies.goals)
def test_the_compiled_search_finds_the_same_layers(table, goal):
    model = ltlcert.model_from_table(table)
    automaton = CountingAutomaton(model, [parse_goal(oracle.text(goal), model)], 10**7)

    def layers(product):
        state_of = {layer: state for state, layer in product.layer.items()}
        assert all(to < layer for layer, following in enumerate(product.following) for to in following)
        return {
            state: (product.shapes[layer].wanted.members.tolist(), {state_of[to] for to in product.following[layer]})
            for state, layer in product.layer.items()
        }

    assert layers(explore_counts(model, automaton, 10**7)) == layers(explore(model, automaton, 10**7))


def by_counting(allowed, trials, best):
    """The optimum of the TRIALS on RISKY from x. Each trial takes the best of the four ways to choose a or b."""

    @functools.cache
    def value(left, hits):
        if not left:
            return dict.fromkeys("xy", Fraction(hits in allowed))
        later = {"x": value(left - 1, hits + 1)["x"], "y": value(left - 1, hits)["y"], "pit": 0}
        end = {s: sum(p * later[t] for t, p in RISKY[s]["a"].items()) for s in "xy"}
        x, y = RISKY["x"]["b"], RISKY["y"]["b"]
        # Playing b in both states ends in the pit.
        options = [(end["x"], end["y"]), (x["y"] * end["y"] / (1 - x["x"]), end["y"])]
        options += [(end["x"], y["x"] * end["x"] / (1 - y["y"])), (0, 0)]
        return dict(zip("xy", map(best, zip(*options, strict=True)), strict=True))

    return value(trials, 0)["x"]


@pytest.mark.parametrize(
    ("kind", "allowed"), [("exactly", range(9, 10)), ("at most", range(10)), ("at least", range(9, 21))]
)
def test_a_count_whose_ways_out_differ(shortcuts, monkeypatch, kind, allowed):
    model, goal, expected = ltlcert.model_from_table(RISKY), f"{kind} 9 of 20 {TRIALS}", by_counting(allowed, 20, max)
    solved, exact = [], Problem.exact
    monkeypatch.setattr(Problem, "exact", lambda *arguments: solved.append(0) or exact(*arguments))
    assert ltlcert.maximum(model, goal).value == expected and len(solved) < 20
    enclosed = ltlcert.maximum(model, goal, options=SOUND)
    assert enclosed.value is None and enclosed.lower <= expected <= enclosed.upper


def test_a_deep_count_has_a_policy_and_an_explanation(shortcuts, goal_file, tmp_path):
    model, goal = ltlcert.model_from_table(RISKY), f"exactly 3 of 8 {TRIALS}"
    path = goal_file(f"check max {goal} >= 0.99", None)
    for out in (None, tmp_path):
        (found,) = ltlcert.check(path, model=model, options=SOUND, out=out).checks[0].results
        assert found.verdict == "fail" and len(found.run.stem) > 1
    achieved = ltlcert.bounded(model, f"policy:{tmp_path}/1-max.policy.json", goal, delta=1).value
    assert found.lower <= achieved <= by_counting(range(3, 4), 8, max) <= found.upper


def test_values_that_stay_short_go_back_to_lowest_terms(monkeypatch):
    """The risky way is never the best, but its denominator would be multiplied in at every step."""
    table = {
        "s": {"safe": {"t": 1}, "risky": {"s": Fraction(1, 10**30), "pit": 1 - Fraction(1, 10**30)}},
        "t": {"go": {"goal": Fraction(1, 3**50), "pit": 1 - Fraction(1, 3**50)}},
        "goal": {"go": {"goal": 1}},
        "pit": {"go": {"pit": 1}},
    }
    lengths, joined = [], unreduced._joined
    monkeypatch.setattr(unreduced, "_joined", lambda values: lengths.append((found := joined(values))[1]) or found)
    found = ltlcert.maximum(ltlcert.model_from_table(table), "Eventually [S = goal] within 800")
    assert found.value == Fraction(1, 3**50) and 10**3000 < max(lengths) < 10**20_000


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_patches_enclose_the_optimum_and_their_rows_reach_it(seed, maximize):
    """Three states each stop at their own terminal, or move on. The reference tries every policy in floats."""
    rng = random.Random(seed)
    moves = np.array([[rng.randint(1, 9) for _ in range(5)] for _ in range(3)])
    rows = [{t: fmpq(int(w), int(line.sum())) for t, w in enumerate(line)} for line in moves]
    mdp, chances = Mdp(offsets([1, 1, 1, 0, 0]), *pack_rows(rows)), moves / moves.sum(axis=1, keepdims=True)
    problem = Problem(mdp, ints([2, 3, CANNOT_STOP, 4, 5]), 6, maximize, exact=False)
    extrapolation = problem.extrapolation(nodes := problem.node[:3], 1e-3)

    def worth(stops, ends):
        walks = np.array([not stop for stop in (*stops, False)])
        gain = np.where(walks, chances[:, 3:] @ ends[2:], [*ends[:2], 0])
        return np.linalg.solve(np.eye(3) - chances[:, :3] * walks[:, None], gain)

    ends = np.array([rng.uniform(0.2, 0.4) for _ in range(4)])
    for _ in range(60):
        # The last two stay nearly equal, so that they move as a group.
        ends[:3] *= [1 + rng.uniform(-0.01, 0.01) for _ in range(3)]
        ends[3] = ends[2] * (1 + rng.uniform(-4e-4, 4e-4))
        terminals = np.array([0, 1, *ends])[:, None] * [1, 1]
        solution = Solution(problem, extrapolation.solve(terminals))
        (lower, upper), choices = solution.values(nodes).T, solution.optimal_choices()
        optimum = (np.max if maximize else np.min)([worth(s, ends) for s in itertools.product([0, 1], repeat=2)], 0)
        for value in (optimum, worth(choices.stops[:2], ends), worth(~choices.rows[:2], ends)):
            assert (lower <= value * (1 + 1e-14)).all() and (value * (1 - 1e-14) <= upper).all()
        assert (upper - lower <= 1.001e-3 * upper).all()
    assert extrapolation.patches.uses() > 15


@examples(25)
@given(strategies.tables(), strategies.goals, st.booleans(), st.booleans())
def test_a_swept_deadline_agrees_with_the_tree_of_histories(shortcuts, table, goal, maximize, is_negated):
    goal = ("or", goal, ("Eventually", ("S", "s1")))
    expected = oracle.optimum_within(table, "s0", goal, 4, maximize != is_negated)
    text, expected = f"({oracle.text(goal)}) within 4", 1 - expected if is_negated else expected
    solve, model = ltlcert.maximum if maximize else ltlcert.minimum, ltlcert.model_from_table(table)
    found = solve(model, f"ltl {{ !{{{text}}} }}" if is_negated else text, options=SOUND)
    assert found.lower <= expected <= found.upper and (found.value is not None or 0 < expected < 1)


@DIRECTIONS
def test_deadlines_on_one_body_from_every_state(shortcuts, solve, best):
    world = lake(5, 2, traps=0.2, back=True)
    table, model, targets = world["transitions"], model_from_json(world), world["labels"]["goal"]
    found = solve(model, [f"Eventually [goal] within {steps}" for steps in (20, 7, 8)], options=SOUND)
    for result, steps in zip(found, (20, 7, 8), strict=True):
        expected = by_deadline(table, targets, steps, best)
        assert result.lower <= expected["c0_0"] <= result.upper <= result.lower * (1 + 1e-12)
    everywhere = ltlcert.values(model, "Eventually [goal] within 8", minimize=best is min, options=SOUND)
    for state, value in expected.items():
        assert everywhere[state] == value if value in (0, 1) else everywhere[state][0] < value < everywhere[state][1]


def test_a_deadline_does_not_count_against_the_limit_on_states(goal_file):
    model = ltlcert.model_from_table({"x": {"go": {"x": "999/1000", "y": "1/1000"}}, "y": {"go": {"y": 1}}})
    path = goal_file("check max Eventually [S = y] within 500 >= 0.5", None)
    with pytest.warns(ltlcert.LtlcertWarning, match="no run explains the failure"):
        outcome = ltlcert.check(path, model=model, options=ltlcert.Options(engine="sound", max_states=200))
    (found,) = outcome.checks[0].results
    assert found.verdict == "fail" and found.lower <= 1 - Fraction(999, 1000) ** 500 <= found.upper
    assert len(ltlcert.check(path, model=model, options=SOUND).checks[0].results[0].run.stem) > 500


@pytest.mark.parametrize(("goal", "value"), [("Eventually [false] within 60", 0), ("ltl { G<=60 [true] }", 1)])
def test_a_deadline_that_no_run_can_meet_has_a_value_in_every_state(goal, value):
    model = ltlcert.model_from_table(RISKY, initial={"x": "1/4", "y": "3/4"})
    assert ltlcert.maximum(model, goal, options=SOUND).mean == value
    assert ltlcert.values(model, goal, options=SOUND) == dict.fromkeys(RISKY, value)


@DIRECTIONS
def test_a_chain_of_many_different_factors_is_their_product(solve, best):
    chances = [(Fraction(k, k + 2), Fraction(k + 5, 2 * k + 7)) for k in range(1, 80)]
    table = {
        f"s{k}": {action: {f"s{k + 1}": p, "pit": 1 - p} for action, p in zip("ab", pair, strict=True)}
        for k, pair in enumerate(chances)
    } | {state: {"a": {state: 1}} for state in ("s79", "pit")}
    result = solve(ltlcert.model_from_table(table), "repeat 79 (Next [S != pit])")
    assert result.value == math.prod(map(best, chances))
