"""Bounds on a goal's optimum over all communicating models on the same states and actions.

Any row may lead anywhere, so only the letters of a state's rows matter. Communication gives one thing: a waiting
layer surely comes to some state that has an exit, because all rows of the other states wait. So waiting is worth at
least the worst, and at most the best, of what those states can do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ltlcert.audit.parametric.specific.bounds import LOSES, WINS, Bounds, any_of, best_of, split
from ltlcert.model.model import Model
from ltlcert.product.backward import Step, backward
from ltlcert.product.explore import Product
from ltlcert.product.regions import WAITS, Visit


class _Profile(NamedTuple):
    """All that a layer sees of a state: the outcomes of its rows, with the audited row's apart."""

    outcomes: frozenset[int]
    audited: int | None
    is_hit: bool
    is_initial: bool


class _Summary(NamedTuple):
    """A layer's value after any row, after the audited row, and at the start."""

    after_any: Bounds
    after_audited: Bounds
    at_start: Bounds


_ENDS = [_Summary(end, end, end) for end in (LOSES, WINS)]


def bounds_at_start(product: Product, row: int | None, hit: int) -> list[Bounds]:
    """Bounds for each root of a product in which rows lead anywhere.

    `row` leads to `hit` with probability p, or is None if the class fixes p.
    """
    solution = backward(product, _AnySupport(product.model, row, hit), task="solving layers in p")
    return [solution.values[root].at_start for root in product.roots]


@dataclass(frozen=True)
class _AnySupport:
    model: Model
    row: int | None
    hit: int

    def step(self, shape: Visit, forms: Sequence[None]) -> Step[_Summary, None, None]:
        model, row, outcomes = self.model, self.row, shape.region.played()[1].tolist()
        found = (
            _Profile(
                frozenset(outcomes[own] for own in model.rows(state) if own != row),
                outcomes[row] if row is not None and row in model.rows(state) else None,
                state == self.hit,
                state == model.initial,
            )
            for state in range(model.state_count)
        )
        profiles = list(dict.fromkeys(found))
        return lambda following: (None, _solve(profiles, [*_ENDS, *following]), None)


def _solve(profiles: list[_Profile], after: list[_Summary]) -> _Summary:
    exits: dict[_Profile, list[Bounds]] = {}
    for profile in profiles:
        exits[profile] = [after[outcome].after_any for outcome in profile.outcomes if outcome != WAITS]
        if profile.audited is not None and profile.audited != WAITS:
            exits[profile].append(after[profile.audited].after_audited)
    best = {profile: best_of(ways) for profile, ways in exits.items() if ways}
    waits = [profile for profile in profiles if WAITS in profile.outcomes or profile.audited == WAITS]
    waiting = any_of(best.values()) if waits else LOSES
    values = best | {profile: best_of([best.get(profile, LOSES), waiting]) for profile in waits}

    for profile in waits:
        if WAITS not in profile.outcomes:
            # Only the audited row waits here, and one step of it is known.
            values[profile] = best_of([best.get(profile, LOSES), _after_audited(values)])
    at_start = next(value for profile, value in values.items() if profile.is_initial)
    return _Summary(any_of(values.values()), _after_audited(values), at_start)


def _after_audited(values: dict[_Profile, Bounds]) -> Bounds:
    hit = next(value for profile, value in values.items() if profile.is_hit)
    return split(hit, any_of([value for profile, value in values.items() if not profile.is_hit] or [hit]))
