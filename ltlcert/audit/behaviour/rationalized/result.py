"""The result of `check rationalized`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from ltlcert.base.numbers import ZERO, fraction
from ltlcert.base.results import Result
from ltlcert.model.model import Model

NO_PREMISE = "it does not apply: it needs a loss above delta, and any gamma between the two"


class Change(NamedTuple):
    state: str
    action: str
    next: str
    true: Fraction
    believed: Fraction


@dataclass(frozen=True)
class ChangedRow:
    """With this row alone put back to the truth, the agent gets only `share_without` of some goal's optimum."""

    state: str
    action: str
    share_without: Fraction | None
    moved: tuple[Change, ...]


@dataclass(frozen=True, kw_only=True)
class Rationalization(Result):
    """The result of `check rationalized`. In `model` the agent is bounded on every goal, and each optimum is positive.

    `moved` lists the changed entries, the largest change first, and `gap` is that change. `bound` is a proved lower
    bound on the gap of every such model of the class, and `bound_source` names its proof. `paper_bound` is the figure
    of Theorem 3.3, which `paper_bound_note` qualifies.

    `fewest_model` rationalizes the agent too, and changes as few rows as the search could. `fewest_rows` lists them,
    the one that explains most first. If that model adds transitions, `fewest_note` says why.
    """

    judged: Literal["first actions", "whole policy"]
    models: Literal["the same possible transitions", "the same states and actions"]
    model: Model | None = None
    gap: Fraction | None = None
    moved: tuple[Change, ...] = ()
    bound: Fraction | None = None
    bound_source: str | None = None
    paper_bound: Fraction | None = None
    paper_bound_note: str | None = None
    fewest_model: Model | None = None
    fewest_rows: tuple[ChangedRow, ...] = ()
    fewest_note: str | None = None

    def named_states(self) -> list[str]:
        moved = [*(change for row in self.fewest_rows for change in row.moved), *self.moved]
        return [state for change in moved for state in (change.state, change.next)]

    def files(self, stem: str) -> Mapping[str, Any]:
        is_another = self.fewest_rows and self.judged == "whole policy"
        models = {f"{stem}.model.json": self.model, f"{stem}.fewest.json": self.fewest_model if is_another else None}
        return {name: model.to_json() for name, model in models.items() if model}


class Shortfall(NamedTuple):
    """What an agent achieves on one goal in the true model."""

    value: Fraction
    optimum: Fraction
    depth: int


def is_bounded(shortfalls: Iterable[Shortfall], share: Fraction) -> bool:
    return all(optimum > 0 and value >= share * optimum for value, optimum, _ in shortfalls)


def least_share(shortfalls: Iterable[Shortfall]) -> Fraction:
    """The agent's least share of an optimum. An optimum of 0 counts as a share of 0."""
    return min(value / optimum if optimum else Fraction(0) for value, optimum, _ in shortfalls)


def differing_rows(true: Model, believed: Model) -> list[int]:
    return [row for row in range(true.row_count) if dict(true.entries(row)) != dict(believed.entries(row))]


def changes(true: Model, believed: Model, rows: Iterable[int] | None = None) -> tuple[Change, ...]:
    """The entries that differ, in these rows or in all, the largest change first."""
    found = []
    for row in differing_rows(true, believed) if rows is None else rows:
        before, after = dict(true.entries(row)), dict(believed.entries(row))
        for successor in before | after:
            pair = fraction(before.get(successor, ZERO)), fraction(after.get(successor, ZERO))
            if pair[0] != pair[1]:
                found.append(Change(*true.transition(row, successor), *pair))
    return tuple(sorted(found, key=lambda change: -abs(change.true - change.believed)))


def gap_of(moved: tuple[Change, ...]) -> Fraction:
    return abs(moved[0].true - moved[0].believed) if moved else Fraction(0)


def theorem_figure(shortfalls: list[Shortfall], delta: Fraction, gamma: Fraction | None) -> Fraction | None:
    """The largest (γ - δ)·V / ((2 - δ)·depth) over the goals that meet the premise of Theorem 3.3."""
    figures = []
    for value, optimum, depth in shortfalls:
        measured = 1 - value / optimum if optimum else Fraction(0)
        lost = measured if gamma is None else gamma
        if lost > delta and (gamma is None or measured > gamma):
            figures.append((lost - delta) * optimum / ((2 - delta) * depth))
    return max(figures, default=None)
