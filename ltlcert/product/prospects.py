"""The best that can still be achieved, at every point that play can reach."""

import functools

from flint import fmpq

from ltlcert.automata.automaton import WON, Automaton
from ltlcert.base.arrays import ints
from ltlcert.base.numbers import ZERO
from ltlcert.base.options import Options
from ltlcert.model.model import Model
from ltlcert.product.layered import LayeredProduct
from ltlcert.product.optimum import exactly
from ltlcert.product.regions import from_start


class Prospects:
    def __init__(self, model: Model, automaton: Automaton, options: Options) -> None:
        self.model = model
        self.automaton = automaton
        entries = from_start(model, automaton.roots)
        self._product = LayeredProduct(model, automaton, entries, True, exactly(options), closed=True)
        self._outputs = {layer: outputs for layer, _, outputs in self._product.solve()}
        self.at = functools.cache(self._value)

    def after(self, layer: int, row: int) -> fmpq:
        """The optimum once `row` has been played in this layer."""
        following = self.automaton.after(layer, row)
        return sum((chance * self.at(following, state) for state, chance in self.model.entries(row)), ZERO)

    def _value(self, layer: int, state: int) -> fmpq:
        if layer <= WON:
            return fmpq(layer)
        return self._product.values(layer, self._outputs[layer], ints([state]))[0]
