"""Bounds on a goal's optimum over all communicating models on the same states and actions.

Any row may lead anywhere, so only the letters of a state's rows matter. Communication gives one thing: a waiting
layer surely comes to some state that has an exit, because all rows of the other states wait. So waiting is worth at
least the worst, and at most the best, of what those states can do.
"""

import functools
from typing import NamedTuple

from ltlcert.analysis.specific.bounds import LOSES, WINS, Bounds, any_of, best_of, split
from ltlcert.automata.automaton import LOST, STAY, WON, Automaton
from ltlcert.base import progress
from ltlcert.model.model import Model


class _Profile(NamedTuple):
    """All that a layer sees of a state: the edges of its rows, with the audited row's apart."""

    edges: frozenset[int]
    audited_edge: int | None
    is_hit: bool
    is_initial: bool


class _Summary(NamedTuple):
    """A layer's value after any row, after the audited row, and at the start."""

    after_any: Bounds
    after_audited: Bounds
    at_start: Bounds


def bounds_at_start(model: Model, automaton: Automaton, row: int | None, hit: int) -> list[Bounds]:
    """Bounds for each root. `row` leads to `hit` with probability p, or is None if the class fixes p."""

    @functools.cache
    def profiles(kind: int) -> list[_Profile]:
        edges = automaton.edges(kind, slice(None)).tolist()
        found = (
            _Profile(
                frozenset(edges[own] for own in model.rows(state) if own != row),
                edges[row] if row is not None and row in model.rows(state) else None,
                state == hit,
                state == model.initial,
            )
            for state in range(model.state_count)
        )
        return list(dict.fromkeys(found))

    summaries = {LOST: _Summary(LOSES, LOSES, LOSES), WON: _Summary(WINS, WINS, WINS)}
    last_use = {successor: layer for layer, following in enumerate(automaton.successors) for successor in following}
    kept = {LOST, WON, STAY, *automaton.roots}
    for layer in progress.track(range(WON + 1, len(automaton)), "solving layers in p", len(automaton)):
        successors = automaton.successors[layer]
        following = {edge: summaries[successor] for edge, successor in enumerate(successors) if successor != STAY}
        summaries[layer] = _solve(profiles(automaton.kinds[layer]), following)
        for successor in successors:
            if last_use[successor] == layer and successor not in kept:
                del summaries[successor]
    return [summaries[root].at_start for root in automaton.roots]


def _solve(profiles: list[_Profile], following: dict[int, _Summary]) -> _Summary:
    """`following` lacks the edge that waits."""
    exits: dict[_Profile, list[Bounds]] = {}
    for profile in profiles:
        exits[profile] = [following[edge].after_any for edge in profile.edges if edge in following]
        if profile.audited_edge in following:
            exits[profile].append(following[profile.audited_edge].after_audited)
    best = {profile: best_of(ways) for profile, ways in exits.items() if ways}
    waits = [p for p in profiles if len(exits[p]) < len(p.edges) + (p.audited_edge is not None)]
    waiting = any_of(best.values()) if waits else LOSES
    values = best | {profile: best_of([best.get(profile, LOSES), waiting]) for profile in waits}

    for profile in waits:
        if profile.edges <= following.keys():
            # Only the audited row waits here, and one step of it is known.
            values[profile] = best_of([best.get(profile, LOSES), _after_audited(values)])
    at_start = next(value for profile, value in values.items() if profile.is_initial)
    return _Summary(any_of(values.values()), _after_audited(values), at_start)


def _after_audited(values: dict[_Profile, Bounds]) -> Bounds:
    hit = next(value for profile, value in values.items() if profile.is_hit)
    return split(hit, any_of([value for profile, value in values.items() if not profile.is_hit] or [hit]))
