"""`check specific`: whether a goal's optimum depends only on p, the probability of one transition.

Bounds over the whole class of models come first. If they meet, they are the proof and the formula. Otherwise two models
with the same p and different optima are sought, and without them the verdict is unknown.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import fmpq

from ltlcert.audit.parametric.curves.formula import Formula, formula_of
from ltlcert.audit.parametric.curves.piecewise import Piecewise
from ltlcert.audit.parametric.specific.bounds import Bounds
from ltlcert.audit.parametric.specific.counts import optima_of_counts
from ltlcert.audit.parametric.specific.model_class import ModelClass, fixes_p
from ltlcert.audit.parametric.specific.witnesses import Refutation, WitnessSearch
from ltlcert.base import progress
from ltlcert.base.numbers import exact, fraction, readable, short_text
from ltlcert.base.options import Options
from ltlcert.base.results import AS_TEXT, ONLY_IF_SET, Result, worst
from ltlcert.checking.starts import placed
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Transition

UNDECIDED = "no proof was found that only p matters, and no two models were found that differ"

_GROWTH = 12
_TENTHS = [fmpq(tenth, 10) for tenth in range(1, 10)]
_TRIED = [fmpq(1, 2), fmpq(1, 10), fmpq(9, 10), fmpq(1, 100), fmpq(99, 100), fmpq(3, 10), fmpq(7, 10)]


@dataclass(frozen=True, kw_only=True)
class Specificity(Result):
    """The result of `check specific`. A pass has `formula`, and `curve` unless the class fixes p.

    A failure has two `witnesses`, their `optima`, and the transition `leak` at which they differ most. Of several
    initial states, the formula is the first one's, and `start` is one from which the check does not pass.
    """

    goal: str
    formula: Formula | None = field(default=None, metadata=AS_TEXT)
    curve: tuple[tuple[Fraction, Fraction], ...] | None = None
    witnesses: tuple[Model, Model] | None = None
    optima: tuple[Fraction, Fraction] | None = None
    leak: Transition | None = None
    start: str | None = field(default=None, metadata=ONLY_IF_SET)

    def named_states(self) -> list[str]:
        return [*([] if self.start is None else [self.start]), *(self.leak or ())[::2]]

    def files(self, stem: str) -> Mapping[str, Any]:
        return witness_files(stem, self.witnesses)


def witness_files(stem: str, witnesses: Sequence[Model] | None) -> dict[str, Any]:
    return {f"{stem}.witness-{number}.json": model.to_json() for number, model in enumerate(witnesses or (), 1)}


def check_specific(
    model: Model, goals: Mapping[str, Goal], transition: Transition, everywhere: bool, options: Options
) -> list[Specificity]:
    """For each goal, the result from the first initial state that has the worst verdict."""
    results: dict[str, Specificity] = {}
    unrefuted, has_curve = goals, not fixes_p(model, transition, everywhere)
    for state in progress.track(model.initial_states, "initial states", len(model.initial_states)):
        start = model.states[state] if model.several_starts else None
        started = model if start is None else model.starting_at(start)
        decided = decide(ModelClass(started, transition, everywhere, options), list(unrefuted.values()))
        for name, found in zip(unrefuted, decided, strict=True):
            if isinstance(found, Piecewise):
                curve = tuple((fraction(p), fraction(found(p))) for p in _TENTHS) if has_curve else None
                result = Specificity(verdict="pass", goal=name, formula=formula_of(found), curve=curve)
            elif found:
                reason = placed(start, explain(found, transition))
                result = Specificity(verdict="fail", reason=reason, goal=name, start=start, **found._asdict())
            else:
                result = Specificity(verdict="unknown", reason=placed(start, UNDECIDED), goal=name, start=start)
            if name not in results or results[name].verdict != worst([results[name].verdict, result.verdict]):
                results[name] = result
        if not (unrefuted := {name: goal for name, goal in goals.items() if results[name].verdict != "fail"}):
            break
    return list(results.values())


def decide(
    models: ModelClass, goals: Sequence[Goal], *, refutes: bool = True, needs_all: bool = True
) -> list[Piecewise | Refutation | None]:
    """For each goal, its optimum as a function of p, or a refutation, or None.

    Unless the caller `needs_all`, the goals after the first that is refuted may be left undecided.
    """
    found: dict[Goal, Piecewise | Refutation] = dict(optima_of_counts(models, goals))
    left = [goal for goal in dict.fromkeys(goals) if goal not in found]
    for batch in [left] if needs_all or not refutes else _growing_batches(left):
        bounds = dict(zip(batch, models.bounds(batch), strict=True))
        found |= {goal: ends.upper for goal, ends in bounds.items() if ends.is_tight}
        loose = [goal for goal in batch if goal not in found and refutes]
        for sought in filter(None, [loose] if needs_all else [loose[:1], loose[1:]]):
            ps = _promising(models, [bounds[goal] for goal in sought])
            refuted = WitnessSearch(models, sought, ps).refutations()
            found |= refuted
            if refuted and not needs_all:
                return list(map(found.get, goals))
    return list(map(found.get, goals))


def explain(refutation: Refutation, transition: Transition) -> str:
    first, second = refutation.witnesses
    changes = " to ".join(short_text(model.probability(*refutation.leak)) for model in (first, second))
    return (
        f"{refutation.leak} leaks in: with p = {short_text(first.probability(*transition))} in both, changing its row"
        f" so that it goes from {changes} takes the optimum from {' to '.join(map(readable, refutation.optima))}"
    )


def _growing_batches(goals: list[Goal]) -> Iterator[list[Goal]]:
    """The first members of a family are mostly cheap, and a flaw mostly shows in them. The last batch is the bulk."""
    start, stop = 0, _GROWTH
    while stop * _GROWTH < len(goals):
        yield goals[start:stop]
        start, stop = stop, stop * _GROWTH
    yield goals[start:]


def _promising(models: ModelClass, loose: list[Bounds]) -> list[fmpq]:
    """The values of p at which to look for witnesses: those where some bounds differ, the given one first."""
    given = exact(models.model.probability(*models.transition))
    if models.fixes_p:
        return [given]
    candidates = list(dict.fromkeys([given, *_TRIED] if 0 < given < 1 else _TRIED))
    return [p for p in candidates if any(bounds.lower(p) < bounds.upper(p) for bounds in loose)] or candidates
