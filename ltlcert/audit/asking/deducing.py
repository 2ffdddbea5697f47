"""The answers that follow without asking, as a planner's do, for many families of probes at once."""

from collections.abc import Iterator, Sequence

import numpy as np

from ltlcert.agents.agent import Agent
from ltlcert.agents.planner.agent import Planner
from ltlcert.agents.probe import Probe
from ltlcert.audit.probes.locating import locate_all
from ltlcert.base import progress
from ltlcert.base.arrays import Bools
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.model import Model

# A pass over the planner's model pays only if there is a probe for every so many of its transitions.
_SPARSEST = 20


def deduce(agent: Agent, probes: Sequence[Probe]) -> dict[Probe, str]:
    """The letters of each family whose answers the agent knows without being asked, in the order given."""
    known: Iterator[str | None] = map(agent.known_answers, probes)
    if isinstance(agent, Planner) and _SPARSEST * len(probes) >= len(agent.belief.target):
        known = _planned(agent, probes)
    found = zip(probes, progress.track(known, "preparing probes", len(probes)), strict=True)
    return {probe: letters for probe, letters in found if letters is not None}


def _planned(planner: Planner, probes: Sequence[Probe]) -> Iterator[str | None]:
    """A planner that surely comes back answers by the probability that it believes, so one family speaks for many."""
    belief, answers = planner.belief, dict[tuple[str, int, int], str | None]()
    found = locate_all(belief, probes)
    is_plain = found.is_known & _is_plain(belief)[found.state]
    for probe, plain, believed in zip(probes, is_plain.tolist(), found.probability_id.tolist(), strict=True):
        if not plain:
            yield planner.known_answers(probe)
        elif (key := (probe.kind, probe.trials, believed)) in answers:
            yield answers[key]
        else:
            yield answers.setdefault(key, planner.known_answers(probe))


def _is_plain(belief: Model) -> Bools:
    """For each state, whether all its rows lie in an end component, and list their probabilities without the hub."""
    rows = mecs(belief, search.all_rows(belief))[1] & (belief.target[belief.first_entry[:-1]] != belief.hub)
    return np.logical_and.reduceat(rows, belief.first_row[:-1])
