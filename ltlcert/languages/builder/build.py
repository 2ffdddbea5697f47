"""Build the model of a program: its reachable states, breadth first, numbered as Storm numbers them."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Ints, ints, where
from ltlcert.base.errors import LimitError, LtlcertError, Place, warn
from ltlcert.expressions.bytecode import LARGEST
from ltlcert.expressions.columns import holds_in
from ltlcert.expressions.tree import FALSE, Constant, Name
from ltlcert.languages.builder.amounts import Amounts
from ltlcert.languages.builder.compiled import Tables
from ltlcert.languages.builder.layout import Layout, PackedVariables
from ltlcert.languages.builder.starts import initial_pieces, packed_starts
from ltlcert.languages.builder.watch import LostReward, NeedsMoreBits, Watch
from ltlcert.languages.program import Placed, Program
from ltlcert.model.actions import named_actions, with_distinct_actions
from ltlcert.model.model import Model, Starts
from ltlcert.model.names import DEADLOCK, INITIAL, NUMBERED_CHOICE, Names
from ltlcert.model.rewards import Reward
from ltlcert.native.explorer import Explorer
from ltlcert.native.merging import combine, folded, merge_entries
from ltlcert.native.rows import renumber

# A variable without bounds gets room for the first of these that its values need. With less, more of its arithmetic
# provably fits 64 bits.
_MAGNITUDES = (2**31 - 1, 2**61 - 1, LARGEST)


class Built(NamedTuple):
    """`lost_rewards` has the cause for each reward that has no value in some state, and that the model lacks."""

    model: Model
    lost_rewards: Mapping[str, str]


@dataclasses.dataclass
class Rows:
    """The choices as they were found. Chances and rewards are ids of `Amounts`, and action -1 marks a deadlock."""

    words: Array
    first_row: Ints
    first_entry: Ints
    target: Ints
    chance: Ints
    action: Ints
    row_rewards: list[Ints]
    state_rewards: list[Ints]

    @classmethod
    def of(cls, records: list[Array]) -> "Rows":
        """From the arrays of an `Explorer`. The list is emptied, so that each is freed once it has been copied."""
        words, states, rows, target, chance = records
        records.clear()
        first_row, *state_rewards = _columns(states, len(rows))
        del states
        first_entry, action, *row_rewards = _columns(rows, len(target))
        return cls(words, first_row, first_entry, target, chance, action, row_rewards, state_rewards)


class Explored(NamedTuple):
    """`program` lacks the rewards that were lost, and the first `starts` states are initial."""

    program: Program
    rows: Rows
    actions: list[str]
    amounts: Amounts
    layout: Layout
    starts: int
    lost_rewards: Mapping[str, str]


def build(program: Program, max_states: int, labels: Mapping[str, Placed], stop: Placed | None = None) -> Built:
    """The model, with these labels. Given a condition to `stop` at, its states get a self-loop that earns nothing."""
    found = explored(program, max_states, stop, _all_rows)
    model = with_distinct_actions(assembled(found, stop), Place(program.file) if stop is None else None)
    return Built(with_names(model, found.program, labels), found.lost_rewards)


def explored(
    program: Program, max_states: int, stop: Placed | None, explore: Callable[[Tables, Watch, Array], Rows]
) -> Explored:
    """What `explore` finds from the packed initial states. It starts again if a variable needs more bits."""
    for variable in program.variables:
        if max(abs(variable.start or 0), variable.low or 0, -(variable.high or 0)) > LARGEST:
            raise LimitError(f"{variable.term.name} is over the limit of 64 bits for a variable", variable.origin.place)
    starts = {v.term: (v.start, v.start) for v in program.variables if v.start is not None}
    pieces = initial_pieces(program, variable_ranges(program, LARGEST) | starts, max_states)
    bounds = [abs(end) for variable in program.variables for end in (variable.low, variable.high) if end is not None]
    magnitude, lost = min(LARGEST, max(*bounds, *(piece.largest for piece in pieces), 0)), dict[str, str]()
    while True:
        layout = Layout(variable_ranges(program, next(room for room in _MAGNITUDES if room >= magnitude)))
        words, amounts = packed_starts(pieces, layout), Amounts()
        watch = Watch(program, amounts, max_states, stop)
        tables = Tables(program, layout, stop.term if stop else FALSE, amounts, watch)
        watch.commands = tables.listed
        try:
            rows = explore(tables, watch, words)
            watch.progress(len(rows.words), len(rows.target))
            return Explored(program, rows, list(tables.actions), amounts, layout, len(words), lost)
        except NeedsMoreBits as need:
            magnitude = need.magnitude
        except LostReward as loss:
            lost[loss.name] = loss.error.message
            warn(f'the rewards "{loss.name}" are ignored: {loss.error.message}', loss.error.place)
            program = program._replace(rewards={k: v for k, v in program.rewards.items() if k != loss.name})


def variable_ranges(program: Program, room: int) -> dict[Name, tuple[int, int]]:
    """The variables' ranges, cut off at plus and minus `room`."""
    return {
        term: (-room if low is None else max(low, -room), room if high is None else min(high, room))
        for term, _, low, high, _ in program.variables
    }


def _all_rows(tables: Tables, watch: Watch, starts: Array) -> Rows:
    explorer = Explorer(tables, watch)
    watch.doing = explorer.doing
    try:
        records = list(explorer.explore(starts.ravel()))
    except LtlcertError as error:
        raise watch.fault(error) from None
    finally:
        # The explorer and its watch refer to each other, and the table of states is large.
        del watch.doing, explorer
    return Rows.of(records)


def _has_bare_loop(rows: Rows) -> bool:
    """Whether some state has only a self-loop without an action, as each has at which a build stopped."""
    states = where(np.diff(rows.first_entry[rows.first_row]) == 1)
    only_rows = rows.first_row[states]
    only_entries = rows.first_entry[only_rows]
    return bool(((rows.action[only_rows] == 0) & (rows.target[only_entries] == states)).any())


def _columns(records: Array, end: int) -> list[Ints]:
    """Each column by itself. The first holds offsets, and gets the `end` as one more."""
    return [np.append(records[:, 0], np.int32(end)), *(column.copy() for column in records.T[1:])]


def assembled(found: Explored, stop: Placed | None) -> Model:
    """The model of the rows, which are used up."""
    program, rows, actions, amounts, layout, starts, _ = found
    is_partial = stop is not None and stop.term is not FALSE and _has_bare_loop(rows)
    count = len(rows.words)
    labels = {DEADLOCK: rows.action[rows.first_row[:-1]] < 0, INITIAL: np.zeros(count, np.bool_)}
    labels[INITIAL][:starts] = True
    np.maximum(rows.action, 0, out=rows.action)
    offered = [frozenset([action]) for action in actions]
    if program.is_chain and len(rows.action) > count:
        _merge_choices(rows, offered, amounts)
    merge_entries(rows.first_entry, rows.target, rows.chance, amounts.add)
    entries = slice(rows.first_entry[-1])

    def used(ids: Ints) -> tuple[Ints, list[fmpq]]:
        return ids, [amounts.values[old] for old in renumber(ids, len(amounts.values))[0].tolist()]

    rewards = {}
    for name, of_rows, of_states in zip(program.rewards, rows.row_rewards, rows.state_rewards, strict=True):
        combine(of_rows, rows.first_row, of_states, 0, amounts.add)
        rewards[name] = Reward(*used(of_rows), Reward(*used(of_states)) if of_states.any() else None)
    offered = [offered[old] for old in renumber(rows.action, len(offered))[0].tolist()]
    names = ["".join(sorted(listed)) for listed in offered]
    if all(name.startswith(NUMBERED_CHOICE) for name in names):
        names = [name.removeprefix(NUMBERED_CHOICE) for name in names]
    model = Model(
        rows.first_row,
        rows.first_entry,
        rows.target[entries],
        *used(rows.chance[entries]),
        Names(count),
        *named_actions(names, rows.action, rows.first_row),
        labels=labels,
        is_partial=is_partial,
        is_from_source=True,
        variables=PackedVariables(layout, rows.words),
        rewards=rewards,
        choice_counts=None if program.is_chain else np.diff(rows.first_row),
        mixed_actions=frozenset(action for listed in offered if len(listed) > 1 for action in listed if action),
    )
    return model.with_starts(Starts(tuple(range(starts))))


def _merge_choices(rows: Rows, sets: list[frozenset[str]], amounts: Amounts) -> None:
    """Give each state of a chain one row, the mean of its choices. The `sets` of the rows' actions gain the unions."""
    counts, each = np.diff(rows.first_row), np.arange(len(rows.first_row), dtype=np.int32)
    shares = np.ones(counts.max() + 1, np.int32)
    for count in where(np.bincount(counts) > 0).tolist():
        shares[count] = amounts.id_of(fmpq(1, count))
    shares = shares[counts]
    rows.first_entry = rows.first_entry[rows.first_row]
    combine(rows.chance, rows.first_entry, shares, 1, amounts.multiply)
    rows.row_rewards = [folded(rows.first_row, earned, amounts.add) for earned in rows.row_rewards]
    for earned in rows.row_rewards:
        combine(earned, each, shares, 1, amounts.multiply)

    def united(pair: tuple[int, ...]) -> int:
        union = sets[pair[0]] | sets[pair[1]]
        if known.setdefault(union, len(sets)) == len(sets):
            sets.append(union)
        return known[union]

    known = {listed: index for index, listed in enumerate(sets)}
    rows.action, rows.first_row = folded(rows.first_row, rows.action, united), ints(each)


def with_names(model: Model, program: Program, labels: Mapping[str, Placed]) -> Model:
    """The model with its labels, and with the constants and formulas that goals may use."""
    scope = program.scope

    def mask(label: Placed) -> Bools:
        return holds_in(label.term, model.column, model.state_count, scope.notes, label.origin.place)

    masks = {**model.labels, **{name: mask(label) for name, label in labels.items()}}
    return dataclasses.replace(
        model,
        labels=dict(sorted(masks.items())),
        constants=constants_of(program),
        formulas=scope.values("formula"),
        open_constants=tuple(name for name, one in scope.declarations.items() if one.body is None),
        is_rounded=scope.notes.is_rounded,
    )


def constants_of(program: Program) -> dict[str, int | fmpq | bool]:
    values = {name: term.value for name, term in program.scope.values("constant").items() if isinstance(term, Constant)}
    return {name: value for name, value in values.items() if not isinstance(value, float)}
