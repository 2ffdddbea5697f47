"""Storm's direct encoding, DRN: a header of sections, and then lines for states, actions and successors.

The brackets in `state 0 [1, 0] init` and `action a [2, 0]` have a value for each reward model.
"""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Array, objects, owners
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import ZERO, parse_number, shorten
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.explicit import valuations
from ltlcert.formats.explicit.scanner import Lines, Scanner
from ltlcert.formats.losses import CHECKER_PARTS, warn_of_losses
from ltlcert.formats.numbered import Interned
from ltlcert.formats.rewards import total
from ltlcert.formats.spelling import PHRASES, WORDS, action_names, labels_for, rewards_for, variables_for
from ltlcert.formats.walk import label_texts, row_texts
from ltlcert.model.actions import named_actions
from ltlcert.model.model import Model
from ltlcert.model.names import INITIAL, Names
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.validation import marked_starts
from ltlcert.storage.streams import write_pieces

_SECTIONS = ("type", "value_type", "parameters", "placeholders", "reward_models", "nr_states", "nr_choices")
_BODY = re.compile(rb"^[ \t]*+@model[ \t\r]*\n", re.MULTILINE)
_HEADER_LINE = re.compile(rb"^[ \t]*+(?!//)(\S.*)", re.MULTILINE)
_LEADING_REWARDS = re.compile(r"^\[([^\]]*)\]")
_TRAILING_REWARDS = re.compile(r"(?:^|\s)\[([^\[\]]*)\]$")
_REWARD_NAMES = re.compile(rb"\s*@reward_models[ \t\r]*\n([^@/\r\n]*)")
_LABEL = re.compile(r'"([^"]*)"|([^\s"]+)')
_BLOCK_STATES = 1024
_UNNAMED = "__NOLABEL__"
_INTERVALS = "this is an interval model, and ltlcert needs one probability for each transition"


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

    def reward_names(self, width: int | None) -> list[str]:
        """The names of `width` reward models, or of all that are named. An unnamed one shows only as one more space."""
        listing = normal(self._text("reward_models"))
        line = _REWARD_NAMES.match(self._file.head, self._sections.get("reward_models", (0,))[0])
        spaced, words = normal(line[1].decode(errors="replace")) if line else "", listing.split()
        listing = spaced if spaced.split() == words else listing
        names = words if width in (None, len(words)) else listing.split(" ")[:width]
        if (width and len(names) != width) or list(filter(None, names)) != words:
            message = f"@reward_models names {len(words)}, but the brackets hold {width}"
            raise InputError(message, self.place("reward_models"))
        if len(set(names)) < len(names):
            raise InputError("each reward model needs a name of its own", self.place("reward_models"))
        return names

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
                    message = f'{problem} section "@{shorten(name)}"'
                    raise InputError(message, self._file.head_place(match.start()), hint)
                self._sections[name] = (match.start(), lines)
            elif lines is None:
                raise InputError('a DRN file starts with "@type: MDP"', self._file.head_place(match.start()))
            else:
                lines.append(text)


def read(path: Path, max_states: int) -> Model:
    file = Scanner(path)
    header = _DrnHeader(file, max_states)
    lines = file.scan(header.end, 1, '"state N", "action NAME" or "N : PROBABILITY"', has_words=True)
    _check_shape(header, lines)
    numbered.check_targets(lines.numbers, header.states, lines.entries.locate)
    probabilities = lines.entries.parsed(header.probability)
    labels = numbered.label_masks(lines.states.parsed(_labels), lines.states.value_id, file.place(), ())
    starts = marked_starts(labels.get(INITIAL), file.place())
    variables = valuations.from_comments(file.valuations, header.states, file.place())
    arrays = lines.first_row, lines.first_entry, lines.numbers, lines.entries.value_id
    actions, row_action = named_actions(lines.actions.parsed(_action), lines.actions.value_id, lines.first_row)
    model = Model(*arrays, probabilities, Names(header.states), actions, row_action, labels=labels, variables=variables)
    rewards = functools.partial(_rewards, header, lines)
    return numbered.finished(model.with_starts(starts), lines.actions.locate, rewards, file.place())


def _action(text: str) -> str:
    name = _TRAILING_REWARDS.sub("", text).strip()
    return "" if name == _UNNAMED else name


def _labels(text: str) -> list[str]:
    text = _LEADING_REWARDS.sub("", text)
    if text.count('"') % 2 or text.startswith(("[", ":")):
        raise InputError(f"cannot read the labels {shorten(text)!r}")
    words = itertools.takewhile(lambda word: not word[1].startswith("//"), _LABEL.findall(text))
    return [normal(quoted or bare) for quoted, bare in words]


def _rewards(header: _DrnHeader, lines: Lines) -> Rewards:
    if not header.reward_names(None) and not any("[" in text for text in (*lines.states.values, *lines.actions.values)):
        return {}
    states = lines.states.mapped(functools.partial(_bracketed, _LEADING_REWARDS))
    actions = lines.actions.mapped(functools.partial(_bracketed, _TRAILING_REWARDS))
    names = header.reward_names(next((len(fields) for fields in (*states.values, *actions.values) if fields), None))

    def amount(position: int, fields: tuple[str, ...]) -> str:
        if fields and len(fields) != len(names):
            raise InputError(f"expected {len(names)} in the brackets, but found [{shorten(','.join(fields))}]")
        return fields[position] if fields else "0"

    def part(brackets: Interned, position: int) -> Reward:
        amounts = brackets.mapped(functools.partial(amount, position))
        return Reward(amounts.value_id, amounts.parsed(header.reward))

    row_state = owners(lines.first_row)
    return {
        name: total(part(states, position), [part(actions, position)], row_state) for position, name in enumerate(names)
    }


def _bracketed(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    match = pattern.search(text)
    return tuple(match[1].strip().split(",")) if match and match[1].strip() else ()


def _check_shape(header: _DrnHeader, lines: Lines) -> None:
    if lines.first_row[0]:
        raise InputError('this line needs a "state" line before it', lines.actions.locate(0))
    # Entries that follow a state directly would be counted into the row before it.
    before = np.insert(lines.state_entry, 0, 0)
    starts = lines.first_entry[np.insert(lines.first_row[:-1], 0, 0)]
    if (stray := numbered.first_index(before != starts)) is not None:
        raise InputError('this line needs an "action" line before it', lines.entries.locate(int(before[stray])))
    count = len(lines.state_number)
    if (state := numbered.first_index(lines.state_number != np.arange(count, dtype=np.int32))) is not None:
        message = f"expected state {state}, but found state {lines.state_number[state]}"
        raise InputError(message, lines.states.locate(state), "states come in order, from 0 and without gaps")
    numbered.check_declared("states", header.states, count, header.place("nr_states"))
    numbered.check_declared("choices", header.choices, len(lines.first_entry) - 1, header.place("nr_choices"))
    choices = np.diff(lines.first_row)
    if (state := numbered.first_index(choices != 1 if header.is_chain else choices == 0)) is not None:
        problem = "several actions, but the model is a DTMC" if choices[state] else "no actions"
        raise InputError(f"state {state} has {problem}", lines.states.locate(state))


def write(model: Model, path: Path) -> None:
    warn_of_losses(model, path, keeps=("action names", "rewards of states", *CHECKER_PARTS))
    labels = {f'"{name}"' if " " in name else name: holds for name, holds in labels_for(model, path, PHRASES).items()}
    # DRN has no way to declare a label, and Storm refuses to check one that it has not seen.
    unused = [name for name, holds in labels.items() if not holds.any()]
    if unused:
        message = f"no state has the label {', '.join(unused)}, so the unreachable state {model.state_count} is added"
        warn(f"{message} to carry it", Place(str(path)))
    names = action_names(model, path, WORDS)
    model = dataclasses.replace(model, variables=variables_for(model, path), rewards=rewards_for(model, path, WORDS))
    write_pieces(path, _pieces(model, names, label_texts(model.state_count, labels), unused))


def _state_brackets(model: Model) -> Array:
    """For each state, what it earns of each reward."""
    nothing = Reward(np.zeros(model.state_count, np.int32), [ZERO])
    parts = (reward.of_states or nothing for reward in model.rewards.values())
    columns = [objects(map(str, part.values))[part.value_id] for part in parts]
    return objects(f" [{', '.join(earned)}]" for earned in zip(*columns, strict=True))


def _pieces(model: Model, actions: list[str], labels: Array, unused: list[str]) -> Iterator[str]:
    yield f"@type: {'DTMC' if model.is_chain else 'MDP'}\n@value_type: rational\n@parameters\n\n@reward_models\n"
    yield "".join(f"{name} " for name in model.rewards) + "\n"
    yield f"@nr_states\n{model.state_count + bool(unused)}\n@nr_choices\n{model.row_count + bool(unused)}\n@model\n"

    def opener(action: int, earned: list[fmpq]) -> str:
        brackets = f" [{', '.join(map(str, earned))}]" if earned else ""
        return f"\taction {actions[action]}{brackets}\n\t\t"

    heads = row_texts(model, {name: each.of_actions(model.row_state) for name, each in model.rewards.items()}, opener)
    tails = objects(f" : {value}\n" for value in model.probabilities)
    if any(reward.of_states for reward in model.rewards.values()):
        labels = _state_brackets(model) + labels
    comments = valuations.comment_lines(model.variables)
    state_lines = (f"state {state}{held}\n{next(comments)}" for state, held in enumerate(labels))
    for start in range(0, model.state_count, _BLOCK_STATES):
        progress.report("writing states", start, model.state_count)
        first_row = model.first_row[start : start + _BLOCK_STATES + 1]
        rows, entries = slice(*first_row[[0, -1]]), slice(*model.first_entry[first_row[[0, -1]]])
        # Each entry is what stands before its successor, the successor, and what follows.
        parts = np.empty((entries.stop - entries.start, 3), object)
        parts[:, 0] = "\t\t"
        parts[model.first_entry[rows] - entries.start, 0] = heads[rows]
        openers = model.first_entry[first_row[:-1]] - entries.start
        parts[openers, 0] = objects(itertools.islice(state_lines, len(openers))) + parts[openers, 0]
        parts[:, 1] = objects(map(str, model.target[entries].tolist()))
        parts[:, 2] = tails[model.probability_id[entries]]
        yield "".join(parts.ravel().tolist())
    if unused:
        yield f"state {model.state_count} {' '.join(unused)}\n{next(valuations.comment_lines(model.variables))}"
        yield f"{opener(0, [ZERO] * len(model.rewards))}{model.state_count} : 1\n"
