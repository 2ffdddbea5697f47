"""The best and the worst probability of meeting a goal."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ltlcert.automata.automaton import Automaton
from ltlcert.base.numbers import Rational, enclose, fraction
from ltlcert.base.options import Options
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.layered import LayeredProduct
from ltlcert.product.regions import Layers, from_start


@dataclass(frozen=True)
class Probability:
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


def optima(model: Model, goals: Sequence[Goal], maximize: bool, options: Options) -> list[Probability]:
    automaton = Automaton(model, goals, options.max_states)
    roots = automaton.roots
    found: dict[int, Probability] = {}
    if options.engine == "sound":
        product = LayeredProduct(model, automaton, from_start(model, roots), maximize, options)
        for root, bounds in zip(roots, product.values_at_start(roots), strict=True):
            lower, upper = bounds.tolist()
            if upper - lower <= options.precision * upper:
                found[root] = Probability(Fraction(lower) if lower == upper else None, lower, upper)
    # Underflow, or rounding on a very long path, can leave an enclosure too wide.
    if left := [root for root in roots if root not in found]:
        found.update(
            zip(left, map(Probability.exactly, exact_values(model, automaton, left, maximize, options)), strict=True)
        )
    return [found[root] for root in roots]


def exact_optima(model: Model, goals: Sequence[Goal], options: Options, *, maximize: bool = True) -> list[Fraction]:
    """The exact values, whichever engine the options name."""
    automaton = Automaton(model, goals, options.max_states)
    return exact_values(model, automaton, automaton.roots, maximize, options)


def exact_values(model: Model, layers: Layers, roots: list[int], maximize: bool, options: Options) -> list[Fraction]:
    product = LayeredProduct(model, layers, from_start(model, roots), maximize, exactly(options))
    return [fraction(value) for value in product.values_at_start(roots)]


def exactly(options: Options) -> Options:
    return dataclasses.replace(options, engine="exact")
