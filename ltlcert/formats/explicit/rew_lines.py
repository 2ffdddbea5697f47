"""Which line of a reward file is whose. A state or a transition is named by a key, and most keys occur once.

PRISM gives a chain a transition for each action, so two can have one key:

    .tra          .trew
    0 1 0.5 a     0 1 4
    0 1 0.5 b

Its .trew file has them in the same order, but names no action, and leaves out those that earn nothing. Here a or b
earns 4, and either way the state earns 2. If their probabilities differed, the files would not tell what it earns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Ints, ints, where
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import ZERO
from ltlcert.formats.numbered import first_index
from ltlcert.model.validation import RowLocator


class ChainActions(NamedTuple):
    """The action of each entry of a chain, and its probability as an index into `probabilities`."""

    action: Ints
    probability_id: Ints
    probabilities: Sequence[fmpq]


def lines_of(wanted: Array, given: Array, locate: RowLocator, actions: ChainActions | None = None) -> Ints:
    """For each wanted key, the line that gives it, or one past the last. Each line must be used."""
    order = np.append(np.argsort(given, kind="stable"), len(given))
    rising = np.append(given[order[:-1]], [np.iinfo(given.dtype).max])
    nearest = np.searchsorted(rising, wanted)
    line = ints(np.where(rising[nearest] == wanted, order[nearest], len(given)))
    if actions:
        is_repeated = (line < len(given)) & (np.bincount(line)[line] > 1)
        sharers: dict[int, list[int]] = {}
        for entry in where(is_repeated).tolist():
            sharers.setdefault(int(nearest[entry]), []).append(entry)
        for start, entries in sharers.items():
            lines = order[start : np.searchsorted(rising, rising[start], "right")].tolist()
            line[entries] = _shared_out(entries, lines, len(given), actions, locate)
    if (unused := first_index(np.bincount(line, minlength=len(given))[: len(given)] == 0)) is not None:
        message = "this reward is given twice" if given[unused] in wanted else "the model has no such transition"
        raise InputError(message, locate(unused))
    return line


def _shared_out(
    entries: list[int], lines: list[int], no_line: int, actions: ChainActions, locate: RowLocator
) -> list[int]:
    """The line of each entry, for entries and lines that all have one key."""
    chances: dict[int, fmpq] = {}
    for entry in entries:
        action = int(actions.action[entry])
        chances[action] = chances.get(action, ZERO) + actions.probabilities[actions.probability_id[entry]]
    if len(lines) < len(chances) and min(chances.values()) != max(chances.values()):
        message = "actions of unequal probability share this successor, and the file does not say which earns this"
        hint = "give each of them a line, in the order of the .tra file, or load the PRISM model itself"
        raise InputError(message, locate(lines[0]), hint)
    line_of_action = dict(zip(chances, lines, strict=False))
    return [line_of_action.get(int(actions.action[entry]), no_line) for entry in entries]
