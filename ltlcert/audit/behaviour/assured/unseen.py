"""What a guarantee must allow for where the model's successors come from a log, which does not show what is possible.

Each row gets one more successor, which loses. Say a ferry arrived on all of 225 logged crossings. It may still sink one
time in 200, and the unseen successor gets up to about 1/22.

After N visits that showed D successors, the others' mass is at most (2D + ln(1/alpha)) / ((1 - e^-2) N), at every N
and except with probability alpha. For that mass is the chance that the next visit shows a new successor, it never
grows, and exp((1 - e^-2) * (its sum over the visits) - 2D) is a supermartingale.

The log also picked the entries, so each certified interval is widened, if need be, to the set that allows for that.
The j-th row to be visited may have 1/(j(j+1)) of the risk, so each of R rows gets 1/(R(R+1)), half for each bound.
"""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence, Set
from fractions import Fraction

from ltlcert.audit.anchors.confidence import discovered_set, unseen_mass
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.base.numbers import Interval
from ltlcert.base.typography import normal
from ltlcert.model.model import Model, Transition


class LogBounds:
    """The bounds of a model with `logged_visits`, which all hold together with probability 1 - `risk`."""

    def __init__(self, model: Model, risk: Fraction) -> None:
        assert model.logged_visits is not None
        self._model, self._visits = model, model.logged_visits
        self._alpha = risk / (2 * model.row_count * (model.row_count + 1))

    def unseen(self, row: int) -> Fraction:
        return unseen_mass(len(self._model.successors(row)), self._visits[row], self._alpha)

    def widened(self, row: int, successor: int, interval: Interval) -> Interval:
        hits = int(dict(self._model.entries(row))[successor] * self._visits[row])
        low, high = discovered_set(hits, self._visits[row], self._alpha)
        return min(low, interval[0]), max(high, interval[1])


def with_logged_visits(model: Model, certificates: Sequence[Certificate]) -> Model:
    """A model that has a certificate's very frequencies is that log's, even if its file does not say so."""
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


def refuted_rows(model: Model, certificate: Certificate) -> Iterator[int]:
    """The rows in which the certificate's log has steps that the model rules out."""
    hits_in: dict[tuple[str, str], dict[str, int]] = collections.defaultdict(dict)
    visits_to: dict[tuple[str, str], int] = {}
    for state, action, successor in certificate.origin.impossible_steps:
        hits_in[state, action][normal(successor)] = 1
    for entry in certificate.transitions if certificate.is_logged else ():
        hits_in[entry.state, entry.action][normal(entry.next)] = entry.hits or 0
        visits_to[entry.state, entry.action] = entry.visits or 0
    is_renewed = model.absorbing() & (certificate.restart or certificate.reset)
    for (state, action), hits in hits_in.items():
        possible = set(map(normal, model.possible(state, action)))
        if possible and _has_other_steps(possible, hits, visits_to.get((state, action), 0)):
            row, _ = model.locate(Transition(state, action, state))
            if not is_renewed[model.row_state[row]]:
                yield row


def _has_other_steps(possible: Set[str], hits: Mapping[str, int], visits: int) -> bool:
    """Either such a step is listed, or the hits of all the possible successors fall short of the visits."""
    if any(count and successor not in possible for successor, count in hits.items()):
        return True
    return possible <= hits.keys() and sum(hits[successor] for successor in possible) < visits
