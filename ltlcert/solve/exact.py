"""The exact values of a reduced MDP. Floats guess a policy; rationals solve its chain and check Bellman's equations."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, objects
from ltlcert.base.numbers import ONE, ZERO, approximate
from ltlcert.solve import float_policy
from ltlcert.solve.direct import refine_policy
from ltlcert.solve.improvement import PolicyIteration
from ltlcert.solve.reduction import ReducedMdp, Scc

_WORTH_GUESSING = 12
_WORTH_REFINING = 100


def solve_exactly(reduced: ReducedMdp, terminals: Sequence[fmpq]) -> list[fmpq]:
    mdp = reduced.mdp
    first_row, first_entry, first_member = mdp.first_row.data, mdp.first_entry.data, reduced.first_member.data
    target, weight, chances = mdp.target.data, mdp.weight.data, mdp.probabilities
    best = max if reduced.maximize else min
    values = list(terminals)
    components = len(first_member) - 1
    for component in progress.track(range(components), "solving components exactly", components):
        state = first_member[component]
        if first_member[component + 1] - state > 1:
            scc = reduced.scc(component)
            values += _solve_scc(scc, [values[index] for index in scc.outside.tolist()], reduced.maximize)
            continue
        options = []
        for row in range(first_row[state], first_row[state + 1]):
            start, stop = first_entry[row], first_entry[row + 1]
            if stop - start == 1:
                options.append(values[target[start]])
                continue
            total, leaving = ZERO, ONE
            for entry in range(start, stop):
                if target[entry] == state:
                    leaving = leaving - chances[weight[entry]]
                else:
                    total = total + chances[weight[entry]] * values[target[entry]]
            options.append(total if leaving is ONE else total / leaving)
        values.append(best(options))
    return values


def _solve_scc(scc: Scc, outside: list[fmpq], maximize: bool) -> list[fmpq]:
    mdp = scc.mdp
    if mdp.state_count < _WORTH_GUESSING or mdp.row_count == mdp.state_count:
        scc.policy = mdp.first_row[:-1].copy() if scc.policy is None else scc.policy
    else:
        top = max(outside) or ONE
        scaled = np.array([approximate(value / top) for value in outside])
        float_policy.improve(scc, scaled, maximize, np.zeros(mdp.state_count), 1e-13)
        if mdp.state_count >= _WORTH_REFINING:
            refine_policy(scc, outside, maximize)
    iteration = PolicyIteration(scc, mdp.probabilities, outside, maximize)
    return iteration.solve(float_policy.starting_policy(scc))


def optimal_rows(reduced: ReducedMdp, values: Array) -> Bools:
    mdp = reduced.mdp
    terms = objects(mdp.probabilities)[mdp.weight] * values[mdp.target]
    return np.asarray(np.add.reduceat(terms, mdp.first_entry[:-1]) == values[mdp.row_state], np.bool_)
