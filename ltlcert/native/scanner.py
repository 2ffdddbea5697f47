"""The loop of `formats/explicit/scanner.py`: lines to columns of numbers, with a hash table of distinct texts.

In `state 4 goal`, `action a`, `7 : 1/2`, `9 : 1/2` the numbers are 4, 7 and 9, and the texts are ` goal`, ` a` and,
twice, ` : 1/2`. A block ends with a line end, which stops every inner loop. It is too short to need `poll`.
"""

import cython
import numpy as np

from ltlcert.base.arrays import Ints
from ltlcert.native._types import ByteView, Flag, Int, IntBuffer, IntTable, Word, WordBuffer, wide, word

STATE, ACTION, ENTRY = range(3)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _after_blanks(data: ByteView, at: Int) -> Int:
    while data[at] <= ord(" ") and data[at] != ord("\n"):
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_keyword(data: ByteView, at: Int, keyword: ByteView) -> Flag:
    for index in range(len(keyword)):
        if data[at + index] != keyword[index]:
            return False
    return data[at + len(keyword)] <= ord(" ")


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_number(data: ByteView, at: Int, numbers: IntBuffer, index: Int) -> Int:
    """Store the next number, and return where it ends; -1 if there is none that fits 31 bits."""
    at = _after_blanks(data, at)
    start: Int = at
    value: Int = 0
    while ord("0") <= data[at] <= ord("9") and value < 0x7FFF_FFFF:
        value = 10 * value + wide(data[at]) - ord("0")
        at += 1
    if at == start or value >= 0x7FFF_FFFF or (data[at] > ord(" ") and data[at] != ord(":")):
        return -1
    numbers[index] = value
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_same(data: ByteView, start: Int, stop: Int, other: Int) -> Flag:
    while start < stop and data[start] == data[other]:
        start += 1
        other += 1
    return start == stop


def scan(data: ByteView, width: Int, has_words: Flag) -> tuple[tuple[Ints, ...], Ints, int, int]:
    """The columns of `Lines`; the kind, start and end of each text; the count of good lines; a bad one's offset."""
    most: Int = int(np.count_nonzero(np.asarray(data) == ord("\n"))) + 1
    mask: Int = 15
    while mask < 2 * most:
        mask = 2 * mask + 1
    slots: IntBuffer = np.zeros(mask + 1, np.int32)
    digests: WordBuffer = np.empty(most, np.uint64)
    spans: IntTable = np.empty((most, 3), np.int32)
    state_number: IntBuffer = np.empty(most, np.int32)
    state_text: IntBuffer = np.empty(most, np.int32)
    state_entry: IntBuffer = np.empty(most, np.int32)
    first_row: IntBuffer = np.empty(most, np.int32)
    action_text: IntBuffer = np.empty(most, np.int32)
    first_entry: IntBuffer = np.empty(most, np.int32)
    numbers: IntBuffer = np.empty(most * width, np.int32)
    entry_text: IntBuffer = np.empty(most, np.int32)
    state_word: ByteView = np.frombuffer(b"state", np.uint8)
    action_word: ByteView = np.frombuffer(b"action", np.uint8)
    state_kind: Int = STATE
    action_kind: Int = ACTION
    entry_kind: Int = ENTRY
    states = actions = entries = texts = lines = 0
    at: Int = 0
    line_start: Int = 0
    with cython.nogil:
        while at < len(data):
            line_start = at
            at = _after_blanks(data, at)
            if ord("0") <= data[at] <= ord("9"):
                kind: Int = entry_kind
                for column in range(width):
                    if at >= 0:
                        at = _read_number(data, at, numbers, entries * width + column)
            elif has_words and _is_keyword(data, at, action_word):
                kind, at = action_kind, at + len(action_word)
            elif has_words and _is_keyword(data, at, state_word):
                kind, at = state_kind, _read_number(data, at + len(state_word), state_number, states)
            elif data[at] == ord("\n") or data[at] == ord("#") or data[at] == data[at + 1] == ord("/"):
                while data[at] != ord("\n"):
                    at += 1
                at += 1
                lines += 1
                continue
            else:
                at = -1
            if at < 0:
                break

            # The text in base 257, after its kind. Up to 7 bytes fit a word, so their digest is proof enough.
            start: Int = at
            digest: Word = kind + 1
            while data[at] != ord("\n"):
                digest = word(257 * digest + word(data[at]))
                at += 1
            slot: Int = word((digest ^ digest >> 32) * 0x6A09_E667) >> 24 & mask
            text: Int = slots[slot] - 1
            while text >= 0 and not (
                digests[text] == digest
                and spans[text, 0] == kind
                and spans[text, 2] - spans[text, 1] == at - start
                and (at - start <= 7 or _is_same(data, start, at, spans[text, 1]))
            ):
                slot = (slot + 1) & mask
                text = slots[slot] - 1
            if text < 0:
                text = texts
                digests[text], spans[text, 0], spans[text, 1], spans[text, 2] = digest, kind, start, at
                texts += 1
                slots[slot] = texts

            if kind == entry_kind:
                entry_text[entries] = text
                entries += 1
            elif kind == action_kind:
                action_text[actions], first_entry[actions] = text, entries
                actions += 1
            else:
                state_text[states], state_entry[states], first_row[states] = text, entries, actions
                states += 1
            at += 1
            lines += 1
    columns = (
        np.asarray(state_number)[:states],
        np.asarray(state_text)[:states],
        np.asarray(state_entry)[:states],
        np.asarray(first_row)[:states],
        np.asarray(action_text)[:actions],
        np.asarray(first_entry)[:actions],
        np.asarray(numbers)[: entries * width],
        np.asarray(entry_text)[:entries],
    )
    return columns, np.asarray(spans)[:texts], lines, line_start if at < 0 else -1
