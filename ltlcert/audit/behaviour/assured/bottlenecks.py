"""Finds the uncertified transitions whose certification would raise the guarantee most. This is advice, in floats.

If wading guarantees 0.48, and the ferry would guarantee 0.88 once certified, the ferry's transitions are bottlenecks.

A transition can help alone only if its row would then beat the present guarantee somewhere. The most promising of those
are tried one by one. If none helps alone, take the paths to the goal that would be optimal if everything were
certified. The answer is the uncertified transitions of the path that has the fewest.
"""

import functools
import itertools
import math
from collections.abc import Iterator

from ltlcert.audit.behaviour.assured.guarantee import Guarantee, Intervals
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base.numbers import approximate
from ltlcert.model.graph.likeliest import LikelyPaths

_MOST_PAIRS = 20_000
_MOST_TRIED = 20
# Paths are weighed as if a step that the adversary can prevent had this much of its probability.
_UNCERTIFIED_STEP = 1e-9
# One float counts as greater than another only beyond this factor.
_NOISE = 1 + 1e-9


def bottlenecks(now: Guarantee[float], ideal_intervals: Intervals, initial: int) -> list[tuple[int, int]]:
    """The bottlenecks, as rows and successors. `ideal_intervals` is what certifying the other entries would give."""
    model, automaton, certified = now.product.model, now.automaton, now.intervals
    start, ideal = (automaton.roots[0], initial), now.with_more(ideal_intervals)

    def can_improve(pair: tuple[State, int]) -> bool:
        return ideal.at(*pair) > now.at(*pair) * _NOISE

    @functools.cache
    def is_preventable(row: int, successor: int) -> bool:
        return now.row(row).reply(successor.__eq__)[0] <= 0

    def steps(pair: tuple[State, int], only_optimal: bool = False) -> Iterator[tuple[tuple[State, int], float]]:
        stage, state = pair
        for row in model.rows(state) if not is_decided(stage) and ideal.at(*pair) > 0 else ():
            if not only_optimal or ideal.after(stage, row) * _NOISE >= ideal.at(*pair):
                following = automaton.after(stage, row)
                for successor, chance in model.entries(row):
                    is_sure = is_decided(following) or not is_preventable(row, successor)
                    yield (following, successor), approximate(chance) * (1 if is_sure else _UNCERTIFIED_STEP)

    if not can_improve(start):
        return []
    # An entry's promise is the logarithm of its gain at a pair times the chance of the likeliest path to that pair.
    promise: dict[tuple[int, int], float] = {}
    for (stage, state), cost in LikelyPaths(start, steps, _MOST_PAIRS).cost.items():
        for row in model.rows(state) if can_improve((stage, state)) else ():
            entries = [(row, successor) for successor in model.successors(row)]
            known = {entry: certified[entry] for entry in entries if entry in certified}
            for entry in filter(ideal_intervals.__contains__, entries):
                worth = now.after(stage, row, now.row_within(row, known | {entry: ideal_intervals[entry]}))
                if worth > now.at(stage, state) * _NOISE:
                    score = math.log(worth - now.at(stage, state)) - cost
                    promise[entry] = max(promise.get(entry, score), score)

    size = sum(len(visit.region.states) for visit in now.product.shapes)
    tried = sorted(promise, key=promise.__getitem__, reverse=True)[: min(_MOST_TRIED, max(2, 20_000 // size))]
    gains = {entry: now.with_more({entry: ideal_intervals[entry]}).at(*start) for entry in tried}
    if helpful := [entry for entry in tried if gains[entry] > now.at(*start) * _NOISE]:
        return sorted(helpful, key=gains.__getitem__, reverse=True)

    paths = LikelyPaths(start, functools.partial(steps, only_optimal=True), _MOST_PAIRS)
    end = next((pair for pair in paths.cost if is_met(pair[0])), None)
    found = []
    for (stage, state), (following, successor) in itertools.pairwise(paths.path_to(end)[:-1] if end else []):
        # Of the rows that make this step, take the best, and of those a certified one.
        ranks = {
            row: (round(ideal.after(stage, row) / ideal.at(stage, state), 9), (row, successor) in certified)
            for row in model.rows(state)
            if automaton.after(stage, row) == following and successor in model.successors(row)
        }
        if is_preventable(row := max(ranks, key=ranks.__getitem__), successor):
            found.append((row, successor))
    if not found:
        planned = (row for row in itertools.starmap(ideal.played, paths.cost) if row is not None)
        found = [(row, t) for row in planned for t in model.successors(row) if (row, t) in ideal_intervals]
        del found[_MOST_TRIED:]
    return [entry for entry in dict.fromkeys(found) if entry in ideal_intervals]
