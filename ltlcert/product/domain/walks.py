"""The problems of layers in which play must walk to an exit. Layers that are alike share one."""

import functools

import numpy as np

from ltlcert.base.arrays import Array, ints
from ltlcert.product.domain.arithmetic import Arithmetic
from ltlcert.product.objective import Objective
from ltlcert.product.regions import Region
from ltlcert.product.wiring import FIRST_OUTPUT
from ltlcert.solve.problem import Problem


class Walks:
    """A walk with one way out is `solved_once`, even for several products that are given the same `Walks`."""

    def __init__(self, numbers: Arithmetic, objective: Objective) -> None:
        self._is_exact, self._objective = numbers.is_exact, objective
        self._problems: dict[tuple[object, bytes], Problem] = {}
        self.solved_once = functools.cache(lambda problem: numbers.solve(problem, numbers.constants))

    def problem(self, region: Region, stop: Array, terminals: int) -> Problem:
        assert region.waiting is not None and region.is_waiting is not None
        shape: object = region
        if terminals == FIRST_OUTPUT:
            # Each product has its own regions, so they are told apart by what they hold.
            shape = region.mdp, region.states.tobytes(), np.packbits(region.is_waiting).tobytes()
        if (key := (shape, (stop := ints(stop)).tobytes())) not in self._problems:
            objective = self._objective
            reward = objective.reward and objective.reward_of(region, region.rows_between_nodes)
            self._problems[key] = Problem(
                region.waiting.mdp, stop, terminals, objective.maximize, exact=self._is_exact, reward=reward
            )
        return self._problems[key]
