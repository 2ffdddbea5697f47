"""Shrink a set of configurations by dropping those that another one simulates, as antichain algorithms do.

A `strong` configuration simulates a `weak` one if, on every letter, either `strong` meets the goal, or `weak` does not
and each successor of `weak` is simulated by some successor of `strong`. Then `strong` meets the goal on every word on
which `weak` does, and no later, so the set can do without `weak`. The relation is a greatest fixed point. The only
cycles among pairs are self-loops, so a depth-first search decides it, by assuming a pair that leads back to itself.

Take the visit of three places in any order, written as six sequences of `Eventually`. After a, what is left of abc is
bc, which simulates the untouched bac and bca. Likewise cb simulates cab and cba. So {bc, cb} remains, and k places need
2^k sets.

The search has a budget, which grows with each configuration that it removes. Giving up only leaves a set larger.
"""

import functools
from collections.abc import Callable, Generator

from ltlcert.automata.counting.configurations import Configuration
from ltlcert.automata.counting.nfa import Nfa

Pair = tuple[Configuration, Configuration]

# Effort is counted in look-ups of a known pair.
_FREE_EFFORT = 1_500_000
_NEW_PAIR_EFFORT = 25
_EARNED_BY_REMOVAL = 10_000


class SimulationPreorder:
    """`charge` is told of all effort beyond `_FREE_EFFORT`, and raises if that is over the limit."""

    def __init__(self, nfa: Nfa, charge: Callable[[int], None]) -> None:
        self._moves, self._height = nfa.moves, functools.cache(nfa.height)
        self._charge = charge
        self._known: dict[Pair, bool] = {}
        self._effort = 0
        self._allowed = self._charged = _FREE_EFFORT

    @property
    def has_given_up(self) -> bool:
        return self._effort > self._allowed

    def antichain(self, configurations: frozenset[Configuration]) -> frozenset[Configuration]:
        """The set without the configurations that one of smaller height is found to simulate."""
        kept: list[Configuration] = []
        candidates: list[Configuration] = []
        for weak in sorted(configurations, key=self._height):
            if kept and self._height(kept[-1]) < self._height(weak):
                candidates = kept.copy()
            if not self.has_given_up and any(self._simulates((strong, weak)) for strong in candidates):
                self._allowed += _EARNED_BY_REMOVAL
            else:
                kept.append(weak)
        return frozenset(kept)

    def _simulates(self, pair: Pair) -> bool:
        """Whether the first of the pair simulates the second. The search is as deep as the goal is long, so it keeps a
        stack of generators and does not recurse.
        """
        self._effort += 1
        if (answer := self._known.get(pair)) is not None:
            return answer
        stack = [(pair, self._obligations(*pair))]
        while stack and not self.has_given_up:
            try:
                asked = stack[-1][1].send(answer)
            except StopIteration as end:
                answer = self._known[stack.pop()[0]] = end.value
                continue
            self._effort += 1
            if (answer := self._known.get(asked)) is None:
                stack.append((asked, self._obligations(*asked)))
        return not stack and bool(answer)

    def _obligations(self, strong: Configuration, weak: Configuration) -> Generator[Pair, bool | None, bool]:
        """Yields the pairs on which this one depends, and is sent whether each holds."""
        self._effort += _NEW_PAIR_EFFORT
        if self._effort > self._charged:
            self._charge(self._effort - self._charged)
            self._charged = self._effort
        unmatched = []
        for weak_letters, weak_successors in self._moves(weak):
            for strong_letters, strong_successors in self._moves(strong):
                if strong_successors is not None and strong_letters & weak_letters:
                    if weak_successors is None or (weak_successors and not strong_successors):
                        return False
                    unmatched += [(successor, strong_successors) for successor in weak_successors - strong_successors]
        # The order only saves work: low successors fail soonest, and a rival in the same piece is the likeliest match.
        for successor, rivals in sorted(unmatched, key=lambda item: self._height(item[0])):
            if successor == weak and strong in rivals:
                continue
            for rival in sorted(rivals, key=lambda rival: (rival[:2] != successor[:2], -self._height(rival))):
                if self._height(rival) <= self._height(successor) and (yield rival, successor):
                    break
            else:
                return False
        return True
