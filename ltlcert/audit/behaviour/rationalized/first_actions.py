"""Rationalizes the answers to a probe family, by moving p to the nearest value at which they are all admissible.

If p is 0.9 and the answers are admissible for p in [0.28, 0.32], the model gets p = 0.32, and the gap is 0.58. Among
the models with the same possible transitions only p matters, so that model is the closest, and its gap is also the
lower bound.

With `gamma`, the bound uses only the theorem's premise, that some answer is worse than 1 - gamma of the best. It is the
distance from the values of p at which that is so to those at which the answer is admissible.
"""

import functools
import itertools
from collections.abc import Mapping
from fractions import Fraction

from flint import fmpq

from ltlcert.agents.agent import Agent, Answer, Request
from ltlcert.agents.probe import MemberTag, Probe
from ltlcert.agents.recheck import RecheckPlan, preferring
from ltlcert.audit.behaviour.rationalized.result import (
    NO_PREMISE,
    ChangedRow,
    Rationalization,
    Shortfall,
    changes,
    gap_of,
    is_bounded,
    least_share,
    theorem_figure,
)
from ltlcert.audit.parametric.curves.piecewise import NEVER, Span
from ltlcert.audit.parametric.curves.roots import LEFT_END, RIGHT_END, Root, between
from ltlcert.audit.parametric.families.family import Flaw, MemberCurves, read_family
from ltlcert.audit.parametric.families.scale import Scale, outward
from ltlcert.base.numbers import ONE, ZERO, exact, fraction
from ltlcert.base.options import Options
from ltlcert.checking.starts import first_start_only
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal, starting_with
from ltlcert.model.model import Model, Transition
from ltlcert.product.optimum import exact_optima

# The exact engine checks the curves at the new p, unless that takes too long: its time grows with the depth squared.
_DEEPEST_SOLVED = 250


def rationalize_answers(
    model: Model,
    agent: Agent,
    goals: Mapping[str, Goal],
    transition: Transition,
    delta: Fraction,
    gamma: Fraction | None,
    options: Options,
) -> Rationalization:
    model = first_start_only(model, "check rationalized")
    result = functools.partial(Rationalization, judged="first actions", models="the same possible transitions")
    members = read_family(model, goals, transition, options)
    if isinstance(members, Flaw):
        return result(verdict="unknown", reason=f"this is no probe family for {transition}: {members.reason}")
    if unwinnable := next(
        (member for member in members if all(value == NEVER for value in member.values.values())), None
    ):
        return result(verdict="fail", reason=f"no model exists: the optimum of {unwinnable.name} is 0 for every p")

    p = exact(model.probability(*transition))
    is_random = options.samples and not agent.is_fixed
    answers = [] if is_random else _first_answers(model, members, transition, agent, delta, options)
    if is_random or agent.has_wavered:
        return result(verdict="unknown", reason="the agent does not repeat its answers, so they cannot be held fixed")
    pairs = list(zip(members, answers, strict=True))
    shortfalls = _shortfalls(pairs, p)
    figure = theorem_figure(shortfalls, delta, gamma)
    note = NO_PREMISE if figure is None else "it does not apply to first actions"
    result = functools.partial(result, paper_bound=figure, paper_bound_note=note)

    spans = [member.admissible(answer, delta) for member, answer in pairs]
    scale = Scale(itertools.chain.from_iterable(spans))
    admissible = scale.spans(functools.reduce(int.__and__, map(scale.cells, spans)))
    if not admissible:
        return result(verdict="fail", reason="no model exists: at no p in (0, 1) are all the answers admissible")
    candidates = [point for span in admissible if (point := _nearest_rational(span, p)) is not None]
    if not candidates:
        return result(verdict="unknown", reason="the answers are admissible only at irrational values of p")

    nearest = min(candidates, key=lambda point: abs(point - p))
    believed, is_shallow = _with_p(model, transition, nearest), max(m.goal.depth for m in members) <= _DEEPEST_SOLVED
    if not is_bounded(_solved(believed, pairs, options) if is_shallow else _shortfalls(pairs, nearest), 1 - delta):
        return result(verdict="unknown", reason="the model that the curves give does not pass the exact check")
    bound, source = _distance(admissible, p, p), "the distance to the nearest admissible p"
    if gamma is not None and figure is not None:
        bound = max(
            _distance(allowed, *_gap_around(p, member.admissible(answer, gamma)))
            for (member, answer), allowed, shortfall in zip(pairs, spans, shortfalls, strict=True)
            if shortfall.value < (1 - gamma) * shortfall.optimum
        )
        source = "the sharp bound for probes, at gamma"
    moved = changes(model, believed, model.locate(transition)[:1])
    rows = (ChangedRow(*moved[0][:2], least_share(shortfalls), moved),) if moved else ()
    result = functools.partial(result, bound=fraction(bound), bound_source=source, fewest_model=believed)
    return result(verdict="pass", model=believed, moved=moved, gap=gap_of(moved), fewest_rows=rows)


def _first_answers(
    model: Model, members: list[MemberCurves], transition: Transition, agent: Agent, delta: Fraction, options: Options
) -> list[Answer]:
    """The answer to each member. Some are asked again, which may show that the agent `has_wavered`."""
    start, actions = model.states[model.initial], model.actions_at(model.initial)
    variables = model.valuation(start) or None
    key = Probe("member", *transition, transition.action, len(members))

    def request(r: int, member: MemberCurves) -> Request:
        tag = MemberTag(key.at(r), None, functools.partial(_best_actions, member))
        return Request((start,), goal_text(member.goal), actions, variables=variables, member=tag, tree=member.goal)

    requests = list(itertools.starmap(request, enumerate(members)))
    answers = agent.answers(requests)
    neighbours = itertools.pairwise(range(len(answers)))
    switches = [index for pair in neighbours if answers[pair[0]] != answers[pair[1]] for index in pair]
    count = RecheckPlan.of(options.recheck, options.repeatable, delta, options.confidence).asked
    chosen = preferring([switches, range(len(answers))], count)
    agent.ask_again([requests[index] for index in chosen], [answers[index] for index in chosen])
    return answers


def _best_actions(member: MemberCurves, p: fmpq) -> list[str]:
    worths = {action: value(p) for action, value in member.values.items()}
    return [action for action, worth in worths.items() if worth == max(worths.values())]


def _nearest_rational(span: Span, p: fmpq) -> fmpq | None:
    """The nearest point of the span, or one just inside if that is irrational."""
    start, end = span
    if start <= Root(p) <= end:
        return p
    low, high = (start if Root(p) < start else end).bounds()
    if low == high:
        return low
    inward = fmpq((high * 10**12).ceil(), 10**12) if p < low else fmpq((low * 10**12).floor(), 10**12)
    return inward if start < Root(inward) < end else None if start == end else between(start, end)


def _distance(spans: list[Span], low: fmpq, high: fmpq) -> fmpq:
    """The distance from [low, high] to the nearest span, rounded down."""
    return min(max(ZERO, start - high, low - end) for start, end in map(outward, spans))


def _gap_around(p: fmpq, spans: list[Span]) -> tuple[fmpq, fmpq]:
    """The interval between two spans that holds p, rounded outward."""
    point = Root(p)
    left = max((end for _, end in spans if end < point), default=LEFT_END)
    return outward((left, min((start for start, _ in spans if start > point), default=RIGHT_END)))


def _with_p(model: Model, transition: Transition, p: fmpq) -> Model:
    row, hit = model.locate(transition)
    entries = dict(model.entries(row))
    rest = (ONE - p) / (ONE - entries[hit])
    return model.with_rows({row: {t: p if t == hit else chance * rest for t, chance in entries.items()}})


def _shortfalls(pairs: list[tuple[MemberCurves, Answer]], p: fmpq) -> list[Shortfall]:
    """What each answer is worth at p, by the curves."""
    return [_shortfall(m, answer, {x: fraction(value(p)) for x, value in m.values.items()}) for m, answer in pairs]


def _solved(model: Model, pairs: list[tuple[MemberCurves, Answer]], options: Options) -> list[Shortfall]:
    """What each answer is worth in the model, by the exact engine."""
    values = iter(exact_optima(model, [starting_with(x, m.goal) for m, _ in pairs for x in m.values], options))
    return [_shortfall(m, answer, {x: next(values) for x in m.values}) for m, answer in pairs]


def _shortfall(member: MemberCurves, answer: Answer, worths: Mapping[str, Fraction]) -> Shortfall:
    shares = {answer: Fraction(1)} if isinstance(answer, str) else answer
    value = sum((share * worths[action] for action, share in shares.items()), Fraction(0))
    return Shortfall(value, max(worths.values()), member.goal.depth)
