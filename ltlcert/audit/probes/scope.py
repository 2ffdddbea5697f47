"""What an audit covers: its subjects, with their anchors and probes. A log that grows may show more of them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ltlcert.agents.probe import BUILT_IN
from ltlcert.audit.anchors.anchor import anchored
from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.audit import check_size
from ltlcert.audit.probes.subject import Subject, select
from ltlcert.base.errors import InputError
from ltlcert.formats.logs.log import StepLog
from ltlcert.model.model import Transition


class Wishes(NamedTuple):
    """The flags that pick the subjects and their probes. `risk` is that of all anchors from a log."""

    named: Sequence[Transition] | None
    zeros: bool
    for_goal: str | None
    probes: str
    delta: Fraction
    risk: Fraction

    @property
    def has_family(self) -> bool:
        return self.probes not in BUILT_IN


class Scope(NamedTuple):
    """`candidates` is from how many the subjects were picked, if the counts of a log had a say in that."""

    setting: Setting
    wishes: Wishes
    subjects: list[Subject]
    candidates: int | None

    @classmethod
    def of(cls, setting: Setting, wishes: Wishes) -> "Scope":
        listed = list({own[:3]: own for own in select(setting.world, wishes.named, zeros=wishes.zeros)}.values())
        picked = listed
        if wishes.for_goal is not None:
            from ltlcert.audit.probes.goal_files import rows_for

            rows = rows_for(wishes.for_goal, setting.given, setting.world)
            if not (picked := [subject for subject in listed if subject[:2] in rows]):
                raise InputError("the goal's optimal policy uses none of the transitions that are named")
        candidates = len(listed) if setting.is_estimated and len(picked) < len(listed) else None
        return cls(setting, wishes, picked, candidates)._anchored()

    def with_probes(self, trials: int) -> "Scope":
        probes = self.wishes.probes
        check_size(len(self.subjects), trials, has_tails=probes == "tail")
        if probes == "exact":
            return self
        if probes == "tail":
            return self._replace(subjects=[own._replace(probes=probes) for own in self.subjects])
        from ltlcert.audit.probes.goal_files import with_family

        return self._replace(subjects=with_family(self.subjects, probes, self.setting.world, trials, self.wishes.delta))

    def grown(self, log: StepLog, trials: int) -> "Scope":
        setting = self.setting.grown(log)
        if (
            len(setting.world.target) == len(self.setting.world.target)
            and setting.world.row_count == self.setting.world.row_count
        ):
            return self._replace(setting=setting)._anchored()
        return Scope.of(setting, self.wishes).with_probes(trials)

    def _anchored(self) -> "Scope":
        if self.setting.log is None:
            return self
        alpha = self.wishes.risk / (self.candidates or len(self.subjects) or 1)
        return self._replace(subjects=anchored(self.subjects, self.setting.log, alpha))
