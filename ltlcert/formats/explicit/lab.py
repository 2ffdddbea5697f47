"""The label file that goes with a .tra file, in Storm's dialect and in PRISM's."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ltlcert.base.arrays import Bools, marked, where
from ltlcert.base.errors import InputError, nearest
from ltlcert.base.numbers import shorten
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.explicit.scanner import ENTRY, Scanner
from ltlcert.formats.spelling import DEADLOCK, IDENTIFIERS, INITIAL, WORDS, labels_for
from ltlcert.formats.walk import label_texts
from ltlcert.model.model import Model

_STORM_HEADER = re.compile(rb"\s*+#DECLARATION\s(.*?)#END[ \t\r]*\n", re.DOTALL)
_PRISM_HEADER = re.compile(r'(?:[0-9]++="[^"]*+"\s*+)++')


def read(path: Path, state_count: int) -> dict[str, Bools]:
    file = Scanner(path)
    start, names = _declarations(file)
    lines = file.scan(start, 1, "a state's number and its labels")
    numbered.check_states(lines.numbers, state_count, functools.partial(file.place_of, ENTRY))
    holders: dict[str, list[int]] = {name: [] for name in names.values()}
    for index, text in enumerate(lines.texts[ENTRY]):
        for word in normal(text).removeprefix(":").split():
            if word not in names:
                place = file.place_of(ENTRY, int((lines.entry_text == index).argmax()))
                raise InputError(f'the label "{shorten(word)}" is not declared', place, nearest(word, names))
            holders[names[word]].append(index)
    # States that have no line get a text of their own, which names no label.
    blank = len(lines.texts[ENTRY])
    state_text = np.full(state_count, blank, np.int32)
    state_text[lines.numbers] = lines.entry_text
    if (entry := numbered.first_index(state_text[lines.numbers] != lines.entry_text)) is not None:
        raise InputError(f"state {lines.numbers[entry]} is listed more than once", file.place_of(ENTRY, entry))
    return numbered.label_masks(holders, blank + 1, state_text, file.place())


def _declarations(file: Scanner) -> tuple[int, dict[str, str]]:
    """Where the states start, and the label that each word there stands for."""
    if match := _STORM_HEADER.match(file.head):
        return match.end(), {name: name for name in normal(file.decoded(match[1])).split()}
    line, place, end = file.first_line()
    if not _PRISM_HEADER.fullmatch(line):
        message = 'a .lab file starts with labels between "#DECLARATION" and "#END", or with 0="init" 1="deadlock" …'
        raise InputError(message, place)
    pairs = re.findall(r'([0-9]+)="([^"]*)"', line)
    if len(dict(pairs)) < len(pairs):
        raise InputError("two labels have the same number", place)
    return end, dict(pairs)


def pieces(model: Model, path: Path, dialect: str) -> Iterator[str]:
    if dialect == "prism":
        start = marked(model.state_count, model.initial_states)
        others = labels_for(model, path, IDENTIFIERS, built_in=(INITIAL, DEADLOCK))
        labels = {INITIAL: start, DEADLOCK: np.zeros_like(start), **others}
        header, colon = " ".join(f'{index}="{name}"' for index, name in enumerate(labels)), ":"
        labels = {str(index): holds for index, holds in enumerate(labels.values())}
    else:
        labels = labels_for(model, path, WORDS)
        header, colon = f"#DECLARATION\n{' '.join(labels)}\n#END", ""
    texts = label_texts(model.state_count, labels)
    yield f"{header}\n"
    yield from (f"{state}{colon}{texts[state]}\n" for state in where(texts != "").tolist())
