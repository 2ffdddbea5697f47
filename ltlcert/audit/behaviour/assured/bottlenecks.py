"""The uncertified transitions whose certification would raise the guarantee most. Floats are enough for this advice.

A transition can help alone only if its row would then beat the present guarantee somewhere. The most promising of
those are tried one by one. If none helps alone, the answer is the uncertified transitions on the way that has the
fewest of them, among the plans that would be best if everything were certified.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

from ltlcert.audit.behaviour.assured.guarantee import Guarantee, Intervals
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base.numbers import approximate
from ltlcert.model.graph.likeliest import LikelyPaths
from ltlcert.model.model import Model

Entry = tuple[int, int]
Point = tuple[State, int]

_MOST_POINTS = 20_000
_MOST_TRIED = 20
_UNCERTIFIED_STEP = 1e-9
_NOISE = 1 + 1e-9


def bottlenecks(
    model: Model,
    automaton: GoalAutomaton,
    certified: Intervals,
    earnable: Intervals,
    solve: Callable[[Intervals], Guarantee[float]],
    now: Guarantee[float],
    initial: int,
) -> list[Entry]:
    """`earnable` has the interval that a perfect planner would get for each uncertified entry."""
    start = (automaton.roots[0], initial)
    ideal = solve({**certified, **earnable})
    if ideal.at(*start) <= now.at(*start) * _NOISE:
        return []

    def steps(point: Point, only_ideal: bool) -> Iterator[tuple[Point, float]]:
        stage, state = point
        for row in model.rows(state) if not is_decided(stage) and ideal.at(*point) > 0 else ():
            if not only_ideal or ideal.after(stage, row) * _NOISE >= ideal.at(*point):
                following = automaton.after(stage, row)
                for successor, chance in model.entries(row):
                    is_forced = is_decided(following) or now.row(row).reply(successor.__eq__)[0] > 0
                    yield (following, successor), approximate(chance) * (1 if is_forced else _UNCERTIFIED_STEP)

    promise: dict[Entry, float] = {}
    for (stage, state), cost in LikelyPaths(
        start, functools.partial(steps, only_ideal=False), _MOST_POINTS
    ).cost.items():
        for row in (
            model.rows(state)
            if not is_decided(stage) and ideal.at(stage, state) > now.at(stage, state) * _NOISE
            else ()
        ):
            entries = [(row, successor) for successor in model.successors(row)]
            own = {entry: certified[entry] for entry in entries if entry in certified}
            for entry in filter(earnable.__contains__, entries):
                worth = now.after(stage, row, now.row_within(row, own | {entry: earnable[entry]}))
                if worth > now.at(stage, state) * _NOISE:
                    score = math.log(worth - now.at(stage, state)) - cost
                    promise[entry] = max(promise.get(entry, score), score)

    tried = sorted(promise, key=promise.__getitem__, reverse=True)[: min(_MOST_TRIED, max(2, 20_000 // now.size))]
    gains = {entry: solve({**certified, entry: earnable[entry]}).at(*start) for entry in tried}
    if helpful := [entry for entry in tried if gains[entry] > now.at(*start) * _NOISE]:
        return sorted(helpful, key=gains.__getitem__, reverse=True)

    paths = LikelyPaths(start, functools.partial(steps, only_ideal=True), _MOST_POINTS)
    end = next((point for point in paths.cost if is_met(point[0])), None)
    route = paths.path_to(end) if end else []
    found = []
    for (stage, state), (following, successor) in itertools.pairwise(route[:-1]):
        rows = [
            row
            for row in model.rows(state)
            if automaton.after(stage, row) == following and successor in model.successors(row)
        ]
        row = max(
            rows,
            key=lambda row: (round(ideal.after(stage, row) / ideal.at(stage, state), 9), (row, successor) in certified),
        )
        if now.row(row).reply(successor.__eq__)[0] <= 0:
            found.append((row, successor))
    if not found:
        planned = itertools.starmap(ideal.played, paths.cost)
        found = [(row, t) for row in planned if row is not None for t in model.successors(row) if (row, t) in earnable][
            :_MOST_TRIED
        ]
    return [entry for entry in dict.fromkeys(found) if entry in earnable]
