"""`check amplified G delta d`"""

from typing import Self

from ltlcert.audit.behaviour.bounded.amplification import Amplification, check_amplified
from ltlcert.base.numbers import readable, shorten
from ltlcert.checks.check import Findings, Job
from ltlcert.checks.consistency import check_enclosure
from ltlcert.checks.kinds.bounded import ShareCheck
from ltlcert.display.phrases import value_text
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.storage.damage import require_set


class AmplifiedCheck(ShareCheck[Amplification]):
    result_type = Amplification

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(clauses.goals(), clauses.share("delta"))

    def run(self, job: Job) -> Findings[Amplification]:
        return Findings(check_amplified(job.model, job.agent, self.goals, self.delta, job.options))

    @classmethod
    def check_stored(cls, result: Amplification) -> None:
        check_enclosure(result)
        if result.amplified is not None:
            require_set(result, "repetitions")

    @classmethod
    def describe(cls, result: Amplification) -> list[str]:
        achieved = value_text(result.value, result.lower, result.upper, result.optimum)
        values = f"the agent achieves {achieved}; the optimum is {readable(result.optimum)}"
        values += "" if result.start is None else f", from the initial state {result.start}"
        if result.amplified is None:
            return [values]
        return [f"repeated {result.repetitions:,} times, {values}", f"goal: {shorten(result.amplified, 300)}"]
