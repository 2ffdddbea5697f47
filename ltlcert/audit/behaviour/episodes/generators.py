"""The random generators from which the user's code may draw: the global ones, which are seeded, and its own."""

import contextlib
import gc
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def seed_generators(rng: random.Random) -> None:
    random.seed(rng.getrandbits(64))
    np.random.seed(rng.getrandbits(32))
    # It is drawn in any case, so that loading torch changes no other number.
    seed = rng.getrandbits(63)
    if generator := _torch_generator():
        generator.manual_seed(seed)


@contextlib.contextmanager
def keeping_generators() -> Iterator[None]:
    """The global generators are put back as they were."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if generator := _torch_generator():
            stack.callback(generator.set_state, generator.get_state())
        yield


def is_repeated(work: Callable[[], object], before: object) -> bool:
    """Whether seeded `work` that has just given `before` does so again, and leaves every generator as it was.

    A generator that the seed does not reach moves on, even if its draws seldom show in what happens.
    """
    kinds = {random.Random, np.random.Generator, np.random.RandomState}
    generators = [found for found in gc.get_objects() if type(found) in kinds]
    # Sorted, since copies of an environment may swap their episodes.
    states = sorted(map(pickle.dumps, generators))
    return work() == before and sorted(map(pickle.dumps, generators)) == states


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)
