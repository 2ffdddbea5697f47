"""Any property but a single P, R, T or S: a filter, A or E, an expression, or arithmetic and logic on results."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from ltlcert.base.numbers import readable
from ltlcert.base.showing import counted
from ltlcert.checking.formulas.evaluation import Evaluator
from ltlcert.checking.formulas.result import FormulaResult, PrintedState, Printout, check_formula
from ltlcert.checks.check import Findings, Job, Kept, PropertyCheck
from ltlcert.checks.consistency import check_enclosure, check_run
from ltlcert.display.phrases import describe_path, describe_starts, value_text
from ltlcert.expressions.printing import valuation_text
from ltlcert.expressions.tree import Term
from ltlcert.languages.source import within_nesting_limit
from ltlcert.logic.goals.conditions import with_rounding
from ltlcert.model.run import Run
from ltlcert.storage.damage import require, under

_MOST_PRINTED = 1000
_HEADINGS = {"argmin": "is least in", "argmax": "is greatest in"}


@dataclass(frozen=True)
class FormulaCheck(PropertyCheck[FormulaResult]):
    """`term` is typed, in the scope of the `evaluator`."""

    term: Term
    evaluator: Callable[[Job], Evaluator]

    result_type = FormulaResult

    def run(self, job: Job) -> Findings[FormulaResult]:
        evaluator = self.evaluator(job)
        with within_nesting_limit(evaluator.place.file):
            result = check_formula(evaluator, self.term)
        return Findings(with_rounding([result], job.model, (), is_known=evaluator.scope.notes.is_rounded))

    @classmethod
    def check_stored(cls, result: FormulaResult) -> None:
        _check_number(result)
        check_run(result.run, "run")
        require(not result.is_range or result.range is not None, 'the key "range" is missing')
        with under("printed"):
            for printout in result.printed or ():
                for printed in printout.states:
                    _check_number(printed)

    @classmethod
    def describe(cls, result: FormulaResult) -> list[str]:
        if result.is_range and result.range and result.value is None:
            lines = ["from {} to {}".format(*map(_end_text, result.range))]
        else:
            lines = [_text(result), *([] if result.is_range else describe_starts(result))]
        # The reason of a failure names its state.
        if result.state is not None and result.holds is not False:
            lines.append(f"as in the state {result.state}")
        return [*lines, *describe_path(result.run), *(line for one in result.printed or () for line in _printed(one))]

    @classmethod
    def runs(cls, kept: Kept[FormulaResult]) -> list[tuple[str, Run, bool]]:
        return [("the path", result.run, False) for result in kept.results if result.run]


class AgentFormulaCheck(FormulaCheck):
    """Some operator in it speaks of the agent."""

    needs_agent = True


def _check_number(found: FormulaResult | PrintedState) -> None:
    if isinstance(found.value, float):
        require(math.isinf(found.value), 'expected a number as text, such as "2/5"', "value")
    elif found.holds is None:
        check_enclosure(found)


def _text(found: FormulaResult | PrintedState) -> str:
    if found.holds is not None:
        return str(found.holds).lower()
    if isinstance(found.value, float):
        return str(found.value)
    assert found.lower is not None and found.upper is not None
    return value_text(found.value, found.lower, found.upper)


def _end_text(end: Fraction | float) -> str:
    return readable(end) if isinstance(end, Fraction) else str(end) if math.isinf(end) else f"about {end}"


def _printed(printout: Printout) -> list[str]:
    heading = _HEADINGS.get(printout.filter, "in")
    if printout.filter == "print":
        heading = "holds in" if printout.is_condition else "is not 0 in"
    lines = [f"{printout.operand} {heading} {len(printout.states):,} of {counted(printout.count, 'state')}"]
    for printed in printout.states[:_MOST_PRINTED]:
        variables = f" ({valuation_text(printed.variables)})" if printed.variables else ""
        lines.append(f"  {printed.state}{variables}: {_text(printed)}")
    more = len(printout.states) - _MOST_PRINTED
    return lines + [f"  and {more:,} more: see --json"] * (more > 0)
