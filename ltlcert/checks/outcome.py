"""The results of a run of `check`."""

from dataclasses import dataclass
from typing import Any

from ltlcert.base.results import Result, Verdict, worst

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """One `check` statement: where it stands, what it says, and a result for each goal or one for all."""

    file: str
    line: int
    kind: str
    text: str
    results: tuple[Result, ...]

    @property
    def verdict(self) -> Verdict:
        return worst(result.verdict for result in self.results)

    def to_json(self) -> dict[str, Any]:
        head = {"file": self.file, "line": self.line, "kind": self.kind, "text": self.text, "verdict": self.verdict}
        return head | {"results": [result.to_json() for result in self.results]}


@dataclass(frozen=True)
class Outcome:
    checks: tuple[CheckResult, ...]

    @property
    def verdict(self) -> Verdict:
        return worst(check.verdict for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "checks": [check.to_json() for check in self.checks]}
