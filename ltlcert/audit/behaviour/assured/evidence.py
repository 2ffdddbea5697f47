"""What a guarantee rests on: an agent's audited entries, and how far the model itself can be trusted."""

import functools
from collections.abc import Sequence
from fractions import Fraction

from ltlcert.agents.agent import Agent
from ltlcert.agents.recheck import VARYING
from ltlcert.audit.audit import audit_transitions, doubted
from ltlcert.audit.behaviour.assured.unseen import LogBounds, refuted_rows, with_logged_visits
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.pooling import entries_in
from ltlcert.audit.judging.judge import perfect_interval
from ltlcert.base.errors import warn
from ltlcert.base.numbers import Interval, exact, fraction, short_text
from ltlcert.base.options import Options
from ltlcert.model.model import Model, Starts


class Evidence:
    """Entries are by row and successor. They come from certificates, or else from `agent` when `audit` is called."""

    def __init__(
        self, model: Model, source: Agent | Sequence[Certificate], trials: int, delta: Fraction, options: Options
    ) -> None:
        self._trials, self._delta = trials, delta
        self._perfect = functools.cache(lambda p: perfect_interval(p, trials, delta))
        self.agent = source if isinstance(source, Agent) else None
        self.agent_varies = False
        certificates = () if isinstance(source, Agent) else source
        self._audited = _pooled(model, certificates, trials, delta)
        self.model = model = with_logged_visits(model, certificates)
        self._bounds, self._refuted = None, set[int]()
        if model.logged_visits:
            self._bounds = LogBounds(model, fraction(1 - exact(options.confidence)))
            # The chances of the starts are frequencies too, so no mean over them is guaranteed.
            self.model = model.with_starts(Starts(model.starts.states))
        else:
            self._refuted = {row for own in certificates for row in refuted_rows(model, own)}

    @property
    def is_from_log(self) -> bool:
        return self._bounds is not None

    @property
    def has_unseen_successors(self) -> bool:
        return self.is_from_log or bool(self._refuted)

    def audit(self, keys: Sequence[tuple[int, int]], options: Options) -> None:
        if self.agent:
            new = {key: self.model.transition(*key) for key in keys if key not in self._audited}
            found = audit_transitions(self.model, self.agent, [*new.values()], self._trials, self._delta, options)
            self._audited.update(zip(new, found, strict=True))
            self.agent_varies = self.agent.has_wavered and not options.samples

    def entries(self, keys: Sequence[tuple[int, int]]) -> dict[tuple[int, int], Entry]:
        found = {key: self._audited[key] for key in keys if key in self._audited}
        return {key: doubted(entry, VARYING) for key, entry in found.items()} if self.agent_varies else found

    def unseen(self, row: int) -> Fraction:
        """The most that the row may put on successors which the model lacks."""
        return self._bounds.unseen(row) if self._bounds else Fraction(row in self._refuted)

    def trusted(self, key: tuple[int, int], interval: Interval) -> Interval:
        return self._bounds.widened(*key, interval) if self._bounds else interval

    def earnable(self, key: tuple[int, int]) -> Interval:
        """The interval that a perfect planner would be trusted with."""
        return self.trusted(key, self._perfect(self.model.probability(*self.model.transition(*key))))


def _pooled(
    model: Model, certificates: Sequence[Certificate], trials: int, delta: Fraction
) -> dict[tuple[int, int], Entry]:
    if other := next((own for own in certificates if (own.trials, own.delta) != (trials, delta)), None):
        terms = f"{other.trials:,} trials and delta {short_text(other.delta)}"
        warn(f"a certificate has {terms}, unlike the check; its intervals are used as they are")
    return entries_in(model, certificates)
