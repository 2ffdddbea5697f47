"""`explore`: a log of random steps in a simulator."""

import itertools
import os
import random
from collections.abc import Iterator
from pathlib import Path

from ltlcert.base import progress
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, warn
from ltlcert.base.options import check_count
from ltlcert.formats.logs.episodes import END
from ltlcert.formats.logs.log import StepLog, check_writable, log_of, write_log
from ltlcert.formats.models import ReaderOptions
from ltlcert.gym.simulator import EnvironmentLike, KeyLike, Simulator
from ltlcert.storage.files import PathLike

_MOST_STEPS = 100_000_000


@checked
def explore(
    environment: "EnvironmentLike",
    steps: int,
    output: PathLike | None = None,
    *,
    key: "KeyLike | None" = None,
    options: ReaderOptions | None = None,
    seed: int = 0,
) -> StepLog:
    """Take that many steps at random. If the environment fails, those that were taken are still written."""
    check_count("--steps", steps, 1, _MOST_STEPS)
    check_count("--seed", seed, 0)
    if output is not None:
        check_writable(output)
    simulator, taken = Simulator(environment, options, key), []
    shared: dict[tuple[str, str, str], tuple[str, str, str]] = {}
    try:
        with simulator.running(int(seed)):
            for step in progress.track(itertools.islice(_walk(simulator, int(seed)), steps), "exploring", steps):
                taken.append(shared.setdefault(step, step))
    finally:
        if output is not None and taken:
            path = output if len(taken) == steps else _free_name(Path(output))
            write_log(path, taken)
            if len(taken) < steps:
                warn(f"{path} has the {len(taken):,} steps that were taken")
    return log_of(taken)


def _free_name(path: Path) -> Path:
    """The path, or another beside it if it is taken, since a log that was cut short must replace no other."""
    others = (path.with_name(f"partial-{number}.{path.name}") for number in itertools.count(1))
    return next(name for name in itertools.chain([path], others) if not os.path.lexists(name))


def _walk(simulator: Simulator, seed: int) -> Iterator[tuple[str, str, str]]:
    """Random steps. A terminal one leads to `end`, whose actions reset in turn. A time limit resets with no step."""
    # Seeded with text, so that an environment that seeds Python's generator does not draw the same numbers.
    choose = random.Random(f"actions {seed}").choice
    resets = itertools.cycle(simulator.actions)
    state = simulator.reset()
    while True:
        action = choose(simulator.actions)
        successor, is_terminal, is_cut_off = simulator.step(action)
        if END in (state, successor):
            raise InputError(f'the state "{END}" stands for the end of an episode', hint="give a --key that avoids it")
        yield state, action, END if is_terminal else successor
        state = simulator.reset() if is_terminal or is_cut_off else successor
        if is_terminal:
            yield END, next(resets), state
