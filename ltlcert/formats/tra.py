"""Explicit transition files, in Storm's dialect and in PRISM's. The labels are in a .lab file beside them."""

import dataclasses
import functools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ltlcert.base.arrays import Ints, ints, owners, where
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import parse_number, shorten
from ltlcert.formats import lab, numbered
from ltlcert.formats.losses import Part, warn_of_losses
from ltlcert.formats.scanner import ENTRY, Scanner
from ltlcert.formats.spelling import IDENTIFIERS, INITIAL, action_names_if_any, decimal_texts
from ltlcert.formats.streams import write_pieces
from ltlcert.formats.walk import walk
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.validation import RowLocator, first_initial, validated, with_distinct_actions

# What the numbers in PRISM's header count, by how many there are.
_COUNTED = {2: ("states", "transitions"), 3: ("states", "choices", "transitions")}


def read(path: Path, max_states: int) -> Model:
    file = Scanner(path)
    start, width, declared = _header(file, max_states)
    lines = file.scan(start, width, f'"STATE {"CHOICE " * (width - 2)}SUCCESSOR PROBABILITY"')
    locate = functools.partial(file.place_of, ENTRY)
    edges = lines.numbers.reshape(-1, width)
    numbered.check_declared("transitions", declared.get("transitions"), len(edges), file.head_place(start - 1))
    if not len(edges):
        raise InputError("the file has no transitions", file.place())
    first_row, first_entry = _grouped(edges[:, 0], edges[:, 1] if width == 3 else np.zeros_like(edges[:, 0]), locate)
    count = len(first_row) - 1
    numbered.check_state_count(count, max_states, file.place())
    numbered.check_declared("states", declared.get("states"), count, file.head_place(start - 1))
    numbered.check_declared("choices", declared.get("choices"), len(first_entry) - 1, file.head_place(start - 1))
    numbered.check_targets(edges[:, -1], count, locate)
    words = [[*text.split(None, 1), "", ""] for text in lines.texts[ENTRY]]
    probabilities = numbered.parsed([value for value, *_ in words], parse_number, lines.entry_text, locate)
    # In a chain, PRISM names the commands behind each transition, and they are no choice.
    names = [name if width == 3 else "" for _, name, *_ in words]
    actions, row_action = _actions(names, lines.entry_text, first_row, first_entry, locate)
    arrays = first_row, first_entry, ints(edges[:, -1]), lines.entry_text
    model = Model(*arrays, probabilities, Names(count), actions, row_action)
    model = with_distinct_actions(validated(model, lambda row: locate(int(first_entry[row]))), file.place())
    beside = lab.find_beside(path)
    if beside is None:
        warn(f"there is no {lab.path_beside(path).name} beside it, so state 0 is taken as initial", file.place())
        return model
    labels, place = lab.read(beside, count)
    initial = first_initial(where(labels.get(INITIAL, np.zeros(0, np.bool_))), place)
    return dataclasses.replace(model, labels=labels, initial=initial)


def _header(file: Scanner, max_states: int) -> tuple[int, int, dict[str, int]]:
    """Where the transitions start, how many numbers each starts with, and the declared counts."""
    match = lab.FIRST_LINE.search(file.head)
    words = file.decoded(match[1]).lower().split() if match else []
    place = file.head_place(match.start() if match else 0)
    if kind := re.search(rb"^# Transitions \((?!MDP|DTMC)(\w+)\)", file.head[:1000], re.MULTILINE):
        raise InputError(f"the model type must be MDP or DTMC, not {kind[1].decode()}", file.head_place(kind.start()))
    if match and words in (["mdp"], ["dtmc"]):
        return match.end(), 3 if words == ["mdp"] else 2, {}
    if not match or len(words) not in _COUNTED:
        message = 'the first line must be "mdp", "dtmc", or the numbers of states, choices and transitions'
        raise InputError(f"{message}, not {shorten(' '.join(words))!r}", place)
    counted = zip(_COUNTED[len(words)], words, strict=True)
    declared = {what: numbered.declared_count(word, what, place) for what, word in counted}
    numbered.check_state_count(declared["states"], max_states, place)
    return match.end(), len(words), declared


def _grouped(state: Ints, choice: Ints, locate: RowLocator) -> tuple[Ints, Ints]:
    """`first_row` and `first_entry`, if states and choices both count from 0 without gaps."""
    state_step, choice_step = np.diff(state, prepend=np.int32(-1)), np.diff(choice, prepend=np.int32(0))
    goes_on = (state_step == 0) & ((choice_step == 0) | (choice_step == 1))
    if (entry := numbered.first_index(~(goes_on | ((state_step == 1) & (choice == 0))))) is not None:
        if state_step[entry] > 1:
            problem = f"state {state[entry] - state_step[entry] + 1} has no transitions before this line"
        else:
            problem = f"state {state[entry]}, choice {choice[entry]} is out of order"
        raise InputError(problem, locate(entry), "sort by state and then by choice, both from 0 and without gaps")
    starts = where((state_step != 0) | (choice_step != 0))
    return ints(np.append(where(choice[starts] == 0), len(starts))), ints(np.append(starts, len(state)))


def _actions(
    names: list[str], text: Ints, first_row: Ints, first_entry: Ints, locate: RowLocator
) -> tuple[Names, Ints]:
    index: dict[str, int] = {}
    entry_name = ints([index.setdefault(name, len(index)) for name in names])[text]
    row_name = entry_name[first_entry[:-1]]
    if (entry := numbered.first_index(entry_name != row_name[owners(first_entry)])) is not None:
        raise InputError("the transitions of one choice name different actions", locate(entry))
    return numbered.named_actions(list(index), row_name, first_row)


def write(model: Model, path: Path, dialect: str) -> None:
    keeps: list[Part] = ["labels", "initial state"]
    if dialect == "prism":
        keeps.append("action names")
        header = f"{model.state_count} {model.row_count} {len(model.target)}\n"
        endings = [f" {name}".rstrip() + "\n" for name in action_names_if_any(model, path, IDENTIFIERS)]
    else:
        header, endings = "mdp\n", ["\n"] * len(model.actions)
    warn_of_losses(model, path, keeps)
    write_pieces(path, _pieces(model, header, decimal_texts(model, path), endings))
    lab.write(model, lab.path_beside(path), dialect)


def _pieces(model: Model, header: str, spellings: list[str], endings: list[str]) -> Iterator[str]:
    yield header
    for state, rows in walk(model, spellings):
        # Both tools want the successors of a choice in rising order.
        yield "".join(
            [
                f"{state} {choice} {target} {text}{endings[action]}"
                for choice, (action, entries) in enumerate(rows)
                for target, text in sorted(entries)
            ]
        )
