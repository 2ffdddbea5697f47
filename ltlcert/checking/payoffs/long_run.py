"""The optimal long-run average reward: PRISM's `S` and `R=? [ S ]`, and Storm's `LRA`.

Almost every run ends up in a maximal end component (MEC), and earns at best that MEC's optimal gain. So each MEC
becomes one state, in which play may stop for that gain, and the rest is a `Problem` without rewards. Its terminals
BOTTOM and TOP are the least and the greatest gain, so the graph alone finds the states that are worth those.

Say that a can stay and earn 2, or toss a coin between b, which earns 1 for ever, and c, which earns 5. Then a may stop
for 2, or toss the coin for 3. The maximum is 3, and the minimum 2.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Floats, Ints, distinct, ints, marked
from ltlcert.base.numbers import ZERO, enclose, fraction
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.payoff import LongRun, PayoffValues, payoff_text
from ltlcert.model.graph import search
from ltlcert.model.graph.prob01 import prob1e
from ltlcert.model.model import Model
from ltlcert.model.quotient import traced_quotient
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import SLOW_SECONDS, preview_text
from ltlcert.product.start_values import StartValues, numbered_by_first_use
from ltlcert.solve.mean_payoff.enclosure import FINEST_TOLERANCE
from ltlcert.solve.mean_payoff.gains import Gains, ranked
from ltlcert.solve.problem import Problem, Solution
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy

# From so many states in one MEC, its exact gain costs far more than enclosures that may show it to be of no use.
_WORTH_RULING_OUT = 500
_RULING_OUT_TOLERANCE = 1e-7


def long_run_values(
    model: Model, objective: Objective, options: Options, is_enough: Callable[[StartValues], bool]
) -> PayoffValues:
    """The sound engine turns to rationals if its enclosures are too wide, or not enough for the caller."""
    collapsed = _Collapsed(model, objective)
    if options.engine == "sound":
        found = collapsed.enclosed(options.precision)
        if found and found.values.are_within(options.precision) and is_enough(found.values):
            return found

    def preview() -> str:
        found = _Collapsed(model, objective).enclosed(options.precision)
        return preview_text({f"the reward {payoff_text(LongRun())}": found.values} if found else {}, objective, options)

    with progress.noting_if_slow(SLOW_SECONDS, preview):
        return collapsed.exact()


class _Enclosed(NamedTuple):
    """The solution for scaled gains. `stop` has each state's terminal, and `known` the unscaled first terminals."""

    problem: Problem
    solution: Solution
    stop: Ints
    known: Floats


class _Collapsed:
    """The model with each MEC as one state. Only the states that the initial ones can reach have rows.

    `_state` has each MEC's state. `_is_open` marks the MECs whose gains take arithmetic: those that are not settled,
    and in which stopping may pay. One that is neither settled nor open has no stop.
    """

    def __init__(self, model: Model, objective: Objective) -> None:
        assert objective.reward is not None
        self._model, self._maximize, starts = model, objective.maximize, ints(model.initial_states)
        usable = search.reachable(model, search.all_rows(model), starts)[model.row_state]
        self._gains = gains = Gains(model, objective.reward, objective.maximize, usable)
        state, leaving = gains.classes, usable & ~gains.inside
        if gains.count == 1 or gains.settled.min() == gains.settled.max() >= 0:
            # Wherever play ends up, it has the same gain.
            state, leaving = np.zeros_like(state), np.zeros_like(leaving)
        self._starts, count, is_member = state[starts], int(state.max()) + 1, gains.component >= 0
        self._mdp, self._origin = traced_quotient(model, state, count, leaving, None)
        self._state = np.empty(gains.count, np.int32)
        self._state[gains.component[is_member]] = state[is_member]
        self._has_rows, self._is_open = np.diff(self._mdp.first_row) > 0, gains.settled < 0
        if (self._is_open & self._has_rows[self._state]).any():
            # No open gain is as good as the best reward.
            is_best = gains.settled == self._extremes()[objective.maximize]
            self._is_open &= ~prob1e(self._mdp, marked(count, self._state[is_best]))[self._state]

    def enclosed(self, precision: float) -> PayoffValues | None:
        """None if floats cannot bound the values."""
        # Gains of both signs cancel, which takes a finer tolerance.
        is_mixed = bool(self._gains.scaling.zero)
        tolerance = precision / 10 if is_mixed else 0.45 * precision
        while True:
            found = self._enclosed_values(tolerance)
            if not (found and is_mixed and tolerance > FINEST_TOLERANCE) or found.values.are_within(precision):
                return found
            tolerance = max(FINEST_TOLERANCE, tolerance / 100)

    def exact(self) -> PayoffValues:
        gains = self._gains
        self._rule_out_stops()
        found, place = gains.exact(self._is_open)
        settled = distinct(gains.settled[gains.settled >= 0], len(gains.levels))
        candidates = [*found.tolist(), *(gains.levels[level] for level in settled.tolist())]
        values, rank = ranked(candidates, ints(range(len(candidates))))
        terminal_of = _terminals(len(values))[rank]
        terminal = np.full(gains.count, CANNOT_STOP, np.int32)
        terminal[self._is_open] = terminal_of[place]
        terminal[gains.settled >= 0] = terminal_of[len(found) + settled.searchsorted(gains.settled[gains.settled >= 0])]
        values = [values[0], values[-1], *values[1:-1]]

        problem = Problem(self._mdp, self._stops(terminal), len(values), self._maximize, exact=True)
        # A terminal cannot be negative.
        shift = min(values[BOTTOM], ZERO)
        solution = problem.exact([value - shift for value in values])

        def ends(nodes: Ints) -> Array:
            shifted = solution.fractions(nodes)[:, None]
            return shifted + fraction(shift) if shift else shifted

        return self._at_starts(problem, solution, ends)

    def _extremes(self) -> tuple[int, int]:
        """The least and the greatest level of reward that a gain can have. An open gain lies strictly between."""
        gains = self._gains
        settled = gains.settled[gains.settled >= 0]
        least, greatest = (np.concatenate([settled, end[self._is_open]]) for end in (gains.least, gains.greatest))
        return int(least.min()), int(greatest.max())

    def _enclosed_values(self, tolerance: float) -> PayoffValues | None:
        problem, solution, _, known = self._enclose(tolerance)

        def ends(nodes: Ints) -> Floats:
            bounds, is_known = self._gains.scaling.restored_bounds(solution.values(nodes)), nodes < len(known)
            bounds[is_known] = known[nodes[is_known]]
            return bounds

        found = self._at_starts(problem, solution, ends)
        return found if np.isfinite(found.values.ends).all() else None

    def _enclose(self, tolerance: float) -> _Enclosed:
        """The gains may be so wide, and the way to them may add as much."""
        gains, scaling, is_open = self._gains, self._gains.scaling, self._is_open
        least, greatest = self._extremes()
        settled = distinct(gains.settled[gains.settled >= 0], len(gains.levels))
        levels = [*[least, greatest][:: scaling.sign], *settled[(least < settled) & (settled < greatest)].tolist()]
        # The last item is for the MECs that are not settled.
        terminal_of = np.full(len(gains.levels) + 1, CANNOT_STOP, np.int32)
        terminal_of[levels] = np.arange(len(levels))
        terminal, known = terminal_of[gains.settled], [gains.levels[level] for level in levels]
        bounds = np.array([enclose(scaling.scaled(value)) for value in known])
        found = gains.enclose(is_open, tolerance).clip(bounds[BOTTOM, 0], bounds[TOP, 1])
        terminal[is_open], bounds = len(levels) + np.arange(len(found)), np.concatenate([bounds, found])
        stop = self._stops(terminal)
        problem = Problem(self._mdp, stop, len(bounds), gains.maximizes_scaled, exact=False)
        return _Enclosed(problem, problem.enclose(bounds, tolerance), stop, np.array(list(map(enclose, known))))

    def _rule_out_stops(self) -> None:
        """Take the stop from each open MEC in which leaving is proved to be better, if a large one may be such."""
        gains = self._gains
        is_large = np.bincount(gains.component[gains.component >= 0]) >= _WORTH_RULING_OUT
        if (self._is_open & is_large & self._has_rows[self._state]).any():
            problem, solution, stop, _ = self._enclose(_RULING_OUT_TOLERANCE)
            states = self._state[self._is_open]
            value, gain = solution.values(problem.node[states]), solution.values(stop[states])
            is_beaten = value[:, 0] > gain[:, 1] if gains.maximizes_scaled else value[:, 1] < gain[:, 0]
            self._is_open[self._is_open.copy()] = ~is_beaten

    def _stops(self, terminal: Ints) -> Ints:
        """Each state's terminal, from that of each MEC. A state that cannot be reached needs one too."""
        stop = ints(np.where(self._has_rows, CANNOT_STOP, BOTTOM))
        stop[self._state] = terminal
        return stop

    def _at_starts(self, problem: Problem, solution: Solution, ends: Callable[[Ints], Array]) -> PayoffValues:
        line, first_place = numbered_by_first_use(nodes := problem.node[self._starts])
        values = StartValues(ends(nodes[first_place]), line, first_place)
        return PayoffValues(values, functools.partial(self._policy, solution))

    def _policy(self, solution: Solution) -> "Policy":
        """Play stays in a MEC in which it should stop. In any other, it heads for the state whose row leads out."""
        from ltlcert.policies.memoryless import memoryless_policy

        model, gains = self._model, self._gains
        rows, stops = solution.optimal_choices()
        chosen = np.full(self._mdp.state_count, -1, np.int32)
        search.play_first(self._mdp, rows & ~stops[self._mdp.row_state], chosen)
        leaving, policy = self._origin[chosen[chosen >= 0]], gains.policy()
        search.head_for(model, gains.inside, marked(model.state_count, model.row_state[leaving]), policy)
        policy[model.row_state[leaving]] = leaving
        return memoryless_policy(model, payoff_text(LongRun()), policy)


def _terminals(count: int) -> Ints:
    """The terminal of each of so many values in rising order."""
    terminal = np.arange(1, count + 1, dtype=np.int32)
    terminal[-1], terminal[0] = TOP, BOTTOM
    return terminal
