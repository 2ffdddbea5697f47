"""Policy iteration on one SCC in as many digits as it takes. It only guesses: its callers prove what it finds.

A row's *advantage* is what its state gains by playing it in place of the policy's row. An advantage of 10⁻⁴⁰ matters
to a chain that takes 10⁴⁰ steps. So for values that are right to a relative 10⁻⁶ there, advantages must be told apart
down to 10⁻⁴⁶, the *resolution*, which takes values that miss no equation by over 10⁻⁸⁶. The advantages themselves fit
into floats. Some sweeps of value iteration on them carry an improvement across many states, and save most rounds.

The sound engine asks for a *bonus*: each step earns the resolution, which turns the values into upper bounds. But a
bonus lures a policy into lingering wherever that costs less than the bonus. Far from the exits of a grid that seldom
slips, lingering costs 10⁻¹⁰⁰ a step, and each slightly smaller bonus would be chased anew through dozens of rounds. So
the search starts without one. Only when that finds nothing more is the resolution squared, and paid as the bonus. If a
policy then lingers for the bonus alone, the same is done again.

The digits hold values from -1 to 1. With rewards, all inputs are divided by a power of 2, which grows with the values.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Floats, Ints
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import ZERO, approximate
from ltlcert.native.iteration import look_ahead
from ltlcert.solve.linear.digits import UNIT
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.refinement import Approximation, refine
from ltlcert.solve.linear.sparse_lu import UNLIMITED, Chain, Elimination, OutOfRangeError, TooDearError
from ltlcert.solve.policy_iteration import ProperPolicies, best_rows, iterate_policies

# One order of elimination serves all policies if it takes at most so many times the work of a policy's own.
_SHARED_WORK = 4
# The resolution is set this much finer than is needed, so that it seldom changes.
_HEADROOM = 1e-4
_FAINT_BONUS = UNIT * 1e-304
_ROOM_TO_GROW = 2**10
# The policies that are kept with their factors, and the share of their value within which they count as equally good.
_MOST_RECALLED, _MOST_RECALLED_CELLS, _TIE = 8, 2_000_000, 1e-13

Found = TypeVar("Found")


class _OutgrownError(OutOfRangeError):
    """A policy earns more than the scale allows for."""


class Guess(NamedTuple):
    """A policy's values, and what each row gains against them, to within `resolution`. Floats are scaled by `UNIT`."""

    chain: Chain
    found: Approximation
    gain: Floats
    resolution: float
    # The least absolute value of a state, unscaled, under the best policy so far.
    least: float


class Approximator:
    """Guesses optimal policies. It keeps the last, with its factorization, as the start for the next inputs."""

    def __init__(self, equations: Equations, maximize: bool, has_end_components: bool = False) -> None:
        self.equations = equations
        self._has_end_components = has_end_components or (equations.has_reward and not maximize)
        self.sign = 1 if maximize else -1
        self._last: Chain | None = None
        self._recent: list[Chain] = []
        self.rows = np.arange(equations.mdp.row_count, dtype=np.int32)

    def chain(self, policy: Ints, most_work: int = UNLIMITED, *, is_one_of_many: bool = False) -> Chain:
        """The policy's chain, which is kept. Raises TooDearError if factoring it would take over `most_work`."""
        if self._last is None or policy.tobytes() != self._last.policy.tobytes():
            self._last = Chain(self.equations, policy, most_work, self._for_all_policies if is_one_of_many else None)
        return self._last

    @functools.cached_property
    def _for_all_policies(self) -> Elimination | None:
        """An order of elimination for all rows together, if it is nearly as good as the last policy's, as on a grid.

        Finding an order takes longer than factoring, so this saves most of each later round.
        """
        most_work = UNLIMITED if self._last is None else _SHARED_WORK * self._last.elimination.work
        with contextlib.suppress(TooDearError, LimitError):
            shared = Elimination(self.equations, np.arange(len(self.equations.mdp.target), dtype=np.int32), most_work)
            return shared if shared.work <= most_work else None
        return None

    def start(self, inputs: Sequence[fmpq]) -> Ints:
        """The first policy to try: the last one, or else one that heads for the better exits."""
        if self._last is not None:
            return self._last.policy
        if self._has_end_components:
            return self.toward_exit
        worst = ZERO if self.equations.has_reward else min(inputs) if self.sign > 0 else max(inputs)
        return self.look_ahead(self.step_gain([abs(value - worst) for value in inputs]), self.toward_exit)

    def recall(self, inputs: Sequence[fmpq]) -> None:
        """Make the best for these inputs of the last few final policies the next to start from.

        The layers of a count often go back and forth between two policies that lie many rounds apart.
        """
        if self._last is None:
            return
        most = max(1, min(_MOST_RECALLED, _MOST_RECALLED_CELLS // len(self._last.pattern[2])))
        self._recent = [self._last, *[chain for chain in self._recent if chain is not self._last]][:most]
        if len(self._recent) > 1:
            gain = self.step_gain(inputs)
            totals = [self.sign * float(chain.expected(gain[chain.rows]).sum()) for chain in self._recent]
            if max(totals) - totals[0] > _TIE * abs(totals[0]):
                self._last = self._recent[totals.index(max(totals))]

    def within_range(self, inputs: Sequence[fmpq], scale: float, attempt: Callable[[float], Found]) -> Found:
        """Call `attempt` with `scale`, a power of 2, and again with a greater one whenever the values outgrow it."""
        while True:
            if self.equations.has_reward:
                chain = self.chain(self.start(inputs))
                with np.errstate(over="ignore", invalid="ignore"):
                    most = chain.expected(abs(self.step_gain(inputs)[chain.rows])).max() * _ROOM_TO_GROW
                if not most < 1e300:
                    raise OutOfRangeError
                scale = max(scale, math.ldexp(1, math.frexp(most)[1]))
            with contextlib.suppress(_OutgrownError):
                return attempt(scale)

    def optimize(
        self, start: Ints | Guess, inputs: Sequence[fmpq], accuracy: float, floor: float, *, with_bonus: bool
    ) -> Guess:
        """A policy that is optimal up to `accuracy` times each value, or times `floor` if that is more.

        `with_bonus`, each step earns the resolution, or costs it when minimizing.
        """
        search = _PolicySearch(self, inputs, accuracy, floor, with_bonus, start if isinstance(start, Guess) else None)
        policy = start.chain.policy if isinstance(start, Guess) else start
        with np.errstate(over="ignore", invalid="ignore"):
            return iterate_policies(policy, search.evaluate, search.improve, search.identify)[1]

    @functools.cached_property
    def toward_exit(self) -> Ints:
        """A policy that heads for the nearest exit."""
        mdp = self.equations.mdp
        if mdp.row_count == mdp.state_count:
            return self.rows
        steps = self._proper.distance.take(mdp.target)
        policy = best_rows(mdp, -np.add.reduceat(self.equations.chance * steps, mdp.first_entry[:-1]))
        return self._proper.repaired(policy) if self._has_end_components else policy

    @functools.cached_property
    def _proper(self) -> ProperPolicies:
        return ProperPolicies(self.equations.mdp, self.equations.exits)

    def step_gain(self, inputs: Sequence[fmpq]) -> Floats:
        """What each row collects in one step, from the exits and as its reward."""
        mdp = self.equations.mdp
        values = np.concatenate([np.zeros(mdp.state_count), [approximate(value) for value in inputs]])
        gain = np.add.reduceat(self.equations.chance * values[mdp.target], mdp.first_entry[:-1])
        return gain + self.equations.earned * values[-1] if self.equations.has_reward else gain

    def look_ahead(self, gain: Floats, policy: Ints) -> Ints:
        """A policy that collects more of the rows' `gain` than `policy` does, by some sweeps of value iteration."""
        mdp, nodes = self.equations.mdp, self.equations.mdp.state_count + self.equations.exits
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, self.equations.chance)
        better = look_ahead(*arrays, gain, nodes, policy)
        return self._proper.repaired(better, policy) if self._has_end_components else better


@dataclass
class _PolicySearch:
    """One run of policy iteration, whose resolution gets finer as its policies linger longer."""

    _approximator: Approximator
    _inputs: Sequence[fmpq]
    _accuracy: float
    _floor: float
    _with_bonus: bool
    _last: Guess | None

    def __post_init__(self) -> None:
        self._step_gain = self._approximator.step_gain(self._inputs)
        # `_has_dropped`: the last round made the resolution finer. `_is_unpaid`: a bonus is wanted, but withheld.
        self._resolution, self._rounds, self._has_dropped = math.inf, 0, False
        self._is_unpaid = self._with_bonus
        self._tried: set[tuple[bytes, float]] = set()

    def evaluate(self, policy: Ints) -> Guess:
        approximator, last, sign = self._approximator, self._last, self._approximator.sign
        self._rounds += 1
        progress.report(f"improving a policy on {len(policy):,} states, round", self._rounds)
        chain = approximator.chain(policy, is_one_of_many=self._with_bonus and self._rounds > 2)
        sizes = abs(chain.expected(self._step_gain[chain.rows]))
        if approximator.equations.has_reward and not sizes.max() <= 1:
            raise _OutgrownError
        least = float(sizes.min())
        if last is not None:
            least = sign * max(sign * least, sign * last.least)
        needed = self._accuracy * (UNIT * max(self._floor, least)) / chain.steps
        if self._with_bonus and self._has_dropped and last is not None and chain.steps < last.chain.steps * _HEADROOM:
            # The lingering ended as soon as the bonus dropped.
            self._is_unpaid |= self._resolution > _FAINT_BONUS
        self._has_dropped = needed < self._resolution < math.inf
        if not self._resolution <= needed:
            # The resolution changes seldom, and only downward, so that the search ends.
            self._resolution = needed * _HEADROOM
            if self._is_paid and last is not None and last.chain.steps < chain.steps * _HEADROOM:
                # The old bonus has lured this policy into lingering, which may have cost it all of its value.
                chain = last.chain
        bonus = sign * self._resolution * self._is_paid
        found = refine(chain, self._inputs, bonus, self._resolution / 8, last and last.found)
        gain = sign * approximator.equations.advantages(found.values, approximator.rows, found.bonus)
        self._tried.add(self.identify(policy))
        self._last = Guess(chain, found, gain, self._resolution, least)
        return self._last

    def improve(self, _: Ints, guess: Guess) -> Ints:
        surely, policy = guess.gain - guess.resolution / 2, guess.chain.policy
        surely[policy] = 0
        if surely.max() > 0:
            better = self._approximator.look_ahead(surely, policy)
            if not self._is_unpaid or self.identify(better) not in self._tried:
                return better
        if self._is_unpaid:
            self._resolution = max(
                min(_FAINT_BONUS, self._resolution / 2), self._resolution * (self._resolution / UNIT)
            )
            self._is_unpaid = False
        return policy

    @property
    def _is_paid(self) -> bool:
        return self._with_bonus and not self._is_unpaid

    def identify(self, policy: Ints) -> tuple[bytes, float]:
        return policy.tobytes(), self._resolution
