"""A decision process with the names that its author gave it."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Ints, gather, grouped, ints, objects, owners, where
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import ONE, ZERO, fraction
from ltlcert.base.showing import html_table, listing
from ltlcert.base.typography import normal
from ltlcert.expressions.printing import valuation_text
from ltlcert.expressions.tree import LabelName, Name, Term
from ltlcert.model.guide import Guidance, NeedsWholeModel
from ltlcert.model.mdp import Mdp, picked_rows
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.variables import (
    StateLike,
    Valuation,
    Variables,
    is_numbered,
    parse_valuation,
    with_values,
)


class Transition(NamedTuple):
    state: str
    action: str
    next: str

    def __str__(self) -> str:
        return f"({self.state}, {self.action}, {self.next})"


def transition_of(names: object, model: "Model") -> Transition:
    """A transition as a caller gives it. A state may be given by its values, in a mapping or as `{x=1, y=2}`."""

    def name_of(state: object) -> str:
        if isinstance(state, str) and state.startswith("{") and state not in model.states:
            state = parse_valuation(state)
        return model.state_name(state) if isinstance(state, Mapping) else str(state)

    listed = [] if isinstance(names, str | Mapping) or not isinstance(names, Iterable) else list(names)
    if len(listed) != 3:
        raise InputError(f"a transition is (state, action, next), not {names!r}")
    return Transition(name_of(listed[0]), str(listed[1]), name_of(listed[2]))


class Starts(NamedTuple):
    """Initial states, and the chance of each if their source has a distribution."""

    states: tuple[int, ...]
    chances: tuple[fmpq, ...] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model(Mdp):
    """A finite Markov decision process.

    Every state has a row, no state has two rows for one action, and no row lists a successor twice.

    `several_starts` is set if more than one state is initial, and `initial` is then the first of them. `constants` and
    `formulas` are those of a PRISM or JANI source, and `is_rounded` says that it has an irrational number.
    One that `is_partial` was not built beyond the states that decide some properties. One that `is_guided` has
    only the states that one policy reaches and the rows that it plays, which its `guidance` records.
    One that `is_from_source` was built for a command that names a PRISM or JANI file, so no user holds its numbers.

    `split_actions` has, for an action that its source offers twice in a state, the names that those choices got.
    `mixed_actions` are those that a chain draws among others in some state, so that no row stands for them alone.
    `choice_counts` has the number of choices in each state of a built MDP, where a choice may be named by its place.
    `logged_visits` is set if the probabilities are the frequencies in a log: for each row, how many steps they count.
    `not_markov` then has the rows that fail the log's test for being Markov, each with the evidence.
    `guessed` has the rows of a recovered model that are not known to be the agent's belief.

    `hub` is set only in a planner's beliefs. It is a state that goals do not see and that takes no time: all rows
    that are uniform over the states lead to it, so that the uniform row is stored once. There, too, the arrays of
    `variables` may stop short of the states that only the planner knows.
    """

    # How `storage.decoding` reads back what `to_json` gives. It is a name, because the reader imports this module.
    json_reader: ClassVar[str] = "ltlcert.formats.json_model:model_from_json"

    states: Names
    actions: Names
    row_action: Ints
    initial: int = 0
    labels: Mapping[str, Bools] = field(default_factory=dict)
    layout: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    hub: int | None = None
    several_starts: Starts | None = None
    variables: Variables = field(default_factory=dict)
    constants: Mapping[str, int | fmpq | bool] = field(default_factory=dict)
    rewards: Rewards = field(default_factory=dict)
    split_actions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    logged_visits: tuple[int, ...] | None = None
    not_markov: Mapping[int, str] = field(default_factory=dict)
    guessed: frozenset[int] = frozenset()
    mixed_actions: frozenset[str] = frozenset()
    choice_counts: Ints | None = None
    formulas: Mapping[str, Term] = field(default_factory=dict)
    open_constants: tuple[str, ...] = ()
    is_rounded: bool = False
    # It has one row in each state, and is written as a DTMC where a format has that type.
    is_chain: bool = False
    is_partial: bool = False
    is_from_source: bool = False
    is_guided: bool = False
    guidance: Guidance | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.state_count} states, {self.row_count} rows, {len(self.target)} transitions>"

    def _repr_html_(self) -> str:
        starts = listing((self.states[state] for state in self.initial_states), len(self.initial_states))
        named = {kind: getattr(self, kind) for kind in ("states", "actions", "labels", "rewards")}
        ranges = (
            name if values.dtype == np.bool_ else f"{name} ({values.min()} to {values.max()})"
            for name, values in self.variables.items()
        )
        rows = [("initial", starts), *((kind, listing(names, len(names))) for kind, names in named.items())]
        rows.append(("variables", listing(ranges, len(self.variables))))
        return html_table(repr(self)[1:-1], [row for row in rows if row[1]])

    @property
    def starts(self) -> Starts:
        return self.several_starts or Starts((self.initial,), (ONE,))

    @property
    def initial_states(self) -> tuple[int, ...]:
        return self.starts.states

    def action_of(self, row: int) -> str:
        return self.actions[self.row_action[row]]

    def actions_at(self, state: int) -> tuple[str, ...]:
        return tuple(map(self.action_of, self.rows(state)))

    def state_index(self, state: str | int | Mapping[str, int | bool], place: Place | None = None) -> int:
        """The index of a state, given by its name or by the values of enough variables to single it out."""
        if not isinstance(state, Mapping) or self.states.are_valuations:
            return self.states.index(state, "state", place)
        if self.is_guided:
            raise NeedsWholeModel.to(f"tell how many states have {{{valuation_text(state)}}}")
        matches = np.ones(min(map(len, self.variables.values()), default=self.state_count), np.bool_)
        for name, value in state.items():
            matches &= self._has_value(name, value, place)
        count, wanted = np.count_nonzero(matches), f"{{{valuation_text(state)}}}"
        if count == 0:
            raise InputError(f"no state has {wanted}", place)
        first = int(matches.argmax())
        if count > 1:
            names = self.states[first], self.states[first + 1 + int(matches[first + 1 :].argmax())]
            one, other = (with_values(name, {name: self.valuation(name)} if state else {}) for name in names)
            hint = "give more variables, or the state's name" if len(state) < len(self.variables) else "give its name"
            raise InputError(f"{count:,} states have {wanted}, such as {one} and {other}", place, hint)
        return first

    def state_name(self, state: StateLike) -> str:
        return self.states[self.state_index(state)]

    def _has_value(self, variable: str, value: object, place: Place | None) -> Bools:
        values = next((array for key, array in self.variables.items() if normal(key) == normal(str(variable))), None)
        if values is None:
            hint = nearest(str(variable), self.variables) if self.variables else "the model has no variables"
            raise InputError(f'unknown variable "{variable}"', place, hint)
        is_boolean, is_truth = values.dtype == np.bool_, isinstance(value, bool | np.bool_)
        if is_boolean != is_truth or not (is_truth or isinstance(value, int | np.integer)):
            kind = "true or false" if is_boolean else "a whole number"
            raise InputError(f'"{variable}" is {kind}, not {str(value).lower() if is_truth else repr(value)}', place)
        return np.asarray(values == value)

    def find_label(self, name: str) -> str | None:
        """The label's name as the model spells it, whose accents may be in another Unicode form."""
        return name if name in self.labels else next((key for key in self.labels if normal(key) == normal(name)), None)

    def label(self, name: str) -> Bools:
        key = self.find_label(name)
        if key is None:
            raise InputError(f'unknown label "{name}"', hint=nearest(name, self.labels))
        return self.labels[key]

    def column(self, name: Name | LabelName) -> Array:
        """The values of a typed term's variable or label."""
        if isinstance(name, Name) and name.name not in self.variables:
            raise InputError(f'unknown variable "{name.name}"', hint=nearest(name.name, self.variables))
        return self.variables[name.name] if isinstance(name, Name) else self.label(name.name)

    def find_reward(self, name: str, place: Place | None = None) -> Reward:
        found = next((reward for key, reward in self.rewards.items() if normal(key) == normal(name)), None)
        if found is None:
            hint = nearest(name, self.rewards) if self.rewards else "the model has no rewards"
            raise InputError(f'unknown reward "{name}"', place, hint)
        return found

    def find_row(self, state: int, action: object) -> int | None:
        index = self.actions.find(action)
        return next((row for row in self.rows(state) if self.row_action[row] == index), None)

    def locate(self, transition: Transition, place: Place | None = None) -> tuple[int, int]:
        """The row of a transition and the index of its successor, which may be an impossible one."""
        state = self.states.index(transition.state, "state", place)
        row = self.find_row(state, transition.action)
        if row is None:
            message = f'state "{transition.state}" has no action "{transition.action}"'
            raise InputError(message, place, nearest(str(transition.action), self.actions_at(state)))
        return row, self.states.index(transition.next, "state", place)

    def possible(self, state: StateLike, action: str) -> list[str]:
        """The successors of a row, or none if the model has no such row."""
        index = self.state_index(state) if isinstance(state, Mapping) else self.states.find(state)
        row = None if index is None else self.find_row(index, action)
        return [] if row is None else [self.states[successor] for successor in self.successors(row)]

    def transition(self, row: int, successor: int) -> Transition:
        return Transition(self.states[self.row_state[row]], self.action_of(row), self.states[successor])

    def probability(self, state: StateLike, action: str, next: StateLike) -> Fraction:
        row, successor = self.locate(Transition(self.state_name(state), action, self.state_name(next)))
        return fraction(dict(self.entries(row)).get(successor, ZERO))

    def reward(self, name: str, state: StateLike, action: str) -> Fraction:
        """What playing the action in the state earns."""
        row, _ = self.locate(Transition(self.state_name(state), action, self.state_name(state)))
        return fraction(self.find_reward(name)[row])

    def valuation(self, state: StateLike) -> Valuation:
        """The value of each variable in the state."""
        index = self.state_index(state)
        return {name: values[index].item() for name, values in self.variables.items()}

    def valuations(self, states: Iterable[str]) -> dict[str, Valuation]:
        """The valuations of those of the states whose names are numbers, and so say nothing to a reader."""
        if not self.variables:
            return {}
        numbered = [name for name in dict.fromkeys(states) if is_numbered(name)]
        indices = ints([self.states.index(name, "state") for name in numbered])
        rows = zip(*(values[indices].tolist() for values in self.variables.values()), strict=True)
        return {name: dict(zip(self.variables, row, strict=True)) for name, row in zip(numbered, rows, strict=True)}

    def starting_at(self, state: StateLike) -> "Model":
        return self.with_starts(Starts((self.state_index(state),)))

    def with_starts(self, starts: Starts) -> "Model":
        several = starts if len(starts.states) > 1 else None
        return dataclasses.replace(self, initial=starts.states[0], several_starts=several)

    def renumbered(self, order: Ints) -> "Model":
        """The same model, in which the state `order[n]` is called n. Successors are listed in rising order."""
        number_of = ints(np.argsort(order))
        first_row, rows = gather(self.first_row, order)
        first_entry, entries = gather(self.first_entry, rows)
        place_of = np.argsort(rows) if self.not_markov or self.guessed else rows
        entries = entries[np.lexsort([number_of[self.target[entries]], owners(first_entry)])]
        return dataclasses.replace(
            self,
            first_row=first_row,
            first_entry=first_entry,
            target=number_of[self.target[entries]],
            probability_id=self.probability_id[entries],
            states=Names(self.state_count),
            row_action=self.row_action[rows],
            labels={name: holds[order] for name, holds in self.labels.items()},
            layout={str(number_of[self.state_index(name)]): position for name, position in self.layout.items()},
            variables={name: values[order] for name, values in self.variables.items()},
            rewards={name: reward.reordered(rows, order) for name, reward in self.rewards.items()},
            choice_counts=None if self.choice_counts is None else self.choice_counts[order],
            logged_visits=self.logged_visits and tuple(self.logged_visits[row] for row in rows.tolist()),
            not_markov={int(place_of[row]): evidence for row, evidence in self.not_markov.items()},
            guessed=frozenset(place_of[list(self.guessed)].tolist()),
        ).with_starts(self.starts._replace(states=tuple(number_of[list(self.initial_states)].tolist())))

    def with_rows(self, changed: Mapping[int, Mapping[int, fmpq]]) -> "Model":
        """A copy in which the given rows have new distributions."""
        source = np.arange(self.row_count, dtype=np.int32)
        source[list(changed)] = self.row_count + np.arange(len(changed))
        first_entry, target, probability_id, probabilities = picked_rows(self, changed.values(), source)
        return dataclasses.replace(
            self,
            first_entry=first_entry,
            target=target,
            probability_id=probability_id,
            probabilities=probabilities,
            logged_visits=None,
            not_markov={},
        )

    def restarting(self) -> "Model":
        """A copy in which every absorbing state leads back to the first initial one."""
        return self.renewed(self.renewal(restart=True))

    def resetting(self) -> "Model":
        """A copy in which every absorbing state leads to the initial distribution."""
        return self.renewed(self.renewal(reset=True))

    def renewal(self, *, restart: bool = False, reset: bool = False) -> Starts | None:
        """Where `restart` or `reset` sends the absorbing states."""
        if restart and reset:
            raise InputError("restart and reset exclude each other")
        if self.is_guided and (restart or reset):
            raise NeedsWholeModel.to("tell which states are absorbing")
        states, chances = self.starts
        several = f"{len(states):,} initial states"
        if restart and len(states) > 1:
            warn(f"restart leads to {self.states[self.initial]}, the first of {several}; reset leads to all of them")
        if reset and chances is None:
            warn(f"the model gives its {several} no distribution, so reset makes them equally likely")
        if reset:
            return Starts(states, chances or (ONE / len(states),) * len(states))
        return Starts((self.initial,), (ONE,)) if restart else None

    def renewed(self, renewal: Starts | None) -> "Model":
        """The model in which every absorbing state leads to `renewal`, if there is one."""
        if renewal is None or renewal.chances is None:
            return self
        onward = dict(zip(renewal.states, renewal.chances, strict=True))
        changed = dict.fromkeys(where(self.absorbing()[self.row_state]).tolist(), onward)
        visits = self.logged_visits and tuple(0 if row in changed else n for row, n in enumerate(self.logged_visits))
        return dataclasses.replace(self.with_rows(changed), logged_visits=visits, not_markov=self.not_markov)

    def absorbing(self) -> Bools:
        row_stays = (np.diff(self.first_entry) == 1) & (self.target[self.first_entry[:-1]] == self.row_state)
        return np.logical_and.reduceat(row_stays, self.first_row[:-1])

    def to_json(self) -> dict[str, Any]:
        """The model in the native format."""
        return self.json_head() | {"transitions": dict(self.json_transitions())}

    def json_transitions(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The items of the native format's "transitions", one at a time, so that a large model can be streamed."""
        texts = objects(map(str, self.probabilities))[self.probability_id]
        entries = zip(objects(self.states)[self.target], texts, strict=True)
        return self._by_state(map(dict, grouped(entries, self.first_entry)))

    def json_head(self) -> dict[str, Any]:
        """All of the native format but the transitions."""
        names = objects(self.states)
        parts = {
            "initial_states": self.several_starts and self._named_starts(str),
            "labels": {label: names[holds].tolist() for label, holds in self.labels.items()},
            "layout": {name: list(position) for name, position in self.layout.items()},
            "variables": {x: dict(zip(names, values.tolist(), strict=True)) for x, values in self.variables.items()},
            "rewards": {name: self._earnings(reward) for name, reward in self.rewards.items()},
            "logged_visits": self.logged_visits and dict(self._by_state(self.logged_visits)),
            "not_markov": [[*self.transition(row, 0)[:2], evidence] for row, evidence in self.not_markov.items()],
            "guessed": [list(self.transition(row, 0)[:2]) for row in sorted(self.guessed)],
        }
        return {"format": 1, "initial": names[self.initial]} | {key: part for key, part in parts.items() if part}

    def _by_state(self, of_rows: Iterable[Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each state's name, with the values of its rows under their actions' names."""
        rows = zip(objects(self.actions)[self.row_action], of_rows, strict=True)
        return zip(self.states, map(dict, grouped(rows, self.first_row)), strict=True)

    def _earnings(self, reward: Reward) -> dict[str, str | dict[str, str]]:
        """The reward by state and action, without its zeros. Those of states stand apart, unless a state has both."""
        states = self._by_state(objects(map(str, reward.values))[reward.value_id])
        nonzero = ((state, {x: text for x, text in offers.items() if text != "0"}) for state, offers in states)
        earnings: dict[str, str | dict[str, str]] = {state: offers for state, offers in nonzero if offers}
        if of_states := reward.of_states:
            earns = of_states.is_earned
            if not (earns[self.row_state] & reward.of_actions(self.row_state).is_earned).any():
                earnings |= {self.states[state]: str(of_states[state]) for state in where(earns).tolist()}
        return earnings

    def _named_starts(self, number: Callable[[fmpq], object]) -> list[str] | dict[str, object]:
        names, chances = [self.states[state] for state in self.initial_states], self.starts.chances
        return dict(zip(names, map(number, chances), strict=True)) if chances else names

    def to_networkx(self) -> Any:
        """A MultiDiGraph with an edge for each transition, which `model_from_networkx` reads back exactly.

        A graph lists a node's edges by their targets, so each edge has its `index` among the model's entries.
        """
        import networkx

        names = list(self.states)
        graph = networkx.MultiDiGraph(
            initial=self._named_starts(fraction) if self.several_starts else names[self.initial],
            actions=list(self.actions),
            labels=list(self.labels),
            constants={name: fraction(v) if isinstance(v, fmpq) else v for name, v in self.constants.items()},
        )
        for state, name in enumerate(names):
            labels = [label for label, holds in self.labels.items() if holds[state]]
            position = {"pos": self.layout[name]} if name in self.layout else {}
            graph.add_node(name, labels=labels, variables=self.valuation(name), **position)
        probabilities = objects(map(fraction, self.probabilities))[self.probability_id]
        rewards = {name: objects(map(fraction, r.values))[r.value_id] for name, r in self.rewards.items()}
        for entry, row in enumerate(owners(self.first_entry).tolist()):
            action = self.action_of(row)
            data = {"action": action, "probability": probabilities[entry], "index": entry}
            data |= {"rewards": {name: of_rows[row] for name, of_rows in rewards.items()}} if rewards else {}
            graph.add_edge(names[self.row_state[row]], names[self.target[entry]], action, **data)
        return graph
