"""The world of an audit: its model with any restarts, and the log behind its anchors."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ltlcert.agents.records import AUDIT_KIND, LOG_NAME
from ltlcert.audit.anchors.anchor import warn_if_short
from ltlcert.audit.asking.numbering import copies_beside, may_be_renumbered, warn_of_old_numbers
from ltlcert.audit.asking.opening import read_model_or_log
from ltlcert.audit.probes.precondition import NO_RETURN, NO_RETURN_AFTER_OTHER
from ltlcert.base.errors import warn
from ltlcert.base.showing import counted
from ltlcert.base.typography import normal
from ltlcert.formats.logs.episodes import fitted_to, model_of_episodes, with_logged_starts
from ltlcert.formats.logs.log import StepLog, read_log
from ltlcert.formats.models import ReaderOptions
from ltlcert.model.fingerprint import model_fingerprint
from ltlcert.model.model import Model, Starts
from ltlcert.policies.fitting import numbered_as
from ltlcert.storage.files import PathLike
from ltlcert.storage.journal import kind_of, read_header


class Setting(NamedTuple):
    """The `world` is the `given` model, with its absorbing states sent to `renewal`. `log` gives the anchors."""

    given: Model
    world: Model
    renewal: Starts | None
    log: StepLog | None
    # Whether MODEL is a log. If that is the anchor too, the world grows with it, under the flags in `regrowth`.
    is_estimated: bool
    regrowth: Mapping[str, bool] | None = None

    def grown(self, log: StepLog) -> "Setting":
        if self.regrowth is None:
            return self._replace(log=log)
        return read_setting(log, None, None, **self.regrowth, warns_if_short=False, journal=None)

    def without_absorbing_loops(self) -> "Setting":
        """Drop the log's steps that stay in an absorbing state. They say nothing of where `renewal` sends it."""
        if not (self.renewal and self.log):
            return self
        absorbing = set(map(normal, itertools.compress(self.given.states, self.given.absorbing())))
        stays = {row for row, seen in self.log.counts.items() if normal(row[0]) in absorbing and list(seen) == [row[0]]}
        counts = {row: seen for row, seen in self.log.counts.items() if row not in stays}
        if details := self.log.details:
            details = dataclasses.replace(
                details, records={x: n for x, n in details.records.items() if x[:2] in counts}
            )
        return self._replace(log=dataclasses.replace(self.log, counts=counts, details=details))

    @property
    def kept_model(self) -> Model:
        """The model to keep for `check`. It has all of a log's starts, though the audit needs only one."""
        if self.is_estimated and self.log and not self.world.several_starts:
            return with_logged_starts(self.world, self.log)
        return self.world

    @property
    def name(self) -> str:
        """The model's name in a journal. All logs have the same, since answers stay good while a log grows."""
        return LOG_NAME if self.is_estimated else model_fingerprint(self.world)

    def advise_renewal(self, reasons: list[str | None]) -> None:
        stuck = sum(reason in (NO_RETURN, NO_RETURN_AFTER_OTHER) for reason in reasons)
        if stuck and not self.renewal and (absorbing := self.world.absorbing()).any():
            flag = "--reset" if self.world.several_starts or self.is_estimated else "--restart"
            example = f'absorbing states such as "{self.world.states[int(absorbing.argmax())]}"'
            warn(
                f"{counted(stuck, 'transition')} cannot be probed, since there is no way back from {example}; "
                f"if those end an episode, give {flag}, or {'--restart' if flag == '--reset' else '--reset'}"
            )


def read_setting(
    model: Model | StepLog | PathLike,
    options: ReaderOptions | None,
    anchor: StepLog | PathLike | None,
    *,
    restart: bool,
    reset: bool,
    warns_if_short: bool = True,
    journal: Path | None = None,
) -> Setting:
    """If the `journal` is of this model with other numbers for its states, the setting has those numbers."""
    source = read_model_or_log(model, options=options)
    log = None
    if isinstance(source, StepLog):
        given, log = model_of_episodes(source, reset=reset)
        if warns_if_short:
            warn_if_short(log)
    else:
        given = source
    renewal = given.renewal(restart=restart, reset=reset)
    if journal and journal.is_file() and may_be_renumbered(given):
        given, renewal = _as_in_journal(journal, given, renewal)
    if anchor is not None:
        log = fitted_to(
            given, anchor if isinstance(anchor, StepLog) else read_log(anchor), resets=leads_to_starts(given, renewal)
        )
    is_estimated = isinstance(source, StepLog)
    regrowth = {"restart": restart, "reset": reset} if is_estimated and anchor is None else None
    return Setting(given, given.renewed(renewal), renewal, log, is_estimated, regrowth)


def leads_to_starts(model: Model, renewal: Starts | None) -> bool:
    """Whether the renewal is what a simulator's reset does."""
    return renewal is not None and set(renewal.states) == set(model.initial_states)


def _as_in_journal(journal: Path, given: Model, renewal: Starts | None) -> tuple[Model, Starts | None]:
    """The model and its renewal in the numbering that has the journal's fingerprint, or as they are if none has."""
    header = read_header(journal, AUDIT_KIND) if kind_of(journal) == AUDIT_KIND else None
    if header and header.get("model") != model_fingerprint(given.renewed(renewal)):
        for copy in copies_beside(journal):
            old = numbered_as(given, copy.valuations(copy.states))
            old_renewal = renewal and renewal._replace(states=old.initial_states[: len(renewal.states)])
            if header.get("model") == model_fingerprint(old.renewed(old_renewal)):
                warn_of_old_numbers(journal)
                return old, old_renewal
    return given, renewal
