"""Explicit transition files, in Storm's dialect and in PRISM's. Labels, variables and rewards are beside them."""

import dataclasses
import functools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, offsets, owners, where
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.numbers import ONE, ZERO, parse_number, shorten
from ltlcert.formats import numbered
from ltlcert.formats.explicit import companions, lab, rew, valuations
from ltlcert.formats.explicit.rew import ChainActions
from ltlcert.formats.explicit.scanner import ENTRY, Scanner
from ltlcert.formats.losses import CHECKER_PARTS, warn_of_losses
from ltlcert.formats.rewards import unless_unreadable
from ltlcert.formats.spelling import DEADLOCK, IDENTIFIERS, INITIAL, action_names_if_any, decimal_texts, variables_for
from ltlcert.formats.walk import walk
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward
from ltlcert.model.validation import RowLocator, marked_starts, validated, with_distinct_actions
from ltlcert.storage.streams import write_together

# What the numbers in PRISM's header count, by how many there are.
_COUNTED = {2: ("states", "transitions"), 3: ("states", "choices", "transitions")}


def read(path: Path, max_states: int) -> Model:
    files = companions.found(path)
    model, deadlocks = _transitions(path, files, max_states)
    if files.variables:
        model = dataclasses.replace(model, variables=valuations.read_sta(files.variables, model.state_count))
    if files.labels is None:
        missing = companions.path_beside(path, ".lab").name
        warn(f"there is no {missing} beside it, so state 0 is taken as initial", Place(str(path)))
        return model
    labels = lab.read(files.labels, model.state_count)
    if DEADLOCK in labels:
        labels[DEADLOCK] = labels[DEADLOCK] | deadlocks
    return dataclasses.replace(model, labels=labels).with_starts(
        marked_starts(labels.get(INITIAL), Place(str(files.labels)))
    )


def _transitions(path: Path, files: companions.Companions, max_states: int) -> tuple[Model, Bools]:
    """The model without its labels, and the states that have no line. As in Storm and PRISM, those stay put."""
    file = Scanner(path)
    start, width, declared = _header(file, max_states)
    lines = file.scan(start, width, f'"STATE {"CHOICE " * (width - 2)}SUCCESSOR PROBABILITY"')
    locate, head = functools.partial(file.place_of, ENTRY), file.head_place(start - 1)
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
    words = [[*text.split(None, 1), "", ""] for text in lines.texts[ENTRY]]
    probabilities = numbered.parsed([value for value, *_ in words], parse_number, lines.entry_text, locate)
    index = {"": 0}
    # The last text is that of a deadlock's self-loop.
    text_name = ints([*(index.setdefault(name, len(index)) for _, name, *_ in words), 0])
    # In a chain, PRISM names the commands behind each transition, and they are no choice.
    entry_name = text_name[lines.entry_text] if width == 3 else np.zeros_like(lines.entry_text)
    names, row_name = list(index) if width == 3 else [""], _row_names(entry_name, first_entry, locate)

    choices = np.bincount(edges[first_entry[:-1], 0], minlength=count)
    first_row, target, probability_id = offsets(choices), ints(edges[:, -1]), lines.entry_text
    row_line, stuck = first_entry[:-1], where(choices == 0)
    if len(stuck):
        _warn_of_deadlocks(stuck, file.place(), may_be_cut=not declared)
        rows = first_row[stuck]
        target, probability_id = (
            np.insert(target, first_entry[rows], stuck),
            np.insert(probability_id, first_entry[rows], len(probabilities)),
        )
        row_name, row_line = np.insert(row_name, rows, 0), np.insert(row_line, rows, 0)
        first_row, first_entry = offsets(np.maximum(choices, 1)), offsets(np.insert(np.diff(first_entry), rows, 1))
        probabilities = [*probabilities, ONE]
    actions, row_action = numbered.named_actions(names, row_name, first_row)
    model = Model(first_row, first_entry, target, probability_id, probabilities, Names(count), actions, row_action)
    sound = validated(model, lambda row: locate(int(row_line[row])))
    chain_actions = ChainActions(text_name[probability_id], probability_id, probabilities) if width == 2 else None
    listed = rew.TraEntries(model, width, bool(declared), chain_actions)
    rewards = unless_unreadable(lambda: rew.read(path, files, listed))
    return with_distinct_actions(dataclasses.replace(sound, rewards=rewards), file.place()), choices == 0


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


def _row_names(entry_name: Ints, first_entry: Ints, locate: RowLocator) -> Ints:
    row_name = entry_name[first_entry[:-1]]
    if (entry := numbered.first_index(entry_name != row_name[owners(first_entry)])) is not None:
        raise InputError("the transitions of one choice name different actions", locate(entry))
    return row_name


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
        endings = [f" {name}".rstrip() + "\n" for name in action_names_if_any(model, path, IDENTIFIERS)]
    else:
        header, endings = "mdp\n", ["\n"] * len(model.actions)
    warn_of_losses(model, path, keeps)
    contents = rew.contents(model, path, files.transition_rewards.values(), dialect)
    if files.labels:
        contents[files.labels] = lab.pieces(model, files.labels, dialect)
    if files.variables:
        contents[files.variables] = valuations.sta_pieces(variables_for(model, path))
    write_together(path, _pieces(model, header, decimal_texts(model, path), endings), contents, removed)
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
