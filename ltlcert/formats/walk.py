"""A model's rows as Python values, a block at a time, for the writers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ltlcert.base import progress
from ltlcert.model.model import Model

# An action's index, and each successor with the text of its probability.
Row = tuple[int, list[tuple[int, str]]]

_BLOCK_STATES = 256


def walk(model: Model, spellings: Sequence[str]) -> Iterator[tuple[int, list[Row]]]:
    """Each state with its rows. `spellings` has the text of each of the model's probabilities."""
    for start in range(0, model.state_count, _BLOCK_STATES):
        progress.report("writing states", start, model.state_count)
        first_row = model.first_row[start : start + _BLOCK_STATES + 1]
        first_entry = model.first_entry[first_row[0] : first_row[-1] + 1]
        span = slice(first_entry[0], first_entry[-1])
        texts = map(spellings.__getitem__, model.weight[span].tolist())
        entries = list(zip(model.target[span].tolist(), texts, strict=True))
        groups = [entries[low:high] for low, high in pairwise((first_entry - first_entry[0]).tolist())]
        rows = list(zip(model.row_action[first_row[0] : first_row[-1]].tolist(), groups, strict=True))
        for state, (low, high) in enumerate(pairwise((first_row - first_row[0]).tolist()), start):
            yield state, rows[low:high]
