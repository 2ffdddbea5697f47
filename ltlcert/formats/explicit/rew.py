"""The reward files beside a .tra file: m.srew for states and m.trew for transitions, or m1.srew, m2.srew and so on.

They are in the dialect of the .tra file. Only PRISM's starts with a line of counts.

A line names its state or transition by a key. But PRISM gives a chain a transition for each action, so two can have
one key:

    .tra          .trew
    0 1 0.5 a     0 1 4
    0 1 0.5 b

Its .trew file has them in the same order, but names no action, and leaves out those that earn nothing. Here a or b
earns 4, and either way the state earns 2. If their probabilities differed, the files would not tell what it earns.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Ints, ints, objects, owners, where
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import ZERO, parse_number
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.explicit.companions import Companions
from ltlcert.formats.explicit.scanner import Scanner
from ltlcert.formats.numbered import first_index
from ltlcert.formats.rewards import expectation, total
from ltlcert.formats.spelling import IDENTIFIERS, WORDS, exact_text, nearest_double, rewards_for, rounded
from ltlcert.formats.walk import transition_lines
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.validation import RowLocator, added_up


class TraEntries(NamedTuple):
    """The entries as the .tra file lists them, and whether it is in PRISM's dialect. A chain's entries have actions."""

    mdp: Mdp
    has_counts: bool
    chain_action: Ints | None


_COMMENTS = re.compile(rb"(?:\s*+#.*\n)*+")
_NAME = re.compile(rb'reward[^"\n]*"([^"\n]*)"', re.IGNORECASE)


def _lines_of(wanted: Array, given: Array, locate: RowLocator, listed: TraEntries | None = None) -> Ints:
    """For each wanted key, the line that gives it, or one past the last. Each line must be used."""
    order = np.append(np.argsort(given, kind="stable"), len(given))
    rising = np.append(given[order[:-1]], [np.iinfo(given.dtype).max])
    nearest = np.searchsorted(rising, wanted)
    line = ints(np.where(rising[nearest] == wanted, order[nearest], len(given)))
    if listed and listed.chain_action is not None:
        is_repeated = (line < len(given)) & (np.bincount(line)[line] > 1)
        sharers: dict[int, list[int]] = {}
        for entry in where(is_repeated).tolist():
            sharers.setdefault(int(nearest[entry]), []).append(entry)
        for start, entries in sharers.items():
            lines = order[start : np.searchsorted(rising, rising[start], "right")].tolist()
            actions = listed.chain_action[entries].tolist()
            chances = [listed.mdp.probabilities[index] for index in listed.mdp.probability_id[entries]]
            line_of_action = _shared_out(lines, zip(actions, chances, strict=True), locate)
            line[entries] = [line_of_action.get(action, len(given)) for action in actions]
    if (unused := first_index(np.bincount(line, minlength=len(given))[: len(given)] == 0)) is not None:
        message = "this reward is given twice" if given[unused] in wanted else "the model has no such transition"
        raise InputError(message, locate(unused))
    return line


def _shared_out(lines: list[int], entries: Iterable[tuple[int, fmpq]], locate: RowLocator) -> dict[int, int]:
    """The line of each action that has one. All the lines and entries, each an action and its chance, have one key."""
    chances = added_up(entries)
    if len(lines) < len(chances) and min(chances.values()) != max(chances.values()):
        message = "actions of unequal probability share this successor, and the file does not say which earns this"
        hint = "give each of them a line, in the order of the .tra file, or load the PRISM model itself"
        raise InputError(message, locate(lines[0]), hint)
    return dict(zip(chances, lines, strict=False))


def read(transitions: Path, files: Companions, listed: TraEntries) -> Rewards:
    """A reward's two files go together by name, or else by number."""
    width = 3 if listed.chain_action is None else 2
    kinds = [
        {number: _part(path, 1, listed) for number, path in files.state_rewards.items()},
        {number: _part(path, width, listed) for number, path in files.transition_rewards.items()},
    ]
    named = {number: name for parts in kinds for number, (name, _) in parts.items() if name}
    unnamed = {*kinds[0], *kinds[1]} - set(named)
    found: list[dict[str, Reward]] = []
    for parts in kinds:
        names = [name or named.get(n, str(n) if len(unnamed) > 1 else "") for n, (name, _) in parts.items()]
        if len(set(names)) < len(names):
            raise InputError("two files of one kind have the same reward's name", Place(str(transitions)))
        found.append({name: reward for name, (_, reward) in zip(names, parts.values(), strict=True)})
    of_states, of_rows = found
    return {
        name: total(of_states.get(name), [of_rows[name]] if name in of_rows else [], listed.mdp.row_state)
        for name in of_states | of_rows
    }


def _part(path: Path, width: int, listed: TraEntries) -> tuple[str, Reward]:
    """The name and the reward in one file, whose lines start with `width` numbers. With 1, it is by state."""
    file, mdp = Scanner(path), listed.mdp
    comments = _COMMENTS.match(file.head)
    start = comments.end() if comments else 0
    name = _NAME.search(file.head, 0, start)
    start, declared = _counts(file, width, mdp) if listed.has_counts else (start, None)
    shape = {1: "STATE", 2: "STATE SUCCESSOR", 3: "STATE CHOICE SUCCESSOR"}[width]
    lines = file.scan(start, width, f'"{shape} REWARD"')
    keys, locate = lines.numbers.reshape(-1, width), lines.entries.locate
    numbered.check_declared("rewards", declared, len(keys), file.place())
    numbered.check_states(keys[:, 0], mdp.state_count, locate)
    values = [*lines.entries.parsed(parse_number), ZERO]
    value_id = ints(np.append(lines.entries.value_id, [len(values) - 1]))
    if width == 1:
        reward = Reward(value_id[_lines_of(ints(np.arange(mdp.state_count)), keys[:, 0], locate)], values)
    else:
        choice = keys[:, 1] if width == 3 else 0
        is_offered = choice < np.diff(mdp.first_row)[keys[:, 0]]
        rows = np.where(is_offered, mdp.first_row[keys[:, 0]].astype(np.int64) + choice, mdp.row_count)
        wanted = owners(mdp.first_entry).astype(np.int64) << 32 | mdp.target
        line = _lines_of(wanted, rows << 32 | keys[:, -1], locate, listed)
        reward = expectation(mdp, Reward(value_id[line], values))
    return normal(file.decoded(name[1])) if name else "", reward


def _counts(file: Scanner, width: int, mdp: Mdp) -> tuple[int, int]:
    """Where the rewards start, and how many there are."""
    line, place, end = file.first_line()
    words = line.split()
    sizes = {"states": mdp.state_count} | ({"choices": mdp.row_count} if width == 3 else {})
    if len(words) != len(sizes) + 1:
        raise InputError(f"the first line must have the numbers of {', '.join(sizes)} and rewards", place)
    if numbered.declared_count(words[0], "states", place) != mdp.state_count:
        message = f"the file is for {words[0]} states, but the model has {mdp.state_count:,}"
        raise InputError(message, place, "it may belong to another model")
    return end, numbered.declared_count(words[-1], "rewards", place)


def contents(model: Model, transitions: Path, paths: Iterable[Path], dialect: str) -> dict[Path, Iterator[str]]:
    """The text of each reward's file."""
    rewards = rewards_for(model, transitions, IDENTIFIERS if dialect == "prism" else WORDS)
    return {path: _pieces(model, path, *named, dialect) for path, named in zip(paths, rewards.items(), strict=True)}


def _pieces(model: Model, path: Path, name: str, reward: Reward, dialect: str) -> Iterator[str]:
    endings = objects(f"{text}\n" for text in rounded(reward, path, _decimal, parse_number))[reward.value_id]
    # Storm passes over one such line and no more. It gets the zeros too, because it cannot read a file of no rewards.
    yield f'# Reward structure "{name}"\n' if name else "# Reward structure\n"
    is_listed = reward.is_earned | (dialect == "storm")
    if dialect == "prism":
        count = np.diff(model.first_entry)[is_listed].sum()
        yield f"# Transition rewards\n{model.state_count} {model.row_count} {count}\n"
    yield from transition_lines(model, [""] * len(model.probabilities), np.where(is_listed, endings, ""))


def _decimal(value: fmpq) -> str:
    text = exact_text(value)
    return repr(nearest_double(value)) if "/" in text else text
