"""Policy iteration on one SCC in as many digits as it takes. It only guesses: its callers prove what it finds.

An advantage of 10⁻⁴⁰ matters to a chain that takes 10⁴⁰ steps. So for values that are right to a relative 10⁻⁶ there,
advantages are resolved down to 10⁻⁴⁶, which takes values that miss no equation by over 10⁻⁸⁶. The advantages
themselves fit into floats. With them as rewards, some sweeps of value iteration carry an improvement across many
states at once, and save most rounds.

A reward for each step lures a policy into lingering wherever that costs less than the reward. Far from the exits of a
grid that seldom slips, lingering costs 10⁻¹⁰⁰ a step, and each slightly smaller reward would be chased anew through
dozens of rounds. So the search starts unpaid, and only when that finds nothing more is the resolution squared, and paid
as the reward. If a policy then lingers for the reward alone, the same is done again.

The digits hold values up to 1. Where rows earn, all is divided by a power of 2, which grows if a policy outgrows it.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import approximate
from ltlcert.model.mdp import Mdp
from ltlcert.native.lookahead import look_ahead
from ltlcert.solve.linear.digits import UNIT
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.refinement import Approximation, refine
from ltlcert.solve.linear.sparse_lu import Chain, Elimination, OutOfRangeError, TooDearError
from ltlcert.solve.policy_iteration import iterate_policies
from ltlcert.solve.proper_policies import WaysOut
from ltlcert.solve.reduction import EARNS

_MOST_SWEEPS = 40
_SHARED_WORK = 4
_HEADROOM = 1e-4
_FAINT_REWARD = UNIT * 1e-304
_ROOM_TO_GROW = 2**10

Found = TypeVar("Found")


class _OutgrownError(OutOfRangeError):
    """A policy earns more than the scale allows for."""


class Guess(NamedTuple):
    """A policy's values, and what each row gains against them, to within `resolution`. Floats are scaled by `UNIT`."""

    chain: Chain
    found: Approximation
    gain: Floats
    resolution: float
    # The least value of a state, unscaled, under the best policy so far.
    least: float

    @property
    def is_tied(self) -> Bools:
        return np.abs(self.gain) <= self.resolution


class Approximator:
    """It keeps its last policy, with the factorization, as the start for the next values of the exits."""

    def __init__(self, equations: Equations, maximize: bool, has_end_components: bool = False) -> None:
        self.equations = equations
        self._may_linger = has_end_components or (equations.earns and not maximize)
        self.sign = 1 if maximize else -1
        self._last: Chain | None = None
        self.rows = np.arange(equations.mdp.row_count, dtype=np.int32)

    def chain(self, policy: Ints, *, is_one_of_many: bool = False) -> Chain:
        if self._last is None or not np.array_equal(policy, self._last.policy):
            self._last = Chain(self.equations, policy, shared=self._for_all_policies if is_one_of_many else None)
        return self._last

    @functools.cached_property
    def _for_all_policies(self) -> Elimination | None:
        """Finding an order takes longer than factoring. On a grid, one order for all rows is nearly as good as each."""
        assert self._last is not None
        most_work = _SHARED_WORK * int(self._last.elimination.work[-1])
        with contextlib.suppress(TooDearError, LimitError):
            shared = Elimination(self.equations, ints(range(len(self.equations.mdp.target))), most_work)
            return shared if shared.work[-1] <= most_work else None
        return None

    def start(self, exits: Sequence[fmpq]) -> Ints:
        """The last policy, or else one from value iteration on what an exit is worth beyond the worst."""
        if self._last is not None:
            return self._last.policy
        if self._may_linger:
            return self.quickest
        worst = min(exits) if self.sign > 0 else max(exits)
        return self.look_ahead(self.exit_gain([abs(value - worst) for value in exits]), self.quickest)

    def within_range(self, exits: Sequence[fmpq], scale: float, attempt: Callable[[float], Found]) -> Found:
        """Make the attempt with `scale`, a power of 2, or with one that is also above the values that it meets."""
        while True:
            if self.equations.earns:
                chain = self.chain(self.start(exits))
                with np.errstate(over="ignore", invalid="ignore"):
                    most = chain.expected(self.exit_gain(exits)[chain.rows]).max() * _ROOM_TO_GROW
                if not most < 1e300:
                    raise OutOfRangeError
                scale = max(scale, math.ldexp(1, math.frexp(most)[1]))
            with contextlib.suppress(_OutgrownError):
                return attempt(scale)

    def optimize(
        self, start: Ints | Guess, exits: Sequence[fmpq], accuracy: float, floor: float, *, rewarded: bool
    ) -> Guess:
        """A policy that is optimal up to `accuracy` times each value, or times `floor` if that is more.

        If `rewarded`, each step earns the resolution, or costs it when minimizing.
        """
        search = _Search(self, exits, accuracy, floor, rewarded, start if isinstance(start, Guess) else None)
        policy = start.chain.policy if isinstance(start, Guess) else start
        with np.errstate(over="ignore", invalid="ignore"):
            return iterate_policies(policy, search.evaluate, search.improve, search.identify)[1]

    @functools.cached_property
    def quickest(self) -> Ints:
        """A policy that heads for the nearest exit."""
        mdp = self.equations.mdp
        if mdp.row_count == mdp.state_count:
            return self.rows
        steps = self._ways_out.steps[mdp.target]
        policy = best_rows(mdp, -np.add.reduceat(self.equations.chance * steps, mdp.first_entry[:-1]))
        return self._ways_out.repaired(policy, self._ways_out.nearest) if self._may_linger else policy

    @functools.cached_property
    def _ways_out(self) -> WaysOut:
        return WaysOut(self.equations.given, self.equations.exits, earns=self.equations.earns)

    def exit_gain(self, exits: Sequence[fmpq]) -> Floats:
        """What each row collects from the exits in one step."""
        mdp = self.equations.mdp
        values = np.concatenate([np.zeros(mdp.state_count), [approximate(value) for value in exits]])
        gain = np.add.reduceat(self.equations.chance * values[mdp.target], mdp.first_entry[:-1])
        return gain + self.equations.earned * values[mdp.state_count + EARNS] if self.equations.earns else gain

    def look_ahead(self, gain: Floats, policy: Ints) -> Ints:
        mdp, nodes = self.equations.mdp, self.equations.mdp.state_count + self.equations.exits
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, self.equations.chance)
        better = look_ahead(*arrays, gain, nodes, policy, _MOST_SWEEPS)
        return self._ways_out.repaired(better, policy) if self._may_linger else better


class _Search:
    """One run of policy iteration, whose resolution gets finer as its policies linger longer."""

    def __init__(
        self,
        owner: Approximator,
        exits: Sequence[fmpq],
        accuracy: float,
        floor: float,
        rewarded: bool,
        last: Guess | None,
    ) -> None:
        self._owner, self._exits, self._last = owner, exits, last
        self._accuracy, self._floor, self._rewarded = accuracy, floor, rewarded
        self._exit_gain = owner.exit_gain(exits)
        self._resolution, self._rounds, self._has_dropped = math.inf, 0, False
        self._is_unpaid = rewarded
        self._tried: set[tuple[bytes, float]] = set()

    def evaluate(self, policy: Ints) -> Guess:
        owner, last, sign = self._owner, self._last, self._owner.sign
        self._rounds += 1
        progress.report(f"improving a policy on {len(policy):,} states, round", self._rounds)
        chain = owner.chain(policy, is_one_of_many=self._rewarded and self._rounds > 2)
        values = chain.expected(self._exit_gain[chain.rows])
        if owner.equations.earns and not values.max() <= 1:
            raise _OutgrownError
        least = float(values.min())
        if last is not None:
            least = sign * max(sign * least, sign * last.least)
        needed = self._accuracy * (UNIT * max(self._floor, least)) / chain.steps
        if self._rewarded and self._has_dropped and last is not None and chain.steps < last.chain.steps * _HEADROOM:
            # The lingering ended as soon as the reward dropped.
            self._is_unpaid |= self._resolution > _FAINT_REWARD
        self._has_dropped = needed < self._resolution < math.inf
        if not self._resolution <= needed:
            # The resolution changes seldom, and only downward, so that the search ends.
            self._resolution = needed * _HEADROOM
            if self._is_paid and last is not None and last.chain.steps < chain.steps * _HEADROOM:
                # The old reward has lured this policy into lingering, which may have cost it all of its value.
                chain = last.chain
        reward = sign * self._resolution * self._is_paid
        found = refine(chain, self._exits, reward, self._resolution / 8, last and last.found)
        gain = sign * owner.equations.advantages(found.values, owner.rows, found.reward)
        self._tried.add(self.identify(policy))
        self._last = Guess(chain, found, gain, self._resolution, least)
        return self._last

    def improve(self, _: Ints, guess: Guess) -> Ints:
        surely, policy = guess.gain - guess.resolution / 2, guess.chain.policy
        surely[policy] = 0
        if surely.max() > 0:
            better = self._owner.look_ahead(surely, policy)
            if not self._is_unpaid or self.identify(better) not in self._tried:
                return better
        if self._is_unpaid:
            self._resolution = max(
                min(_FAINT_REWARD, self._resolution / 2), self._resolution * (self._resolution / UNIT)
            )
            self._is_unpaid = False
        return policy

    @property
    def _is_paid(self) -> bool:
        return self._rewarded and not self._is_unpaid

    def identify(self, policy: Ints) -> tuple[bytes, float]:
        return policy.tobytes(), self._resolution


def best_rows(mdp: Mdp, scores: Floats) -> Ints:
    """Each state's first row of highest score."""
    is_best = scores >= np.maximum.reduceat(scores, mdp.first_row[:-1])[mdp.row_state]
    return ints(np.minimum.reduceat(np.where(is_best, np.arange(mdp.row_count), mdp.row_count), mdp.first_row[:-1]))
