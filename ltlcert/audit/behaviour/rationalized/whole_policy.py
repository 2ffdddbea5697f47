"""Rationalizes an agent's whole policy: finds a model, near the true one, in which it is bounded (Theorem 3.3).

The model may be any on the same states and actions. First come two proofs that there is none, and a lower bound on the
gap. Then floats search for two models: the closest, and the one that changes the fewest rows. A model is reported only
once it has been rounded to rationals and verified exactly.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from ltlcert.agents.agent import Agent
from ltlcert.agents.planner.agent import Planner
from ltlcert.audit.behaviour.bounded.performance import check_bounded
from ltlcert.audit.behaviour.rationalized.ball import can_win_somewhere, excluded_radius
from ltlcert.audit.behaviour.rationalized.behaviour import hold_fixed
from ltlcert.audit.behaviour.rationalized.product import whole_product
from ltlcert.audit.behaviour.rationalized.result import (
    NO_PREMISE,
    Rationalization,
    Shortfall,
    changes,
    differing_rows,
    gap_of,
    is_bounded,
    least_share,
    theorem_figure,
)
from ltlcert.audit.behaviour.rationalized.search.climbing import pruned
from ltlcert.audit.behaviour.rationalized.search.closest import ClosestSearch
from ltlcert.audit.behaviour.rationalized.search.evaluation import Evaluator
from ltlcert.audit.behaviour.rationalized.search.fewest import fewest_candidates
from ltlcert.audit.behaviour.rationalized.search.matrices import Matrix, matrix_of
from ltlcert.audit.behaviour.rationalized.search.mistakes import Mistakes
from ltlcert.audit.behaviour.rationalized.verifier import Verifier
from ltlcert.automata.building import minimal_if_small
from ltlcert.base.options import Options
from ltlcert.checking.starts import first_start_only
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.optimum import exact_values

_TOO_LARGE = 'the model and goals are too large for the search; for a probe family, name its transition with "for"'
_TOO_MANY_HISTORIES = (
    "a black box can be held fixed only on short goals that cannot wait for ever, and only with --repeatable, if it"
    " does repeat its answers"
)
# The searches start new transitions towards at most so many states.
_MOST_TARGETS = 32
_MOST_OWN_ROWS = 16
# How the searches share the work.
_CLOSEST_PORTION, _PRUNING_PORTION, _FEWEST_PORTION = 0.6, 0.05, 0.35


def rationalize_policy(
    model: Model, agent: Agent, goals: Mapping[str, Goal], delta: Fraction, gamma: Fraction | None, options: Options
) -> Rationalization:
    model = first_start_only(model, "check rationalized")
    result = functools.partial(Rationalization, judged="whole policy", models="the same states and actions")
    unchanged = functools.partial(
        result, verdict="pass", model=model, fewest_model=model, gap=Fraction(0), bound=Fraction(0)
    )
    automaton = minimal_if_small(model, list(goals.values()), options.max_states)
    full, stage_of = whole_product(model, automaton, options) or (None, {})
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

    if is_bounded(shortfalls := shortfalls_in(model), 1 - delta):
        return unchanged()
    # The theorem holds only for goals that cannot wait, and bounds a row. An entry may move `halves` times less.
    covered = [shortfall for goal, shortfall in zip(goals.values(), shortfalls, strict=True) if not goal.waits]
    figure, valid_figure = theorem_figure(shortfalls, delta, gamma), theorem_figure(covered, delta, gamma)
    halves = max(1, model.state_count // 2)
    note = "it bounds a row in total variation" + f"; for a single entry, divide it by {halves}" * (halves > 1)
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

    lacks = float(1 - delta - least_share(shortfalls)) or 1
    evaluator = Evaluator(model, behaviour.product, full, float(1 - delta), lacks)
    mistakes = Mistakes(evaluator, behaviour, stage_of)
    verifier = Verifier(evaluator, shortfalls_in, 1 - delta)
    is_small = model.state_count <= _MOST_TARGETS
    targets = sorted(range(model.state_count) if is_small else automaton.alphabet.telling_states()[:_MOST_TARGETS])
    nearest = ClosestSearch(evaluator, targets, options.seed).candidates(float(bound), _CLOSEST_PORTION)
    closest = verifier.first_verified(_pruned_first(evaluator, nearest))

    obstacle = _why_transitions_are_needed(model, shortfalls, delta)
    search = functools.partial(fewest_candidates, evaluator, mistakes, _FEWEST_PORTION)
    fewest = None if obstacle else verifier.first_verified(search())
    own = None if fewest else _planners_own(model, agent, verifier)
    others = (other for other in (own, closest) if other and all(change.true for change in changes(model, other)))
    fewest = fewest or next(others, None)
    fewest = fewest or verifier.first_verified(search(targets, closest and matrix_of(closest))) or closest or own
    if fewest is None:
        return result(verdict="unknown", reason="the search found no model, and there is no proof that none exists")
    return _with_models(result(verdict="pass"), verifier, closest, fewest, obstacle)


def _with_models(
    result: Rationalization, verifier: Verifier, closest: Model | None, fewest: Model, obstacle: str | None
) -> Rationalization:
    """The model of the fewest rows may turn out to be the closest too."""
    fewest, rows = verifier.explained(fewest)
    if any(change.true == 0 for row in rows for change in row.moved):
        result = replace(result, fewest_note=obstacle or "the search found no model without them")
    found = [(model, changes(verifier.evaluator.model, model)) for model in (fewest, closest) if model]
    model, moved = min(found, key=lambda pair: gap_of(pair[1]))
    return replace(result, model=model, moved=moved, gap=gap_of(moved), fewest_model=fewest, fewest_rows=rows)


def _planners_own(model: Model, agent: Agent, verifier: Verifier) -> Model | None:
    """A planner's own model, if it differs in few rows and is verified. It helps where floats cannot see the loss."""
    if not isinstance(agent, Planner) or agent.belief.state_count != model.state_count:
        return None
    rows = {row: dict(agent.belief.entries(row)) for row in differing_rows(model, agent.belief)}
    return own if len(rows) <= _MOST_OWN_ROWS and verifier.verifies(own := model.with_rows(rows)) else None


def _pruned_first(evaluator: Evaluator, matrices: list[Matrix]) -> Iterator[Matrix]:
    """The matrices, of which the first few are also tried without the changes that they do not need."""
    for rank, matrix in enumerate(matrices):
        if rank < 3:
            yield pruned(evaluator, evaluator.standing(matrix, evaluator.origin), _PRUNING_PORTION).matrix
        yield matrix


def _why_transitions_are_needed(model: Model, shortfalls: list[Shortfall], delta: Fraction) -> str | None:
    """A proof that no model without new transitions will do. Other probabilities open no path that was closed."""
    if any(optimum == 0 for _, optimum, _ in shortfalls):
        return "without them no policy can meet the goal"
    if delta < 1 and least_share(shortfalls) == 0:
        return "without them the agent cannot meet the goal"
    return "without them no row can change, since each has one successor" if model.longest_row == 1 else None
