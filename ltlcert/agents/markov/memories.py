"""The values that the memory of a `markov:` agent takes, each with a number."""

import copy
import dataclasses
import sys
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ltlcert.agents.markov.answers import as_numpy
from ltlcert.base.errors import AgentError, LimitError
from ltlcert.base.numbers import shorten
from ltlcert.base.options import DEFAULT_MAX_STATES

_CAP = "if it has no end, cap what grows"
ENDLESS = f"{_CAP}, and otherwise raise --max-states"
# A value takes about as much time and room as this many states. So many values are allowed if as many states are.
_VALUE_COST, _FEW_VALUES = 250, 100_000
_LONGEST_TEXT, _DEEPEST = 10_000, 100
_SCALARS = frozenset({int, bool, str, float, bytes, type(None)})


class Memories:
    """`numbers` finds a value by its key. The function gets a copy of those that are `mutable`. Number 0 is `first`."""

    def __init__(self, first: object, max_states: int) -> None:
        self.values: list[Any] = []
        self.numbers: dict[Hashable, int] = {}
        self.mutable: set[int] = set()
        self._most = max(max_states // _VALUE_COST, min(max_states, _FEW_VALUES))
        self._room = 4 * max(max_states, DEFAULT_MAX_STATES)
        self.number(first)

    def number(self, value: Any) -> int:
        try:
            mutable_sizes: list[int] = []
            key = _key(value, mutable_sizes)
            if key not in self.numbers:
                self._charge(key, sum(mutable_sizes))
                if mutable_sizes:
                    self.mutable.add(len(self.values))
                self.numbers[key] = len(self.values)
                self.values.append(copy.deepcopy(_detached(value)) if mutable_sizes else value)
        except RecursionError:
            raise LimitError("the agent's memory is nested too deeply", hint=_CAP) from None
        except (TypeError, RuntimeError):
            hint = "use numbers, text, tuples, arrays and dataclasses"
            raise AgentError(f"the agent's memory {shorten(repr(value))} is not hashable", hint=hint) from None
        return self.numbers[key]

    def _charge(self, key: Hashable, size: int) -> None:
        try:
            text = repr(key)
        except ValueError:  # Python prints no number of thousands of digits.
            text = "9" * (_LONGEST_TEXT + 1)
        if len(text) > _LONGEST_TEXT:
            message = f"the agent's memory is over the limit of {_LONGEST_TEXT:,} characters for one value"
            raise LimitError(message, hint=_CAP)
        self._room -= len(text) + size
        if len(self.values) == self._most or self._room < 0:
            message = f"the agent's memory is over the limit of {len(self.values):,} values, at {shorten(text)}"
            raise LimitError(message, hint=ENDLESS)


@dataclasses.dataclass(frozen=True)
class _Array:
    shape: tuple[int, ...]
    kind: str
    content: bytes = dataclasses.field(repr=False)


def _key(value: Any, mutable_sizes: list[int], depth: int = 0) -> Hashable:
    """A value that is equal for equal memories. The size of each part that can be changed in place is noted."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, np.generic):
        return value.item()
    if depth > _DEEPEST:
        raise RecursionError
    if isinstance(value, tuple):
        return tuple([_key(part, mutable_sizes, depth + 1) for part in value])
    if hasattr(value, "__array__"):
        array = as_numpy(value)
        mutable_sizes.append(array.nbytes)
        if array.dtype == object:
            return _key(array.tolist(), mutable_sizes)
        return _Array(array.shape, array.dtype.str, array.tobytes())
    if isinstance(value, Hashable):
        return value
    mutable_sizes.append(sys.getsizeof(value))
    if isinstance(value, set):
        return set, frozenset(value)
    parts = vars(value) if dataclasses.is_dataclass(value) else value
    return value.__class__, _key(tuple(parts.items() if isinstance(parts, Mapping) else parts), mutable_sizes, depth)


def _detached(value: Any) -> Any:
    """Torch copies no tensor that is part of a computation, and it would copy the whole batch of which one is a row."""
    if type(value) in (tuple, list):
        return type(value)(map(_detached, value))
    return value.detach().clone() if hasattr(value, "detach") else value
