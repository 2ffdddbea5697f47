"""One pass over the lines of a .drn or .tra file or its companions, with no Python object for each line.

A line is `state N text`, `action text`, or an entry: some numbers and then text. Equal texts get one
index, so that each probability, action or set of labels is parsed once. Blocks of lines are independent, and two
threads scan them.
"""

import codecs
import functools
import io
import itertools
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Ints, ints
from ltlcert.base.errors import InputError, LimitError, Place, warn
from ltlcert.base.numbers import MOST_DIGITS, shorten
from ltlcert.base.typography import normal, with_plain_typography
from ltlcert.formats.numbered import Interned
from ltlcert.native import scanner as loops
from ltlcert.storage.files import located
from ltlcert.storage.streams import reading
from ltlcert.storage.text import read_text

STATE, ACTION, ENTRY = loops.STATE, loops.ACTION, loops.ENTRY
MOST_ITEMS = 2**31 - 1

_BLOCK_BYTES = 1 << 19
_LONGEST_LINE = 3 * MOST_DIGITS
_THREADS = 2
_STARTS = {STATE: rb"state", ACTION: rb"action", ENTRY: rb"[0-9]"}
# The columns of `Lines` in the order of the loop, and those that index texts, by the kind of their lines.
_COLUMNS = ("state_number", "states", "state_entry", "first_row", "actions", "first_entry", "numbers", "entries")
_TEXT_COLUMNS = ("states", "actions", "entries")
_FIRST_LINE = re.compile(rb"^[ \t]*+([^#\s].*)\n", re.MULTILINE)
_VALUATION = re.compile(rb"//\[([^\]\n]*)\][ \t\r]*$", re.MULTILINE)


class Lines(NamedTuple):
    """The texts of the lines of each kind, in file order, and their numbers. Those of the entries lie end to end.

    `state_entry` and `first_row` count the entries and actions before each state; `first_entry` counts the entries
    before each action. The last two end with the totals.
    """

    states: Interned
    actions: Interned
    entries: Interned
    state_number: Ints
    state_entry: Ints
    first_row: Ints
    first_entry: Ints
    numbers: Ints


class _GrowingColumn:
    """Numbers that arrive block by block. Joining the blocks' arrays at the end would need their memory twice."""

    def __init__(self) -> None:
        self._room = np.empty(0, np.int32)
        self._size = 0

    @property
    def values(self) -> Ints:
        return self._room[: self._size]

    def extended(self, count: int, share_read: float = 1) -> Ints:
        """Room for `count` more. The whole file is likely to go on as it began, and unused room costs no memory."""
        size = self._size + count
        if size > len(self._room):
            room = np.empty(int(1.25 * size / share_read) + 1, np.int32)
            room[: self._size] = self.values
            self._room = room
        self._size = size
        return self._room[size - count : size]


class Scanner:
    """A file whose `head` the caller reads first, to learn where the body starts.

    `valuations` has what stands in each comment of the form `//[…]`, once the body has been scanned.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_unfinished = False
        self._stream = self._blocks()
        self.head = next(self._stream, b"")
        self.valuations: list[str] = []
        self._start = 0
        # Before each block: how many lines of each kind, and how many in all.
        self._before: list[list[int]] = []
        if not self.head.strip():
            raise InputError("the file is empty", self.place())

    def place(self, line: int | None = None) -> Place:
        return Place(str(self._path), line)

    def head_place(self, offset: int) -> Place:
        return self.place(self.head.count(b"\n", 0, offset) + 1)

    def first_line(self) -> tuple[str, Place, int]:
        """The first line that is no comment, or else "", with its place and the offset of the line after it."""
        match = _FIRST_LINE.search(self.head)
        if not match:
            return "", self.head_place(0), 0
        return normal(self.decoded(match[1])), self.head_place(match.start()), match.end()

    def _place_of(self, kind: int, index: int) -> Place:
        """Where a line is. Its block is read again, because only errors and warnings need this."""
        number = max(number for number, before in enumerate(self._before) if before[kind] <= index)
        block = next(itertools.islice(self._blocks(), number, None), b"")[0 if number else self._start :]
        matches = re.finditer(rb"^[\0-\t\v- ]*+" + _STARTS[kind], block, re.MULTILINE)
        match = next(itertools.islice(matches, index - self._before[number][kind], None), None)
        return self.place(match and self._before[number][-1] + block.count(b"\n", 0, match.start()) + 1)

    def scan(self, start: int, width: int, expected: str, *, has_words: bool = False) -> Lines:
        """Scan from the offset `start` in the head. An entry has `width` numbers; `expected` describes a line."""
        self._start = start
        columns = {name: _GrowingColumn() for name in _COLUMNS}
        bytes_read, file_size = start, os.path.getsize(located(self._path))
        indices: list[dict[bytes, int]] = [{}, {}, {}]
        counts = [0, 0, 0, self.head.count(b"\n", 0, start)]
        blocks = itertools.chain([self.head[start:]], self._stream)
        for block, (arrays, spans, line_count, bad_offset) in _in_parallel(blocks, width, has_words):
            self._before.append(counts)
            if b"[" in block:
                self.valuations += map(self.decoded, _VALUATION.findall(block))
            if bad_offset >= 0:
                line = block[bad_offset : bad_offset + 200].split(b"\n")[0].decode(errors="replace")
                message = f"expected {expected}, but found {shorten(line.strip())!r}"
                raise InputError(message, self.place(counts[-1] + line_count + 1))
            parts = dict(zip(columns, arrays, strict=True))
            sizes = *(len(parts[name]) for name in _TEXT_COLUMNS), line_count
            if max(counts) + max(sizes) > MOST_ITEMS:
                raise LimitError("the file is over the limit of 2 billion lines", self.place())
            # Counts and the indices of texts start anew in each block.
            known = ints([indices[k].setdefault(block[a:b], len(indices[k])) for k, a, b in spans.tolist()])
            shifts = {"state_entry": counts[ENTRY], "first_row": counts[ACTION], "first_entry": counts[ENTRY]}
            bytes_read += len(block)
            for name, part in parts.items():
                room = columns[name].extended(len(part), (bytes_read + 1) / (max(bytes_read, file_size) + 1))
                if name in _TEXT_COLUMNS:
                    known.take(part, out=room, mode="clip")
                else:
                    np.add(part, shifts.get(name, 0), out=room)
            counts = [count + size for count, size in zip(counts, sizes, strict=True)]
            progress.report(f"reading lines of {self._path.name}", counts[-1])
        if self._is_unfinished:
            warn("the last line has no line end, so the file may be cut short", self.place(counts[-1]))
        columns["first_row"].extended(1)[0] = counts[ACTION]
        columns["first_entry"].extended(1)[0] = counts[ENTRY]
        found: dict[str, Any] = {name: column.values for name, column in columns.items()}
        for kind, name in enumerate(_TEXT_COLUMNS):
            texts = list(map(self.decoded, indices[kind]))
            found[name] = Interned(texts, found[name], functools.partial(self._place_of, kind))
        return Lines(**found)

    def decoded(self, text: bytes) -> str:
        try:
            return text.decode().strip()
        except UnicodeDecodeError:
            raise InputError(f"{text[:40].strip()!r} is not valid UTF-8", self.place(), "save it as UTF-8") from None

    def _blocks(self) -> Iterator[bytes]:
        with reading(self._path) as stream:
            block = stream.read(_BLOCK_BYTES)
            source: io.BufferedIOBase = stream
            # A small file may have been typed, in any editor. A large one is decoded whole only if it must be.
            is_encoded = block.startswith(codecs.BOM_UTF8) or b"\0" in block
            if len(block) < _BLOCK_BYTES or is_encoded or (b"\r" in block and b"\n" not in block):
                source = io.BytesIO(with_plain_typography(read_text(self._path)).encode())
                block = source.read(_BLOCK_BYTES)
            while block:
                rest = source.readline(_LONGEST_LINE)
                if len(rest) == _LONGEST_LINE:
                    raise LimitError("a line is over the limit of 3 MB", self.place())
                block += rest
                self._is_unfinished = not block.endswith(b"\n")
                yield block + b"\n" * self._is_unfinished
                block = source.read(_BLOCK_BYTES)


def _in_parallel(blocks: Iterator[bytes], width: int, has_words: bool) -> Iterator[tuple[bytes, Any]]:
    def scan(block: bytes) -> tuple[bytes, Any]:
        return block, loops.scan(np.frombuffer(block, np.uint8), width, has_words)

    yield scan(next(blocks))
    if (second := next(blocks, None)) is None:
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[tuple[bytes, Any]]] = deque()
        for block in itertools.chain([second], blocks):
            pending.append(pool.submit(scan, block))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
