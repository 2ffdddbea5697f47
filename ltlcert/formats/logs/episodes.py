"""Logs of episodes, as a world that goes on: a terminal step leads to the state `end`, whose actions all reset."""

import collections
import dataclasses
import itertools
from collections.abc import Mapping

from ltlcert.base.errors import InputError, warn
from ltlcert.formats.logs.details import END, TERMINAL, TWIN, Details
from ltlcert.formats.logs.log import StepLog, estimate_model, log_of_counts, starting_as_counted
from ltlcert.formats.logs.log_order import Episodes
from ltlcert.formats.logs.markov import MarkovTest
from ltlcert.model.model import Model, Starts


def model_of_episodes(log: StepLog, *, reset: bool) -> tuple[Model, StepLog]:
    """The estimated model, and the log as it counts there. Only with `reset` do the episodes' ends and starts count."""
    episodes = log.episodes
    if not reset or episodes is None:
        if episodes and episodes.column and (episodes.endings or episodes.fault):
            warn(f'the column "{episodes.column}" is ignored, so episodes never end or begin anew; --reset reads it')
        return estimate_model(log), log
    log = with_resets(log)
    # A start that shows only as a jump may be missed, and a step from an ending is not.
    model = starting_as_counted(estimate_model(log), log.starts_after_endings() or episodes.starts)
    return model, dataclasses.replace(log, episodes=Episodes({}, episodes.starts, {}))


def with_logged_starts(model: Model, log: StepLog) -> Model:
    """The log's model, in which every state is initial in which the log shows an episode to begin."""
    after_end = (start for start in log.starts_after_endings() if start != END)
    marked = log.episodes.starts if log.episodes and not log.episodes.fault else ()
    found = (model.states.index(start, "state") for start in (*marked, *after_end))
    return model.with_starts(Starts(tuple(dict.fromkeys([model.initial, *found]))))


def with_resets(log: StepLog) -> StepLog:
    """The log in which terminal steps lead to `end`, and every action of `end` leads to each start that was seen."""
    episodes = log.episodes
    if episodes and episodes.fault:
        raise episodes.fault
    if not episodes or not episodes.endings:
        return log
    if END in log.states and any(successor != END for *_, successor in episodes.endings):
        raise InputError(f'the log has a state "{END}", which stands for the end of an episode', hint="rename it")
    steps: collections.Counter[tuple[str, str, str]] = collections.Counter()
    for step, count in _steps(log).items():
        ended = episodes.endings.get(step, 0)
        steps[step] += count - ended
        steps[*step[:2], END] += ended
    if not any(state == END for state, _ in log.counts):
        steps.update({(END, action, start): n for action in log.actions for start, n in episodes.resets.items()})
    failures = log.markov.failures_with_ends
    return log_of_counts(+steps, markov=log.markov if failures is None else MarkovTest(failures))


def terminal_states(model: Model) -> set[str]:
    """The states in which an episode may have ended."""
    return set(itertools.compress(model.states, model.absorbing() | model.labels.get(TERMINAL, False)))


def fitted_to(model: Model, log: StepLog, *, resets: bool = False) -> StepLog:
    """The log with its episodes ending as the model's do. With `resets`, its absorbing states will lead to its starts.

    Where the model has terminal states of its own, a step to `end` does not say which one it reached. If its row could
    reach several, the row's counts are left out.
    """
    log = _with_endings_of(model, log, log.details, resets=resets) if log.details else log
    if (END in model.states) == (END in log.states):
        return log
    terminal = terminal_states(model)
    if END in model.states:
        endings = log.episodes.endings if log.episodes else {}
        fits = any(END in model.possible(state, action) and to not in terminal for state, action, to in endings)
        return with_resets(log) if endings and fits else log
    ends = {row: [*terminal.intersection(model.possible(*row))] for row, seen in log.counts.items() if END in seen}
    if not any(ends.values()):
        return log
    steps: collections.Counter[tuple[str, str, str]] = collections.Counter()
    for (state, action, successor), count in _steps(log).items():
        reached = ends.get((state, action)) or [END]
        if state != END and len(reached) == 1:
            steps[state, action, reached[0] if successor == END else successor] += count
    if unclear := sum(len(reached) > 1 for reached in ends.values()):
        warn(f'in {unclear:,} rows, the log\'s "{END}" could be one of several terminal states, so those are left out')
    return log_of_counts(steps, markov=log.markov)


def _with_endings_of(model: Model, log: StepLog, details: Details, *, resets: bool) -> StepLog:
    """The log with the model's name for each ending. Its resets stay only where the model has them too."""
    terminal = terminal_states(model)
    known = terminal | ({END} if END in model.states else set())
    absorbing = set(itertools.compress(model.states, model.absorbing()))
    resetting = known if resets else known - absorbing if model.logged_visits else {END}

    def name_of(logged: str, observed: str) -> str:
        return next((name for name in (logged, observed + TWIN, observed, END) if name in known), logged)

    names = {logged: {name_of(logged, x) for x in observed} for logged, observed in details.endings.items()}
    steps: collections.Counter[tuple[str, str, str]] = collections.Counter()
    for (state, action, successor, _, ending), count in details.records.items():
        source, *others = names.get(state, [state])
        if state not in names or not (others or source in known - resetting):
            steps[source, action, name_of(successor, ending) if ending else successor] += count
    return log_of_counts(steps, log.episodes, markov=log.markov)


def _steps(log: StepLog) -> Mapping[tuple[str, str, str], int]:
    return {(*row, successor): count for row, seen in log.counts.items() for successor, count in seen.items()}
