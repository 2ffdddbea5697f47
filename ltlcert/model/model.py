"""A decision process with the names that its author gave it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Bools, Ints, gather, ints, where
from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.numbers import ONE, ZERO, fraction
from ltlcert.model.mdp import Mdp, pack_rows
from ltlcert.model.names import Names, normal


class Transition(NamedTuple):
    state: str
    action: str
    next: str

    def __str__(self) -> str:
        return f"({self.state}, {self.action}, {self.next})"


@dataclass(frozen=True, eq=False, repr=False)
class Model(Mdp):
    """A finite Markov decision process without rewards.

    Every state has a row, no state has two rows for one action, and no row lists a successor twice.

    `hub` is set only in a planner's beliefs. It is a state that goals do not see and that takes no time: all rows
    that are uniform over the states lead to it, so that the uniform row is stored once.
    """

    states: Names
    actions: Names
    row_action: Ints
    initial: int = 0
    labels: Mapping[str, Bools] = field(default_factory=dict)
    layout: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    hub: int | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.state_count} states, {self.row_count} rows, {len(self.target)} transitions>"

    def action_of(self, row: int) -> str:
        return self.actions[self.row_action[row]]

    def actions_at(self, state: int) -> tuple[str, ...]:
        return tuple(map(self.action_of, self.rows(state)))

    def find_label(self, name: str) -> str | None:
        """The model's own spelling of a label, whose accents may be in another Unicode form."""
        return name if name in self.labels else next((own for own in self.labels if normal(own) == normal(name)), None)

    def label(self, name: str) -> Bools:
        own = self.find_label(name)
        if own is None:
            raise InputError(f'unknown label "{name}"', hint=nearest(name, self.labels))
        return self.labels[own]

    def find_row(self, state: int, action: str) -> int | None:
        index = self.actions.find(action)
        return next((row for row in self.rows(state) if self.row_action[row] == index), None)

    def locate(self, transition: Transition, place: Place | None = None) -> tuple[int, int]:
        """The row of a transition and the index of its successor, which may be an impossible one."""
        state = self.states.index(transition.state, "state", place)
        row = self.find_row(state, transition.action)
        if row is None:
            message = f'state "{transition.state}" has no action "{transition.action}"'
            raise InputError(message, place, nearest(transition.action, self.actions_at(state)))
        return row, self.states.index(transition.next, "state", place)

    def transition(self, row: int, successor: int) -> Transition:
        return Transition(self.states[self.row_state[row]], self.action_of(row), self.states[successor])

    def probability(self, state: str, action: str, next: str) -> Fraction:
        row, successor = self.locate(Transition(state, action, next))
        return fraction(dict(self.entries(row)).get(successor, ZERO))

    def starting_at(self, state: str) -> "Model":
        return dataclasses.replace(self, initial=self.states.index(state, "state"))

    def with_rows(self, changed: Mapping[int, Mapping[int, fmpq]]) -> "Model":
        """A copy in which the given rows have new distributions."""
        first_entry, target, weight, added = pack_rows(changed.values())
        source = np.arange(self.row_count, dtype=np.int32)
        source[list(changed)] = self.row_count + np.arange(len(changed))
        first, entries = gather(np.concatenate([self.first_entry[:-1], first_entry + len(self.target)]), source)
        return dataclasses.replace(
            self,
            first_entry=first,
            target=np.concatenate([self.target, target])[entries],
            weight=ints(np.concatenate([self.weight, weight + len(self.probabilities)])[entries]),
            probabilities=[*self.probabilities, *added],
        )

    def restarting(self) -> "Model":
        """A copy in which every absorbing state leads back to the initial one."""
        starts = self.first_entry[:-1]
        row_stays = (np.diff(self.first_entry) == 1) & (self.target[starts] == self.row_state)
        absorbing = np.logical_and.reduceat(row_stays, self.first_row[:-1])
        return self.with_rows({row: {self.initial: ONE} for row in where(absorbing[self.row_state]).tolist()})

    def to_json(self) -> dict[str, Any]:
        """The model in the native format."""
        names = list(self.states)
        document: dict[str, Any] = {"format": 1, "initial": names[self.initial]}
        if self.labels:
            document["labels"] = {label: [names[s] for s in where(holds)] for label, holds in self.labels.items()}
        if self.layout:
            document["layout"] = {name: list(position) for name, position in self.layout.items()}
        document["transitions"] = {
            name: {self.action_of(row): {names[t]: str(p) for t, p in self.entries(row)} for row in self.rows(state)}
            for state, name in enumerate(names)
        }
        return document
