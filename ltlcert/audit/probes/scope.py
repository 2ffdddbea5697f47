"""What an audit covers: its subjects, with their anchors and probes. A log that grows may show more of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ltlcert.audit.anchors.anchor import anchored
from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.audit import check_size
from ltlcert.audit.probes.subject import Subject, select
from ltlcert.base.errors import InputError
from ltlcert.formats.logs.log import StepLog
from ltlcert.model.model import Transition


@dataclass
class Scope:
    """The `subjects` that the flags pick in a setting. `risk` is that of all anchors from a log.

    If a log's counts helped to pick the subjects, they were picked from so many `candidates`.
    """

    setting: Setting
    named: Sequence[Transition] | None
    zeros: bool
    for_goal: str | None
    probes: str
    delta: Fraction
    risk: Fraction

    def pick(self) -> None:
        listed = select(self.setting.world, self.named, zeros=self.zeros)
        picked = listed = list({subject[:3]: subject for subject in listed}.values()) if self.named else listed
        if self.for_goal is not None:
            from ltlcert.audit.probes.goal_files import rows_for

            rows = rows_for(self.for_goal, self.setting.given, self.setting.world)
            if not (picked := [subject for subject in listed if subject[:2] in rows]):
                raise InputError("the goal's optimal policy uses none of the transitions that are named")
        self.candidates = len(listed) if self.setting.is_estimated and len(picked) < len(listed) else None
        self.subjects = self._anchored(picked)

    def give_probes(self, trials: int) -> None:
        check_size(len(self.subjects), trials, has_tails=self.probes == "tail")
        if self.probes == "tail":
            self.subjects = [subject._replace(probes="tail") for subject in self.subjects]
        elif self.probes != "exact":
            from ltlcert.audit.probes.goal_files import with_family

            self.subjects = with_family(self.subjects, self.probes, self.setting.world, trials, self.delta)

    def grow(self, log: StepLog, trials: int) -> None:
        """Take the anchors from a longer log, and pick anew if it shows more of the world."""
        before, self.setting = self.setting.world, self.setting.grown(log)
        if (len(self.setting.world.target), self.setting.world.row_count) == (len(before.target), before.row_count):
            self.subjects = self._anchored(self.subjects)
        else:
            self.pick()
            self.give_probes(trials)

    def _anchored(self, subjects: list[Subject]) -> list[Subject]:
        log = self.setting.log
        return subjects if log is None else anchored(subjects, log, self.risk / (self.candidates or len(subjects) or 1))
