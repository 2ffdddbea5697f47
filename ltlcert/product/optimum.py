"""The best and the worst probability of meeting a goal, and a policy that achieves it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from ltlcert.automata.building import lazy_automaton, minimal_if_small
from ltlcert.automata.minimal import MinimalDfa
from ltlcert.automata.protocol import Automaton, State
from ltlcert.base import progress
from ltlcert.base.arrays import ints
from ltlcert.base.numbers import Rational, enclose, fraction, outward_text, shorten
from ltlcert.base.options import Options
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.arithmetic import Arithmetic, Enclosure, Enclosures, Number, Rationals
from ltlcert.product.backward import Step, backward
from ltlcert.product.explore import Product, explore
from ltlcert.product.regions import Visit
from ltlcert.product.values import Optimal, OptimalValues

if TYPE_CHECKING:
    from ltlcert.product.policy import Policy

# Up to this size, an optimal policy also covers the states that only another model could lead to.
_MOST_COVERED_STATES = 20_000
# An exact solve is slow after this long, and once it has taken several times what an enclosure would.
_SLOW_SECONDS = 1.5
_SLOW_SECONDS_PER_LAYER = 1e-4
_MOST_PREVIEWED = 3


class Probability(NamedTuple):
    """A probability that lies from `lower` to `upper`. `value` is None unless it is known exactly."""

    value: Fraction | None
    lower: float
    upper: float

    @classmethod
    def exactly(cls, value: Rational) -> "Probability":
        return cls(fraction(value), *enclose(value))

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

    `policy`, if it was asked for, writes out what was found.
    """

    values: dict[str, list[Probability]]
    passes: dict[str, Pass]
    policy: "Callable[[], Policy] | None"


def optima(
    model: Model,
    goals: Mapping[str, Goal],
    maximize: bool,
    options: Options,
    *,
    is_enough: Callable[[Probability], bool] = lambda _: True,
    with_policy: bool = False,
) -> Optima:
    """The sound engine turns to rationals for a goal whose enclosure is too wide, or is not enough for the caller."""
    product = _product(model, goals, options, with_policy)
    found: dict[str, list[Probability]] = {}
    passes: dict[str, Pass] = {}
    if options.engine == "sound":
        enclosures, last = _at_starts(product, _enclosures(product, options), maximize, with_policy, goals)
        for name, own in zip(goals, enclosures, strict=True):
            values = [Probability(Fraction(low) if low == high else None, low, high) for low, high in own]
            # Underflow, or rounding on a very long path, can leave an enclosure too wide.
            if all(v.upper - v.lower <= options.precision * v.upper and is_enough(v) for v in values):
                found[name], passes[name] = values, last
    if len(found) < len(goals):
        left = {name: goal for name, goal in goals.items() if with_policy or name not in found}
        product = product if len(left) == len(goals) else _product(model, left, options, with_policy)
        patience = _SLOW_SECONDS + _SLOW_SECONDS_PER_LAYER * len(product.shapes)
        with progress.noting_if_slow(patience, lambda: _preview(product, list(left), maximize, options)):
            exact, last = _at_starts(product, Rationals(), maximize, with_policy, left)
        for name, rationals in zip(left, exact, strict=True):
            found.setdefault(name, list(map(Probability.exactly, rationals)))
            passes[name] = last

    def policy() -> "Policy":
        from ltlcert.product.memory import policy_of

        return policy_of(model, product, last.solution.policy, goals, maximize)

    return Optima({name: found[name] for name in goals}, passes, policy if with_policy else None)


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


def _product(model: Model, goals: Mapping[str, Goal], options: Options, with_policy: bool) -> Product:
    automaton = (minimal_if_small if with_policy else lazy_automaton)(model, list(goals.values()), options.max_states)
    anywhere = with_policy and model.state_count * sum(goal.depth for goal in goals.values()) <= _MOST_COVERED_STATES
    return explore(model, automaton, options.max_states, anywhere=anywhere and isinstance(automaton, MinimalDfa))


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


def _enclosures(product: Product, options: Options) -> Arithmetic[Enclosure]:
    depth = max(1, *backward(product, _WaitingDepth(), task=None).values.values())
    # A tenth of the precision is left for rounding.
    return Enclosures(0.9 * options.precision / depth)


def _preview(product: Product, names: list[str], maximize: bool, options: Options) -> str:
    enclosures, _ = _at_starts(product, _enclosures(product, options), maximize)
    lines = [
        f"the {'maximum' if maximize else 'minimum'} of {shorten(name, 60)} is proved to lie in {outward_text(*own[0])}"
        for name, own in zip(names[:_MOST_PREVIEWED], enclosures, strict=False)
    ]
    hint = "--engine sound stops here" if options.engine == "exact" else "the enclosure does not settle the check"
    return "\n".join([*lines, f"finding the exact value; {hint}"])
