"""The end components whose marks satisfy an acceptance condition, and how to play in them.

A run that stays in an end component can see all of its marks infinitely often, and almost every run ends up in one
(de Alfaro, 1997). A maximal end component (MEC) whose marks fail the condition may hold a smaller one that meets it.
That one lacks a mark under Fin. So take such a mark: either drop its rows and decompose again, or count its Fin as
false. This is the generic emptiness check of Baier, Blahoudek, Duret-Lutz, Klein, Müller and Strejček (ATVA 2019).

For Fin(0) & Inf(1), a MEC with the marks {0, 1} fails. The rows with mark 0 go, and any end component that is left and
has mark 1 will do. A policy stays in it, and heads for mark 1 again and again.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.automata.acceptance import NEVER, Acceptance, listed_marks
from ltlcert.base.arrays import Bools, Ints, ints, marked, where
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.scc import sccs
from ltlcert.model.mdp import Mdp


def accepting_rows(mdp: Mdp, component: Ints, inside: Bools, marks: Ints | None, condition: Acceptance) -> Bools:
    """The rows of disjoint such end components, at least one in each of the given MECs that has any."""
    if marks is None:
        return inside & condition.holds(0)
    of_row = component[mdp.row_state]
    seen = marks_by_component(mdp, component, inside, marks)[of_row]
    found = np.zeros_like(inside)
    for shown in np.unique(seen[inside]).tolist():
        rows = inside & (seen == shown)
        if condition.holds(shown):
            found |= rows
            continue
        pending = [condition.among(shown)]
        while pending and rows.any():
            if (left := pending.pop()).kind == "|":
                pending += left.operands
            elif finite := left.marks("Fin"):
                # The marks that it forbids outright go together.
                dropped = sum(1 << atom.mark for atom in left.operands if atom.kind == "Fin") or finite & -finite
                smaller = accepting_rows(mdp, *mecs(mdp, rows & (marks & dropped == 0)), marks, left)
                found |= smaller
                rows &= ~marked(mdp.state_count, of_row[smaller])[of_row]
                pending.append(_false_at(left, "Fin", dropped))
    return found


class Tour(NamedTuple):
    """In phase j, `states[i]` plays `rows[j, i]`, and the phase is then `phases[j, i]`."""

    states: Ints
    rows: Ints
    phases: Ints


def tour(mdp: Mdp, accepting: Bools, marks: Ints | None, condition: Acceptance) -> Tour:
    """Stay in these end components, with a phase for each mark that must be seen, which ends when it is."""
    marks = np.zeros(mdp.row_count, np.int32) if marks is None else marks
    states = where(marked(mdp.state_count, mdp.row_state[accepting]))
    component = sccs(mdp, accepting)[0]
    seen, kind = np.unique(marks_by_component(mdp, component, accepting, marks)[component[states]], return_inverse=True)
    needed = [needed_marks(shown, condition) or [0] for shown in seen.tolist()]
    incoming, rows, phases = search.predecessors(mdp), [], []
    for phase in range(max(map(len, needed), default=1)):
        wanted = np.zeros(mdp.state_count, np.int32)
        wanted[states] = ints([order[phase % len(order)] for order in needed])[kind]
        shows = accepting & (marks & wanted[mdp.row_state] == wanted[mdp.row_state])
        arrived = marked(mdp.state_count, mdp.row_state[shows])
        chosen = np.concatenate([where(shows), search.nearer_rows(mdp, incoming, where(accepting), arrived)])
        rows.append(search.first_rows(mdp, chosen, states))
        phases.append(np.where(arrived[states], ints([(phase + 1) % len(order) for order in needed])[kind], phase))
    return Tour(states, ints(rows), ints(phases))


def marks_by_component(mdp: Mdp, component: Ints, inside: Bools, marks: Ints) -> Ints:
    seen = np.zeros(mdp.state_count, np.int32)
    np.bitwise_or.at(seen, component[mdp.row_state[inside]], marks[inside])
    return seen


def needed_marks(seen: int, condition: Acceptance) -> list[int]:
    """Few marks, each as a set, such that a run which sees them and none beyond `seen` is accepted."""
    needed = []
    for mark in listed_marks(seen & condition.marks("Inf")):
        if (without := _false_at(condition, "Inf", 1 << mark)).holds(seen):
            condition = without
        else:
            needed.append(1 << mark)
    return needed


def _false_at(condition: Acceptance, kind: str, marks: int) -> Acceptance:
    return condition.rewritten(lambda atom: NEVER if atom.kind == kind and marks >> atom.mark & 1 else atom)
