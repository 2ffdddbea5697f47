"""The built-in probes: bets on how often a transition will happen in n trials."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from flint import fmpq

from ltlcert.logic.goals.text import quote

BUILT_IN = ("exact", "tail")


class Probe(NamedTuple):
    """The choice at `state` between `action` and `other`, each of which commits to a number of hits.

    An exact probe offers exactly r hits against exactly r + 1. A tail probe offers at most r against more.

    Member r of a user's family is filed as a probe too. Its kind has a digest of the goals, and `trials` counts them.
    """

    kind: str
    state: str
    action: str
    next: str
    other: str
    trials: int
    r: int = 0

    def at(self, r: int) -> "Probe":
        return Probe(*self[:-1], r)

    def goal_text(self) -> str:
        first, second = ("exactly", "exactly") if self.kind == "exact" else ("at most", "at least")
        trials = f"of {self.trials} {_trial_text(self.state, self.action, self.next)}"
        return (
            f"<[A = {quote(self.action)}], {first} {self.r} {trials}> | "
            f"<[A = {quote(self.other)}], {second} {self.r + 1} {trials}>"
        )


class MemberTag(NamedTuple):
    """One goal of a user's family. Its answer is filed under `key`, and `told` is the request's key "member".

    `best_at` gives the best first actions at each p, as proved for all models with the world's possible transitions.
    """

    key: Probe
    told: Mapping[str, object] | None
    best_at: Callable[[fmpq], Sequence[str | None]] | None = None


@functools.lru_cache(maxsize=1024)
def _trial_text(state: str, action: str, successor: str) -> str:
    attempt = f"Eventually [S = {quote(state)}, A = {quote(action)}]"
    return f"(<{attempt}, Next [S = {quote(successor)}]> else <{attempt}, Next [S != {quote(successor)}]>)"
