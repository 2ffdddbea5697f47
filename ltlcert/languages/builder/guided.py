"""Build only the states of a program that a policy reaches, and the rows that it plays.

The states are not numbered as in the whole model, so they are named by their variables. The actions have the names
that they have there.
"""

import collections
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ltlcert.base.arrays import Array, gather, ints, offsets
from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.typography import normal
from ltlcert.expressions.printing import valuation_text
from ltlcert.expressions.tree import TRUE, constant
from ltlcert.expressions.typed import apply
from ltlcert.languages.builder.build import Built, Rows, assembled, explored, with_names
from ltlcert.languages.builder.compiled import Tables
from ltlcert.languages.builder.watch import Watch
from ltlcert.languages.program import Placed, Program, Variable
from ltlcert.model.actions import warn_of_split
from ltlcert.model.guide import Guidance, Guide, NeedsWholeModel, Unreached
from ltlcert.model.model import Model
from ltlcert.model.names import INITIAL, NUMBERED_CHOICE, Names
from ltlcert.model.variables import Valuation, Variables, parse_valuation
from ltlcert.native.guided.worlds import ProgramWorld

_NUMBER = "0|[1-9][0-9]*"


def can_be_guided(program: Program) -> bool:
    """False for a chain, and where an action's name depends on what is offered in states that may not be reached.

    That is so if `send_1` is an action beside a `send` that may be offered twice, and for ltlcert's own exports.
    """
    actions = {normal(moves.action) for moves in program.synchronisations}
    counts = collections.Counter[str]()
    for action, parts in program.synchronisations:
        counts[normal(action)] += max(map(len, parts), default=0)
    stems = (found[1] for action in actions if (found := re.fullmatch(rf"(.+)_(?:{_NUMBER})", action)))
    may_clash = any(counts[stem] > 1 or stem.isdecimal() for stem in stems)
    return not (program.is_chain or may_clash or any(action.startswith(NUMBERED_CHOICE) for action in actions))


def build_guided(
    program: Program,
    guide: Guide,
    max_states: int,
    labels: Mapping[str, Placed],
    stop: Placed | None = None,
    start: Valuation | None = None,
) -> Built:
    """As `build`, for a program that `can_be_guided`. The `guide` is a `Markov`, and is not asked where `stop` holds.

    The model `is_guided`, and `open_agent` with the same `Markov` has its policy without asking again. Play begins in
    the initial states, or in the one whose variables are `start`.
    """
    if start is not None:
        labels = {INITIAL: _initial_condition(program), **labels}
        values = whole_valuation(program.variables, start, None)
        variables = [variable._replace(start=int(values[variable.term.name])) for variable in program.variables]
        program = program._replace(variables=variables, initial=program.initial._replace(term=TRUE))
    walk = _Walk(program, guide, max_states)
    found = explored(program, max_states, stop, walk.explore)
    model = walk.completed(assembled(found._replace(actions=list(walk.actions)), stop))
    if stop is None and walk.first_split:
        state = int((walk.offer_of == walk.first_split[0]).argmax())
        action = walk.first_split[1]
        warn_of_split(model.states[state], action, list(walk.split[action]), Place(program.file))
    return Built(with_names(model, found.program, labels), found.lost_rewards)


class _Walk:
    """One exploration with the guide. `actions` numbers the names that the choices have in the whole model."""

    def __init__(self, program: Program, guide: Guide, max_states: int) -> None:
        self._program, self._guide, self._max_states = program, guide, max_states

    def explore(self, tables: Tables, watch: Watch, starts: Array) -> Rows:
        self._written, self.actions = list(map(normal, tables.actions)), {"": 0}
        self._offers: list[list[int]] = []
        self.split: dict[str, dict[str, None]] = {}
        self.first_split: tuple[int, str] | None = None
        is_boolean = {variable.term.name: variable.term.type == "bool" for variable in self._program.variables}
        world = ProgramWorld(tables, watch, starts.ravel(), is_boolean, self._name_offer)
        watch.doing = world.doing
        try:
            guidance = self._guide.explore(world, range(len(starts)), self._max_states)
        finally:
            del watch.doing
        # The function cannot change before it is checked, and asking it again would keep the table of states alive.
        self._guidance: Guidance = guidance._replace(recheck=None)
        records, keys, self.offer_of = world.built()
        rows = Rows.of(list(records))
        # The rows are in the order in which they were first played.
        if (keys[1:] < keys[:-1]).any():
            order = ints(np.argsort(keys, kind="stable"))
            keys, (rows.first_entry, entries) = keys[order], gather(rows.first_entry, order)
            rows.target, rows.chance = rows.target[entries], rows.chance[entries]
            rows.row_rewards = [earned[order] for earned in rows.row_rewards]
        counts, place = np.bincount(keys >> 32), keys.astype(np.int32)
        place += np.repeat(offsets(list(map(len, self._offers)))[self.offer_of], counts)
        rows.first_row, rows.action = offsets(counts), ints([x for offer in self._offers for x in offer])[place]
        return rows

    def _name_offer(self, written: tuple[int, ...]) -> tuple[str, ...]:
        """The names that `named_actions` and `with_distinct_actions` give to the choices with these actions."""
        names = [self._written[action] if action > 0 else str(place) for place, action in enumerate(written)]
        counts, times = collections.Counter(names), collections.Counter[str]()
        for place, name in enumerate(names):
            if counts[name] > 1:
                times[name] += 1
                names[place] = f"{name}_{times[name]}"
                self.split.setdefault(name, {})[names[place]] = None
                self.first_split = self.first_split or (len(self._offers), name)
        # A lone choice without an action stays as it is, since that marks a deadlock or a state where the build stops.
        is_bare = len(written) == 1 and written[0] <= 0
        self._offers.append([*written] if is_bare else [self.actions.setdefault(x, len(self.actions)) for x in names])
        return tuple(names)

    def completed(self, model: Model) -> Model:
        is_played = model.actions.__contains__
        return dataclasses.replace(
            model,
            states=ValuationNames(model.state_count, model.variables, self._program.variables),
            actions=_PlayedActions(model.actions, [normal(moves.action) for moves in self._program.synchronisations]),
            split_actions={action: tuple(filter(is_played, names)) for action, names in self.split.items()},
            choice_counts=ints(list(map(len, self._offers)))[self.offer_of],
            is_guided=True,
            guidance=self._guidance,
        )


class _PlayedActions(Names):
    """The actions that are played. Others that the source can give a choice are `Unreached`, and not unknown."""

    def __init__(self, played: Names, written: Sequence[str]) -> None:
        super().__init__(played)
        self._written = dict.fromkeys(filter(None, written))

    def index(self, name: object, kind: str = "name", place: Place | None = None) -> int:
        text = normal(str(name))
        stem = re.sub(rf"_(?:{_NUMBER})$", "", text)
        if text not in self and any(x in self._written or re.fullmatch(_NUMBER, x) for x in (text, stem)):
            raise Unreached(f'the agent never plays "{text}"', place)
        return super().index(name, kind, place) if text in self else Names(self._written).index(name, kind, place)


class ValuationNames(Names):
    """States that are named like `{x=1, fell=false}`. A name is made when it is read."""

    are_valuations = True

    def __init__(self, count: int, columns: Variables, variables: Sequence[Variable]) -> None:
        super().__init__(count)
        self._columns, self._variables = columns, variables

    @property
    def are_numbers(self) -> bool:
        return False

    def __getitem__(self, index: int) -> str:
        return f"{{{valuation_text({name: column[index].item() for name, column in self._columns.items()})}}}"

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def find(self, name: object) -> int | None:
        try:
            return self.index(name)
        except InputError:
            return None

    def index(self, name: object, kind: str = "name", place: Place | None = None) -> int:
        """`name` may also be the values of the variables."""
        if not isinstance(name, Mapping):
            if (text := str(name)).isdecimal():
                raise NeedsWholeModel.to(f"find the {kind} {text}")
            if not text.startswith("{"):
                raise InputError(f'unknown {kind} "{text}"', place, f"name it by its variables, as in {self[0]}")
            name = parse_valuation(text) if text != "{}" else {}
        values = whole_valuation(self._variables, name, place)
        found = np.arange(len(self))
        for number, (variable, value) in enumerate(values.items()):
            column = self._columns[variable]
            found = found[column[found] == value] if number else np.flatnonzero(column == value)
        if not len(found):
            raise Unreached(f"the agent never reaches the state {{{valuation_text(values)}}}", place)
        return int(found[0])


def whole_valuation(variables: Sequence[Variable], given: Valuation, place: Place | None) -> Valuation:
    """The values under the names that the source gives to its variables."""
    values = {normal(name): value for name, value in given.items()}
    known = {normal(variable.term.name): variable for variable in variables}
    shown = f"{{{valuation_text(given)}}}"
    for name, value in values.items():
        if name not in known:
            raise InputError(f'unknown variable "{name}"', place, nearest(name, known))
        if (known[name].term.type == "bool") != isinstance(value, bool) or not known[name].allows(value):
            raise InputError(f"no state has {shown}", place)
    if len(values) < len(known):
        raise NeedsWholeModel.to(f"find the state {shown}")
    return {variable.term.name: values[name] for name, variable in known.items()}


def _initial_condition(program: Program) -> Placed:
    fixed = [
        (v.term, bool(v.start) if v.term.type == "bool" else v.start) for v in program.variables if v.start is not None
    ]
    term = apply("&", program.initial.term, *(apply("=", name, constant(value)) for name, value in fixed))
    return program.initial._replace(term=term)
