"""Policies that know no goal: one that plays the same row whenever it is in a state, and one that counts its steps."""

from collections.abc import Sequence

import numpy as np

from ltlcert.base.arrays import Ints, ints
from ltlcert.model.model import Model
from ltlcert.policies.machine import UNKNOWN, MealyMachine, Memory, Monitor, Start, Table
from ltlcert.policies.policy import Policy


def memoryless_policy(model: Model, name: str, rows: Ints) -> Policy:
    """The policy that plays `rows[s]` in state s."""
    return step_counting_policy(model, name, [rows])


def step_counting_policy(model: Model, name: str, rows: Sequence[Ints]) -> Policy:
    """The policy that plays `rows[n][s]` in state s after n steps, and keeps to the last array from then on.

    Memory state n stands for n steps. An array that is listed several times is stored once.
    """
    distinct = {id(played): played for played in rows}
    number, edges = {key: place for place, key in enumerate(distinct)}, np.zeros(model.state_count, np.int8)
    tables = [Table(ints(played), edges) for played in distinct.values()]
    memory = [Memory(number[id(played)], (min(step + 1, len(rows) - 1),)) for step, played in enumerate(rows)]
    # All rows have one letter, so a step counts whichever row is played.
    monitor = Monitor(np.zeros(model.row_count, np.int32), [ints([UNKNOWN])]) if len(rows) > 1 else None
    return Policy(MealyMachine(model, tables, memory, [Start(name, "", 0)], monitor))
