"""Turn a property's conditions on states into the conditions of a goal.

Labels, Boolean variables and tests of one variable against a whole number keep their form, so that the goal can be read
on the model as anyone loads it. Any other test is evaluated here, and becomes a label that is named by its text.
"""

import dataclasses
from contextlib import suppress
from fractions import Fraction

import numpy as np

from ltlcert.base.arrays import Array, Bools
from ltlcert.base.errors import warn
from ltlcert.base.numbers import shorten
from ltlcert.formats.numbered import distinct
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.quantities import RELATIONS
from ltlcert.logic.properties.evaluation import TermEvaluator
from ltlcert.logic.properties.names import NameTable
from ltlcert.logic.properties.terms import Apply, LabelName, Name, Term
from ltlcert.logic.properties.text import term_text
from ltlcert.model.model import Model
from ltlcert.model.names import unused_name
from ltlcert.model.variables import valuation_text

# So many distinct valuations are evaluated once more, in fractions, to see whether rounding decides a test.
_MOST_RECHECKED = 10_000


class Conditions:
    def __init__(self, model: Model, names: NameTable) -> None:
        self._model, self.names = model, names
        self._labels = dict(model.labels)

    def model(self) -> Model:
        """The model, with the labels that the conditions so far need."""
        return dataclasses.replace(self._model, labels=self._labels)

    def condition(self, term: Term) -> tree.Condition:
        match term:
            case Apply(operator="!", operands=(operand,)):
                return tree.Not(self.condition(operand))
            case Apply(operator="&" | "|" as operator, operands=operands):
                return (tree.And if operator == "&" else tree.Or)(tuple(map(self.condition, operands)))
            case Apply(operator="=>", operands=(premise, conclusion)):
                return tree.Or((tree.Not(self.condition(premise)), self.condition(conclusion)))
        evaluator = TermEvaluator(self.names)
        holds = evaluator.truth(term)
        if not evaluator.is_whole:
            self._warn_of_rounding(term, evaluator.columns, holds)
        if not evaluator.columns:
            return tree.TRUE if holds[0] else tree.FALSE
        return self._as_written(term) or self._label(term, np.broadcast_to(holds, self._model.state_count).copy())

    def _as_written(self, term: Term) -> tree.Condition | None:
        variables = self._model.variables
        match term:
            case Name(name=name) if name in variables:
                return tree.Compare(tree.Variable(name), "=", tree.Truth(True))
            case Apply(operator=relation, operands=(Name(name=name), other)) if (
                relation in RELATIONS and name in variables
            ):
                evaluator = TermEvaluator(self.names)
                value = evaluator.value(other)
                if not evaluator.columns and value.dtype != np.bool_ and abs(value[0]) < 2**53 and value[0] % 1 == 0:
                    return tree.Compare(tree.Variable(name), relation, tree.Number(Fraction(int(value[0]))))
        return None

    def _label(self, term: Term, holds: Bools) -> tree.Label:
        name = term.name if isinstance(term, LabelName) else shorten(term_text(term), 120)
        if name not in self._labels or not np.array_equal(self._labels[name], holds):
            name = unused_name(name, set(self._labels))
            self._labels[name] = holds
        return tree.Label(name)

    def _warn_of_rounding(self, term: Term, columns: list[Array], holds: Bools) -> None:
        states = distinct(np.column_stack(columns))[0][:_MOST_RECHECKED] if columns else np.zeros(1, np.int32)
        with suppress(ArithmeticError):
            exactly = TermEvaluator(self.names, is_exact=True, states=states).truth(term)
            differs = exactly != np.broadcast_to(holds, self._model.state_count)[states]
            if differs.any():
                state = self._model.states[states[differs.argmax()]]
                where = f" where {shorten(valuation_text(self._model.valuation(state)), 200)}" if columns else ""
                warn(
                    f"rounding decides this test{where}; it is evaluated in doubles, as by PRISM and Storm", term.place
                )
