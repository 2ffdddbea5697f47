"""What an audit takes from goal files: a family to ask at every transition, and the rows that a goal needs."""

import os
from collections.abc import Mapping, Sequence
from fractions import Fraction

from ltlcert.audit.probes.family import NO_FAMILY, TOO_WIDE, Family
from ltlcert.audit.probes.prover import Prover
from ltlcert.audit.probes.subject import Subject
from ltlcert.base import progress
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.options import Options
from ltlcert.logic.goals.goal_file import FamilyFile, goals_named, read_goal_file
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model, Transition
from ltlcert.policies.machine import LOST_MEMORY, MET_MEMORY, MealyMachine
from ltlcert.policies.optimal import OptimalPlay
from ltlcert.product.objective import MAXIMUM
from ltlcert.product.optimum import solve_goals

NOT_SPECIFIC = "it is not proved specific to this transition"


def split_file(spec: str, flag: str, forms: str) -> tuple[str, str]:
    """The file and the name in FILE:NAME, both of which may hold colons."""
    splits = [(spec[:at], spec[at + 1 :].strip()) for at, letter in enumerate(spec) if letter == ":"]
    path, name = next((pair for pair in splits if os.path.isfile(pair[0])), splits[-1] if splits else ("", ""))
    if not path or not name:
        raise InputError(f'{flag} takes {forms}, not "{spec}"')
    return path, name


def with_family(subjects: Sequence[Subject], spec: str, model: Model, trials: int, delta: Fraction) -> list[Subject]:
    """The subjects with the family as their probes wherever p is open, or an obstacle where it cannot certify."""
    path, name = split_file(spec, "--probes", "exact, tail or FILE:FAMILY")
    file, prover = FamilyFile(path), Prover(model, delta, Options(), is_sweep=True)
    if name not in file.families:
        hint = nearest(name, file.families) or f"define it as in: family {name}(r in 0..trials-1) = …"
        raise InputError(f'there is no family "{name}"', Place(path), hint)
    has_warned = False

    def probed(subject: Subject) -> Subject:
        nonlocal has_warned
        transition = Transition(*subject[:3])
        if subject.obstacle or model.probability(*transition) in (0, 1):
            return subject
        there = model.starting_at(subject.state)
        goals, origin = file.read(name, there, transition, subject.other, trials)
        found = prover.family(there, goals, transition, origin, refutes=not has_warned)
        if isinstance(found, Family):
            return subject._replace(probes=found)
        if not has_warned:
            has_warned = True
            warn(f"{NO_FAMILY} {transition}: {found.reason}")
        return subject._replace(obstacle=f"{NO_FAMILY}: {TOO_WIDE if found.reason == TOO_WIDE else NOT_SPECIFIC}")

    return list(map(probed, progress.track(subjects, "proving the family specific", len(subjects))))


def rows_for(spec: str, given: Model, audited: Model) -> set[tuple[str, str]]:
    """The rows that an optimal policy plays until the goal is met or lost.

    A file that names a model says itself whether absorbing states restart, as it does for `check`.
    """
    path, name = split_file(spec, "--for", "FILE:GOAL")
    file = read_goal_file(path, lambda _: None, model=given if FamilyFile(path).names_model else audited)
    goals = goals_named(name, file)
    (_, solved), *_ = solve_goals(file.model, goals, MAXIMUM, Options(), with_policy=True).values()
    rows = _played(OptimalPlay(solved).builder(file.model).machine, goals)
    if not rows:
        raise InputError(f"{name} is met or lost from the start, so no transition matters to it", Place(path))
    return {(file.model.states[file.model.row_state[row]], file.model.action_of(row)) for row in rows}


def _played(machine: MealyMachine, goals: Mapping[str, Goal]) -> set[int]:
    model, decided = machine.model, () if any(isinstance(g, Ltl) for g in goals.values()) else (LOST_MEMORY, MET_MEMORY)
    queue = [(start.memory, state) for start in machine.starts for state in model.initial_states]
    seen, rows = set(queue), set()
    for memory, state in queue:
        ((row, _, following),) = machine.plays(memory, state)
        if following not in decided:
            rows.add(row)
            fresh = {(following, successor) for successor in model.successors(row)} - seen
            seen |= fresh
            queue += fresh
    return rows
