"""Rationalizes an agent's whole policy: finds a model, near the true one, in which it is bounded (Theorem 3.3).

The model may be any on the same states and actions. First come two proofs that there is none, and a lower bound on the
gap. Then floats search, and a model is reported only once it has been rounded to rationals and verified exactly.
"""

import functools
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np
from flint import fmpq

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.performance import check_bounded
from ltlcert.audit.behaviour.rationalized.ball import can_win_somewhere, excluded_radius
from ltlcert.audit.behaviour.rationalized.behaviour import dense_product, hold_fixed
from ltlcert.audit.behaviour.rationalized.result import NO_PREMISE, Rationalization, Shortfall, theorem_figure
from ltlcert.audit.behaviour.rationalized.search import ModelSearch
from ltlcert.automata.building import minimal_if_small
from ltlcert.base.arrays import Floats
from ltlcert.base.numbers import ZERO, exact, simplest_between
from ltlcert.base.options import Options
from ltlcert.checking.starts import first_start_only
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.optimum import exact_values

_TOO_LARGE = 'the model and goals are too large for the search; for a probe family, name its transition with "for"'
_TOO_MANY_HISTORIES = (
    "a black box can be held fixed only with --repeatable, if it does repeat its answers, and on short goals that"
    " cannot wait for ever"
)
_OVERSHOOTS = (1, 1 + 1e-5, 1.001, 1.01, 1.05)
_ROUNDINGS = (1e-5, 1e-9)


def rationalize_policy(
    model: Model, agent: Agent, goals: Mapping[str, Goal], delta: Fraction, gamma: Fraction | None, options: Options
) -> Rationalization:
    model = first_start_only(model, "check rationalized")
    result = functools.partial(Rationalization, judged="whole policy", models="the same states and actions")
    unchanged = functools.partial(result, verdict="pass", model=model, gap=Fraction(0), bound=Fraction(0))
    automaton = minimal_if_small(model, list(goals.values()), options.max_states)
    full = dense_product(model, automaton, options)
    behaviour = hold_fixed(model, automaton, agent, goals, options) if full else None
    if full is None or behaviour is None:
        if not (agent.is_fixed or options.repeatable):
            return result(verdict="unknown", reason=_TOO_MANY_HISTORIES)
        measured = check_bounded(model, agent, goals, delta, options, diagnose=False)
        if all(found.verdict == "pass" and found.value is not None and found.optimum > 0 for found in measured):
            return unchanged()
        is_black_box = full is not None and any(found.method != "chain" for found in measured)
        return result(verdict="unknown", reason=_TOO_MANY_HISTORIES if is_black_box else _TOO_LARGE)

    def shortfalls_in(other: Model) -> list[Shortfall]:
        depths = (goal.depth for goal in goals.values())
        return list(map(Shortfall, behaviour.success(other), exact_values(other, automaton, options), depths))

    def is_bounded(shortfalls: list[Shortfall]) -> bool:
        return all(optimum > 0 and value >= (1 - delta) * optimum for value, optimum, _ in shortfalls)

    if is_bounded(shortfalls := shortfalls_in(model)):
        return unchanged()
    # The theorem holds only for goals that cannot wait, and bounds a row. An entry may move `halves` times less.
    covered = [shortfall for goal, shortfall in zip(goals.values(), shortfalls, strict=True) if not goal.waits]
    figure, valid_figure = theorem_figure(shortfalls, delta, gamma), theorem_figure(covered, delta, gamma)
    halves = max(1, model.state_count // 2)
    note = f"it bounds a row in total variation; for a single entry it is divided by {halves}"
    if valid_figure != figure:
        note = "it does not apply to goals with Eventually"
    result = functools.partial(result, paper_bound=figure, paper_bound_note=NO_PREMISE if figure is None else note)

    needed, who = (behaviour.product, "the agent cannot") if delta < 1 else (full, "no policy can")
    for name, can_win in zip(goals, can_win_somewhere(model, needed), strict=True):
        if not can_win:
            reason = f"no model exists: {who} meet {name} even if every transition is possible"
            return result(verdict="fail", reason=reason)
    bound, source = excluded_radius(model, behaviour.product, full, 1 - delta), "interval iteration on a ball"
    if bound == 1:
        return result(verdict="fail", reason="no model exists: in each, some policy beats the agent by more than delta")
    if valid_figure is not None and valid_figure / halves > bound:
        bound, source = valid_figure / halves, "Theorem 3.3, for a single entry"
    result = functools.partial(result, bound=bound or None, bound_source=source if bound else None)

    targets = automaton.alphabet.telling_states()
    search = ModelSearch(model, behaviour.product, full, float(1 - delta), targets, options.seed)
    for rank, candidate in enumerate(search.candidates(float(bound))):
        for matrix in (search.simplified(candidate), candidate) if rank < 3 else (candidate,):
            for believed in _rounded(model, search.true, matrix):
                if is_bounded(shortfalls_in(believed)):
                    return result(verdict="pass").with_model(model, believed)
    return result(verdict="unknown", reason="the search found no model, and there is no proof that none exists")


def _rounded(model: Model, true: Floats, matrix: Floats) -> Iterator[Model]:
    """Rational models near the matrix. It only just works, so some of them go a little further from the true one."""
    rows = np.flatnonzero(np.abs(matrix - true).max(axis=1) > 1e-12).tolist()
    for overshoot in _OVERSHOOTS:
        pushed = (true[rows] + overshoot * (matrix[rows] - true[rows])).clip(0)
        pushed /= pushed.sum(axis=1, keepdims=True)
        for tolerance in _ROUNDINGS:
            yield model.with_rows(
                {row: _rounded_row(model, row, line, tolerance) for row, line in zip(rows, pushed, strict=True)}
            )


def _rounded_row(model: Model, row: int, line: Floats, tolerance: float) -> dict[int, fmpq]:
    """`line` in rationals. Unchanged entries stay exact, the others become short fractions, and one fixes the sum."""
    true, margin, grid = dict(model.entries(row)), exact(tolerance / 10), round(1 / tolerance)
    rounded, moved = {}, []
    for successor in np.flatnonzero(line > tolerance / 10).tolist():
        value = fmpq(*float(line[successor]).as_integer_ratio())
        simple = simplest_between(max(ZERO, value - margin), value + margin)
        if abs(value - true.get(successor, ZERO)) <= margin:
            rounded[successor] = true.get(successor, ZERO)
        else:
            rounded[successor] = simple if simple.q**2 * margin < fmpq(1, 10) else fmpq((value * grid).round(), grid)
            moved.append(successor)
    largest = max([t for t in moved if line[t] > 1e-3] or rounded, key=rounded.__getitem__)
    rounded[largest] += 1 - sum(rounded.values(), ZERO)
    return rounded
