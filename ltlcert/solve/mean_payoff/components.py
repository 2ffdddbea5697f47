"""Several end components, side by side in one MDP, so that each step of a solver works on all of them at once."""

import functools
from dataclasses import dataclass

import numpy as np

from ltlcert.base.arrays import Bools, Floats, Ints, gather, ints, offsets, owners, run_starts, where
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import traced_quotient
from ltlcert.model.rewards import Reward


@dataclass(frozen=True, eq=False)
class Components:
    """Component c has the states from `first_member[c]` up to `first_member[c + 1]`, and no row leaves it.

    `states` and `rows` have the numbers of the states and the rows in the MDP that they were taken from.
    """

    mdp: Mdp
    reward: Reward
    first_member: Ints
    states: Ints
    rows: Ints

    @classmethod
    def of(cls, mdp: Mdp, reward: Reward, component: Ints, inside: Bools, wanted: Bools) -> "Components":
        """The `wanted` components, in order, with their rows that stay `inside`. A state of none has `component` -1."""
        is_member = np.append(wanted, False)[component]
        members = where(is_member)
        states = members[np.argsort(component[members], kind="stable")]
        node = np.zeros(mdp.state_count, np.int32)
        node[states] = np.arange(len(states))
        own, rows = traced_quotient(mdp, node, len(states), inside & is_member[mdp.row_state], None)
        return cls(
            own, reward.of_rows(rows), np.append(run_starts(component[states]), ints([len(states)])), states, rows
        )

    def only(self, wanted: Bools) -> "Components":
        return Components.of(self.mdp, self.reward, self.component, search.all_rows(self.mdp), wanted)

    @property
    def count(self) -> int:
        return len(self.first_member) - 1

    @functools.cached_property
    def component(self) -> Ints:
        """That of each state."""
        return owners(self.first_member)

    @functools.cached_property
    def entries(self) -> Ints:
        """How many each component has."""
        return np.diff(self.mdp.first_entry[self.mdp.first_row[self.first_member]])

    def first_copies(self) -> Ints:
        """For each component, the first that has just the same rows in the same order."""
        mdp, first = self.mdp, np.arange(self.count, dtype=np.int32)
        first_row = mdp.first_row[self.first_member]
        first_entry = mdp.first_entry[first_row]
        local_target = mdp.target - np.repeat(self.first_member[:-1], self.entries)
        parts = (
            (self.first_member, np.diff(mdp.first_row)),
            (first_row, np.diff(mdp.first_entry)),
            (first_row, self.reward.value_id),
            (first_entry, local_target),
            (first_entry, mdp.probability_id),
        )
        sizes = [np.diff(starts) for starts in (self.first_member, first_row, first_entry)]
        order = ints(np.lexsort(sizes))
        for alike in np.split(order, run_starts(*(size[order] for size in sizes))[1:]):
            if len(alike) > 1:
                table = np.hstack([items[gather(at, alike)[1]].reshape(len(alike), -1) for at, items in parts])
                _, earliest, kind = np.unique(table.view(f"V{table[0].nbytes}")[:, 0], True, True)
                first[alike] = alike[earliest[kind]]
        return first

    def chain(self, policy: Ints) -> Mdp:
        """The MDP with just the policy's rows."""
        mdp = self.mdp
        first_entry, entries = gather(mdp.first_entry, policy)
        first_row = offsets(np.ones(mdp.state_count, np.int32))
        return Mdp(first_row, first_entry, mdp.target[entries], mdp.probability_id[entries], mdp.probabilities)


def expected(mdp: Mdp, values: Floats) -> Floats:
    """For each row, the mean of its targets' values."""
    return np.add.reduceat(mdp.chances * values[mdp.target], mdp.first_entry[:-1])
