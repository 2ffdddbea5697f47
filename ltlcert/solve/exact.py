"""The exact values of a core. Floats guess a policy; rationals solve its chain and check Bellman's equations."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.numbers import ONE, ZERO, approximate
from ltlcert.solve import float_policy
from ltlcert.solve.core import Block, Core
from ltlcert.solve.direct import refine_policy
from ltlcert.solve.improvement import PolicyIteration

_WORTH_GUESSING = 12
_WORTH_REFINING = 100


def solve_exactly(core: Core, terminals: Sequence[fmpq]) -> list[fmpq]:
    mdp = core.mdp
    first_row, first_entry, first_member = mdp.first_row.data, mdp.first_entry.data, core.first_member.data
    target, weight, chances = mdp.target.data, mdp.weight.data, mdp.probabilities
    best = max if core.maximize else min
    values = list(terminals)
    components = len(first_member) - 1
    for component in progress.track(range(components), "solving components exactly", components):
        state = first_member[component]
        if first_member[component + 1] - state > 1:
            block = core.block(component)
            values += _solve_block(block, [values[index] for index in block.outside.tolist()], core.maximize)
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


def _solve_block(block: Block, outside: list[fmpq], maximize: bool) -> list[fmpq]:
    mdp = block.mdp
    if mdp.state_count < _WORTH_GUESSING or mdp.row_count == mdp.state_count:
        block.policy = mdp.first_row[:-1].copy() if block.policy is None else block.policy
    else:
        top = max(outside) or ONE
        scaled = np.array([approximate(value / top) for value in outside])
        float_policy.improve(block, scaled, maximize, np.zeros(mdp.state_count), 1e-13)
        if mdp.state_count >= _WORTH_REFINING:
            refine_policy(block, outside, maximize)
    iteration = PolicyIteration(block, mdp.probabilities, outside, maximize)
    return iteration.solve(float_policy.starting_policy(block))
