"""`check certified T trials n delta d` and `check certified T using G delta d`"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from ltlcert.audit.audit import audit_transitions
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.reader import check_entry
from ltlcert.audit.certified import certify_using
from ltlcert.audit.judging.judge import checked_terms
from ltlcert.base.errors import Place
from ltlcert.checks.check import Check, Findings, Job, Terms
from ltlcert.display.certificate import describe_entry
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.statements import FamilyOrigin
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Transition


@dataclass(frozen=True)
class CertifiedCheck(Check[Entry]):
    """`probes` is a family of one's own, or the number of trials in the built-in ones."""

    probes: Mapping[str, Goal] | int
    transition: Transition
    delta: Fraction
    origin: FamilyOrigin | None = None

    result_type = Entry
    needs_agent = True
    allows_for_log = True

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        family = clauses.goals() if clauses.has("subject") else None
        transition = clauses.transition()
        return cls(family or clauses.trials(), transition, clauses.share("delta"), clauses.origin() if family else None)

    def validate(self, place: Place) -> None:
        if isinstance(self.probes, int):
            checked_terms(self.probes, self.delta)

    def asked_goals(self) -> Iterable[Goal]:
        return () if isinstance(self.probes, int) else self.probes.values()

    def run(self, job: Job) -> Findings[Entry]:
        model, agent, options = job.model, job.agent, job.options
        if isinstance(self.probes, int):
            return Findings(audit_transitions(model, agent, [self.transition], self.probes, self.delta, options))
        return Findings([certify_using(model, agent, self.probes, self.origin, self.transition, self.delta, options)])

    def terms(self) -> Terms:
        return Terms(self.transition, self.delta)

    @classmethod
    def check_stored(cls, result: Entry) -> None:
        check_entry(result)

    @classmethod
    def describe(cls, result: Entry) -> list[str]:
        return describe_entry(result)
