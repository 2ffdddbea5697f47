"""The best and the worst probability of meeting a goal, and a policy that achieves it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ltlcert.automata.building import lazy_automaton, minimal_if_small
from ltlcert.automata.counting.minimal import MinimalDfa
from ltlcert.automata.protocol import Automaton, State
from ltlcert.base import progress
from ltlcert.base.arrays import Floats, ints
from ltlcert.base.numbers import Rational, enclose, fraction, outward_text, shorten
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model
from ltlcert.product.arithmetic import Arithmetic, Enclosure, Enclosures, Number, Rationals
from ltlcert.product.backward import Step, backward
from ltlcert.product.explore import Product, explore
from ltlcert.product.regions import Visit
from ltlcert.product.values import Optimal, OptimalValues, played_rows

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy

# Up to this size, an optimal policy also covers the states that only another model could lead to.
_MOST_COVERED_STATES = 20_000
# An exact solve is slow after this long, and once it has taken several times what an enclosure would.
_SLOW_SECONDS = 1.5
_SLOW_SECONDS_PER_LAYER = 1e-4
_MOST_PREVIEWED = 3
# That of the values in a policy's table.
SHOWN_PRECISION = 1e-11


class Value(NamedTuple):
    """A number that lies from `lower` to `upper`. `value` is None unless it is known exactly."""

    value: Fraction | None
    lower: float
    upper: float

    @classmethod
    def exactly(cls, value: Rational) -> "Value":
        return cls(fraction(value), *enclose(value))

    @classmethod
    def between(cls, bounds: Enclosure) -> "Value":
        return cls(Fraction(bounds.lower) if bounds.lower == bounds.upper else None, *bounds)

    def is_within(self, precision: float) -> bool:
        """Underflow, or rounding on a very long path, can leave an enclosure too wide."""
        return self.upper - self.lower <= precision * self.upper

    @property
    def ends(self) -> tuple[Fraction | float, Fraction | float]:
        return (self.lower, self.upper) if self.value is None else (self.value, self.value)


@dataclass(frozen=True, eq=False)
class Pass:
    """One backward pass. `goals` has the names of the product's roots."""

    optimal: Optimal[Any]
    solution: OptimalValues
    goals: list[str]


class Optima(NamedTuple):
    """For each goal, its optimum from each initial state, and the pass that found it.

    `policy`, if it was asked for, writes out what was found. For maxima of goals that can end it is the quickest of
    the optimal ones, and `steps` has what it takes from the first initial state.
    """

    values: dict[str, list[Value]]
    passes: dict[str, Pass]
    policy: "Callable[[], Policy] | None"
    steps: dict[str, float | None]


def optima(
    model: Model,
    goals: Mapping[str, Goal],
    maximize: bool,
    options: Options,
    *,
    is_enough: Callable[[Value], bool] = lambda _: True,
    with_policy: bool = False,
) -> Optima:
    """The sound engine turns to rationals for a goal whose enclosure is too wide, or is not enough for the caller."""
    explored = product_of(model, goals, options, with_policy)
    product = explored(closed=False)
    found: dict[str, list[Value]] = {}
    passes: dict[str, Pass] = {}
    if options.engine == "sound":
        enclosures, last = _at_starts(product, enclosures_for(product, options.precision), maximize, with_policy, goals)
        for name, own in zip(goals, enclosures, strict=True):
            values = list(map(Value.between, own))
            if all(value.is_within(options.precision) and is_enough(value) for value in values):
                found[name], passes[name] = values, last
    if len(found) < len(goals):
        left = {name: goal for name, goal in goals.items() if with_policy or name not in found}
        product = product if len(left) == len(goals) else product_of(model, left, options, with_policy)(closed=False)
        patience = _SLOW_SECONDS + _SLOW_SECONDS_PER_LAYER * len(product.shapes)
        with progress.noting_if_slow(patience, lambda: _preview(product, list(left), maximize, options)):
            exact, last = _at_starts(product, Rationals(), maximize, with_policy, left)
        for name, rationals in zip(left, exact, strict=True):
            found.setdefault(name, list(map(Value.exactly, rationals)))
            passes[name] = last

    found = {name: found[name] for name in goals}
    if not with_policy:
        return Optima(found, passes, None, {})

    from ltlcert.policies.memory import policy_of
    from ltlcert.product.timing import quickest

    rows, steps = played_rows(last.solution), {}
    if maximize and not any(isinstance(goal, Ltl) for goal in goals.values()):
        rows, listed = quickest(last.optimal, last.solution)
        steps = dict(zip(goals, listed, strict=True))
        # A run that explains a failure is then one of the policy that is kept.
        chosen = [best and replace(best, played=own) for best, own in zip(last.solution.policy, rows, strict=True)]
        passes = dict.fromkeys(goals, replace(last, solution=replace(last.solution, policy=chosen)))
    shown = functools.partial(_every_value, explored, maximize)
    return Optima(found, passes, lambda: policy_of(model, product, rows, goals, maximize, values=shown), steps)


def exact_optima(model: Model, goals: Sequence[Goal], options: Options) -> list[Fraction]:
    """The exact maxima from the first initial state, whichever engine the options name."""
    return exact_values(model, lazy_automaton(model, goals, options.max_states), options)


def exact_values(
    model: Model, automaton: Automaton, options: Options, roots: Sequence[State] | None = None
) -> list[Fraction]:
    """The maximum from the first initial state, for each of the automaton's roots or of those given."""
    return [values[0] for values in exact_values_at_starts(model, automaton, options, roots)]


def exact_values_at_starts(
    model: Model, automaton: Automaton, options: Options, roots: Sequence[State] | None = None
) -> list[list[Fraction]]:
    product = explore(model, automaton, options.max_states, roots=roots)
    return [list(map(fraction, values)) for values in _at_starts(product, Rationals(), True)[0]]


def product_of(model: Model, goals: Mapping[str, Goal], options: Options, with_policy: bool) -> Callable[..., Product]:
    """What explores it, `closed` or not. Its layers are the same both ways."""
    build = functools.partial(minimal_if_small, is_timed=True) if with_policy else lazy_automaton
    automaton = build(model, list(goals.values()), options.max_states)
    anywhere = with_policy and model.state_count * sum(goal.depth for goal in goals.values()) <= _MOST_COVERED_STATES
    anywhere &= isinstance(automaton, MinimalDfa)
    return functools.partial(explore, model, automaton, options.max_states, anywhere=anywhere)


def _every_value(explored: Callable[..., Product], maximize: bool) -> list[Floats]:
    product = explored(closed=True)
    optimal = Optimal(product, enclosures_for(product, SHOWN_PRECISION), maximize)
    solution = optimal.solve(keep_all=True)
    bounds = (optimal.vector_at(solution, layer, shape.wanted.members) for layer, shape in enumerate(product.shapes))
    return [np.where(own[:, 0] > 0, own.mean(axis=1), 0) for own in bounds]


def _at_starts(
    product: Product, numbers: Arithmetic[Number], maximize: bool, with_policy: bool = False, goals: Iterable[str] = ()
) -> tuple[list[list[Number]], Pass]:
    optimal, starts = Optimal(product, numbers, maximize, with_policy), ints(product.model.initial_states)
    solution = optimal.solve()
    return [optimal.at(solution, root, starts) for root in product.roots], Pass(optimal, solution, list(goals))


class _WaitingDepth:
    """The domain that counts the most layers on one path in which a row waits: how many tolerances can add up."""

    def step(self, shape: Visit, forms: Sequence[None]) -> Step[int, None, None]:
        waits = shape.region.is_waiting is not None
        return lambda following: (None, max(following, default=0) + waits, None)


def enclosures_for(product: Product, precision: float, ceiling: float = 1) -> Arithmetic[Enclosure]:
    depth = max(1, *backward(product, _WaitingDepth(), task=None).values.values())
    # A tenth of the precision is left for rounding.
    return Enclosures(0.9 * precision / depth, ceiling)


def _preview(product: Product, names: list[str], maximize: bool, options: Options) -> str:
    enclosures, _ = _at_starts(product, enclosures_for(product, options.precision), maximize)
    lines = [
        f"the {'maximum' if maximize else 'minimum'} of {shorten(name, 60)} is proved to lie in {outward_text(*own[0])}"
        for name, own in zip(names[:_MOST_PREVIEWED], enclosures, strict=False)
    ]
    hint = "--engine sound stops here" if options.engine == "exact" else "the enclosure does not settle the check"
    return "\n".join([*lines, f"finding the exact value; {hint}"])
