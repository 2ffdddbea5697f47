"""The transitions under audit, each with what the model or a log says about it."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from ltlcert.agents.letters import AUDITED, OTHER
from ltlcert.agents.probe import Probe
from ltlcert.audit.probes.controls import Control, constant_losses, nearest_first, probe_kind, row_control
from ltlcert.audit.probes.family import Family
from ltlcert.audit.probes.precondition import obstacle_of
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
        return Probe(self.kind, *self[:3], self.other, trials) if isinstance(self.probes, str) else self.probes.key

    def control_probe(self, control: Control) -> Probe:
        return Probe(probe_kind(control.anchor), self.state, self.action, control.next, self.other, control.trials)

    def passing_constants(self, trials: int, delta: Fraction) -> list[str]:
        """The letters that would pass as the answer to every probe. In a family, b stands for any other action."""
        family, limit = self.family, fmpq(*delta.as_integer_ratio())
        passing = [x for x, loss in constant_losses(family or self.kind, self.anchor, trials).items() if loss <= limit]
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
    state_name = functools.cache(model.states.__getitem__)
    actions_at = functools.cache(model.actions_at)
    probability = functools.cache(lambda probability_id: fraction(model.probabilities[probability_id]))

    def row_subjects(row: int, successors: Iterable[int] | None) -> Iterator[Subject]:
        state = int(model.row_state[row])
        name, actions, obstacle = state_name(state), actions_at(state), obstacle_of(model, row)
        action = actions[row - model.first_row[state]]
        span = slice(model.first_entry[row], model.first_entry[row + 1])
        probability_ids = dict(zip(model.target[span].tolist(), model.probability_id[span].tolist(), strict=True))
        for successor in probability_ids if successors is None else successors:
            anchor = probability(probability_ids[successor]) if successor in probability_ids else _IMPOSSIBLE
            yield Subject(name, action, state_name(successor), actions, anchor, obstacle)

    if named is None:
        _check_count(model.row_count * model.state_count if zeros else len(model.target))
        successors = range(model.state_count) if zeros else None
        return [subject for row in range(model.row_count) for subject in row_subjects(row, successors)]
    located = [model.locate(transition) for transition in named]
    subjects = [subject for row, successor in located for subject in row_subjects(row, [successor])]
    if zeros:
        rows = dict.fromkeys(row for row, _ in located)
        _check_count(len(rows) * model.state_count)
        everything = (subject for row in rows for subject in row_subjects(row, range(model.state_count)))
        subjects += [subject for subject in everything if subject.anchor == 0]
    return subjects


def with_controls(
    subjects: Iterable[Subject], chances: Callable[[str, str], Mapping[str, Fraction]], model: Model, trials: int
) -> list[Subject]:
    """The subjects with the controls that they need at some delta. `chances` gives a row's possible successors."""

    @functools.lru_cache(maxsize=64)
    def control(against: str, state: str, action: str) -> Control | None:
        row = chances(state, action)
        return row_control(against, row, nearest_first(model, state), trials) if row else None

    # Even at the largest delta, a constant passes the built-in probes only within 2/(n+2) of 0 or 1.
    margin = 3 / (trials + 2)

    def controlled(subject: Subject) -> Subject:
        anchor = subject.anchor
        if not isinstance(anchor, tuple) and not subject.family and margin < approximate(anchor) < 1 - margin:
            return subject
        constants = subject.passing_constants(trials, _LARGEST_DELTA)
        controls = tuple(filter(None, (control(constant, subject.state, subject.action) for constant in constants)))
        return subject._replace(controls=controls) if controls else subject

    return [subject if subject.obstacle else controlled(subject) for subject in subjects]


def _check_count(count: int) -> None:
    if count > MOST_ENTRIES:
        message = f"{count:,} transitions are over the limit of {MOST_ENTRIES:,} for one certificate"
        raise LimitError(message, hint="name some with --transition")
