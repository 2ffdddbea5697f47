"""The largest threshold τ at which a shield keeps its risk. The shield allows the choices whose gap is at most τ.

Small gaps add up along a run, so τ promises nothing by itself. The *guarantee* is the value of the worst policy that is
allowed, from the worst initial state. It can only fall as τ grows, and changes only at a gap, so the search is a
bisection over the gaps. Enclosures prove most of its steps, and rationals the rest.

Say that `walk` is safe, that `run` falls one time in ten, and that there are two steps to survive. Running has the gap
1/10. So τ = 1/10 allows it twice, and guarantees 81/100. With a risk of 3/20, τ must be 0.
"""

import bisect
import functools
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, where
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import decimal_text, fraction, readable
from ltlcert.base.options import Options
from ltlcert.checking.shields.gaps import Gaps
from ltlcert.checking.shields.points import Points
from ltlcert.checking.shields.worst import arithmetic_for, greatest_risks
from ltlcert.product.objective import Objective
from ltlcert.product.solved import SolvedProduct
from ltlcert.product.start_values import StartValues

# The exact engine's enclosures are this narrow, so that few steps of its search need rationals.
_FINE = 1e-9


class Threshold(NamedTuple):
    """What the search found, with two masks of the choices. Unless it `is_exact`, the chances are lower bounds."""

    tau: Fraction
    guarantee: Fraction
    optimum: Fraction
    is_exact: bool
    is_allowed: Bools
    is_best: Bools


class _Risk(NamedTuple):
    """Bounds on the greatest risk of any initial state, and the place of a state that has the lower one."""

    lower: Fraction
    upper: Fraction
    place: int

    @classmethod
    def of(cls, values: StartValues) -> "_Risk":
        line = int(values.ends[:, 0].argmax())
        return cls(Fraction(values.ends[line, 0]), Fraction(values.ends[:, -1].max()), int(values.first_place[line]))


def largest_threshold(points: Points, risk: Fraction, options: Options) -> Threshold:
    """The sound engine turns to rationals if its enclosures can prove no shield, and cannot rule one out."""
    if options.engine == "sound" and (found := _Search(points, risk, options.precision, options.max_states).sound()):
        return found
    return _Search(points, risk, None, options.max_states).exact()


class _Search:
    """Without a `precision`, it is exact."""

    def __init__(self, points: Points, risk: Fraction, precision: float | None, max_states: int) -> None:
        self._points, self._risk, self._precision, self._max_states = points, risk, precision, max_states
        numbers = arithmetic_for(points.product, precision)
        solved = SolvedProduct(points.product, numbers, Objective(maximize=False), keep_all=True)
        self._least = _Risk.of(solved.at_starts(points.product.roots[0]))
        if self._least.lower > risk:
            raise self._too_risky()
        self._gaps = Gaps(points, solved, numbers)
        self._solved: dict[tuple[int, float | None], _Risk] = {}

    @functools.cached_property
    def _levels(self) -> Floats:
        return np.unique(np.append(self._gaps.floats, 0))

    def sound(self) -> Threshold | None:
        def is_proved(is_allowed: Bools) -> bool:
            return self._worst(is_allowed, self._precision).upper <= self._risk

        if not is_proved(self._gaps.floats == 0):
            self._gaps.split_near_ties()
            self._solved.clear()
            if not is_proved(self._gaps.floats == 0):
                return None
        level = self._highest_level(is_proved)
        return self._threshold(Fraction(self._levels[level]), self._gaps.floats <= self._levels[level])

    def exact(self) -> Threshold:
        floats = self._gaps.floats
        if not self._keeps_risk(floats == 0):
            raise self._stalling()
        level = self._highest_level(self._keeps_risk)
        # Different gaps may share a float. So τ is the largest gap of this level, or one of the next level's.
        kept, *failed = self._levels[level : level + 2]
        near = where((floats > 0) & np.isin(floats, [kept, *failed]))
        taus, place = np.unique(self._gaps.exact(near), return_inverse=True)

        def allowed(count: int) -> Bools:
            is_allowed = floats <= kept
            is_allowed[near] = place < count
            return is_allowed

        least = int(place[floats[near] == kept].max(initial=-1)) + 1
        count = _last(least, len(taus) - len(failed), lambda count: self._keeps_risk(allowed(count)))
        return self._threshold(fraction(taus[count - 1] if count else 0), allowed(count))

    def _highest_level(self, is_good: Callable[[Bools], bool]) -> int:
        return _last(0, len(self._levels) - 1, lambda level: is_good(self._gaps.floats <= self._levels[level]))

    def _keeps_risk(self, is_allowed: Bools) -> bool:
        worst = self._worst(is_allowed, _FINE)
        if worst.lower <= self._risk < worst.upper:
            worst = self._worst(is_allowed, None)
        return worst.upper <= self._risk

    def _worst(self, is_allowed: Bools, precision: float | None) -> _Risk:
        # Each of the masks holds all smaller ones, so its size tells it from the others.
        if (key := (int(np.count_nonzero(is_allowed)), precision)) not in self._solved:
            progress.report("trying shields", len(self._solved))
            self._solved[key] = _Risk.of(greatest_risks(self._points, is_allowed, precision, self._max_states))
        return self._solved[key]

    def _threshold(self, tau: Fraction, is_allowed: Bools) -> Threshold:
        guarantee = 1 - self._worst(is_allowed, self._precision).upper
        optimum, is_exact = max(1 - self._least.upper, guarantee), self._precision is None
        return Threshold(tau, guarantee, optimum, is_exact, is_allowed, self._gaps.floats == 0)

    def _too_risky(self) -> InputError:
        lower, upper, place = self._least
        least = readable(lower) if lower == upper else f"about {decimal_text(upper)}"
        message = f"no policy keeps the risk at {decimal_text(self._risk)}: the least possible risk is {least}"
        return InputError(message + self._from(place))

    def _stalling(self) -> InputError:
        worst = self._worst(self._gaps.floats == 0, _FINE)
        message = (
            "no shield keeps this risk, because a policy can put the goal off for ever without giving up any chance of "
            f"it: the best actions alone leave a risk of {decimal_text(worst.upper)}{self._from(worst.place)}"
        )
        return InputError(
            message, hint='give the goal a deadline, as in "Eventually [goal] within 100" or "F<=100 goal"'
        )

    def _from(self, place: int) -> str:
        model = self._points.product.model
        return f', from the initial state "{model.states[model.initial_states[place]]}"' if model.several_starts else ""


def _last(first: int, last: int, is_good: Callable[[int], bool]) -> int:
    """The last good number in this range. The first is known to be good, and none follows a bad one."""
    return first + bisect.bisect_left(range(first + 1, last + 1), True, key=lambda number: not is_good(number))
