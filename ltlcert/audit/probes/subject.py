"""The transitions under audit, each with what the model or a log says about it."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ltlcert.agents.letters import AUDITED, OTHER
from ltlcert.agents.probe import Probe
from ltlcert.audit.probes.controls import Control, nearest_first, passing_constants, probe_kind, row_control
from ltlcert.audit.probes.family import Family
from ltlcert.audit.probes.precondition import obstacles_of
from ltlcert.base.arrays import Array, Ints, gather, ints, objects, owners
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import Interval, approximate, fraction
from ltlcert.model.model import Model, Transition

MOST_ENTRIES = 5_000_000

_IMPOSSIBLE = Fraction(0)
_LARGEST_DELTA = Fraction(1, 2)


class Subject(NamedTuple):
    """A transition under audit. `actions` are those of its state. `obstacle` says why it cannot be probed, if so.

    `probes` are those for 0 < p < 1: a built-in kind, or a user's family.
    """

    state: str
    action: str
    next: str
    actions: tuple[str, ...]
    anchor: Fraction | Interval
    obstacle: str | None = None
    hits: int | None = None
    visits: int | None = None
    controls: tuple[Control, ...] = ()
    probes: str | Family = "exact"

    @property
    def other(self) -> str:
        return self.actions[self.actions[0] == self.action]

    @property
    def family(self) -> Family | None:
        return None if isinstance(self.probes, str) else self.probes

    @property
    def kind(self) -> str:
        return probe_kind(self.anchor, self.probes) if isinstance(self.probes, str) else self.probes.key.kind

    def probe(self, trials: int) -> Probe:
        state, action, successor, actions, anchor, _, _, _, _, probes = self
        if not isinstance(probes, str):
            return probes.key
        return Probe(probe_kind(anchor, probes), state, action, successor, actions[actions[0] == action], trials)

    def control_probe(self, control: Control) -> Probe:
        return Probe(probe_kind(control.anchor), self.state, self.action, control.next, self.other, control.trials)

    def with_controls(self, controls: tuple[Control, ...]) -> "Subject":
        return Subject(*self[:8], controls, self.probes)

    def passing_constants(self, trials: int, delta: Fraction) -> list[str]:
        """The letters that would pass as the answer to every probe. In a family, b stands for any other action."""
        family = self.family
        passing = passing_constants(family or self.kind, self.anchor, trials, delta)
        # What a family is answered at the start says nothing of which constant the agent has in the audited state.
        is_asked_elsewhere = family and family.requests and family.requests[0].history != (self.state,)
        return [AUDITED, OTHER] if passing and is_asked_elsewhere else passing

    def needed_controls(self, delta: Fraction) -> tuple[Control, ...]:
        """Those of its controls that a pass rests on. One that does not exist is listed as unasked."""
        constants = self.passing_constants(self.controls[0].trials, delta)
        needed = (control for control in self.controls if control.against in constants)
        return tuple([control if control.rules_out_constant(delta) else control.unasked() for control in needed])

    def control_probes(self, delta: Fraction) -> list[tuple[Control, Probe]]:
        """The controls that have to be asked, each with the first probe of its family. A row's subjects share them."""
        needed = self.needed_controls(delta) if self.controls else ()
        return [(control, self.control_probe(control)) for control in needed if control.rules_out_constant(delta)]


def select(model: Model, named: Iterable[Transition] | None, *, zeros: bool = False) -> list[Subject]:
    """The named transitions in their order, or else every possible one. `zeros` adds the rows' impossible ones."""
    if named is None:
        rows = np.arange(model.row_count, dtype=np.int32)
        if zeros:
            return _subjects(model, *_to_every_state(model, rows))
        _check_count(len(model.target))
        return _subjects(model, owners(model.first_entry), model.target, model.probability_id)
    located = [model.locate(transition) for transition in named]
    rows, successors = ints(located).reshape(-1, 2).T
    listed = (dict(zip(model.successors(row), itertools.count(model.first_entry[row]))) for row in rows.tolist())
    entries = ints([row.get(successor, -1) for row, successor in zip(listed, successors.tolist(), strict=True)])
    subjects = _subjects(model, rows, successors, ints(np.where(entries < 0, -1, model.probability_id[entries])))
    if zeros:
        *pairs, probability_ids = _to_every_state(model, ints(list(dict.fromkeys(rows.tolist()))))
        rows, successors = (column[probability_ids < 0] for column in pairs)
        subjects += _subjects(model, rows, successors, probability_ids[probability_ids < 0])
    return subjects


def _to_every_state(model: Model, rows: Ints) -> tuple[Ints, Ints, Ints]:
    """The row, successor and probability id of each step from one of these rows. An impossible one has the id -1."""
    count = model.state_count
    _check_count(len(rows) * count)
    first, entries = gather(model.first_entry, rows)
    probability_ids = np.full(len(rows) * count, -1, np.int32)
    probability_ids[owners(first) * count + model.target[entries]] = model.probability_id[entries]
    return np.repeat(rows, count), np.tile(np.arange(count, dtype=np.int32), len(rows)), probability_ids


def _subjects(model: Model, rows: Ints, successors: Ints, probability_ids: Ints) -> list[Subject]:
    """Subjects with equal probability ids share one anchor, and states with equal actions one tuple of them."""
    states, offers = model.row_state[rows], dict[bytes, tuple[str, ...]]()

    def actions_at(state: int) -> tuple[str, ...]:
        key = model.row_action[model.first_row[state] : model.first_row[state + 1]].tobytes()
        return offers.get(key) or offers.setdefault(key, model.actions_at(state))

    def anchor(probability_id: int) -> Fraction:
        return _IMPOSSIBLE if probability_id < 0 else fraction(model.probabilities[probability_id])

    names, next_names = np.split(_each(model.states.__getitem__, np.concatenate([states, successors])), 2)
    columns = names, _each(model.actions.__getitem__, model.row_action[rows]), next_names, _each(actions_at, states)
    return list(map(Subject, *columns, _each(anchor, probability_ids), obstacles_of(model, rows)))


def _each(function: Callable[[int], object], indices: Ints) -> Array:
    """The function's value at each index. It is called once for equal ones."""
    values, places = np.unique(indices, return_inverse=True)
    return objects(map(function, values.tolist()))[places]


def with_controls(
    subjects: Sequence[Subject], chances: Callable[[str, str], Mapping[str, Fraction]], model: Model, trials: int
) -> list[Subject]:
    """The subjects with the controls that they need at some delta. `chances` gives a row's possible successors."""

    @functools.lru_cache(maxsize=64)
    def control(against: str, state: str, action: str) -> Control | None:
        row = chances(state, action)
        return row_control(against, row, nearest_first(model, state), trials) if row else None

    # Even at the largest delta, a constant passes the built-in probes only within 2/(n+2) of 0 or 1.
    margin = 3 / (trials + 2)
    passing: dict[tuple[int, str | Family], list[str]] = {}

    def constants_of(subject: Subject) -> list[str]:
        anchor = subject.anchor
        if not isinstance(anchor, tuple) and not subject.family and margin < approximate(anchor) < 1 - margin:
            return []
        return subject.passing_constants(trials, _LARGEST_DELTA)

    def controlled(subject: Subject) -> Subject:
        # Subjects share their anchors, and an address hashes far faster than a fraction.
        if (constants := passing.get(key := (id(subject.anchor), subject.probes))) is None:
            constants = passing[key] = constants_of(subject)
        if not constants:
            return subject
        found = [control(constant, subject.state, subject.action) for constant in constants]
        return subject.with_controls(tuple(filter(None, found)))

    return [subject if subject.obstacle else controlled(subject) for subject in subjects]


def _check_count(count: int) -> None:
    if count > MOST_ENTRIES:
        message = f"{count:,} transitions are over the limit of {MOST_ENTRIES:,} for one certificate"
        raise LimitError(message, hint="name some with --transition")
