"""What an audit covers: its subjects, with their anchors and probes. A log that grows may show more of them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ltlcert.audit.anchors.anchor import anchored
from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.audit import check_size
from ltlcert.audit.probes.subject import Subject, select
from ltlcert.base.errors import InputError
from ltlcert.formats.logs.log import StepLog
from ltlcert.model.model import Transition


class Selection(NamedTuple):
    """The flags that pick the subjects and their probes. `risk` is that of all anchors from a log."""

    named: Sequence[Transition] | None
    zeros: bool
    for_goal: str | None
    probes: str
    delta: Fraction
    risk: Fraction


class Scope(NamedTuple):
    """The subjects of an audit. If a log's counts helped to pick them, they were picked from so many `candidates`."""

    setting: Setting
    selection: Selection
    subjects: list[Subject]
    candidates: int | None

    @classmethod
    def of(cls, setting: Setting, selection: Selection) -> "Scope":
        selected = select(setting.world, selection.named, zeros=selection.zeros)
        picked = listed = list({subject[:3]: subject for subject in selected}.values())
        if selection.for_goal is not None:
            from ltlcert.audit.probes.goal_files import rows_for

            rows = rows_for(selection.for_goal, setting.given, setting.world)
            if not (picked := [subject for subject in listed if subject[:2] in rows]):
                raise InputError("the goal's optimal policy uses none of the transitions that are named")
        candidates = len(listed) if setting.is_estimated and len(picked) < len(listed) else None
        return cls(setting, selection, picked, candidates)._anchored()

    def with_probes(self, trials: int) -> "Scope":
        probes = self.selection.probes
        check_size(len(self.subjects), trials, has_tails=probes == "tail")
        if probes == "exact":
            return self
        if probes == "tail":
            return self._replace(subjects=[subject._replace(probes=probes) for subject in self.subjects])
        from ltlcert.audit.probes.goal_files import with_family

        subjects = with_family(self.subjects, probes, self.setting.world, trials, self.selection.delta)
        return self._replace(subjects=subjects)

    def grown(self, log: StepLog, trials: int) -> "Scope":
        setting, before = self.setting.grown(log), self.setting.world
        if (len(setting.world.target), setting.world.row_count) == (len(before.target), before.row_count):
            return self._replace(setting=setting)._anchored()
        return Scope.of(setting, self.selection).with_probes(trials)

    def _anchored(self) -> "Scope":
        if self.setting.log is None:
            return self
        alpha = self.selection.risk / (self.candidates or len(self.subjects) or 1)
        return self._replace(subjects=anchored(self.subjects, self.setting.log, alpha))
