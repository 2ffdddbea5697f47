"""A policy as files have it, by the names of states and actions, before it is fitted to a model."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Ints, ints, offsets
from ltlcert.base.numbers import ONE
from ltlcert.base.typography import normal
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.variables import Valuation
from ltlcert.policies.machine import Table, narrow

# A state, an action, an edge, and the chance of the line.
NamedLine = tuple[str, str, int, fmpq]


class Outline:
    """All that a policy's file tells of its model: some states, some of their actions, their variables, and perhaps
    how many choices they have.

    `model` has these, and a self-loop in each row in place of the transitions.
    """

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        valuations: Mapping[str, Valuation],
        choices: Mapping[str, int] | None = None,
    ) -> None:
        actions_of: dict[str, dict[str, None]] = {}
        for state, action in dict.fromkeys(pairs):
            actions_of.setdefault(normal(state), {})[normal(action)] = None
        listed = [(state, action) for state, actions in actions_of.items() for action in actions]
        self._rows = {pair: row for row, pair in enumerate(listed)}
        numbers: dict[str, int] = {}
        row_action = ints([numbers.setdefault(action, len(numbers)) for _, action in listed])
        first_row = offsets(list(map(len, actions_of.values())))
        loops = np.repeat(ints(range(len(actions_of))), np.diff(first_row))
        variables = {
            name: np.array([valuations.get(state, {}).get(name, value) for state in actions_of])
            for name, value in next(iter(valuations.values()), {}).items()
        }
        arrays = first_row, ints(range(len(listed) + 1)), loops, np.zeros_like(loops)
        self.model = Model(
            *arrays,
            [ONE],
            Names(actions_of),
            Names(numbers),
            row_action,
            variables=variables,
            choice_counts=ints([choices.get(state, 0) for state in actions_of]) if choices else None,
        )

    def rows(self, pairs: Iterable[tuple[str, str]]) -> Ints:
        known = self._rows
        return ints([known[pair] if pair in known else known[normal(pair[0]), normal(pair[1])] for pair in pairs])

    def table(self, lines: Sequence[NamedLine]) -> Table:
        rows = self.rows(line[:2] for line in lines)
        order = np.argsort(rows)
        is_random = any(line[3] is not ONE and line[3] != 1 for line in lines)
        chances = [lines[place][3] for place in order.tolist()] if is_random else None
        return Table(rows[order], narrow(ints([line[2] for line in lines])[order]), chances)
