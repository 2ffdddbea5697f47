"""From goals to their solved product: the automaton, the exploration, and the choice between the two engines."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from ltlcert.automata.building import lazy_automaton, minimal_if_small
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import MinimalDfa
from ltlcert.automata.protocol import Automaton, State
from ltlcert.base import progress
from ltlcert.base.arrays import ints
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import fraction, outward_text, shorten
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal, Ltl, Within
from ltlcert.model.model import Model
from ltlcert.native.layer_values import heaviest_path
from ltlcert.product.backward import packed
from ltlcert.product.domain.arithmetic import Enclosures, Rationals
from ltlcert.product.domain.walks import Walks
from ltlcert.product.explore import Product, explore
from ltlcert.product.objective import Objective
from ltlcert.product.solved import Solved, SolvedProduct
from ltlcert.product.start_values import StartValues
from ltlcert.solve.sound.interval_iteration import fit_floats

# Up to this size, an optimal policy also covers the states that only another model could lead to.
_MOST_COVERED_STATES = 20_000
# Past this size, a policy's table would be too long to write, so the values of its lines are not kept.
MOST_TABLE_LINES = 2_000_000
# From this size of its automaton on, a goal is explored in a compiled loop.
_WORTH_COMPILING = 2_000
# An exact solve is slow after this long, and once it has taken several times what an enclosure would.
SLOW_SECONDS = 1.5
_SLOW_SECONDS_PER_LAYER = 1e-4
_MOST_PREVIEWED = 3
# A tolerance that the first sweep meets, among however many components it is shared.
ANY_WIDTH = 1e12


class SolvedGoal(NamedTuple):
    """A goal's optimum from each initial state, and the solved product that it is read from."""

    values: StartValues
    solved: Solved


class GoalValues(NamedTuple):
    """As `SolvedGoal`, but the product may be built only when it is asked for, and may then be over the limit."""

    values: StartValues
    solved: Callable[[], Solved]

    @classmethod
    def of(cls, goal: SolvedGoal) -> "GoalValues":
        return cls(goal.values, lambda: goal.solved)


def goal_values(
    model: Model,
    goals: Mapping[str, Goal],
    objective: Objective,
    options: Options,
    is_enough: Callable[[StartValues], bool] = lambda _: True,
) -> dict[str, GoalValues]:
    """As `solve_goals` without a policy. The sound engine then needs no layers for a long deadline on a whole goal."""

    def solve(goals: Mapping[str, Goal]) -> dict[str, SolvedGoal]:
        return solve_goals(model, goals, objective, options, is_enough=is_enough) if goals else {}

    def solved(name: str) -> Solved:
        return solve({name: goals[name]})[name].solved

    found: dict[str, GoalValues] = {}
    timed = {} if objective.reward else {name: goal for name, goal in goals.items() if isinstance(goal, Within | Ltl)}
    if options.engine == "sound" and timed:
        from ltlcert.product.deadline import enclose_deadlines

        for name, values in enclose_deadlines(model, timed, objective.maximize, options.max_states).items():
            if values.are_within(options.precision) and is_enough(values):
                found[name] = GoalValues(values, functools.partial(solved, name))
    try:
        layered = solve({name: goal for name, goal in goals.items() if name not in found})
    except LimitError as error:
        from ltlcert.product.deadline import deadline_of

        if options.engine == "exact" and error.hint and any(map(deadline_of, timed.values())):
            raise LimitError(error.message, error.place, f"{error.hint}, or try --engine sound") from None
        raise
    found |= {name: GoalValues.of(goal) for name, goal in layered.items()}
    return {name: found[name] for name in goals}


def probability_bounds(model: Model, goal: Goal, maximize: bool, options: Options, *, any_width: bool) -> StartValues:
    """The sound engine's bounds, even where they underflow and are too wide. They meet wherever the optimum is 0 or 1.

    The graph shows that, so with `any_width` nothing more is worked out.
    """
    from ltlcert.product.deadline import enclose_deadlines

    goals, objective = {"": goal}, Objective(maximize)
    if isinstance(goal, Within | Ltl) and (swept := enclose_deadlines(model, goals, maximize, options.max_states)):
        return swept[""]
    product = _product_of(model, goals, options, with_policy=False)
    if any_width:
        return SolvedProduct(product, Enclosures(ANY_WIDTH), objective).at_starts(product.roots[0])
    return _enclosed(product, goals, objective, options)[""].values


def solve_goals(
    model: Model,
    goals: Mapping[str, Goal],
    objective: Objective,
    options: Options,
    *,
    is_enough: Callable[[StartValues], bool] = lambda _: True,
    with_policy: bool = False,
    with_table: bool = False,
) -> dict[str, SolvedGoal]:
    """The sound engine turns to rationals for a goal whose enclosures are too wide, or not enough for the caller.

    `with_policy` keeps the optimal rows of all the goals in one solved product, and `with_table` the value of each.
    """
    product_of = functools.partial(_product_of, model, options=options, with_policy=with_policy)
    return solve_products(
        product_of, goals, objective, options, is_enough=is_enough, with_policy=with_policy, with_table=with_table
    )


def solve_products(
    product_of: Callable[[Mapping[str, Any]], Product],
    goals: Mapping[str, Any],
    objective: Objective,
    options: Options,
    *,
    is_enough: Callable[[StartValues], bool] = lambda _: True,
    with_policy: bool = False,
    with_table: bool = False,
) -> dict[str, SolvedGoal]:
    """As `solve_goals`, where `product_of` explores a product with a root for each of some of the goals."""
    product = product_of(goals)
    with_estimates = with_table and sum([len(visit.region.states) for visit in product.shapes]) <= MOST_TABLE_LINES
    if (objective := objective.without_signs()).is_signed:
        return _solve_flat(product, goals, objective, options, is_enough, with_estimates)
    kept: dict[str, Any] = {"with_rows": with_policy, "with_estimates": with_estimates}
    found: dict[str, SolvedGoal] = {}
    if options.engine == "sound":
        for name, goal in _enclosed(product, goals, objective, options, **kept).items():
            if goal.values.are_within(options.precision) and is_enough(goal.values):
                found[name] = goal
    if len(found) < len(goals):
        left = {name: goal for name, goal in goals.items() if with_policy or name not in found}
        product = product if len(left) == len(goals) else product_of(left)

        def enclosed() -> dict[str, StartValues]:
            return {name: goal.values for name, goal in _enclosed(product, left, objective, options).items()}

        with _previewing(product, enclosed, objective, options):
            solved = SolvedProduct(product, Rationals(), objective, left, **kept)
        for name, root in zip(left, product.roots, strict=True):
            found[name] = SolvedGoal(found[name].values if name in found else solved.at_starts(root), solved)
    return {name: found[name] for name in goals}


def exact_optima(model: Model, goals: Sequence[Goal], options: Options) -> list[Fraction]:
    """The exact maxima from the first initial state, whichever engine the options name."""
    return exact_values(model, lazy_automaton(model, goals, options.max_states), options)


def exact_values(
    model: Model, automaton: Automaton, options: Options, roots: Sequence[State] | None = None
) -> list[Fraction]:
    """The maximum from the first initial state, for each of the automaton's roots or of those given."""
    return [values[0] for values in exact_maxima(explore(model, automaton, options.max_states, roots=roots))]


def exact_maxima(product: Product, walks: Walks | None = None) -> list[list[Fraction]]:
    """For each root, from each initial state."""
    solved, starts = SolvedProduct(product, Rationals(), walks=walks), ints(product.model.initial_states)
    return [list(map(fraction, solved.numbers_at(root, starts))) for root in product.roots]


def _product_of(model: Model, goals: Mapping[str, Goal], options: Options, with_policy: bool) -> Product:
    listed, most = list(goals.values()), options.max_states
    if not with_policy:
        lazy = lazy_automaton(model, listed, most)
        if isinstance(lazy, CountingAutomaton) and lazy.expected_size >= _WORTH_COMPILING:
            from ltlcert.product.counted import explore_counts

            return explore_counts(model, lazy, most)
        return explore(model, lazy, most)
    automaton = minimal_if_small(model, listed, most, counts_steps=True)
    is_small = model.state_count * sum(goal.depth for goal in listed) <= _MOST_COVERED_STATES
    return explore(model, automaton, most, anywhere=is_small and isinstance(automaton, MinimalDfa))


def _solve_flat(
    product: Product,
    goals: Mapping[str, Goal],
    objective: Objective,
    options: Options,
    is_enough: Callable[[StartValues], bool],
    with_estimates: bool,
) -> dict[str, SolvedGoal]:
    from ltlcert.product.signed import FlatProduct, SolvedFlatProduct, solve_signed, values_at

    flat = FlatProduct(product, objective, exact=options.engine == "exact")

    def enclosed() -> dict[str, StartValues]:
        if flat.problem.fits_floats:
            with contextlib.suppress(OverflowError):
                at = functools.partial(values_at, flat.problem, flat.problem.enclose(options.precision))
                return dict(zip(goals, map(at, flat.starts), strict=True))
        return {}

    previewing = _previewing(product, enclosed, objective, options)
    solution, found = solve_signed(flat.problem, flat.starts, options, is_enough, previewing)
    solved = SolvedFlatProduct(flat, solution, goals, with_estimates)
    return {name: SolvedGoal(values, solved) for name, values in zip(goals, found, strict=True)}


def _enclosed(
    product: Product, goals: Mapping[str, Goal], objective: Objective, options: Options, **kept: Any
) -> dict[str, SolvedGoal]:
    """The sound engine's solution, or nothing if the numbers are too large or too small for floats."""
    if (reward := objective.reward) and not fit_floats([*product.model.probabilities, *reward.values]):
        return {}
    numbers = enclosures_for(product, options.precision, math.inf if reward else 1)
    with contextlib.suppress(OverflowError):
        solved = SolvedProduct(product, numbers, objective, goals, **kept)
        roots = zip(goals, product.roots, strict=True)
        return {name: SolvedGoal(solved.at_starts(root), solved) for name, root in roots}
    return {}


def enclosures_for(product: Product, precision: float, ceiling: float = 1) -> Enclosures:
    # The tolerances add up along a path, once for each layer in which a row waits.
    waits = ints([visit.region.is_waiting is not None for visit in product.shapes])
    depth = max(1, heaviest_path(*packed(product.following), waits))
    # A tenth of the precision is left for rounding.
    return Enclosures(0.9 * precision / depth, ceiling)


def _previewing(
    product: Product, enclosed: Callable[[], Mapping[str, StartValues]], objective: Objective, options: Options
) -> contextlib.AbstractContextManager[object]:
    """The context of an exact solve. If that is slow, it notes a preview."""
    patience = SLOW_SECONDS + _SLOW_SECONDS_PER_LAYER * len(product.shapes)
    return progress.noting_if_slow(patience, lambda: preview_text(enclosed(), objective, options))


def preview_text(enclosed: Mapping[str, StartValues], objective: Objective, options: Options) -> str:
    """What the sound engine can say while the exact one is still at work."""
    optimum = objective.name + (" expectation" if objective.reward and not objective.is_of_policy else "")
    lines = [
        f"the {optimum} of {shorten(name, 60)} is proved to "
        + (f"be {first.lower}" if first.is_infinite else f"lie in {outward_text(first.lower, first.upper)}")
        for name, first in [(name, values[0]) for name, values in enclosed.items()][:_MOST_PREVIEWED]
    ]
    hint = "--engine sound stops here" if options.engine == "exact" and lines else "enclosures do not settle the check"
    return "\n".join([*lines, f"finding the exact value; {hint}"])
