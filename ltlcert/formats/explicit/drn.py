"""Storm's direct encoding, DRN.

The rewards of a DRN file: `state 0 [1, 0] init` and `action a [2, 0]` have a value for each reward model.
"""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Ints, ints, objects
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import ZERO, parse_number, shorten
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.explicit import valuations
from ltlcert.formats.explicit.scanner import ACTION, ENTRY, STATE, Lines, Scanner
from ltlcert.formats.losses import CHECKER_PARTS, warn_of_losses
from ltlcert.formats.rewards import total, unless_unreadable
from ltlcert.formats.spelling import INITIAL, PHRASES, WORDS, action_names, labels_for, rewards_for, variables_for
from ltlcert.formats.walk import blocks, label_texts, row_texts
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.validation import marked_starts, validated, with_distinct_actions
from ltlcert.storage.streams import write_pieces


class Brackets(NamedTuple):
    """What stands in the brackets of each distinct line of one kind, and each row's line."""

    texts: Sequence[str]
    of_row: Ints
    locate_row: Callable[[int], Place]


_SECTIONS = ("type", "value_type", "parameters", "placeholders", "reward_models", "nr_states", "nr_choices")
_BODY = re.compile(rb"^[ \t]*+@model[ \t\r]*\n", re.MULTILINE)
_HEADER_LINE = re.compile(rb"^[ \t]*+(?!//)(\S.*)", re.MULTILINE)
_LEADING_REWARDS = re.compile(r"\[([^\]]*)\]")
_TRAILING_REWARDS = re.compile(r"(?:^|\s)\[([^\[\]]*)\]$")
_REWARD_NAMES = re.compile(rb"\s*@reward_models[ \t\r]*\n([^@/\r\n]*)")
_LABEL = re.compile(r'"([^"]*)"|([^\s"]+)')
_UNNAMED = "__NOLABEL__"
_INTERVALS = "this is an interval model, and ltlcert needs one probability for each transition"


def _read_rewards(listing: str, place: Place, kinds: Sequence[Brackets], parse: Callable[[str], fmpq]) -> Rewards:
    """`listing` is the line of names, with its spaces."""
    width = next((text.count(",") + 1 for kind in kinds for text in kind.texts if text), len(listing.split()))
    if not width:
        return {}
    names = _names(listing, width, place)
    parts = zip(*(_columns(kind, width, parse) for kind in kinds), strict=True)
    return {name: total(summands, len(kinds[0].of_row)) for name, summands in zip(names, parts, strict=True)}


def _names(listing: str, width: int, place: Place) -> list[str]:
    """An unnamed reward model shows only as one more space among the names."""
    words = normal(listing).split()
    names = words if len(words) == width else normal(listing).split(" ")[:width]
    if len(names) != width or list(filter(None, names)) != words:
        raise InputError(f"@reward_models names {len(words)}, but the brackets hold {width}", place)
    if len(set(names)) < width:
        raise InputError("each reward model needs a name of its own", place)
    return names


def _columns(kind: Brackets, width: int, parse: Callable[[str], fmpq]) -> list[Reward]:
    def fields(text: str) -> list[str]:
        if text and text.count(",") + 1 != width:
            raise InputError(f"expected {width} in the brackets, but found [{shorten(text)}]")
        return text.split(",") if text else ["0"] * width

    columns = []
    for column in zip(*numbered.parsed(kind.texts, fields, kind.of_row, kind.locate_row), strict=True):
        known = {text: index for index, text in enumerate(dict.fromkeys(column))}
        value_id = ints(list(map(known.__getitem__, column)))[kind.of_row]
        columns.append(Reward(value_id, numbered.parsed(list(known), parse, value_id, kind.locate_row)))
    return columns


class _DrnHeader:
    def __init__(self, file: Scanner, max_states: int) -> None:
        body = _BODY.search(file.head)
        self.end = body.end() if body else 0
        self._file = file
        self._sections: dict[str, tuple[int, list[str]]] = {}
        self._split(body.start() if body else len(file.head))
        if not body:
            raise InputError('the line "@model" is missing', file.place(), "the file may be cut short")
        kind = self._text("type")
        if kind.upper() not in ("MDP", "DTMC"):
            raise InputError(f'the model type must be MDP or DTMC, not "{shorten(kind)}"', self.place("type"))
        self.is_chain = kind.upper() == "DTMC"
        if "interval" in self._text("value_type").lower():
            raise InputError(_INTERVALS, self.place("value_type"))
        if self._text("parameters"):
            raise InputError("the model has parameters", self.place("parameters"), "export it with their values set")
        self.states = numbered.declared_count(self._text("nr_states"), "states (@nr_states)", self.place("nr_states"))
        numbered.check_state_count(self.states, max_states, self.place("nr_states"))
        self.choices = None
        if "nr_choices" in self._sections:
            self.choices = numbered.declared_count(self._text("nr_choices"), "choices", self.place("nr_choices"))
        definitions = (line.partition(":") for line in self._sections.get("placeholders", (0, []))[1])
        self._placeholders = {name.strip(): value for name, _, value in definitions}

    def place(self, section: str) -> Place:
        return self._file.head_place(self._sections.get(section, (0,))[0])

    def probability(self, text: str) -> fmpq:
        if not text.startswith(":"):
            raise InputError('expected a colon after the successor, as in "1 : 2/3"')
        value = text[1:].strip()
        value = self._placeholders.get(value, value).strip()
        if value.startswith("["):
            raise InputError(_INTERVALS)
        return parse_number(value)

    def reward(self, text: str) -> fmpq:
        return parse_number(self._placeholders.get(text.strip(), text).strip())

    def reward_names(self) -> str:
        """The line of the rewards' names. Its spaces are kept, since an unnamed reward shows only as a space."""
        names = self._text("reward_models")
        line = _REWARD_NAMES.match(self._file.head, self._sections.get("reward_models", (0,))[0])
        spaced = line[1].decode(errors="replace") if line else names
        return spaced if spaced.split() == names.split() else names

    def _text(self, section: str) -> str:
        return " ".join(self._sections.get(section, (0, []))[1]).strip()

    def _split(self, end: int) -> None:
        lines = None
        for match in _HEADER_LINE.finditer(self._file.head, 0, end):
            text = self._file.decoded(match[1])
            if text.startswith("@"):
                name, *lines = re.split(r"[:\s]+", text[1:], maxsplit=1)
                if name in self._sections or name not in _SECTIONS:
                    problem, hint = ("repeated", None) if name in _SECTIONS else ("unknown", nearest(name, _SECTIONS))
                    raise InputError(
                        f'{problem} section "@{shorten(name)}"', self._file.head_place(match.start()), hint
                    )
                self._sections[name] = (match.start(), lines)
            elif lines is None:
                raise InputError('a DRN file starts with "@type: MDP"', self._file.head_place(match.start()))
            else:
                lines.append(text)


def read(path: Path, max_states: int, shown_as: Place | None = None) -> Model:
    """`shown_as` stands for the file in messages, if it was made from another."""
    file = Scanner(path, shown_as)
    header = _DrnHeader(file, max_states)
    lines = file.scan(header.end, 1, '"state N", "action NAME" or "N : PROBABILITY"', has_words=True)
    _check_shape(file, header, lines)
    locate_entry = functools.partial(file.place_of, ENTRY)
    target = lines.numbers
    numbered.check_targets(target, header.states, locate_entry)
    probabilities = numbered.parsed(lines.texts[ENTRY], header.probability, lines.entry_text, locate_entry)
    names = [_TRAILING_REWARDS.sub("", text).strip() for text in lines.texts[ACTION]]
    names = ["" if name == _UNNAMED else name for name in names]
    labels = _labels(file, lines)
    starts = marked_starts(labels.get(INITIAL), file.place())
    variables = valuations.from_comments(file.valuations, header.states, file.place())
    arrays = lines.first_row, lines.first_entry, target, lines.entry_text
    actions, row_action = numbered.named_actions(names, lines.action_text, lines.first_row)
    model = Model(*arrays, probabilities, Names(header.states), actions, row_action, labels=labels, variables=variables)
    model = validated(model.with_starts(starts), functools.partial(file.place_of, ACTION))
    model = dataclasses.replace(model, rewards=unless_unreadable(lambda: _rewards(file, header, lines, model)))
    return with_distinct_actions(model, file.place())


def _rewards(file: Scanner, header: _DrnHeader, lines: Lines, model: Model) -> Rewards:
    of_states = [match[1].strip() if match else "" for match in map(_LEADING_REWARDS.match, lines.texts[STATE])]
    of_actions = [match[1].strip() if match else "" for match in map(_TRAILING_REWARDS.search, lines.texts[ACTION])]
    names = header.reward_names()
    if not (names.strip() or any(of_states) or any(of_actions)):
        return {}
    owner = model.row_state
    kinds = (
        Brackets(of_states, lines.state_text[owner], lambda row: file.place_of(STATE, int(owner[row]))),
        Brackets(of_actions, lines.action_text, functools.partial(file.place_of, ACTION)),
    )
    return _read_rewards(names, header.place("reward_models"), kinds, header.reward)


def _check_shape(file: Scanner, header: _DrnHeader, lines: Lines) -> None:
    if lines.first_row[0]:
        raise InputError('this line needs a "state" line before it', file.place_of(ACTION, 0))
    # Entries that follow a state directly would be counted into the row before it.
    before = np.insert(lines.state_entry, 0, 0)
    starts = lines.first_entry[np.insert(lines.first_row[:-1], 0, 0)]
    if (stray := numbered.first_index(before != starts)) is not None:
        raise InputError('this line needs an "action" line before it', file.place_of(ENTRY, int(before[stray])))
    count = len(lines.state_number)
    if (state := numbered.first_index(lines.state_number != np.arange(count, dtype=np.int32))) is not None:
        message = f"expected state {state}, but found state {lines.state_number[state]}"
        raise InputError(message, file.place_of(STATE, state), "states come in order, from 0 and without gaps")
    numbered.check_declared("states", header.states, count, header.place("nr_states"))
    numbered.check_declared("choices", header.choices, len(lines.action_text), header.place("nr_choices"))
    choices = np.diff(lines.first_row)
    if (state := numbered.first_index(choices != 1 if header.is_chain else choices == 0)) is not None:
        problem = "several actions, but the model is a DTMC" if choices[state] else "no actions"
        raise InputError(f"state {state} has {problem}", file.place_of(STATE, state))


def _labels(file: Scanner, lines: Lines) -> dict[str, Bools]:
    holders: dict[str, list[int]] = {}
    for index, whole in enumerate(lines.texts[STATE]):
        rewards = _LEADING_REWARDS.match(whole)
        text = whole[rewards.end() :] if rewards else whole
        if text.count('"') % 2 or text.startswith(("[", ":")):
            place = file.place_of(STATE, int((lines.state_text == index).argmax()))
            raise InputError(f"cannot read the labels {shorten(text)!r}", place)
        for quoted, bare in _LABEL.findall(text):
            if bare.startswith("//"):
                break
            holders.setdefault(normal(quoted or bare), []).append(index)
    return numbered.label_masks(holders, len(lines.texts[STATE]), lines.state_text, file.place())


def write(model: Model, path: Path) -> None:
    warn_of_losses(model, path, keeps=("action names", *CHECKER_PARTS))
    labels = {f'"{name}"' if " " in name else name: holds for name, holds in labels_for(model, path, PHRASES).items()}
    # DRN has no way to declare a label, and Storm refuses to check one that it has not seen.
    unused = [name for name, holds in labels.items() if not holds.any()]
    if unused:
        message = f"no state has the label {', '.join(unused)}, so the unreachable state {model.state_count} is added"
        warn(f"{message} to carry it", Place(str(path)))
    names = action_names(model, path, WORDS)
    model = dataclasses.replace(model, variables=variables_for(model, path), rewards=rewards_for(model, path, WORDS))
    write_pieces(path, _pieces(model, names, label_texts(model.state_count, labels), unused))


def _pieces(model: Model, actions: list[str], labels: Array, unused: list[str]) -> Iterator[str]:
    yield "@type: MDP\n@value_type: rational\n@parameters\n\n@reward_models\n"
    yield "".join(f"{name} " for name in model.rewards) + "\n"
    yield f"@nr_states\n{model.state_count + bool(unused)}\n@nr_choices\n{model.row_count + bool(unused)}\n@model\n"

    def opener(action: int, earned: list[fmpq]) -> str:
        brackets = f" [{', '.join(map(str, earned))}]" if earned else ""
        return f"\taction {actions[action]}{brackets}\n\t\t"

    heads = row_texts(model, model.rewards, opener)
    tails = objects(f" : {value}\n" for value in model.probabilities)
    for block in blocks(model):
        # Each entry is what stands before its successor, the successor, and what follows.
        parts = np.empty((len(block.target), 3), object)
        parts[:, 0] = "\t\t"
        parts[block.first_entry[:-1], 0] = heads[
            model.first_row[block.states.start] : model.first_row[block.states.stop]
        ]
        openers = block.first_entry[block.first_row[:-1]]
        comments = valuations.comment_lines(model.variables, block.states)
        states = zip(
            block.states, labels[block.states.start : block.states.stop], comments, parts[openers, 0], strict=True
        )
        parts[openers, 0] = objects(f"state {state}{held}\n{comment}{head}" for state, held, comment, head in states)
        parts[:, 1] = objects(map(str, block.target.tolist()))
        parts[:, 2] = tails[block.probability_id]
        yield "".join(parts.ravel().tolist())
    if unused:
        (comment,) = valuations.comment_lines(model.variables, range(1))
        yield f"state {model.state_count} {' '.join(unused)}\n{comment}"
        yield f"{opener(0, [ZERO] * len(model.rewards))}{model.state_count} : 1\n"
