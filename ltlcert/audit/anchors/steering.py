"""Drawing more steps for the entries whose anchors are too wide.

A simulator cannot be put into a state, so it is driven there, by the policy that looks quickest in the steps so far.
That may favour some rows as it likes: whatever led to a visit, its outcome is a fresh draw, and an anchor holds at
every count.
"""

import collections
import contextlib
import itertools
import json
import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction

import numpy as np

from ltlcert.audit.anchors.anchor import warn_if_short, warn_unless_markov
from ltlcert.audit.anchors.setting import Setting, leads_to_starts
from ltlcert.audit.anchors.simulator_steps import SimulatorSteps
from ltlcert.audit.audit import Audit
from ltlcert.audit.judging.finding import FEW_SAMPLES, SHORT_LOG
from ltlcert.audit.probes.scope import Scope
from ltlcert.audit.probes.subject import Subject
from ltlcert.base import progress
from ltlcert.base.errors import InputError, LtlcertWarning, warn
from ltlcert.formats.logs.details import END, TWIN, Record
from ltlcert.formats.logs.episodes import terminal_states
from ltlcert.gym.endings import ending_name, is_named_by_labels, named_by_labels
from ltlcert.gym.simulator import Simulator
from ltlcert.model.fingerprint import fingerprint

_StateAction = tuple[str, str]

_FEWEST_VISITS = 30
_SHORTEST_ROUND = 20_000
_STEPS_A_PLAN = 500
_DISCOUNT = 0.98
_MOST_SWEEPS = 2_000
# A wrong turn now and then, since the steps so far may hide the only way.
_WANDERING = 0.02


def sharpen(
    scope: Scope,
    trials: int,
    simulator: Simulator,
    steps: SimulatorSteps,
    next_audit: Callable[[], Audit],
    most_steps: int,
    seed: int,
) -> None:
    """Audit the scope and grow it by new steps in turn, until no entry lacks any."""
    first, driver = scope.setting, None
    with contextlib.ExitStack() as stack:
        while True:
            steps.test_markov(driver.resetting if driver else ())
            steps.check_same_world()
            with warnings.catch_warnings():
                # The final audit gives the warnings that still hold.
                warnings.simplefilter("ignore", LtlcertWarning)
                if steps.total:
                    scope.grow(steps.log(), trials)
                if steps.total >= most_steps:
                    break
                wanted = _visits_wanted(next_audit())
            wanted |= driver.untried() if driver and first.regrowth is not None else {}
            if not wanted:
                break
            if driver is None:
                # With the seed of the log itself, the same draws would be counted twice.
                text = json.dumps([seed, [[row, sorted(seen.items())] for row, seen in sorted(steps.counts.items())]])
                new_seed = int(fingerprint(text.encode())[:15], 16)
                stack.enter_context(simulator.running(new_seed))
                driver = _Driver(simulator, first, steps, new_seed)
            if not driver.drive(wanted, min(most_steps - steps.total, max(_SHORTEST_ROUND, steps.total))):
                example = f"({', '.join(min(wanted))})"
                warn(f"the simulator does not reach the {len(wanted):,} rows that are left, such as {example}")
                most_steps = 0
    world, log = scope.setting.world, steps.log()
    warn_unless_markov(log)
    if first.regrowth is not None:
        warn_if_short(log)
        if log.details and log.details.names and (lacking := set(log.states) - log.details.labels.keys()):
            warn(f"the simulator showed {len(lacking):,} new states, so the model has no labels; give --labels")
    elif news := [step for step in steps.drawn if step[2] not in world.possible(*step[:2])]:
        warn(f"the simulator showed {len(news):,} transitions that the model lacks, such as ({', '.join(news[0])})")


def _visits_wanted(audit: Audit) -> dict[_StateAction, int]:
    """How many more visits each row needs. It at most doubles them, since the frequency behind the guess may move."""
    wanted: dict[_StateAction, int] = {}
    for subject, entry in zip(audit.subjects, audit.entries(), strict=True):
        if entry.reason == SHORT_LOG or (entry.reason == FEW_SAMPLES and _would_be_decided(audit, subject)):
            visits, row = entry.visits or 0, (entry.state, entry.action)
            more = max(_FEWEST_VISITS, visits // 4, min(visits, entry.visits_needed or visits))
            wanted[row] = max(wanted.get(row, 0), more)
    return wanted


def _would_be_decided(audit: Audit, subject: Subject) -> bool:
    """Whether the agent's samples would decide the entry, if its anchor shrank to the logged frequency."""
    frequency, hair = Fraction(subject.hits or 0, subject.visits or 1), Fraction(1, 10**6)
    narrow = max(Fraction(0), frequency - hair), min(Fraction(1), frequency + hair)
    return audit.judged(subject._replace(anchor=narrow, controls=())).verdict != "unknown"


class _Driver:
    """Plays the simulator so as to visit the wanted rows."""

    def __init__(self, simulator: Simulator, setting: Setting, steps: SimulatorSteps, seed: int) -> None:
        self._simulator, self._steps, self._states = simulator, steps, setting.world.states
        self._random = random.Random(f"steering {seed}")
        given, renewal = setting.given, setting.renewal
        if unknown := set(given.actions) - set(simulator.actions):
            hint = f"its actions are {simulator.actions[0]} to {simulator.actions[-1]}"
            raise InputError(f'the simulator has no action "{min(unknown)}"', hint=hint)
        # The rows of these states are the simulator's reset.
        is_reset = leads_to_starts(given, renewal)
        absorbing = set(itertools.compress(given.states, given.absorbing()))
        self._logged_ends = terminal_states(given) - absorbing if given.logged_visits else set()
        self._details = details = steps.details
        self.resetting = {
            END,
            *self._logged_ends,
            *(absorbing if is_reset else ()),
            *(details.endings if details else ()),
        }
        has_labels = bool(details and details.names)
        by_labels = (name for name in given.states if is_named_by_labels(name) or (has_labels and name == END))
        if not simulator.is_labelled and (ending := next(by_labels, None)):
            raise InputError(f'only labels tell the ending "{ending}" from others', hint="give the log's --labels")
        if simulator.is_labelled and details and not has_labels:
            raise InputError("the log has no labels", hint="leave out --labels, or explore with it")
        world = setting.world
        # Until a row is visited, its possible successors are taken to be equally likely.
        rows = (world.transition(row, 0)[:2] for row in range(world.row_count))
        self._guesses = {row: dict.fromkeys(world.possible(*row), 1) for row in rows}
        self._absorbing, self._live = absorbing - set(details.endings if details else ()), {x for x, _ in steps.counts}
        self._is_over = self._is_cut_off = False
        self._state = self._reset()
        # A log that is the model may not have seen an ending yet, and then has no name for one.
        self._is_growing = setting.regrowth is not None
        self._keeps_names = (
            any(name in observed for name, observed in details.endings.items() if name != END) if details else False
        )

    def untried(self) -> dict[_StateAction, int]:
        """One visit for each untried action of a newly found state, which would otherwise pass for a dead end."""
        found = dict.fromkeys(to for *_, to in self._steps.drawn if to not in self._states)
        rows = ((state, action) for state in found for action in self._simulator.actions)
        return {row: 1 for row in rows if row not in self._steps.counts}

    def drive(self, wanted: Mapping[_StateAction, int], steps: int) -> bool:
        """Take at most that many steps, and say whether a wanted row was visited."""
        lacking, counts = collections.Counter(wanted), self._steps.counts
        pace = max(_STEPS_A_PLAN, sum(map(len, (self._guesses | counts).values())) // 4)
        while steps and (lacking := +lacking):
            plan, taken = _plan(self._guesses | counts, lacking), min(pace, steps)
            self._steps.add(itertools.islice(self._walk(plan, lacking), taken))
            steps -= taken
            progress.report(f"drawing steps for {len(lacking):,} rows", self._steps.total)
        return any(lacking[row] < count for row, count in wanted.items())

    def _walk(self, plan: Mapping[str, str], lacking: collections.Counter[_StateAction]) -> Iterator[Record]:
        """The simulator's steps under the plan, without end. Each visit to a row is taken off what it is `lacking`."""
        simulator, rng, idle = self._simulator, self._random, 0
        while True:
            state = self._state = self._reset() if self._is_cut_off else self._state
            idle = 0 if state in plan else idle + 1
            # Where no wanted row seems within reach, a new episode may help, as it would after a time limit.
            if idle > 20 or (self._is_over and state not in self.resetting):
                self._state, self._is_over, idle = self._reset(), False, 0
                continue
            action = max(simulator.actions, key=lambda offered: lacking[state, offered])
            if lacking[state, action] <= 0:
                is_planned = state in plan and lacking.get((state, plan[state]), 1) > 0 and rng.random() > _WANDERING
                action = plan[state] if is_planned else rng.choice(simulator.actions)
            record = Record(state, action, self._met(simulator.reset())) if self._is_over else self._step(state, action)
            self._state, self._is_over = record.next, bool(record.ending)
            if (state, action) in lacking:
                lacking[state, action] -= 1
            yield record

    def _reset(self) -> str:
        """A reset that is no step of the log."""
        self._steps.history.cut()
        self._is_cut_off = False
        return self._met(self._simulator.reset())

    def _step(self, state: str, action: str) -> Record:
        simulator, names_end = self._simulator, END not in self._states and not (self._details or self._logged_ends)
        observed, is_over, is_cut_off = simulator.step(action, names_end=names_end)
        self._is_cut_off, reward = is_cut_off and not is_over, simulator.reward if self._details else ""
        if not is_over:
            return Record(state, action, self._met(observed), reward)
        name = self._ending(observed)
        if self._details:
            self.resetting.add(name)
        return Record(state, action, self._met(name, is_ending=True), reward, observed)

    def _met(self, state: str, *, is_ending: bool = False) -> str:
        if self._details and not is_ending and state in self.resetting and state not in self._absorbing:
            hint = "explore for longer, so that the log shows both"
            raise InputError(f'play goes on in "{state}", where the log has only endings', hint=hint)
        if not is_ending:
            self._live.add(state)
        if self._simulator.is_labelled:
            self._steps.label(state, self._simulator.labels)
        return state

    def _ending(self, observed: str) -> str:
        """The model's name for where an episode has ended."""
        simulator, by_labels = self._simulator, named_by_labels(self._simulator.labels)
        if self._details:
            endings = self._details.endings
            if by_labels in endings and observed in endings[by_labels]:
                return by_labels
            is_live = observed not in self.resetting and (observed in self._states or observed in self._live)
            how = {"is_live": is_live, "keeps_name": self._keeps_names, "has_table": simulator.has_table}
            return ending_name(observed, simulator.labels, **how)
        if name := next((x for x in (observed + TWIN, observed, by_labels) if x in self._logged_ends), None):
            return name
        if self._is_growing and observed not in self._absorbing:
            return END
        return next((name for name in (END, observed + TWIN) if name in self._states), observed)


def _plan(counts: Mapping[_StateAction, Mapping[str, int]], wanted: Mapping[_StateAction, int]) -> dict[str, str]:
    """An action for each state from which a wanted row can be reached, by discounted value iteration."""
    rows = list(dict.fromkeys([*counts, *wanted]))
    number = {state: index for index, state in enumerate(dict.fromkeys(state for state, _ in rows))}
    entries = [
        (index, number[successor], count / total)
        for index, (seen, total) in enumerate((seen, sum(seen.values())) for seen in counts.values())
        for successor, count in seen.items()
        if successor in number
    ]
    table = np.array(entries, np.float64).reshape(-1, 3)
    row, target, chance = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]
    owner, is_wanted = np.array([number[state] for state, _ in rows]), np.array([pair in wanted for pair in rows])
    values = np.zeros(len(number))
    for _ in range(_MOST_SWEEPS):
        worth = np.where(is_wanted, 1, _DISCOUNT * np.bincount(row, chance * values[target], len(rows)))
        before = values.copy()
        np.maximum.at(values, owner, worth)
        if (values <= before * 1.001).all():
            break
    return dict(rows[index] for index in np.argsort(worth, kind="stable").tolist() if worth[index] > 0)
