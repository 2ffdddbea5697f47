"""Bounds on a goal's optimum over all communicating models on the same states and actions.

Any row may lead anywhere, so all that matters of a row is its outcome: whether it waits in its layer, or exits, and to
where. In a communicating model, waiting can reach some state with an exit with probability 1. So waiting is worth at
least the worst, and at most the best, of those states' best exits.

In `<Eventually [S = s, A = a], Next [S = t]>` only s has an exit, which is worth p, so both bounds are p.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ltlcert.audit.parametric.specific.bounds import LOST, WON, Bounds, any_of, best_of, split
from ltlcert.model.model import Model
from ltlcert.product.backward import Step, backward
from ltlcert.product.explore import Product
from ltlcert.product.regions import WAITS, Visit


class _Profile(NamedTuple):
    """What distinguishes a state in a layer: its rows' outcomes, the audited row's apart, and its special roles."""

    outcomes: frozenset[int]
    audited: int | None
    is_hit: bool
    is_initial: bool


class _Summary(NamedTuple):
    """Bounds on a layer's value when it is entered by an ordinary row, by the audited row, or at the start."""

    after_any: Bounds
    after_audited: Bounds
    at_start: Bounds


_ENDS = [_Summary(end, end, end) for end in (LOST, WON)]


def bounds_at_start(product: Product, row: int | None, hit: int) -> list[Bounds]:
    """Bounds for each root, from all initial states, in a product in which rows lead anywhere.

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
        model, row, outcomes = self.model, self.row, shape.region.playable()[1].tolist()
        starts = set(model.initial_states)
        found = (
            _Profile(
                frozenset(outcomes[other] for other in model.rows(state) if other != row),
                outcomes[row] if row is not None and row in model.rows(state) else None,
                state == self.hit,
                state in starts,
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
    waiting = any_of(best.values()) if waits else LOST
    values = best | {profile: best_of([best.get(profile, LOST), waiting]) for profile in waits}

    for profile in waits:
        if WAITS not in profile.outcomes:
            # Only the audited row waits here, and one step of it is known.
            values[profile] = best_of([best.get(profile, LOST), _after_audited(values)])
    at_start = any_of(value for profile, value in values.items() if profile.is_initial)
    return _Summary(any_of(values.values()), _after_audited(values), at_start)


def _after_audited(values: dict[_Profile, Bounds]) -> Bounds:
    hit = next(value for profile, value in values.items() if profile.is_hit)
    return split(hit, any_of([value for profile, value in values.items() if not profile.is_hit] or [hit]))
