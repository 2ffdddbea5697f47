"""A model's rows and labels, a block at a time, for the writers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, Ints, objects, where
from ltlcert.formats.numbered import distinct
from ltlcert.model.model import Model
from ltlcert.model.rewards import Rewards

# An action's index, and each successor with the text of its probability.
Row = tuple[int, list[tuple[int, str]]]

_BLOCK_STATES = 1024


class Block(NamedTuple):
    """Some consecutive states. The offsets count from the block's own start."""

    states: range
    first_row: Ints
    row_action: Ints
    first_entry: Ints
    target: Ints
    probability_id: Ints


def blocks(model: Model) -> Iterator[Block]:
    for start in range(0, model.state_count, _BLOCK_STATES):
        progress.report("writing states", start, model.state_count)
        first_row = model.first_row[start : start + _BLOCK_STATES + 1]
        first_entry = model.first_entry[first_row[0] : first_row[-1] + 1]
        rows, entries = slice(first_row[0], first_row[-1]), slice(first_entry[0], first_entry[-1])
        yield Block(
            range(start, start + len(first_row) - 1),
            first_row - rows.start,
            model.row_action[rows],
            first_entry - entries.start,
            model.target[entries],
            model.probability_id[entries],
        )


def walk(model: Model, spellings: Sequence[str]) -> Iterator[tuple[int, list[Row]]]:
    """Each state with its rows. `spellings` has the text of each of the model's probabilities."""
    for block in blocks(model):
        entries = list(
            zip(block.target.tolist(), map(spellings.__getitem__, block.probability_id.tolist()), strict=True)
        )
        actions, first_entry = block.row_action.tolist(), block.first_entry.tolist()
        for state, span in zip(block.states, pairwise(block.first_row.tolist()), strict=True):
            yield state, [(actions[row], entries[first_entry[row] : first_entry[row + 1]]) for row in range(*span)]


def label_texts(state_count: int, labels: Mapping[str, Bools]) -> Array:
    """For each state, its labels with a space before each."""
    texts = np.repeat(objects([""]), state_count)
    for name, holds in labels.items():
        texts[holds] += objects([f" {name}"])
    return texts


def row_texts(model: Model, rewards: Rewards, spell: Callable[[int, list[fmpq]], object]) -> Array:
    """For each row, `spell(its action, what it earns of each reward)`, which is called once for equal rows."""
    examples, kind = distinct(np.column_stack([model.row_action, *(reward.value_id for reward in rewards.values())]))
    texts = (spell(model.row_action[row], [reward[row] for reward in rewards.values()]) for row in examples.tolist())
    return objects(texts)[kind]


def label_formula(holds: Bools, stretch: Callable[[int, int], str], either: str) -> str:
    """A condition for a label: `stretch(first, last)` for each run of its states, joined by the template `either`."""
    edges = where(np.diff(holds, prepend=False, append=False)).tolist()
    return (
        joined([stretch(first, end - 1) for first, end in zip(edges[::2], edges[1::2], strict=True)], either) or "false"
    )


def joined(parts: list[str], both: str) -> str:
    """The parts under the binary template `both`, as a balanced tree: a long chain overflows a checker's stack."""
    while len(parts) > 1:
        parts = [both % tuple(parts[i : i + 2]) if i + 1 < len(parts) else parts[i] for i in range(0, len(parts), 2)]
    return "".join(parts)
