"""The results of a run of `check`."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from ltlcert.base.frames import cells_of, columns_of, frame_of
from ltlcert.base.numbers import whole_text
from ltlcert.base.results import NOT_IN_JSON, ONLY_IF_SET, Result, Verdict, tally, worst
from ltlcert.base.showing import MOST_ROWS, brief, html_table
from ltlcert.checks.constants import ConstantColumns, Constants, Setting, combination_text, constants_to_json
from ltlcert.logic.goals.statements import GoalFile
from ltlcert.model.variables import Valuation

FORMAT = 1


class ModelSize(NamedTuple):
    """A model that was built. One that `is_partial` was built only as far as its properties need.

    One that `is_guided` has only what the agent reaches.
    """

    name: str | None
    states: int
    choices: int
    transitions: int
    is_partial: bool
    is_guided: bool = False

    @classmethod
    def of(cls, file: GoalFile[Any]) -> "ModelSize":
        model = file.model
        sizes = model.state_count, model.row_count, len(model.target)
        return cls(file.model_name, *sizes, model.is_partial, model.is_guided)


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """The results of one `check` statement: one for each of its goals, or one for all.

    `valuations` has the variables of the numbered states that they mention. `from_journal` counts the answers taken
    from the journal of an earlier run, if there is one. A check that `is_property` may have a `name`.

    `constants` has the values that were given. In a sweep, `swept` names those that vary, and the results of one
    statement have one `number`.
    """

    file: str
    line: int
    kind: str
    text: str
    results: tuple[Result, ...]
    valuations: Mapping[str, Valuation] | None = None
    name: str | None = field(default=None, metadata=ONLY_IF_SET)
    is_property: bool = field(default=False, metadata=NOT_IN_JSON)
    from_journal: int | None = field(default=None, compare=False)
    constants: Constants | None = field(default=None, hash=False, metadata=NOT_IN_JSON)
    swept: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    number: int | None = field(default=None, metadata=NOT_IN_JSON)

    def __repr__(self) -> str:
        found = repr(self.results[0]) if len(self.results) == 1 else tally(self.results, "result")
        return f"<CheckResult {self.verdict}: {self._heading}: {found}>"

    def _repr_html_(self) -> str:
        rows = ((result.verdict, result._summary()) for result in self.results)
        title = f"{self._heading}: {tally(self.results, 'result')}"
        return html_table(title, rows, header=("verdict", "result"), count=len(self.results))

    @property
    def title(self) -> str:
        return self.text if self.name is None else f'"{self.name}": {self.text}'

    @property
    def combination(self) -> str:
        """The values of the swept constants, such as "N=3, p=0.1"."""
        return combination_text(self.constants or {}, self.swept)

    @property
    def _heading(self) -> str:
        return brief(self.title) + f" with {brief(self.combination)}" * bool(self.swept)

    @property
    def verdict(self) -> Verdict:
        return worst(result.verdict for result in self.results)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each result."""
        return Outcome((self,)).to_frame()

    def to_json(self) -> dict[str, Any]:
        head = {key: getattr(self, key) for key in ("file", "line", "kind", "text", "verdict")}
        head |= {"name": self.name} if self.is_property else {}
        head |= {"constants": constants_to_json(self.constants)} if self.constants else {}
        valuations = {"valuations": dict(self.valuations)} if self.valuations else {}
        return head | {"results": [result.to_json() for result in self.results]} | valuations


@dataclass(frozen=True)
class Outcome:
    """The results of all the checks of a run. `usage` counts the replies and tokens of a chat model."""

    checks: tuple[CheckResult, ...]
    usage: Mapping[str, int] | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Outcome {self.verdict}: {tally(self.checks, 'check')}>"

    def _repr_html_(self) -> str:
        def found(results: tuple[Result, ...]) -> str:
            return results[0]._summary() if len(results) == 1 else tally(results, "result")

        # Those that did not pass come first, if there is no room for all.
        checks = sorted(self.checks, key=lambda check: check.verdict == "pass" and len(self.checks) > MOST_ROWS)
        rows = ((check.verdict, str(check.line), check._heading, found(check.results)) for check in checks)
        header = "verdict", "line", "check", "result"
        return html_table(tally(checks, "check"), rows, header=header, count=len(checks))

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each result of each check, and a column for each constant.

        The column `check` has the check's index.
        """
        heads = [{"check": index} | cells_of(check) for index, check in enumerate(self.checks)]
        tails = [list(map(cells_of, check.results)) for check in self.checks]
        values: dict[str, list[Setting]] = {}
        for name, value in (item for check in self.checks for item in (check.constants or {}).items()):
            values.setdefault(name, []).append(value)
        taken = {name for cells in itertools.chain(heads, *tails) for name in cells}
        columns = ConstantColumns(values, taken)
        rows = (
            head | {x: whole_text(cell) if isinstance(cell, Fraction) else cell for x, cell in constants.items()} | tail
            for check, head, listed in zip(self.checks, heads, tails, strict=True)
            for constants in [columns.cells(check.constants)]
            for tail in listed
        )
        return frame_of(rows, ["check", *columns_of(CheckResult), "verdict", "reason"])

    @property
    def errors(self) -> list[str]:
        """The messages of the properties that could not be read, and of the combinations that could not be run."""
        return [error for check in self.checks for x in check.results if (error := getattr(x, "error", None))]

    @property
    def verdict(self) -> Verdict:
        return worst(check.verdict for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "checks": [check.to_json() for check in self.checks]}
