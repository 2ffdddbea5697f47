"""The results of one check for all the combinations of a sweep, as the points of its curve."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

from ltlcert.base.frames import float_of
from ltlcert.base.results import Result
from ltlcert.checks.constants import Constants, combination_text, is_number, setting_text
from ltlcert.checks.kinds import class_of
from ltlcert.checks.outcome import CheckResult
from ltlcert.checks.table import plotted
from ltlcert.display.canvas import Picture
from ltlcert.display.sweep_chart import Point, sweep_chart

# The constants of a result, its label among those of a family, and the result.
_Found = tuple[Constants, str, Result]


def sweep_picture(checks: Sequence[CheckResult]) -> Picture | None:
    """The constant with the most values goes across. One that changes nothing is left out, unless none does."""
    is_family = any(len(check.results) > 1 for check in checks)
    found = [
        (check.constants or {}, class_of(check.kind).label(result) if is_family else "", result)
        for check in checks
        for result in check.results
    ]
    values = {name: {constants[name] for constants, _, _ in found} for name in checks[0].swept}
    varied = [name for name in values if len(values[name]) > 1]
    if not varied:
        return None
    telling = [name for name in varied if _matters(name, varied, found)]
    across = max(reversed(telling or varied), key=lambda name: (all(map(is_number, values[name])), len(values[name])))
    others = [name for name in telling if name != across]
    points = {}
    for constants, label, result in found:
        at = float_of(constants[across]) if is_number(constants[across]) else setting_text(constants[across])
        for end, numbers in _drawn(result).items():
            line = ", ".join(filter(None, [end, label, combination_text(constants, others)]))
            value, lower, upper = (math.nan if number is None else float_of(number) for number in numbers)
            points[at, line] = Point(at, line, result.verdict, value, lower, upper)
    return sweep_chart(list(points.values()), across)


def _drawn(result: Any) -> dict[str, tuple[Any, ...]]:
    """The value and the bounds of each line that the result is on. A range is on one for each of its ends."""
    if getattr(result, "is_range", False):
        return {name: (end,) * 3 for name, end in zip(("least", "greatest"), result.range, strict=True)}
    return {"": (plotted(result), getattr(result, "lower", None), getattr(result, "upper", None))}


def _matters(name: str, varied: Sequence[str], found: Sequence[_Found]) -> bool:
    """Whether two results differ whose combinations differ in this constant alone."""
    seen: dict[Hashable, Hashable] = {}
    for constants, label, result in found:
        shown = result.verdict, *(numbers[0] for numbers in _drawn(result).values())
        if seen.setdefault((label, *(constants[other] for other in varied if other != name)), shown) != shown:
            return True
    return False
