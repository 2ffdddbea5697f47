"""What is optimized: the probability of meeting a goal, or the reward that is earned until it is met."""

import functools
from dataclasses import dataclass

import numpy as np

from ltlcert.base.arrays import Ints, ints
from ltlcert.model.rewards import Reward
from ltlcert.product.regions import LOSES, MEETS, Region
from ltlcert.solve.reduction import BOTTOM, TOP


@dataclass(frozen=True, eq=False)
class Objective:
    """Without a `reward`, it is the probability.

    Values lie from BOTTOM to TOP, which are 0 and 1 for a probability, and 0 and infinity for a reward. The row that
    meets the goal earns nothing. A run that never meets it earns infinitely much, as in PRISM and Storm.
    A reward that is negative anywhere in the model has other rules, which `solve/signed_reward.py` gives.
    """

    maximize: bool
    reward: Reward | None = None
    # Whether the values that are reported are minus those that are solved for.
    is_mirrored: bool = False
    # Whether a policy has made every choice, so that both directions give its value.
    is_of_policy: bool = False

    @property
    def name(self) -> str:
        """What messages call the value."""
        return "agent's value" if self.is_of_policy else "maximum" if self.maximize != self.is_mirrored else "minimum"

    @functools.cached_property
    def is_signed(self) -> bool:
        return self.reward is not None and bool(self.reward.is_negative.any())

    def without_signs(self) -> "Objective":
        """The greatest sum of rewards that are never positive is minus a least cost. Anything else stays as it is."""
        if self.reward is None or not (self.maximize and self.is_signed) or self.reward.is_positive.any():
            return self
        # A value that no row earns may still be positive.
        return Objective(False, Reward(self.reward.value_id, list(map(abs, self.reward.values))), is_mirrored=True)

    @property
    def best(self) -> int:
        return TOP if self.maximize else BOTTOM

    @property
    def worst(self) -> int:
        return BOTTOM if self.maximize else TOP

    @property
    def met(self) -> int:
        """The terminal of a run that meets the goal."""
        return TOP if self.reward is None else BOTTOM

    @property
    def lost(self) -> int:
        return BOTTOM if self.reward is None else TOP

    def terminals_of(self, outcomes: Ints) -> Ints:
        """A copy of the exits' outcomes in which those that decide the goal are replaced by their terminals."""
        return ints(np.where(outcomes == MEETS, self.met, np.where(outcomes == LOSES, self.lost, outcomes)))

    def reward_of(self, region: Region, rows: Ints) -> Reward | None:
        """What these rows of the region's MDP earn. The entrance to a cycle takes no step, and has no reward."""
        if self.reward is None or region.is_entrance:
            return None
        return self.reward.of_rows(region.copies.origin[rows] if region.copies else rows)

    def prepared(self, region: Region) -> Region:
        """The states of a MEC share their probability, but not their reward, so only the former collapses it."""
        return region if self.reward is None or region.is_waiting is None else region.uncollapsed


MAXIMUM = Objective(maximize=True)
