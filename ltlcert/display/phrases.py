"""Pieces of text that several kinds of result share."""

import collections
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from ltlcert.base.numbers import decimal_text, outward_text, readable, shorten
from ltlcert.expressions.printing import valuation_text
from ltlcert.model.variables import Valuation

if TYPE_CHECKING:
    from ltlcert.audit.behaviour.bounded.diagnosis import Decision
    from ltlcert.checking.starts import FromEveryStart
    from ltlcert.model.run import Run

MOST_LISTED = 8

_MOST_VALUATIONS = 40
# A longer history would fill many screens, and an excerpt could miss what matters in it.
_MOST_WRITTEN_STEPS = 1000
_FEWEST_COUNTED, _LONGEST_COUNTED_CYCLE = 3, 50
# What is said of a chat model's replies, by the count in its usage that calls for it.
_USAGE_LINES = {
    "unusable": "{unusable:,} of them named no action, and {refusals:,} of those were refusals.",
    "pairs": "Of {pairs:,} probes asked in both orders, it took whichever bet came first in {first:,}, and whichever"
    " came last in {last:,}.",
    "unweighed": "{unweighed:,} of them came without log-probabilities, and count as sure answers.",
    "without_temperature": "{without_temperature:,} of them came at the server's own temperature.",
    "thin": "In {thin:,} of them, the actions had less than half of the probability between them.",
}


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
    if most == math.inf or least == -math.inf:
        text = f"ranges from {_end_text(least, 'at least')} to {_end_text(most, 'at most')}"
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


def _end_text(end: Fraction | float, bound: str) -> str:
    """An end of a range. A finite float is only a `bound` on it."""
    return readable(end) if isinstance(end, Fraction) else str(end) if math.isinf(end) else f"{bound} {end}"


def describe_formula(goal: str, formula: str | None) -> list[str]:
    """The line that shows how a formula was grouped, unless the check itself shows that, or there is no grouping."""
    return [f"read as {shorten(formula, 240)}"] if formula and "(" in formula and "{" not in goal else []


def describe_simulation(runs: int, cut_off: int | None, confidence: float | None) -> str:
    return f"from {runs:,} runs, {cut_off or 0:,} of them cut off, at confidence {confidence}"


def describe_decision(decision: "Decision | None", unit: str = "") -> list[str]:
    if decision is None:
        return []
    instead = "and waits for ever" if decision.better is None else f"instead of {decision.better}"
    loss = f"about {decimal_text(decision.loss)}" if decision.at_least else readable(decision.loss)
    return [
        f"worst decision: after {history_text(decision.history)}, it takes {decision.action} {instead},",
        f"  which loses {loss}{unit}",
    ]


def history_text(history: Sequence[str]) -> str:
    """A history (state, action, …, state) as text. Repeated steps are counted and never cut, as any may be decisive."""
    steps = list(zip(history[:-1:2], history[1::2], history[2::2], strict=True))
    pieces = list(itertools.islice(_counted_steps(steps), _MOST_WRITTEN_STEPS + 1))
    if len(pieces) > _MOST_WRITTEN_STEPS:
        return f"{len(steps):,} steps from {history[0]} to {history[-1]}, which the JSON lists"
    return " ".join([history[0], *pieces])


def _counted_steps(steps: Sequence[tuple[str, str, str]]) -> Iterator[str]:
    """As in `-up-> a (13 times)`, or for a cycle `(-up-> b -down-> a) (13 times)`."""
    start = 0
    while start < len(steps):
        counts = ((period, _repeats(steps, start, period)) for period in range(1, _LONGEST_COUNTED_CYCLE + 1))
        worthwhile = ((period, count) for period, count in counts if count >= _FEWEST_COUNTED)
        period, count = max(worthwhile, key=math.prod, default=(1, 1))
        if period == 1:
            text = f"-{steps[start][1]}-> {steps[start][2]}"
        else:
            text = f"({' '.join(_counted_steps(steps[start : start + period]))})"
        yield text if count == 1 else f"{text} ({count:,} times)"
        start += period * count


def _repeats(steps: Sequence[object], start: int, period: int) -> int:
    """How often in a row the `period` steps from `start` are taken."""
    differences = (at for at in range(start + period, len(steps)) if steps[at] != steps[at - period])
    return (next(differences, len(steps)) - start) // period


def describe_run(run: "Run | None", policy: str) -> list[str]:
    """The lines for a run that explains a result. `policy` is a word such as "worst", which says whose run it is."""
    if run is None:
        return []
    settled = f"no policy can {'miss' if run.meets else 'meet'} it"
    if run.decided == 0:
        return [f"{settled} from the initial state {run.stem[0]}"]
    which, outcome = "the likeliest" if run.likeliest else "a", "meets" if run.meets else "misses"
    return _run_lines(run, f"{which} run of the {policy} policy that {outcome} it", settled)


def describe_path(run: "Run | None") -> list[str]:
    """The lines for a path that meets a goal or breaks it. It is no policy's, and may have probability 0."""
    if run is None:
        return []
    outcome = "meets" if run.meets else "breaks"
    if run.decided == 0:
        return [f"every path from the state {run.stem[0]} {outcome} it"]
    return _run_lines(run, f"a path that {outcome} it", f"it is {'met' if run.meets else 'broken'} whatever follows")


def _run_lines(run: "Run", heading: str, settled: str) -> list[str]:
    stem, loop = run.until_decided
    lines = [f"{heading}: {history_text(stem)}"]
    if loop:
        lines.append(f"  and then for ever: {history_text(loop)}")
    elif run.decided:
        lines.append(f"  after {'that step' if run.decided == 1 else f'those {run.decided:,} steps'}, {settled}")
    return lines


def listed(items: Sequence[object]) -> str:
    more = f" and {len(items) - MOST_LISTED:,} more" if len(items) > MOST_LISTED else ""
    return ", ".join(map(str, items[:MOST_LISTED])) + more


def legend(valuations: Mapping[str, Valuation], lines: Sequence[str]) -> list[str]:
    """A line with the values of the variables for each numbered state that the lines mention."""
    if not valuations:
        return []
    words = dict.fromkeys(re.findall(r"(?<![\w./])\w+(?![\w/]|\.\d)", " ".join(lines)))
    shown = [word for word in words if word in valuations]
    more = [f"and {len(shown) - _MOST_VALUATIONS:,} more states: see --json"] * (len(shown) > _MOST_VALUATIONS)
    return [*(f"state {state}: {valuation_text(valuations[state])}" for state in shown[:_MOST_VALUATIONS]), *more]


def describe_journal(count: int) -> str:
    return f"{count:,} answer{'s' * (count != 1)} came from the journal."


def describe_run_costs(from_journal: int | None, usage: Mapping[str, int] | None) -> list[str]:
    """Lines on the answers that the journal supplied, and on a chat model's `usage`, whose keys `agents.chat` sets."""
    lines, used = [] if from_journal is None else [describe_journal(from_journal)], collections.Counter(usage or {})
    if used["replies"]:
        tokens = f"{used['prompt_tokens']:,} prompt and {used['completion_tokens']:,} completion tokens"
        counted = tokens if used["metered"] else "tokens that its server does not count"
        partly = " at least" * (0 < used["metered"] < used["replies"])
        lines.append(f"The chat model gave {used['replies']:,} replies in this run, for{partly} {counted}.")
    return lines + [f"  {line.format_map(used)}" for key, line in _USAGE_LINES.items() if used[key]]
