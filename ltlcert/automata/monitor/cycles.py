"""What the infinite runs of a listed automaton can come to. Spot decides which SCCs have an accepted cycle."""

from collections.abc import Sequence
from typing import NamedTuple

from ltlcert.automata.acceptance import ALWAYS, NEVER, Acceptance, listed_marks
from ltlcert.automata.counting.spot import import_spot
from ltlcert.automata.export.listing import Edge

# A set of outcomes has a bit for each.
CAN_LOSE, CAN_WIN, EITHER = 1, 2, 3


class Cycles(NamedTuple):
    """For each state: its SCC, the outcomes of the runs that stay in that SCC, and those of all its runs."""

    scc: list[int]
    staying: list[int]
    outcomes: list[int]


def cycles_of(edges: Sequence[Sequence[Edge]], conditions: Sequence[Acceptance]) -> Cycles:
    """`conditions` has the acceptance of each state, which all the states of an SCC share."""
    spot, states = import_spot(), range(len(edges))
    graph, true = spot.make_twa_graph(spot.make_bdd_dict()), spot.buddy.bddtrue
    # One more state leads to all the others, since Spot looks only at what it can reach.
    graph.new_states(len(edges) + 1)
    graph.set_init_state(len(edges))
    for state in states:
        graph.new_edge(len(edges), state, true)
        for _, to, marks in edges[state]:
            graph.new_edge(state, to, true, listed_marks(marks))
    width = max(edge.marks for listed in edges for edge in listed).bit_length()
    graph.set_acceptance(width, spot.acc_code.t())
    found = spot.scc_info(graph)
    scc = list(map(found.scc_of, states))
    staying, condition_of = [0] * found.scc_count(), dict(zip(scc, conditions, strict=True))
    for condition in dict.fromkeys(conditions):
        own = [number for number, its in condition_of.items() if its == condition and not found.is_trivial(number)]
        for outcome, asked in ((CAN_WIN, condition), (CAN_LOSE, condition.negated())):
            if own and asked not in (ALWAYS, NEVER):
                graph.set_acceptance(max(width, asked.marks().bit_length()), spot.acc_code(asked.text()))
                found = spot.scc_info(graph)
                found.determine_unknown_acceptance()
            for number in own:
                staying[number] |= outcome * (asked == ALWAYS or (asked != NEVER and found.is_accepting_scc(number)))
    # Spot numbers each SCC after those that it leads to.
    outcomes = staying.copy()
    for state in sorted(states, key=scc.__getitem__):
        for edge in edges[state]:
            outcomes[scc[state]] |= outcomes[scc[edge.to]]
    return Cycles(scc, [staying[number] for number in scc], [outcomes[number] for number in scc])
