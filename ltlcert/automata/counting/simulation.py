"""Drop from a set of configurations those that another one simulates, as antichain algorithms do.

One configuration simulates another if, on every letter, it meets the goal, or else the other does not and each of the
other's successors is simulated by one of its own. It then meets the goal on every word on which the other does, and no
later, so the set can do without the other. Configurations only move forward, and the one cycle among pairs is a
self-loop, which may be assumed.

Take three places in any order, written as six sequences of `Eventually`. After a, what is left of abc is bc, which
simulates the untouched bac and bca; likewise cb simulates cab and cba. So {bc, cb} remains, and k places need 2^k sets.

The search may give up, and that only leaves a set larger. It earns its time by what it removes.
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


class Simulation:
    """`charge` is told of the effort beyond the free share, and may stop it."""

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
        """The set without those that one of smaller height is found to simulate."""
        kept: list[Configuration] = []
        lower: list[Configuration] = []
        for weak in sorted(configurations, key=self._height):
            if kept and self._height(kept[-1]) < self._height(weak):
                lower = kept.copy()
            if not self.has_given_up and any(self._simulates((strong, weak)) for strong in lower):
                self._allowed += _EARNED_BY_REMOVAL
            else:
                kept.append(weak)
        return frozenset(kept)

    def _simulates(self, pair: Pair) -> bool:
        """A search as deep as the goal is long, and so without recursion."""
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
                    unmatched += [(own, strong_successors) for own in weak_successors - strong_successors]
        # A failure shows soonest where the weak one moves on, and a proof needs the fewest pairs among near relatives.
        for successor, rivals in sorted(unmatched, key=lambda item: self._height(item[0])):
            if successor == weak and strong in rivals:
                continue
            for rival in sorted(rivals, key=lambda own: (own[:2] != successor[:2], -self._height(own))):
                if self._height(rival) <= self._height(successor) and (yield rival, successor):
                    break
            else:
                return False
        return True
