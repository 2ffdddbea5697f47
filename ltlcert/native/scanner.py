"""The loop of `formats/scanner.py`."""

import cython
import numpy as np

from ltlcert.base.arrays import Ints
from ltlcert.native._types import ByteView, Flag, Int, IntBuffer, IntTable, wide

_STATE = cython.declare(cython.int, 0)
_ACTION = cython.declare(cython.int, 1)
_ENTRY = cython.declare(cython.int, 2)
_MOST_ITEMS = cython.declare(cython.int, 0x7FFF_FFFF)
_NEWLINE = cython.declare(cython.int, 10)
_SPACE = cython.declare(cython.int, 32)
_HASH = cython.declare(cython.int, 35)
_SLASH = cython.declare(cython.int, 47)
_ZERO = cython.declare(cython.int, 48)
_NINE = cython.declare(cython.int, 57)
_COLON = cython.declare(cython.int, 58)


def scan(data: ByteView, width: Int, has_words: Flag) -> tuple[tuple[Ints, ...], Ints, int, int]:
    """The fields of `_Scanned` in `formats/scanner.py`. `data` ends with a line end, which stops every inner loop."""
    most: Int = 1
    at: Int
    for at in range(len(data)):
        most += data[at] == _NEWLINE
    mask: Int = 15
    while mask < 2 * most:
        mask = 2 * mask + 1
    slots: IntBuffer = np.zeros(mask + 1, np.int32)
    spans: IntTable = np.empty((most, 3), np.int32)
    state_number: IntBuffer = np.empty(most, np.int32)
    state_text: IntBuffer = np.empty(most, np.int32)
    first_row: IntBuffer = np.empty(most, np.int32)
    state_entry: IntBuffer = np.empty(most, np.int32)
    action_text: IntBuffer = np.empty(most, np.int32)
    first_entry: IntBuffer = np.empty(most, np.int32)
    numbers: IntBuffer = np.empty(most * width, np.int32)
    entry_text: IntBuffer = np.empty(most, np.int32)
    states = actions = entries = texts = lines = 0
    at = 0
    value: Int
    digest: Int
    slot: Int
    bad_offset = -1
    is_bad: Flag
    state_word: ByteView = np.frombuffer(b"state", np.uint8)
    action_word: ByteView = np.frombuffer(b"action", np.uint8)
    with cython.nogil:
        while at < len(data):
            line_start = at
            while data[at] <= _SPACE and data[at] != _NEWLINE:
                at += 1
            letter = data[at]
            kind, wanted, is_bad = _ENTRY, width, False
            if letter > _NINE:
                if letter == state_word[0]:
                    kind, wanted = _STATE, 1
                    for index in range(len(state_word)):
                        is_bad = is_bad or data[at] != state_word[index]
                        at += not is_bad
                else:
                    kind, wanted = _ACTION, 0
                    for index in range(len(action_word)):
                        is_bad = is_bad or data[at] != action_word[index]
                        at += not is_bad
                is_bad = is_bad or not has_words or data[at] > _SPACE
            elif letter in (_NEWLINE, _HASH) or (letter == _SLASH and data[at + 1] == _SLASH):
                while data[at] != _NEWLINE:
                    at += 1
                at += 1
                lines += 1
                continue

            value = 0
            for column in range(wanted):
                while data[at] <= _SPACE and data[at] != _NEWLINE:
                    at += 1
                value, digits_start = 0, at
                while _ZERO <= data[at] <= _NINE and value < _MOST_ITEMS:
                    value = 10 * value + wide(data[at]) - _ZERO
                    at += 1
                if at == digits_start or value >= _MOST_ITEMS or (data[at] > _SPACE and data[at] != _COLON):
                    is_bad = True
                    break
                numbers[entries * width + column] = value
            if is_bad:
                bad_offset = line_start
                break

            start, digest = at, kind
            while data[at] != _NEWLINE:
                digest = (digest * 1_000_003 + wide(data[at])) & _MOST_ITEMS
                at += 1
            slot = (digest * 0x45D9F3B >> 24) & mask
            while slots[slot]:
                other = slots[slot] - 1
                if spans[other, 0] == kind and spans[other, 2] - spans[other, 1] == at - start:
                    shift, same = wide(spans[other, 1]) - start, start
                    while same < at and data[same] == data[same + shift]:
                        same += 1
                    if same == at:
                        break
                slot = (slot + 1) & mask
            if not slots[slot]:
                spans[texts, 0], spans[texts, 1], spans[texts, 2] = kind, start, at
                texts += 1
                slots[slot] = texts

            if kind == _ENTRY:
                entry_text[entries] = slots[slot] - 1
                entries += 1
            elif kind == _ACTION:
                action_text[actions], first_entry[actions] = slots[slot] - 1, entries
                actions += 1
            else:
                state_number[states], state_text[states], first_row[states] = value, slots[slot] - 1, actions
                state_entry[states] = entries
                states += 1
            at += 1
            lines += 1
    columns = (
        state_number[:states],
        state_text[:states],
        state_entry[:states],
        first_row[:states],
        action_text[:actions],
        first_entry[:actions],
        numbers[: entries * width],
        entry_text[:entries],
    )
    return tuple([np.asarray(column) for column in columns]), np.asarray(spans)[:texts], lines, bad_offset
