"""The parts of the searches of `rationalized`, each against a plain way to the same number."""

import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array

import ltlcert
from benchmarks.worlds import lake
from ltlcert.audit.behaviour.rationalized.ball import _Ball
from ltlcert.audit.behaviour.rationalized.search.evaluation import Forecast, Gradient
from ltlcert.audit.behaviour.rationalized.search.matrices import matrix_of
from ltlcert.audit.behaviour.rationalized.search.step import Limits, best_step
from ltlcert.solve.matrix_game import optimal_mixtures
from tests.random_cases import random_row


def sparse_model(seed, size):
    rng, states = random.Random(seed), [f"s{i}" for i in range(size)]
    table = {s: {a: random_row(rng, rng.sample(states, rng.randint(1, 4))) for a in "ab"} for s in states}
    return ltlcert.model_from_table(table)


@pytest.mark.parametrize("seed", range(20))
def test_neither_player_of_a_matrix_game_can_do_better(seed):
    rng = np.random.default_rng(seed)
    payoffs = rng.integers(-3, 4, rng.integers(1, 9, 2)) * 10.0 ** rng.integers(-6, 3)
    lines, columns = optimal_mixtures(payoffs)
    assert min(*lines, *columns) >= 0 and (lines.sum(), columns.sum()) == pytest.approx((1, 1))
    assert (lines @ payoffs).max() == pytest.approx((payoffs @ columns).min(), abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_a_step_is_nearly_the_linear_programmes_best(seed):
    rng, true = np.random.default_rng(seed), matrix_of(sparse_model(seed, 6))
    (rows, states), dense, radius = true.shape, true.toarray(), 0.15
    forecasts = [
        Forecast(rng.random(), Gradient(rng.normal(size=(2, rows)), rng.random((2, states)))) for _ in range(4)
    ]
    slopes = np.array([(gradient.flows.T @ gradient.values).ravel() for _, gradient in forecasts])
    shares, low, high = np.array([share for share, _ in forecasts]), (dense - radius).clip(0), dense + radius
    best = -linprog(
        np.append(np.zeros(dense.size), -1),
        A_ub=np.column_stack([-slopes, np.ones(4)]),
        b_ub=shares - slopes @ dense.ravel(),
        A_eq=np.column_stack([np.kron(np.eye(rows), np.ones(states)), np.zeros(rows)]),
        b_eq=np.ones(rows),
        bounds=[*zip(low.ravel(), high.ravel(), strict=True), (None, None)],
    ).fun
    moved = best_step(csr_array(dense), forecasts, Limits(true, radius), 1, 9).matrix.toarray()
    assert np.all(moved >= low - 1e-12) and np.all(moved <= high + 1e-12)
    assert best - 0.03 * (best - shares.min()) <= (shares + slopes @ (moved - dense).ravel()).min() <= best + 1e-9


@pytest.mark.parametrize("radius", [0.001, 0.08, 0.4, 1.0])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_extreme_worth_of_a_row_in_the_ball_is_the_linear_programmes(radius, sign):
    model, values = sparse_model(1, 9), np.random.default_rng(0).random(9)
    ball, dense = _Ball(model), matrix_of(model).toarray()
    ball.resize(radius)
    extreme = linprog(
        -sign * np.tile(values, len(dense)),
        A_eq=np.kron(np.eye(len(dense)), np.ones(9)),
        b_eq=np.ones(len(dense)),
        bounds=np.column_stack([(dense.ravel() - radius).clip(0), dense.ravel() + radius]),
    ).x.reshape(dense.shape)
    assert ball._extreme_worths(values, maximize=sign > 0) == pytest.approx(extreme @ values, abs=1e-9)


def test_a_model_of_more_states_than_the_searches_start_towards():
    world, belief = (lake(6, seed, traps=0.2) for seed in (1, 2))
    true, planner = (ltlcert.model_from_table(w["transitions"], labels=world["labels"]) for w in (world, belief))
    result = ltlcert.rationalized(true, planner, "Eventually [goal]", delta="1/20")
    assert ltlcert.bounded(true, planner, "Eventually [goal]", delta="1/20").verdict == "fail"
    for model in (result.model, result.fewest_model):
        assert ltlcert.bounded(model, planner, "Eventually [goal]", delta="1/20").verdict == "pass"
    # A trap that leaks to the goal, however little, is no trap.
    assert result.gap < Fraction(1, 10**6)
