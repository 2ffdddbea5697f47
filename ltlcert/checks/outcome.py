"""The results of a run of `check`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ltlcert.base.frames import cells_of, columns_of, frame_of
from ltlcert.base.results import NOT_IN_JSON, ONLY_IF_SET, Result, Verdict, tally, worst
from ltlcert.base.showing import MOST_ROWS, brief, html_table
from ltlcert.model.variables import Valuation

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """The results of one `check` statement: one for each of its goals, or one for all.

    `valuations` has the variables of the numbered states that they mention. `from_journal` counts the answers taken
    from the journal of an earlier run, if there is one. A check that `is_property` may have a `name`.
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

    def __repr__(self) -> str:
        found = repr(self.results[0]) if len(self.results) == 1 else tally(self.results, "result")
        return f"<CheckResult {self.verdict}: {brief(self.title)}: {found}>"

    def _repr_html_(self) -> str:
        rows = ((result.verdict, result._summary()) for result in self.results)
        title = f"{brief(self.title)}: {tally(self.results, 'result')}"
        return html_table(title, rows, header=("verdict", "result"), count=len(self.results))

    @property
    def title(self) -> str:
        return self.text if self.name is None else f'"{self.name}": {self.text}'

    @property
    def verdict(self) -> Verdict:
        return worst(result.verdict for result in self.results)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each result."""
        return Outcome((self,)).to_frame()

    def to_json(self) -> dict[str, Any]:
        head = {key: getattr(self, key) for key in ("file", "line", "kind", "text", "verdict")}
        head |= {"name": self.name} if self.is_property else {}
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
        rows = ((check.verdict, str(check.line), brief(check.title), found(check.results)) for check in checks)
        header = "verdict", "line", "check", "result"
        return html_table(tally(checks, "check"), rows, header=header, count=len(checks))

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each result of each check. The column `check` has the check's index."""
        rows = (
            {"check": index} | head | cells_of(result)
            for index, (check, head) in enumerate(zip(self.checks, map(cells_of, self.checks), strict=True))
            for result in check.results
        )
        return frame_of(rows, ["check", *columns_of(CheckResult), "verdict", "reason"])

    @property
    def verdict(self) -> Verdict:
        return worst(check.verdict for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "checks": [check.to_json() for check in self.checks]}
