"""The optimal long-run average reward: PRISM's `S` and `R=? [ S ]`, and Storm's `LRA`.

Almost every run ends up in a maximal end component (MEC), and earns at best that MEC's optimal gain. So each MEC
becomes one state, in which play may stop for that gain, and the rest is a `Problem` without rewards. Its terminals
BOTTOM and TOP are the least and the greatest gain, so the graph alone finds the states that are worth those.

Say that a can stay and earn 2, or toss a coin between b, which earns 1 for ever, and c, which earns 5. Then a may stop
for 2, or toss the coin for 3. The maximum is 3, and the minimum 2.
"""

import functools
from collections.abc import Callable

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array, ints, marked, where
from ltlcert.base.numbers import ZERO, enclose, fraction, outward_text
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.payoff import PayoffValues
from ltlcert.model.graph import search
from ltlcert.model.model import Model
from ltlcert.model.quotient import traced_quotient
from ltlcert.policies.memoryless import memoryless_policy
from ltlcert.policies.policy import Policy
from ltlcert.product.objective import Objective
from ltlcert.product.start_values import StartValues, numbered_by_first_use
from ltlcert.solve.mean_payoff.components import head_for, play_first
from ltlcert.solve.mean_payoff.enclosure import FINEST_TOLERANCE
from ltlcert.solve.mean_payoff.gains import Gains
from ltlcert.solve.problem import Problem, Solution
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP

_SLOW_SECONDS = 1.5


def long_run_values(
    model: Model, objective: Objective, options: Options, is_enough: Callable[[StartValues], bool]
) -> PayoffValues:
    """The sound engine turns to rationals if its enclosures are too wide, or not enough for the caller."""
    collapsed = _Collapsed(model, objective)
    if options.engine == "sound":
        found = collapsed.enclosed(options.precision)
        if found and found.values.are_within(options.precision) and is_enough(found.values):
            return found
    with progress.noting_if_slow(_SLOW_SECONDS, lambda: _preview(model, objective, options)):
        return collapsed.exact()


class _Collapsed:
    """The model with each MEC as one state. Only the states that the initial ones can reach have rows."""

    def __init__(self, model: Model, objective: Objective) -> None:
        assert objective.reward is not None
        self._model, self._maximize, starts = model, objective.maximize, ints(model.initial_states)
        usable = search.reachable(model, search.all_rows(model), starts)[model.row_state]
        self._gains = gains = Gains(model, objective.reward, objective.maximize, usable)
        self._starts, count = gains.classes[starts], int(gains.classes.max()) + 1
        self._mdp, self._origin = traced_quotient(model, gains.classes, count, usable & ~gains.inside, None)
        self._component = np.empty(count, np.int32)
        self._component[gains.classes] = gains.component

    def enclosed(self, precision: float) -> PayoffValues | None:
        """None if floats cannot bound the values."""
        found = self._enclosed(0.45 * precision)
        if found and self._gains.scaling.zero and not found.values.are_within(precision):
            # Gains of both signs have cancelled.
            return self._enclosed(FINEST_TOLERANCE)
        return found

    def _enclosed(self, tolerance: float) -> PayoffValues | None:
        """The gains may be so wide, and the way to them may add as much."""
        gains, scaling = self._gains, self._gains.scaling
        is_open = gains.settled < 0
        # A gain that is not settled lies strictly between the rewards of its MEC, so it is neither BOTTOM nor TOP.
        least = np.where(is_open, gains.least, gains.settled).min()
        greatest = np.where(is_open, gains.greatest, gains.settled).max()
        between = where(marked(len(gains.levels), gains.settled[~is_open]))
        between = between[(least < between) & (between < greatest)]
        levels = [*[least, greatest][:: scaling.sign], *between.tolist()]
        terminal_of = np.empty(len(gains.levels), np.int32)
        terminal_of[levels] = np.arange(len(levels))
        terminal = np.where(is_open, len(levels) - 1 + np.cumsum(is_open), terminal_of[gains.settled])
        known = [gains.levels[level] for level in levels]
        bounds = np.array([enclose(scaling.scaled(value)) for value in known])
        bounds = np.concatenate([bounds, gains.enclose(is_open, tolerance).clip(bounds[BOTTOM, 0], bounds[TOP, 1])])

        problem = self._problem(terminal, len(bounds), gains.maximizes_scaled, exact=False)
        solution = problem.enclose(bounds, tolerance)
        line, first_place = numbered_by_first_use(problem.node[self._starts])
        nodes = problem.node[self._starts[first_place]]
        ends = scaling.restored_bounds(solution.values(nodes))
        is_known = nodes < len(known)
        ends[is_known] = np.array(list(map(enclose, known)))[nodes[is_known]]
        if not np.isfinite(ends).all():
            return None
        return PayoffValues(StartValues(ends, line, first_place), functools.partial(self._policy, solution))

    def exact(self) -> PayoffValues:
        gains = self._gains
        is_open = gains.settled < 0
        found = gains.exact(is_open)
        settled = where(marked(len(gains.levels), gains.settled[~is_open]))
        distinct = sorted({*found.tolist(), *(gains.levels[level] for level in settled.tolist())})
        values = [distinct[0], distinct[-1], *distinct[1:-1]]
        number = {value: terminal for terminal, value in enumerate(values)}
        terminal = ints([number.get(value, 0) for value in gains.levels])[gains.settled]
        terminal[is_open] = [number[value] for value in found.tolist()]

        problem = self._problem(terminal, len(values), self._maximize, exact=True)
        # The solver takes no negative value.
        shift = min(values[BOTTOM], ZERO)
        solution = problem.exact([value - shift for value in values])
        line, first_place = numbered_by_first_use(problem.node[self._starts])
        ends = solution.fractions(problem.node[self._starts[first_place]])
        ends = ends + fraction(shift) if shift else ends
        return PayoffValues(StartValues(ends[:, None], line, first_place), functools.partial(self._policy, solution))

    def _problem(self, terminal: Array, terminals: int, maximize: bool, *, exact: bool) -> Problem:
        """`terminal` has that of each MEC."""
        stop = ints(np.concatenate([terminal, [CANNOT_STOP]])[self._component])
        stop[(stop == CANNOT_STOP) & (np.diff(self._mdp.first_row) == 0)] = BOTTOM
        return Problem(self._mdp, stop, terminals, maximize, exact=exact)

    def _policy(self, solution: Solution) -> Policy:
        """Play stays in a MEC in which it should stop. In any other, it heads for the state whose row leads out."""
        model, gains = self._model, self._gains
        rows, stops = solution.optimal_choices()
        chosen = np.full(self._mdp.state_count, -1, np.int32)
        play_first(self._mdp, rows & ~stops[self._mdp.row_state], chosen)
        leaving, policy = self._origin[chosen[chosen >= 0]], gains.policy()
        head_for(model, gains.inside, marked(model.state_count, model.row_state[leaving]), policy)
        policy[model.row_state[leaving]] = leaving
        return memoryless_policy(model, "per step", policy)


def _preview(model: Model, objective: Objective, options: Options) -> str:
    """What the sound engine can say while the exact one is still at work."""
    found, lines = _Collapsed(model, objective).enclosed(options.precision), []
    if found:
        bounds = outward_text(found.values[0].lower, found.values[0].upper)
        lines = [f"the {'maximum' if objective.maximize else 'minimum'} long-run average is proved to lie in {bounds}"]
    hint = "--engine sound stops here" if options.engine == "exact" and lines else "enclosures do not settle the check"
    return "\n".join([*lines, f"finding the exact value; {hint}"])
