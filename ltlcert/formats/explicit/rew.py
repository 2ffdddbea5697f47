"""The reward files beside a .tra file: m.srew for states and m.trew for transitions, or m1.srew, m2.srew and so on.

They are in the dialect of the .tra file. Only PRISM's starts with a line of counts.

Which line of a reward file is whose. A state or a transition is named by a key, and most keys occur once.

PRISM gives a chain a transition for each action, so two can have one key:

    .tra          .trew
    0 1 0.5 a     0 1 4
    0 1 0.5 b

Its .trew file has them in the same order, but names no action, and leaves out those that earn nothing. Here a or b
earns 4, and either way the state earns 2. If their probabilities differed, the files would not tell what it earns.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Ints, ints, owners, where
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import ZERO, parse_number
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.explicit.companions import Companions
from ltlcert.formats.explicit.scanner import ENTRY, Scanner
from ltlcert.formats.losses import warn_of_rounding
from ltlcert.formats.numbered import first_index
from ltlcert.formats.rewards import expectation, total
from ltlcert.formats.spelling import IDENTIFIERS, WORDS, reward_decimal, rewards_for
from ltlcert.formats.walk import walk
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.validation import RowLocator


class ChainActions(NamedTuple):
    """The action of each entry of a chain, and its probability as an index into `probabilities`."""

    action: Ints
    probability_id: Ints
    probabilities: Sequence[fmpq]


_COMMENTS = re.compile(rb"(?:\s*+#.*\n)*+")
_NAME = re.compile(rb'reward[^"\n]*"([^"\n]*)"', re.IGNORECASE)


def lines_of(wanted: Array, given: Array, locate: RowLocator, actions: ChainActions | None = None) -> Ints:
    """For each wanted key, the line that gives it, or one past the last. Each line must be used."""
    order = np.append(np.argsort(given, kind="stable"), len(given))
    rising = np.append(given[order[:-1]], [np.iinfo(given.dtype).max])
    nearest = np.searchsorted(rising, wanted)
    line = ints(np.where(rising[nearest] == wanted, order[nearest], len(given)))
    if actions:
        is_repeated = (line < len(given)) & (np.bincount(line)[line] > 1)
        sharers: dict[int, list[int]] = {}
        for entry in where(is_repeated).tolist():
            sharers.setdefault(int(nearest[entry]), []).append(entry)
        for start, entries in sharers.items():
            lines = order[start : np.searchsorted(rising, rising[start], "right")].tolist()
            line[entries] = _shared_out(entries, lines, len(given), actions, locate)
    if (unused := first_index(np.bincount(line, minlength=len(given))[: len(given)] == 0)) is not None:
        message = "this reward is given twice" if given[unused] in wanted else "the model has no such transition"
        raise InputError(message, locate(unused))
    return line


def _shared_out(
    entries: list[int], lines: list[int], no_line: int, actions: ChainActions, locate: RowLocator
) -> list[int]:
    """The line of each entry, for entries and lines that all have one key."""
    chances: dict[int, fmpq] = {}
    for entry in entries:
        action = int(actions.action[entry])
        chances[action] = chances.get(action, ZERO) + actions.probabilities[actions.probability_id[entry]]
    if len(lines) < len(chances) and min(chances.values()) != max(chances.values()):
        message = "actions of unequal probability share this successor, and the file does not say which earns this"
        hint = "give each of them a line, in the order of the .tra file, or load the PRISM model itself"
        raise InputError(message, locate(lines[0]), hint)
    line_of_action = dict(zip(chances, lines, strict=False))
    return [line_of_action.get(int(actions.action[entry]), no_line) for entry in entries]


class TraEntries(NamedTuple):
    """The entries as the .tra file lists them, how many numbers each of its lines starts with, and its dialect."""

    mdp: Mdp
    width: int
    has_counts: bool
    chain_actions: ChainActions | None


class _Part(NamedTuple):
    number: int
    name: str
    reward: Reward


def read(transitions: Path, files: Companions, listed: TraEntries) -> Rewards:
    """A reward's two files go together by name, or else by number."""
    kinds = [
        [_part(path, number, width, listed) for number, path in paths.items()]
        for paths, width in ((files.state_rewards, 1), (files.transition_rewards, listed.width))
    ]
    named = {part.number: part.name for parts in kinds for part in parts if part.name}
    unnamed = {part.number for parts in kinds for part in parts} - set(named)
    found: dict[str, list[Reward]] = {}
    for parts in kinds:
        names = [name or named.get(number, str(number) if len(unnamed) > 1 else "") for number, name, _ in parts]
        if len(set(names)) < len(names):
            raise InputError("two files of one kind have the same reward's name", Place(str(transitions)))
        for name, part in zip(names, parts, strict=True):
            found.setdefault(name, []).append(part.reward)
    return {name: total(summands, listed.mdp.row_count) for name, summands in found.items()}


def _part(path: Path, number: int, width: int, listed: TraEntries) -> _Part:
    file, mdp = Scanner(path), listed.mdp
    comments = _COMMENTS.match(file.head)
    start = comments.end() if comments else 0
    name = _NAME.search(file.head, 0, start)
    start, declared = _counts(file, width, mdp) if listed.has_counts else (start, None)
    shape = {1: "STATE", 2: "STATE SUCCESSOR", 3: "STATE CHOICE SUCCESSOR"}[width]
    lines = file.scan(start, width, f'"{shape} REWARD"')
    keys, locate = lines.numbers.reshape(-1, width), functools.partial(file.place_of, ENTRY)
    numbered.check_declared("rewards", declared, len(keys), file.place())
    numbered.check_states(keys[:, 0], mdp.state_count, locate)
    values = [*numbered.parsed(lines.texts[ENTRY], parse_number, lines.entry_text, locate), ZERO]
    value_id = ints(np.append(lines.entry_text, [len(values) - 1]))
    if width == 1:
        reward = Reward(value_id[lines_of(mdp.row_state, keys[:, 0], locate)], values)
    else:
        choice = keys[:, 1] if width == 3 else 0
        is_offered = choice < np.diff(mdp.first_row)[keys[:, 0]]
        rows = np.where(is_offered, mdp.first_row[keys[:, 0]].astype(np.int64) + choice, mdp.row_count)
        wanted = owners(mdp.first_entry).astype(np.int64) << 32 | mdp.target
        line = lines_of(wanted, rows << 32 | keys[:, -1], locate, listed.chain_actions)
        reward = expectation(mdp, Reward(value_id[line], values))
    return _Part(number, normal(file.decoded(name[1])) if name else "", reward)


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
    texts = list(map(reward_decimal, reward.values))
    warn_of_rounding(reward, path, map(parse_number, texts))
    # Storm passes over one such line and no more. It gets the zeros too, because it cannot read a file of no rewards.
    yield f'# Reward structure "{name}"\n' if name else "# Reward structure\n"
    is_listed = reward.is_earned | (dialect == "storm")
    if dialect == "prism":
        count = np.diff(model.first_entry)[is_listed].sum()
        yield f"# Transition rewards\n{model.state_count} {model.row_count} {count}\n"
    amounts = iter(np.where(is_listed, reward.value_id, -1).tolist())
    for state, rows in walk(model, [""] * len(model.probabilities)):
        yield "".join(
            [
                f"{state} {choice} {target} {texts[amount]}\n"
                for choice, ((_, entries), amount) in enumerate(zip(rows, amounts, strict=False))
                if amount >= 0
                for target, _ in sorted(entries)
            ]
        )
