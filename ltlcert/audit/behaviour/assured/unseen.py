"""Finds where a model may lack successors: everywhere if it comes from a log, or in the rows that a log refutes."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence, Set

from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.base.typography import normal
from ltlcert.model.model import Model, Transition


def with_logged_visits(model: Model, certificates: Sequence[Certificate]) -> Model:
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


def refuted_rows(model: Model, certificate: Certificate) -> Iterator[int]:
    """The rows in which the certificate's log has steps that the model rules out."""
    hits_in: dict[tuple[str, str], dict[str, int]] = collections.defaultdict(dict)
    visits_to: dict[tuple[str, str], int] = {}
    for state, action, successor in certificate.origin.impossible_steps:
        hits_in[state, action][normal(successor)] = 1
    for entry in certificate.transitions if certificate.is_logged else ():
        hits_in[entry.state, entry.action][normal(entry.next)] = entry.hits or 0
        visits_to[entry.state, entry.action] = entry.visits or 0
    is_restarted = model.absorbing() & (certificate.restart or certificate.reset)
    for (state, action), hits in hits_in.items():
        possible = set(map(normal, model.possible(state, action)))
        if possible and _has_other_steps(possible, hits, visits_to.get((state, action), 0)):
            row, _ = model.locate(Transition(state, action, state))
            if not is_restarted[model.row_state[row]]:
                yield row


def _has_other_steps(possible: Set[str], hits: Mapping[str, int], visits: int) -> bool:
    """Whether the log left `possible`: it lists another successor, or its hits there fall short of the visits."""
    if any(count and successor not in possible for successor, count in hits.items()):
        return True
    return possible <= hits.keys() and sum(hits[successor] for successor in possible) < visits
