"""What a guarantee rests on: an agent's audited transitions, and how far the model itself can be trusted.

A model estimated from a log may lack successors, so each of its rows gets one more, which loses. Say a ferry arrived on
all of 225 logged crossings. It may still sink one time in 200, and the unseen successor gets up to about 1/22. In any
other model, a row that a certificate's log refutes may put all that is not certified on such a successor.

After N visits that showed D successors, the unseen mass is at most (2D + ln(1/alpha)) / ((1 - e^-2) N), at every N and
except with probability alpha. This is because that mass is the chance that the next visit shows a new successor, it
never grows, and exp((1 - e^-2) * (its sum over the visits) - 2D) is a supermartingale.

The log also chose which transitions there are, so each certified interval is widened to allow for that choice. The j-th
row to be visited may have 1/(j(j+1)) of the risk, so each of R rows gets 1/(R(R+1)), half for each of the two bounds.
"""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from fractions import Fraction

from ltlcert.agents.agent import Agent
from ltlcert.agents.recheck import VARYING
from ltlcert.audit.anchors.confidence import discovered_set, unseen_mass
from ltlcert.audit.audit import audit_transitions, doubted
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.pooling import entries_in
from ltlcert.audit.certificate.renaming import in_model
from ltlcert.audit.judging.judge import perfect_interval
from ltlcert.base.errors import warn
from ltlcert.base.numbers import Interval, exact, fraction, short_text
from ltlcert.base.options import Options
from ltlcert.base.typography import normal
from ltlcert.formats.logs.markov import is_markov_reason
from ltlcert.model.model import Model, Starts, Transition


def _with_logged_visits(model: Model, certificates: Sequence[Certificate]) -> Model:
    """The model, marked as coming from a log if its probabilities are exactly the frequencies in a certificate."""
    if model.logged_visits is not None:
        return model
    for certificate in certificates:
        if certificate.origin.given_successors:
            continue
        seen = [entry for entry in certificate.transitions if entry.hits]
        if seen and all(model.probability(*entry.transition) * (entry.visits or 0) == entry.hits for entry in seen):
            visits = {model.locate(entry.transition)[0]: entry.visits or 0 for entry in seen}
            return dataclasses.replace(model, logged_visits=tuple(visits.get(row, 0) for row in range(model.row_count)))
    return model


class Evidence:
    """Audited entries, by row and successor. They come from certificates, or from `agent` when `audit` is called."""

    def __init__(
        self, model: Model, source: Agent | Sequence[Certificate], trials: int, delta: Fraction, options: Options
    ) -> None:
        self._trials, self._delta = trials, delta
        self._perfect = functools.cache(lambda p: perfect_interval(p, trials, delta))
        self.agent = source if isinstance(source, Agent) else None
        self.agent_varies = False
        certificates = [] if isinstance(source, Agent) else [in_model(given, model) for given in source]
        if other := next((given for given in certificates if (given.trials, given.delta) != (trials, delta)), None):
            terms = f"{other.trials:,} trials and delta {short_text(other.delta)}"
            warn(f"a certificate has {terms}, unlike the check; its intervals are used as they are")
        self._audited = entries_in(model, certificates)
        self.model = model = _with_logged_visits(model, certificates)
        self._visits, self._refuted = model.logged_visits, set[int]()
        self._alpha = fraction(1 - exact(options.confidence)) / (2 * model.row_count * (model.row_count + 1))
        self.is_from_log = bool(self._visits)
        if self.is_from_log:
            # A log's initial distribution is only an estimate too, so no mean over it is guaranteed.
            self.model = model.with_starts(Starts(model.starts.states))
        else:
            self._refuted = {row for certificate in certificates for row in _refuted_rows(model, certificate)}
        # Such a row has no distribution, so nothing that its counts say of one holds.
        accused = (row for (row, _), entry in self._audited.items() if is_markov_reason(entry.reason))
        self._not_markov = {*model.not_markov, *accused}
        self.has_unseen_successors = self.is_from_log or bool(self._refuted or self._not_markov)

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
        """The most probability that the row may put on successors which the model lacks."""
        if not self._visits or row in self._not_markov:
            return Fraction(row in self._refuted or row in self._not_markov)
        return unseen_mass(len(self.model.successors(row)), self._visits[row], self._alpha)

    def widened(self, key: tuple[int, int], interval: Interval) -> Interval:
        """The interval, widened to hold the entry's confidence set if the model comes from a log."""
        if not self._visits:
            return interval
        row, successor = key
        if row in self._not_markov:
            return Fraction(0), Fraction(1)
        hits = int(dict(self.model.entries(row))[successor] * self._visits[row])
        low, high = discovered_set(hits, self._visits[row], self._alpha)
        return min(low, interval[0]), max(high, interval[1])

    def ideal_interval(self, key: tuple[int, int]) -> Interval:
        """The interval that the entry would get if a planner that knows the model were audited."""
        return self.widened(key, self._perfect(self.model.probability(*self.model.transition(*key))))


def _refuted_rows(model: Model, certificate: Certificate) -> Iterator[int]:
    """The rows in which the certificate's log has steps that the model rules out.

    Either the log lists another successor, or its hits on all the possible ones fall short of its visits.
    """
    hits_in: dict[tuple[str, str], dict[str, int]] = collections.defaultdict(dict)
    visits_to = collections.Counter[tuple[str, str]]()
    for state, action, successor in certificate.origin.impossible_steps:
        hits_in[state, action][normal(successor)] = 1
    for entry in certificate.transitions if certificate.is_logged else ():
        hits_in[entry.state, entry.action][normal(entry.next)] = entry.hits or 0
        visits_to[entry.state, entry.action] = entry.visits or 0
    is_restarted = model.absorbing() & (certificate.restart or certificate.reset)
    for (state, action), hits in hits_in.items():
        possible = set(map(normal, model.possible(state, action)))
        lists_another = any(hits[successor] for successor in hits.keys() - possible)
        falls_short = possible <= hits.keys() and sum(hits.values()) < visits_to[state, action]
        if possible and (lists_another or falls_short):
            row, _ = model.locate(Transition(state, action, state))
            if not is_restarted[model.row_state[row]]:
                yield row
