"""Every reader ends here: these checks and repairs give a model its invariants."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import TypeVar

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Bools, Ints, gather, marked, offsets, owners, where
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.numbers import ZERO, readable, short_text
from ltlcert.model.model import Model, Starts
from ltlcert.native.rows import repeating, sums_differ

Key = TypeVar("Key")
RowLocator = Callable[[int], Place | None]

SUM_TOLERANCE = fmpq(1, 100_000)
# How far from 1 the doubles of a sound row can sum, once each has been made a fraction or printed in full.
DOUBLE_ROUNDING = fmpq(4, 10**12)


def marked_starts(is_initial: Bools | None, place: Place) -> Starts:
    """The initial states of a file that marks them, and gives them no distribution."""
    if is_initial is None or not is_initial.any():
        raise InputError("no state is initial", place, 'give one state the label "init"')
    return Starts(tuple(where(is_initial).tolist()))


def row_name(state: str, action: str) -> str:
    return f'state "{state}", action "{action}"'


def _describe(model: Model, row: int) -> str:
    return row_name(model.states[model.row_state[row]], model.action_of(row))


def validated(model: Model, locate: RowLocator, rounding: fmpq = DOUBLE_ROUNDING) -> Model:
    """Drop zeros, add up repeated successors, and check that rows sum to 1. Targets must already be states.

    A row that misses 1 by no more than `rounding` is rescaled without a word.
    """
    model = _without_zeros(model, locate)
    empty = where(model.first_entry[1:] == model.first_entry[:-1])
    if len(empty):
        _check_row(model, int(empty[0]), ZERO, locate)
    if rows := where(repeating(model.first_entry, model.target, model.state_count)).tolist():
        model = model.with_rows({row: added_up(model.entries(row)) for row in rows})
    doubtful = _doubtful_rows(model)
    return _rescaled(model, doubtful, locate, rounding) if len(doubtful) else model


def _without_zeros(model: Model, locate: RowLocator) -> Model:
    positive = np.array([value > 0 for value in model.probabilities], np.bool_)
    if positive.all():
        return model
    negative = where(np.array([value < 0 for value in model.probabilities])[model.probability_id])
    if len(negative):
        row, value = int(owners(model.first_entry)[negative[0]]), model.probabilities[model.probability_id[negative[0]]]
        raise InputError(f"{_describe(model, row)}: the probability {readable(value)} is negative", locate(row))
    kept = positive[model.probability_id]
    return dataclasses.replace(
        model,
        first_entry=offsets(kept)[model.first_entry],
        target=model.target[kept],
        probability_id=offsets(positive)[model.probability_id[kept]],
        probabilities=[value for value in model.probabilities if value > 0],
    )


def added_up(entries: Iterable[tuple[int, fmpq]]) -> dict[int, fmpq]:
    totals: dict[int, fmpq] = {}
    for key, probability in entries:
        totals[key] = totals.get(key, ZERO) + probability
    return totals


def _doubtful_rows(model: Model) -> Ints:
    """The rows that 64-bit integers do not prove to sum to 1.

    Probabilities are scaled by a common denominator. One that does not fit counts as more than 1.
    """
    room = 2**62 // model.longest_row
    pairs = [(int(value.p), int(value.q)) for value in model.probabilities]
    unit = 1
    for below in sorted({below for _, below in pairs if below < room}):
        wider = math.lcm(unit, below)
        unit = wider if wider < room else unit
    scaled = np.array([p * (unit // q) if p <= q and unit % q == 0 else unit + 1 for p, q in pairs], np.int64)
    return where(sums_differ(model.first_entry, model.probability_id, scaled, unit))


def _rescaled(model: Model, rows: Ints, locate: RowLocator, rounding: fmpq) -> Model:
    """Sum each distinct one of `rows` in rationals, and rescale those that nearly make 1."""
    first, entries = gather(model.first_entry, rows)
    packed = model.probability_id[entries].tobytes()
    patterns = [packed[start:end] for start, end in pairwise((4 * first.astype(np.int64)).tolist())]
    probabilities = list(model.probabilities)
    repairs: dict[bytes, bytes] = {}
    noticeable: dict[bytes, tuple[int, fmpq]] = {}
    for pattern, row in zip(patterns, rows.tolist(), strict=True):
        if pattern not in repairs:
            values = [probabilities[probability_id] for probability_id in memoryview(pattern).cast("i")]
            total = sum(values, ZERO)
            repairs[pattern] = pattern
            if total != 1:
                _check_row(model, row, total, locate)
                if abs(total - 1) > rounding:
                    noticeable[pattern] = row, total
                repairs[pattern] = (len(probabilities) + np.arange(len(values), dtype=np.int32)).tobytes()
                probabilities += [value / total for value in values]
    if len(probabilities) == len(model.probabilities):
        return model
    if noticeable:
        row, total = next(iter(noticeable.values()))
        others = sum(pattern in noticeable for pattern in patterns) - 1
        also = f", as {'was 1 other row' if others == 1 else f'were {others:,} other rows'}" if others else ""
        warn(f"{_describe(model, row)} sums to {short_text(total)} and was rescaled to sum to 1{also}", locate(row))
    probability_id = model.probability_id.copy()
    probability_id[entries] = np.frombuffer(b"".join(map(repairs.__getitem__, patterns)), np.int32)
    used = marked(len(probabilities), probability_id)
    kept = [probabilities[index] for index in where(used)]
    return dataclasses.replace(model, probability_id=offsets(used)[probability_id], probabilities=kept)


def check_sum(total: fmpq, what: str, locate: Callable[[], Place | None]) -> None:
    """Raise InputError unless the total is near enough to 1 to be rescaled. `what` names the numbers, in the plural."""
    if abs(total - 1) > SUM_TOLERANCE:
        hint = None
        if 99 <= total <= 101:
            hint = "write percentages with their sign, as in 25%"
        elif abs(total - 1) <= fmpq(1, 50):
            hint = "if they were rounded, write fractions such as 1/3, or six decimals"
        raise InputError(f"{what} sum to {readable(total)}, not 1", locate(), hint)


def normalized(chances: Mapping[Key, fmpq], what: str, place: Place | None = None) -> dict[Key, fmpq]:
    """The distribution without its zeros, and rescaled to sum to exactly 1."""
    total = sum(chances.values(), ZERO)
    check_sum(total, what, lambda: place)
    if (least := min(chances.values())) < 0:
        raise InputError(f"{what} must not be negative, but one is {readable(least)}", place)
    return {key: chance / total for key, chance in chances.items() if chance}


def _check_row(model: Model, row: int, total: fmpq, locate: RowLocator) -> None:
    check_sum(total, f"{_describe(model, row)}: the probabilities", lambda: locate(row))
