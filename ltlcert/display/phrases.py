"""Pieces of text that several kinds of result share."""

import collections
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from ltlcert.base.numbers import outward_text, readable, shorten
from ltlcert.model.variables import Valuation, valuation_text

if TYPE_CHECKING:
    from ltlcert.model.run import Run
    from ltlcert.product.starts import FromEveryStart

MOST_LISTED = 8

_MOST_VALUATIONS = 40


def value_text(value: Fraction | None, lower: float, upper: float, optimum: Fraction | None = None) -> str:
    """The exact value if there is one, and else its enclosure."""
    if value is not None:
        return readable(value)
    shown = outward_text(lower, upper)
    # Rounding a simulation's interval any further out would make it seem to exceed the optimum.
    return f"{shown.partition(',')[0]}, the optimum]" if optimum is not None and upper >= optimum else shown


def describe_starts(result: "FromEveryStart") -> list[str]:
    """How the value varies over the initial states, if there are several."""
    if result.range is None:
        return []
    least, most = result.range
    if least == most:
        return ["that is the same from every initial state"]
    if most == math.inf:
        text = f"ranges from {readable(least) if isinstance(least, Fraction) else f'at least {least}'} to inf"
    elif isinstance(least, float) or isinstance(most, float):
        text = f"lies within {outward_text(float(least), float(most))}"
    else:
        text = f"ranges from {readable(least)} to {readable(most)}"
    if result.mean_bounds:
        mean = readable(result.mean) if isinstance(result.mean, Fraction) else outward_text(*result.mean_bounds)
        text += f"; mean {mean}"
    which = {
        None: "from the first initial state",
        "min": "the least of the initial states",
        "max": "the greatest of the initial states",
    }
    return [f"that is {which[result.filter]}; over all of them it {text}"]


def describe_formula(goal: str, formula: str | None) -> list[str]:
    """A formula that stands in the check itself is shown there, and one without brackets has no grouping to show."""
    return [f"read as {shorten(formula, 240)}"] if formula and "(" in formula and "{" not in goal else []


def history_text(history: Sequence[str]) -> str:
    steps = [f"{state} -{action}->" for state, action in zip(history[::2], history[1::2], strict=False)]
    if len(steps) > 2 * MOST_LISTED:
        steps[4:-6] = [f"({len(steps) - 10:,} more steps)"]
    return " ".join([*steps, history[-1]])


def describe_run(run: "Run | None", policy: str) -> list[str]:
    """`policy` says whose it is."""
    if run is None:
        return []
    which, outcome = "the likeliest" if run.likeliest else "a", "meets" if run.meets else "misses"
    lines = [f"{which} run of the {policy} policy that {outcome} it: {history_text(run.stem)}"]
    if run.loop:
        lines.append(f"  and then for ever: {history_text(run.loop)}")
        if run.decided is not None:
            steps = f"{run.decided:,} step{'s' * (run.decided != 1)}"
            lines.append(f"  that is settled after {steps}, in {run.stem[2 * run.decided]}")
    return lines


def listed(items: Sequence[object]) -> str:
    more = f" and {len(items) - MOST_LISTED:,} more" if len(items) > MOST_LISTED else ""
    return ", ".join(map(str, items[:MOST_LISTED])) + more


def legend(valuations: Mapping[str, Valuation], lines: Sequence[str]) -> list[str]:
    """The variables of the numbered states that occur in the lines."""
    if not valuations:
        return []
    words = dict.fromkeys(re.findall(r"(?<![\w./])\w+(?![\w/]|\.\d)", " ".join(lines)))
    shown = [word for word in words if word in valuations]
    more = [f"and {len(shown) - _MOST_VALUATIONS:,} more states: see --json"] * (len(shown) > _MOST_VALUATIONS)
    return [*(f"state {state}: {valuation_text(valuations[state])}" for state in shown[:_MOST_VALUATIONS]), *more]


def describe_journal(count: int) -> str:
    return f"{count:,} answer{'s' * (count != 1)} came from the journal."


def describe_run_costs(from_journal: int | None, usage: Mapping[str, int] | None) -> list[str]:
    """What the journal has saved, and what a chat model has used and done, by the keys of `agents.chat`."""
    lines, used = [] if from_journal is None else [describe_journal(from_journal)], collections.Counter(usage or {})
    if used["replies"]:
        tokens = f"{used['prompt_tokens']:,} prompt and {used['completion_tokens']:,} completion tokens"
        counted = tokens if used["metered"] else "tokens that its server does not count"
        partly = " at least" * (0 < used["metered"] < used["replies"])
        lines.append(f"The chat model gave {used['replies']:,} replies in this run, for{partly} {counted}.")
    if used["unusable"]:
        lines.append(
            f"  {used['unusable']:,} of them named no action, and {used['refusals']:,} of those were refusals."
        )
    if used["pairs"]:
        lines.append(
            f"  Of {used['pairs']:,} probes asked in both orders, it took whichever bet came first in "
            f"{used['first']:,}, and whichever came last in {used['last']:,}."
        )
    if used["unweighed"]:
        lines.append(f"  {used['unweighed']:,} of them came without log-probabilities, and count as sure answers.")
    if used["thin"]:
        lines.append(f"  In {used['thin']:,} of them, the actions had less than half of the probability between them.")
    return lines
