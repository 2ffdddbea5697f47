"""A file of PRISM's properties, or a JANI model with its own, as a goal file with one check for each."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ltlcert.base.errors import InputError, LimitError, Place, nearest
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import MOST_GOAL_FILE_BYTES
from ltlcert.checking.optimum import counted_reward
from ltlcert.checks.check import Check
from ltlcert.checks.kinds.expectation import ExpectationCheck
from ltlcert.checks.kinds.optimum import MaxCheck, MinCheck
from ltlcert.checks.kinds.uncovered import UncoveredCheck
from ltlcert.formats.models import source_name
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.scope import Namespace
from ltlcert.logic.goals.statements import GoalFile, Statement, Threshold
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.properties import jani, prism
from ltlcert.logic.properties.evaluation import exact_number, whole_number
from ltlcert.logic.properties.model_source import ModelSource, constant_value
from ltlcert.logic.properties.names import NameTable
from ltlcert.logic.properties.paths import Conditions, goal_of
from ltlcert.logic.properties.query import Query, query_of
from ltlcert.logic.properties.terms import Definitions, Measure, Property, Term, Uncovered
from ltlcert.model.model import Model
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension
from ltlcert.storage.text import read_text


class PropertyFile:
    """A parsed property file. Its model is not built until `checks` is called."""

    def __init__(self, path: PathLike, model: ModelLike | None) -> None:
        self._path = file = os.fspath(path)
        if extension(file) == ".jani":
            if model is not None:
                raise InputError("a JANI file is checked on its own model", Place(file), "leave out --model")
            self._source, self._declared = ModelSource(file), Definitions()
            self.properties = jani.read_properties(self._source.document, self._source.text, file)
        else:
            text = read_text(path, most_bytes=MOST_GOAL_FILE_BYTES, limit_name="10 MB")
            self.properties, self._declared = prism.read_properties(text, file)
            if model is None:
                raise InputError("a property file names no model", Place(file), "give it with --model")
            self._source = ModelSource(model)
        if not self.properties:
            raise InputError("this file has no properties", Place(file))

    def settable(self, wished: Collection[str]) -> frozenset[str]:
        return frozenset({*self._declared.constants, *self._source.settable(wished, self._declared.constants)})

    def picked(self, name: str) -> list[Property]:
        """The properties with this name, or else the one with this number in the file."""
        numbered = [listed for number, listed in enumerate(self.properties, 1) if str(number) == name]
        return [listed for listed in self.properties if listed.name == name] or numbered

    def checks(
        self, chosen: Sequence[Property], constants: Mapping[str, NumberLike], max_states: int, *, is_whole: bool
    ) -> GoalFile[Check[Any]]:
        """The chosen properties as a goal file. Unless `is_whole`, its model may lack what they do not need."""
        source, declared = self._source, self._declared
        settings = {
            name: constant_value(name, value) for name, value in constants.items() if name in declared.constants
        }
        names = NameTable(declared, source.definitions, settings, [listed.name for listed in self.properties])
        try:
            measures = []
            for listed in chosen:
                with suppress(Uncovered):
                    measures.append(query_of(listed.term).measure)
            options = {name: constants[name] for name in source.settable(constants, declared.constants) & {*constants}}
            model = source.model(options, max_states, names, None if is_whole else measures)
            reader = _StatementReader(model, names, source)
            statements = tuple(map(reader.statement, chosen))
        except RecursionError:
            raise LimitError("an expression is nested too deeply", Place(self._path)) from None
        model = reader.conditions.model()
        resolver, name = Resolver(model, Namespace()), source_name(source.path, options)
        return GoalFile(self._path, model, statements, (), self.settable(constants), resolver, source.path, None, name)


class _StatementReader:
    def __init__(self, model: Model, names: NameTable, source: ModelSource) -> None:
        self._model, self._names, self._source = model, names, source
        self.conditions = Conditions(model, names)

    def statement(self, listed: Property) -> Statement[Check[Any]]:
        try:
            kind, check = self._check(query_of(listed.term))
        except Uncovered as uncovered:
            kind, check = "property", UncoveredCheck(str(uncovered))
        return Statement(kind, listed.place, listed.text, check, listed.name, is_property=True)

    def _check(self, query: Query) -> tuple[str, Check[Any]]:
        measure, comparison = query.measure, self._comparison(query)
        goal = goal_of(measure.path, self.conditions)
        goals = {goal_text(goal): goal}
        if measure.direction is None and self._model.row_count > self._model.state_count:
            letter = measure.letter
            raise Uncovered(
                f"{letter}=? on a model with choices, where it has no one value: ask {letter}min or {letter}max"
            )
        direction = measure.direction or ("max" if measure.letter == "P" else "min")
        extreme = query.extreme if self._model.several_starts else None
        if measure.letter == "P":
            kind = MaxCheck if direction == "max" else MinCheck
            return direction, kind(goals, comparison, extreme, gives_advice=False)
        reward = self._reward(measure) if measure.letter == "R" else None
        counted_reward(self._model, reward, measure.place)
        check = ExpectationCheck(goals, direction == "max", reward, comparison, extreme)
        return "steps" if reward is None else "reward", check

    def _comparison(self, query: Query) -> Threshold | None:
        if query.bound is None:
            return None
        relation, term = query.bound
        threshold = exact_number(term, self._names, "a bound")
        if query.measure.letter == "P" and not 0 <= threshold <= 1:
            raise InputError(f"a bound on a probability must lie from 0 to 1, but it is {threshold}", term.place)
        return Threshold(relation, threshold)

    def _reward(self, measure: Measure) -> str:
        declared, name = self._source.rewards, measure.structure
        known = list(self._model.rewards) if declared is None else declared
        if not known:
            raise InputError("the model has no rewards", measure.place, "T counts steps")
        if not isinstance(name, str):
            number = whole_number(name, self._names, "a reward's number") if isinstance(name, Term) else 1
            if len(known) > 1 and not self._source.has_ordered_rewards:
                hint = f'name one, as in R{{"{known[0]}"}}'
                raise InputError("only the PRISM language keeps its rewards in an order", measure.place, hint)
            if not 1 <= number <= len(known):
                raise InputError(f"there is no reward {number}: the model has {len(known)}", measure.place)
            name = known[number - 1]
        if declared is not None and name not in declared:
            raise InputError(f'unknown reward "{name}"', measure.place, nearest(name, declared))
        if declared is not None and name not in self._model.rewards:
            raise Uncovered("a model's rewards where Storm cannot work them out in fractions")
        return name
