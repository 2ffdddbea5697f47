"""Where an optimal planner's answers to the built-in probes change from the other action to the audited one.

These closed forms hold when the planner, in its own model, can surely return to the state after both actions. Its n
trials are then independent, so each side of a probe is worth a binomial term or a binomial tail.
"""

import functools
from typing import Any

from flint import arb, fmpq

from ltlcert.agents.probe import ProbeKind


def optimal_switch(kind: ProbeKind, trials: int, believed: fmpq) -> int:
    """The first r that is answered with the audited action, or `trials` if none is. Ties go to that action."""
    if kind == "exact":
        return max(0, int((believed * (trials + 1)).ceil()) - 1)
    return _binomial_median(trials, int(believed.p), int(believed.q))


@functools.lru_cache(maxsize=4096)
def _binomial_median(trials: int, hit: int, total: int) -> int:
    """The least r with P(at most r hits) >= 1/2. It is the mean rounded down or up, and the mean if that is whole."""
    r, rest = divmod(trials * hit, total)
    if rest == 0:
        return r
    # Balls are fast, and exact numbers settle what balls cannot.
    excess = _excess_over_half(trials, r, arb(hit), arb(total))
    if not (excess > 0 or excess < 0):
        excess = _excess_over_half(trials, r, fmpq(hit), fmpq(total))
    return r if excess >= 0 else r + 1


def _excess_over_half(trials: int, r: int, hit: Any, total: Any) -> Any:
    """A number with the sign of P(at most r hits) - 1/2."""
    miss = total - hit
    term = tail = miss**trials
    for hits in range(r):
        term = term * (hit * (trials - hits)) / (miss * (hits + 1))
        tail += term
    return 2 * tail - total**trials
