"""Explicit transition files, .tra, and their labels in .lab files, in Storm's dialect and in PRISM's.

Variables and rewards are in further files, which `companions` finds.
"""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked, objects, offsets, owners, where
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import ONE, ZERO, parse_number, shorten
from ltlcert.base.typography import normal
from ltlcert.formats import numbered, spelling
from ltlcert.formats.explicit import companions, rew, valuations
from ltlcert.formats.explicit.scanner import Scanner
from ltlcert.formats.losses import CHECKER_PARTS, warn_of_losses
from ltlcert.formats.spelling import IDENTIFIERS, WORDS
from ltlcert.formats.walk import label_texts, transition_lines
from ltlcert.model.actions import named_actions
from ltlcert.model.model import Model
from ltlcert.model.names import DEADLOCK, INITIAL, Names
from ltlcert.model.rewards import Reward
from ltlcert.model.validation import RowLocator, marked_starts
from ltlcert.storage.streams import write_together

# What the numbers in PRISM's header count, by how many there are.
_COUNTED = {2: ("states", "transitions"), 3: ("states", "choices", "transitions")}
_STORM_LABELS = re.compile(rb"\s*+#DECLARATION\s(.*?)#END[ \t\r]*\n", re.DOTALL)
_PRISM_LABELS = re.compile(r'(?:[0-9]++="[^"]*+"\s*+)++')


def read(path: Path, max_states: int) -> Model:
    files = companions.found(path)
    model, deadlocks = _transitions(path, files, max_states)
    if files.variables:
        model = dataclasses.replace(model, variables=valuations.read_sta(files.variables, model.state_count))
    if files.labels is None:
        missing = companions.path_beside(path, ".lab").name
        warn(f"there is no {missing} beside it, so state 0 is taken as initial", Place(str(path)))
        return model
    labels = _read_labels(files.labels, model.state_count)
    if DEADLOCK in labels:
        labels[DEADLOCK] = labels[DEADLOCK] | deadlocks
    starts = marked_starts(labels.get(INITIAL), Place(str(files.labels)))
    return dataclasses.replace(model, labels=labels).with_starts(starts)


def _transitions(path: Path, files: companions.Companions, max_states: int) -> tuple[Model, Bools]:
    """The model without its labels, and the states that have no line. As in Storm and PRISM, those stay put."""
    file = Scanner(path)
    start, width, declared = _header(file, max_states)
    lines = file.scan(start, width, f'"STATE {"CHOICE " * (width - 2)}SUCCESSOR PROBABILITY"')
    locate, head = lines.entries.locate, file.head_place(start - 1)
    edges = lines.numbers.reshape(-1, width)
    numbered.check_declared("transitions", declared.get("transitions"), len(edges), head)
    if not len(edges) and not declared:
        raise InputError("the file has no transitions", file.place())
    first_entry = _grouped(edges[:, 0], edges[:, 1] if width == 3 else np.zeros_like(edges[:, 0]), locate)
    numbered.check_declared("choices", declared.get("choices"), len(first_entry) - 1, head)
    count = declared.get("states") or int(max(edges[-1, 0], edges[:, -1].max())) + 1
    numbered.check_state_count(count, max_states, file.place())
    if len(edges) and edges[-1, 0] >= count:
        numbered.check_declared("states", count, int(edges[-1, 0]) + 1, head)
    numbered.check_targets(edges[:, -1], count, locate)
    probabilities = lines.entries.parsed(lambda text: parse_number("".join(text.split()[:1])))
    names, entry_name, _ = lines.entries.mapped(lambda text: "".join(text.split(None, 1)[1:]))
    # In a chain, PRISM names the commands behind each transition, and they are no choice.
    is_chain = width == 2
    first_name = entry_name[first_entry[:-1]][owners(first_entry)]
    if not is_chain and (entry := numbered.first_index(entry_name != first_name)) is not None:
        raise InputError("the transitions of one choice name different actions", locate(entry))

    choices = np.bincount(edges[first_entry[:-1], 0], minlength=count)
    first_row, target, probability_id = offsets(choices), ints(edges[:, -1]), lines.entries.value_id
    row_line, stuck = first_entry[:-1], where(choices == 0)
    if len(stuck):
        _warn_of_deadlocks(stuck, file.place(), may_be_cut=not declared)
        rows, entries = first_row[stuck], first_entry[first_row[stuck]]
        target, row_line = np.insert(target, entries, stuck), np.insert(row_line, rows, 0)
        probability_id, probabilities = np.insert(probability_id, entries, len(probabilities)), [*probabilities, ONE]
        entry_name, names = np.insert(entry_name, entries, len(names)), [*names, ""]
        first_row, first_entry = offsets(np.maximum(choices, 1)), offsets(np.insert(np.diff(first_entry), rows, 1))
    row_names = [""] * len(names) if is_chain else names
    actions, row_action = named_actions(row_names, entry_name[first_entry[:-1]], first_row)
    model = Model(first_row, first_entry, target, probability_id, probabilities, Names(count), actions, row_action)
    listed = rew.TraEntries(model, bool(declared), entry_name if is_chain else None)
    rewards = functools.partial(rew.read, path, files, listed)
    return numbered.finished(model, lambda row: locate(int(row_line[row])), rewards, file.place()), choices == 0


def _warn_of_deadlocks(states: Ints, place: Place, *, may_be_cut: bool) -> None:
    which = f"state {states[0]} has" if len(states) == 1 else f"state {states[0]} and {len(states) - 1:,} more have"
    doubt = "; this file declares no counts, so make sure that it is not cut short" if may_be_cut else ""
    warn(f"{which} no transitions; such a deadlock gets a self-loop, as in Storm and PRISM{doubt}", place)


def _header(file: Scanner, max_states: int) -> tuple[int, int, dict[str, int]]:
    """Where the transitions start, how many numbers each starts with, and the declared counts."""
    line, place, end = file.first_line()
    words = line.lower().split()
    if kind := re.search(rb"^# Transitions \((?!MDP|DTMC)(\w+)\)", file.head[:1000], re.MULTILINE):
        raise InputError(f"the model type must be MDP or DTMC, not {kind[1].decode()}", file.head_place(kind.start()))
    if words in (["mdp"], ["dtmc"]):
        return end, 3 if words == ["mdp"] else 2, {}
    if len(words) not in _COUNTED:
        message = 'the first line must be "mdp", "dtmc", or the numbers of states, choices and transitions'
        raise InputError(f"{message}, not {shorten(' '.join(words))!r}", place)
    counted = zip(_COUNTED[len(words)], words, strict=True)
    declared = {what: numbered.declared_count(word, what, place) for what, word in counted}
    numbered.check_state_count(declared["states"], max_states, place)
    return end, len(words), declared


def _grouped(state: Ints, choice: Ints, locate: RowLocator) -> Ints:
    """`first_entry`, if the states rise and the choices of each count from 0 without gaps."""
    state_step, choice_step = np.diff(state, prepend=np.int32(-1)), np.diff(choice, prepend=np.int32(0))
    goes_on = (state_step == 0) & ((choice_step == 0) | (choice_step == 1))
    if (entry := numbered.first_index(~(goes_on | ((state_step > 0) & (choice == 0))))) is not None:
        hint = "sort by state and then by choice, and number each state's choices from 0 without gaps"
        raise InputError(f"state {state[entry]}, choice {choice[entry]} is out of order", locate(entry), hint)
    return ints(np.append(where((state_step != 0) | (choice_step != 0)), [len(state)]))


def _read_labels(path: Path, state_count: int) -> dict[str, Bools]:
    file = Scanner(path)
    start, names = _declared_labels(file)
    lines = file.scan(start, 1, "a state's number and its labels")
    states, (_, text_id, locate) = lines.numbers, lines.entries
    numbered.check_states(states, state_count, locate)

    def label(word: str) -> str:
        if word not in names:
            raise InputError(f'the label "{shorten(word)}" is not declared', hint=nearest(word, names))
        return names[word]

    labels = lines.entries.parsed(lambda text: list(map(label, normal(text).removeprefix(":").split())))
    # States that have no line get a text of their own, which names no label.
    state_text = np.full(state_count, len(labels), np.int32)
    state_text[states] = text_id
    if (entry := numbered.first_index(state_text[states] != text_id)) is not None:
        raise InputError(f"state {states[entry]} is listed more than once", locate(entry))
    return numbered.label_masks([*labels, []], state_text, file.place(), names.values())


def _declared_labels(file: Scanner) -> tuple[int, dict[str, str]]:
    """Where the states start, and the label that each word there stands for."""
    if match := _STORM_LABELS.match(file.head):
        return match.end(), {name: name for name in normal(file.decoded(match[1])).split()}
    line, place, end = file.first_line()
    if not _PRISM_LABELS.fullmatch(line):
        message = 'a .lab file starts with labels between "#DECLARATION" and "#END", or with 0="init" 1="deadlock" …'
        raise InputError(message, place)
    pairs = re.findall(r'([0-9]+)="([^"]*)"', line)
    if len(dict(pairs)) < len(pairs):
        raise InputError("two labels have the same number", place)
    return end, dict(pairs)


def write(model: Model, path: Path, dialect: str) -> None:
    files, removed = companions.written(path, model), companions.outgoing(path)
    companions.check_room(path, files, removed)
    keeps = list(CHECKER_PARTS)
    if dialect == "prism":
        keeps.append("action names")
        if model.state_count == 1:
            warn("PRISM cannot import a model of one state, so the unreachable state 1 is added", Place(str(path)))
            model = _with_second_state(model)
        header = f"{model.state_count} {model.row_count} {len(model.target)}\n"
        endings = [f" {name}".rstrip() + "\n" for name in spelling.action_names_if_any(model, path, IDENTIFIERS)]
    else:
        header, endings = "mdp\n", ["\n"] * len(model.actions)
    warn_of_losses(model, path, keeps)
    contents = rew.contents(model, path, files.transition_rewards.values(), dialect)
    if files.labels:
        contents[files.labels] = _label_pieces(model, files.labels, dialect)
    if files.variables:
        contents[files.variables] = valuations.sta_pieces(spelling.variables_for(model, path))
    texts = spelling.rounded(model, path, lambda p: repr(spelling.nearest_double(p)).removesuffix(".0"), parse_number)
    lines = transition_lines(model, texts, objects(endings)[model.row_action])
    write_together(path, itertools.chain([header], lines), contents, removed)
    if gone := [older.name for older in removed if not older.exists()]:
        warn(f"the new model has no use for the older one's {', '.join(gone)}, now removed", Place(str(path)))


def _with_second_state(model: Model) -> Model:
    """The model of one state, and a state that only stays. Its variables differ, because PRISM tells states by them."""
    rows = model.row_count + 1
    return dataclasses.replace(
        model,
        first_row=ints([0, rows - 1, rows]),
        first_entry=ints(range(rows + 1)),
        target=ints([0] * (rows - 1) + [1]),
        probability_id=ints([0] * rows),
        probabilities=[ONE],
        states=Names([*model.states, "1"]),
        row_action=ints([*model.row_action, model.row_action[0]]),
        labels={name: np.append(holds, False) for name, holds in model.labels.items()},
        variables={name: np.append(values, values ^ True) for name, values in model.variables.items()},
        rewards={
            name: Reward(ints([*reward.value_id, len(reward.values)]), [*reward.values, ZERO])
            for name, reward in model.rewards.items()
        },
    )


def _label_pieces(model: Model, path: Path, dialect: str) -> Iterator[str]:
    if dialect == "prism":
        start = marked(model.state_count, model.initial_states)
        others = spelling.labels_for(model, path, IDENTIFIERS, built_in=(INITIAL, DEADLOCK))
        labels = {INITIAL: start, DEADLOCK: np.zeros_like(start), **others}
        header, colon = " ".join(f'{index}="{name}"' for index, name in enumerate(labels)), ":"
        labels = {str(index): holds for index, holds in enumerate(labels.values())}
    else:
        labels = spelling.labels_for(model, path, WORDS)
        header, colon = f"#DECLARATION\n{' '.join(labels)}\n#END", ""
    texts = label_texts(model.state_count, labels)
    yield f"{header}\n"
    yield from (f"{state}{colon}{texts[state]}\n" for state in where(texts != "").tolist())
