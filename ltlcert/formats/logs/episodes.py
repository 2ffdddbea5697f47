"""Logs of episodes, as a world that goes on: a terminal step leads to the state `end`, whose actions all reset."""

import collections
import dataclasses
import itertools
from collections.abc import Mapping

from flint import fmpq

from ltlcert.base.errors import InputError, warn
from ltlcert.formats.logs.log import StepLog, estimate_model, log_of_counts
from ltlcert.formats.logs.log_order import Episodes
from ltlcert.model.model import Model, Starts

END = "end"
# The label of the states in which an episode has ended. One in which play can also go on has a twin, as in `7_end`.
TERMINAL, TWIN = "terminal", "_end"


def model_of_episodes(log: StepLog, *, reset: bool) -> tuple[Model, StepLog]:
    """The estimated model, and the log as it counts there. Only with `reset` do the episodes' ends and starts count."""
    episodes = log.episodes
    if not reset or episodes is None:
        if episodes and episodes.column and (episodes.endings or episodes.fault):
            warn(f'the column "{episodes.column}" is ignored, so episodes never end or begin anew; --reset reads it')
        return estimate_model(log), log
    log = with_resets(log)
    model, starts = estimate_model(log), collections.Counter[str]()
    # A start that shows only as a jump may be missed, and a step from `end` is not.
    for seen in [seen for (state, _), seen in log.counts.items() if state == END] or [episodes.starts]:
        starts.update(seen)
    first = model.states[model.initial]
    counts = {first: 1} | starts
    chances = (fmpq(count, sum(counts.values())) for count in counts.values())
    states = tuple(model.states.index(state, "state") for state in counts)
    return model.with_starts(Starts(states, tuple(chances))), dataclasses.replace(
        log, episodes=Episodes({}, episodes.starts, {})
    )


def with_logged_starts(model: Model, log: StepLog) -> Model:
    """The log's model, in which every state is initial in which the log shows an episode to begin."""
    after_end = (start for (state, _), seen in log.counts.items() if state == END for start in seen if start != END)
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
    return log_of_counts(+steps)


def fitted_to(model: Model, log: StepLog) -> StepLog:
    """The log with its episodes ending as the model's do.

    Where the model has terminal states of its own, a step to `end` does not say which one it reached. If its row could
    reach several, the row's counts are left out.
    """
    if (END in model.states) == (END in log.states):
        return log
    terminal = set(itertools.compress(model.states, model.absorbing() | model.labels.get("terminal", False)))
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
    return log_of_counts(steps)


def _steps(log: StepLog) -> Mapping[tuple[str, str, str], int]:
    return {(*row, successor): count for row, seen in log.counts.items() for successor, count in seen.items()}
