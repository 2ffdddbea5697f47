"""Problems with rewards, on every path of the solver, against brute force over policies."""

import math
import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltlcert.base.arrays import ints, objects, offsets
from ltlcert.base.numbers import enclose, exact
from ltlcert.model.mdp import Mdp, pack_rows
from ltlcert.model.rewards import reward_of
from ltlcert.solve import bisimulation
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.problem import Problem
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP
from tests import oracle, reward_oracle
from tests.engine.test_reachability import TOLERANCE, WEIGHTS, path  # noqa: F401
from tests.strategies import examples

PRIZE = 2


@dataclass
class Costs:
    """Each state's rows, as (reward, {successor: chance}), and the terminal at which it may stop."""

    rows: list[list[tuple[Fraction, dict[int, Fraction]]]]
    stop: list[int]

    def prepared(self, maximize):
        rows = [row for offers in self.rows for row in offers]
        packed = pack_rows({t: exact(p) for t, p in row.items()} for _, row in rows)
        mdp, reward = Mdp(offsets(list(map(len, self.rows))), *packed), reward_of(exact(paid) for paid, _ in rows)
        return Problem(mdp, ints(self.stop), 3, maximize, exact=True, reward=reward)

    def totals(self, prize, choices=None):
        """For each state, what each policy of the given choices earns from it."""
        rows, stops = map(iter, choices or ([True] * sum(map(len, self.rows)), [True] * len(self.rows)))
        endings = {BOTTOM: (0, {oracle.WON: Fraction(1)}), TOP: (0, {}), PRIZE: (prize, {oracle.WON: Fraction(1)})}
        graph = {}
        for state, (offers, stop) in enumerate(zip(self.rows, self.stop, strict=True)):
            graph[state] = [row for row in offers if next(rows)]
            if next(stops) and stop != CANNOT_STOP:
                graph[state].append(endings[stop])
        return [[reward_oracle.expected(s, policy) for policy in reward_oracle.policies(s, graph)] for s in graph]


PRICES = st.sampled_from([0, 0, 0, 1, 1, 2, Fraction(7, 3), Fraction(1, 10**30), 10**30])
PRIZES = st.sampled_from([1, Fraction(1, 3**50), 10**20 + 1])


@st.composite
def costs(draw):
    """Two copies of some states, which are bisimilar unless a price differs. Half have no end component."""
    size, must_progress = draw(st.integers(2, 3)), draw(st.booleans())
    shapes, stop = [], [draw(st.sampled_from([CANNOT_STOP] * 6 + [BOTTOM, TOP, PRIZE])) for _ in range(size)]
    for state in range(size):
        shapes.append([])
        for _ in range(draw(st.integers(1, 2))):
            successors = {
                *draw(st.lists(st.integers(0, size), min_size=1, max_size=2)),
                *[state + 1] * (must_progress or draw(st.booleans())),
            }
            weights = {successor: draw(WEIGHTS) for successor in sorted(successors)}
            shapes[-1].append((draw(PRICES), {t: Fraction(w, sum(weights.values())) for t, w in weights.items()}))

    def copied(price, row):
        row = {2 * size if t == size else t + size * draw(st.integers(0, 1)): p for t, p in row.items()}
        return price if draw(st.integers(0, 7)) else draw(PRICES), row

    rows = [[copied(*row) for row in offers] for offers in shapes * 2]
    return Costs([*rows, []], [*stop, *stop, draw(st.sampled_from([BOTTOM, PRIZE]))])


@pytest.mark.usefixtures("path")
@examples(80)
@given(costs(), st.booleans(), PRIZES, st.sampled_from([0, 1, 10**9]))
def test_exact_values_and_choices_whatever_is_given_for_infinity(problem, maximize, prize, top):
    prepared, values = problem.prepared(maximize), list(map(max if maximize else min, problem.totals(prize)))
    solution = prepared.exact([exact(0), exact(top), exact(prize)])
    assert np.where(prepared.node == TOP, math.inf, solution.fractions(prepared.node)).tolist() == values
    assert solution.approximate(prepared.node) == pytest.approx(list(map(float, values)), rel=1e-13, abs=0)
    rows, stops = map(iter, solution.optimal_choices())
    for offers, stop, value in zip(problem.rows, problem.stop, values, strict=True):
        found = [next(rows) for _ in offers], next(stops)
        if value < math.inf:
            attain = [price + sum(p * values[t] for t, p in row.items()) == value for price, row in offers]
            assert found == (attain, {BOTTOM: 0, PRIZE: prize}.get(stop) == value)


@pytest.mark.usefixtures("path")
@examples(80)
@given(costs(), st.booleans(), PRIZES, st.sampled_from([0, 1, math.inf]))
def test_every_policy_of_sound_choices_that_stops_keeps_the_bounds(problem, maximize, prize, top):
    prepared, values = problem.prepared(maximize), map(max if maximize else min, problem.totals(prize))
    solution = prepared.enclose(np.array([(0, 0), (top, top), enclose(Fraction(prize))]), TOLERANCE)
    played, bounds = problem.totals(prize, solution.optimal_choices()), solution.values(prepared.node).tolist()
    for node, (lower, upper), value, totals in zip(prepared.node, bounds, values, played, strict=True):
        assert (node == TOP) == (value == math.inf)
        if node != TOP:
            finite = [total for total in totals if total < math.inf]
            assert lower <= value <= upper <= lower + 1.01 * TOLERANCE * upper + 1e-249
            assert lower <= min(finite) <= max(finite) <= upper


@pytest.mark.parametrize(("prices", "values"), [((1, 2), [1, 2, 0]), ((0, 1), [1, 2, 1])])
def test_colliding_hashes_merge_no_rows_of_different_rewards(monkeypatch, prices, values):
    """In the second case, a paid row into its own class must not be taken for passing on."""

    def collide(first_row, *_):
        states = np.arange(len(first_row) - 1, dtype=np.int32).clip(max=3)
        return states.astype(np.uint64), states

    monkeypatch.setattr("ltlcert.solve.problem.WORTH_BISIMULATION", 0)
    monkeypatch.setattr(bisimulation, "classes", collide)
    rows = [[(prices[0], {2: 1})], [(prices[1], {2 if prices[0] else 0: 1})], []]
    prepared = Costs(rows, [CANNOT_STOP, CANNOT_STOP, BOTTOM if prices[0] else PRIZE]).prepared(True)
    assert prepared.exact([exact(0), exact(1), exact(1)]).fractions(prepared.node).tolist() == values


@pytest.mark.usefixtures("path")
def test_paying_to_swap_with_a_bisimilar_state_is_never_the_cheapest():
    prepared = Costs(
        [[(1, {1: 1}), (5, {2: 1})], [(1, {0: 1}), (5, {2: 1})], []], [CANNOT_STOP] * 2 + [BOTTOM]
    ).prepared(False)
    solution = prepared.exact([exact(0), exact(1), exact(1)])
    assert solution.fractions(prepared.node).tolist() == [5, 5, 0]
    assert solution.optimal_choices().rows.tolist() == [False, True, False, True]


def test_an_equation_has_its_reward_as_a_term():
    """The row stays with 1/2, moves with 1/3 and 1/6, and earns 5. Times 6, that is 2·(4 − 10) + (7 − 10) + 30·u."""
    mdp = Mdp(ints([0, 1]), *pack_rows([{0: exact("1/2"), 1: exact("1/3"), 2: exact("1/6")}]))
    equations = Equations(mdp, 2, reward_of([exact(5)]))
    assert equations.whole_advantages(objects([10, 4, 7, 2]).take, ints([0])).tolist() == [45]


@pytest.mark.parametrize(
    ("size", "width", "most"), [(80, 75, 9), (40, 5, 2**27), (8, 8, 10**200)], ids=["wide", "mixed", "long"]
)
def test_wide_rows_and_long_rewards_are_solved_exactly(size, width, most):
    """Sums of their products would overflow. The solution is the only fixed point."""
    rng, rows = random.Random(size), [[]]
    for _ in range(size):
        offers = [{t: rng.randint(1, most) for t in {0, *rng.sample(range(size + 1), width)}} for _ in range(2)]
        price = Fraction(rng.randint(0, most), rng.randint(1, most))
        rows.append([(price, {t: Fraction(w, sum(row.values())) for t, w in row.items()}) for row in offers])
    prepared = Costs(rows, [PRIZE] + [CANNOT_STOP] * size).prepared(False)
    values = prepared.exact([exact(0), exact(1), exact("5/7")]).values(prepared.node).tolist()
    assert values == [exact("5/7")] + [
        min(exact(price) + sum(exact(p) * values[t] for t, p in row.items()) for price, row in offers)
        for offers in rows[1:]
    ]


def test_a_huge_reward_behind_a_chance_too_small_for_floats_is_not_overlooked():
    """It adds 10^-40 to a total of 10^-60."""
    tiny = Fraction(1, 10**330)
    rows = [[(0, {1: tiny, 2: 1 - tiny})], [(10**290, {3: 1})], [(Fraction(1, 10**60), {3: 1})], []]
    with pytest.raises(OverflowError):
        Costs(rows, [CANNOT_STOP] * 3 + [BOTTOM]).prepared(True).enclose(np.zeros((3, 2)), TOLERANCE)
