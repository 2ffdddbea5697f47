"""An index of the commands by the tests in their guards that read one variable, such as `s=3`, `!done` or `x>0`.

The commands come in *blocks* of 64, with a bit for each. For each variable that a block tests, a table has the commands
that each value lets pass. With the guards `s=0`, `s=1 & x<y` and `s>0`, the table of s has 001 at 0, 110 at 1, and 100
from 2 on. A state ANDs one word from each table, and runs the rest of the guard, here `x<y`, only for those left.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.expressions.tree import TRUE, Apply, Constant, Name, Term, joined_by
from ltlcert.expressions.typed import apply
from ltlcert.languages.builder.layout import Field

_MOST_WORDS = 1 << 22
_MOST_WORDS_FOR_A_COMMAND = 1 << 9
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}

# A set of values, as the rising values at which it starts and stops in turn. The first may be minus infinity.
_Values = tuple[float, ...]


class Index(NamedTuple):
    """A row of `blocks` has the block's first test, and the bits of its commands. There is one row more.

    A row of `tests` has a variable, the least and the greatest value in its table, and where that starts in `passing`.
    Values beyond those two pass as they do.
    """

    blocks: Array
    tests: Array
    passing: Array


def indexed(guards: Sequence[Term], fields: Mapping[Name, Field]) -> tuple[Index, list[Term]]:
    """The index, and what it leaves of each guard."""
    numbers, simple = {name: number for number, name in enumerate(fields)}, functools.cache(_simple_test)
    tests: list[tuple[int, int, int, int]] = []
    blocks, rests = [], []
    # Each table is written as the bits that change from one value to the next.
    changes: dict[int, int] = {}
    size = 0
    for start in range(0, len(guards), 64):
        conjuncts = [joined_by("&", guard) for guard in guards[start : start + 64]]
        allowed: dict[Name, dict[int, _Values]] = {}
        for bit, listed in enumerate(conjuncts):
            for name, values in filter(None, map(simple, listed)):
                of_commands = allowed.setdefault(name, {})
                of_commands[bit] = _intersection(of_commands[bit], values) if bit in of_commands else values
        everyone = (1 << len(conjuncts)) - 1
        blocks.append((len(tests), everyone))
        for name, of_commands in sorted(allowed.items(), key=lambda item: -len(item[1])):
            low, high = fields[name].low, fields[name].high
            edges = [int(edge) for values in of_commands.values() for edge in values if low < edge <= high] or [low + 1]
            low, high = min(edges) - 1, max(edges) if low < high else low
            if high - low > min(_MOST_WORDS_FOR_A_COMMAND * len(of_commands), _MOST_WORDS - size):
                del allowed[name]
                continue
            tests.append((numbers[name], low, high, size))
            _add_table(changes, size, low, high, everyone, of_commands)
            size += high - low + 1
        for listed in conjuncts:
            rests.append(
                apply("&", *[part for part in listed if (simple(part) or (None,))[0] not in allowed] or [TRUE])
            )
    passing = np.zeros(size + 1, np.uint64)
    passing[list(changes)] = np.array(list(changes.values()), np.uint64)
    table = np.array([*blocks, (len(tests), 0)], np.uint64).view(np.int64)
    return Index(table, np.array(tests, np.int64).reshape(-1, 4), np.bitwise_xor.accumulate(passing)), rests


def _add_table(changes: dict[int, int], at: int, low: int, high: int, everyone: int, of: Mapping[int, _Values]) -> None:
    state = everyone & ~sum([1 << bit for bit in of])
    changes[at] = changes.get(at, 0) ^ state
    for bit, values in of.items():
        for edge in values:
            if edge <= high:
                place = at + int(max(edge, low)) - low
                changes[place] = changes.get(place, 0) ^ 1 << bit
                state ^= 1 << bit
    # The next table starts from nothing.
    changes[at + high - low + 1] = state


def _simple_test(term: Term) -> tuple[Name, _Values] | None:
    """The variable and the values that meet the term, if it only compares one variable with whole numbers."""
    match term:
        case Name():
            return term, (1,)
        case Apply(size=size) if size > 1_000:
            return None
        case Apply(operator=relation, operands=(Constant() as bound, Name() as name)) if relation in _MIRRORED:
            return _simple_test(apply(_MIRRORED[relation], name, bound))
        case Apply(operator=relation, operands=(Name() as name, Constant(value=int(bound)))) if relation in _MIRRORED:
            values = (bound, bound + 1) if relation in ("=", "!=") else (bound + (relation in (">", "<=")),)
            return name, _complement(values) if relation in ("!=", "<", "<=") else values
        case Apply(operator="!" | "&" | "|" as operator, operands=operands):
            tests = [test for operand in operands if (test := _simple_test(operand))]
            if len(tests) == len(operands) and all(name is tests[0][0] for name, _ in tests):
                sets = [_complement(values) if operator == "|" else values for _, values in tests]
                common = functools.reduce(_intersection, sets)
                return tests[0][0], common if operator == "&" else _complement(common)
    return None


def _complement(values: _Values) -> _Values:
    return values[1:] if values[:1] == (-math.inf,) else (-math.inf, *values)


def _intersection(one: _Values, other: _Values) -> _Values:
    edges: list[float] = []
    is_in_one = is_in_other = False
    for edge in sorted({*one, *other}):
        is_in_one, is_in_other = is_in_one ^ (edge in one), is_in_other ^ (edge in other)
        if (is_in_one and is_in_other) != len(edges) % 2:
            edges.append(edge)
    return tuple(edges)
