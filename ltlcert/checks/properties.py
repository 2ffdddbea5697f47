"""A file of PRISM's properties, or a JANI model with its own, as a goal file with one check for each."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.numbers import NumberLike, fraction, short_text
from ltlcert.base.options import MOST_GOAL_FILE_BYTES
from ltlcert.checking.optimum import counted_reward
from ltlcert.checks.check import Check
from ltlcert.checks.kinds.expectation import ExpectationCheck
from ltlcert.checks.kinds.optimum import MaxCheck, MinCheck
from ltlcert.checks.kinds.uncovered import UncoveredCheck
from ltlcert.expressions.reading import given_constant
from ltlcert.expressions.scope import Declarations, Scope, declared
from ltlcert.expressions.tree import Term
from ltlcert.formats.models import source_name
from ltlcert.languages.builder.build import Built
from ltlcert.languages.source import within_nesting_limit
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.scope import Namespace
from ltlcert.logic.goals.statements import GoalFile, Statement, Threshold
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.properties.model_source import ModelSource
from ltlcert.logic.properties.names import PropertyNames
from ltlcert.logic.properties.paths import Conditions, goal_of, whole_number
from ltlcert.logic.properties.query import Query, query_of
from ltlcert.logic.properties.terms import Measure, Property, Uncovered
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension
from ltlcert.storage.text import read_text

# What stands for the name of a file, in the places of properties that are given as text.
PROPERTY_TEXT = "property"


class PropertyFile:
    """A parsed property file. Its model is not built until `checks` is called."""

    def __init__(self, path: PathLike | None, model: ModelLike | None, texts: Sequence[str] = ()) -> None:
        """The properties of the `texts` are `given`. They follow those of the file, if there is one."""
        self._path = file = PROPERTY_TEXT if path is None else os.fspath(path)
        self._declared: Declarations = {}
        self.given: list[Property] = []
        if extension(file) == ".jani":
            if model is not None:
                raise InputError("a JANI file is checked on its own model", Place(file), "leave out --model")
            from ltlcert.languages.jani.source import JaniSource
            from ltlcert.logic.properties import jani

            self._source = ModelSource(file)
            with within_nesting_limit(file):
                self.properties = jani.read_properties(cast(JaniSource, self._source.source))
        else:
            from ltlcert.logic.properties import prism

            text = "" if path is None else read_text(path, most_bytes=MOST_GOAL_FILE_BYTES, limit_name="10 MB")
            self.properties, self._declared = prism.read_properties(text, file) if text else ([], {})
            # The texts count as the lines of one file, so that a place tells which one it is in.
            lines_before = 0
            for text in texts:
                given, more = prism.read_properties("\n" * lines_before + text, PROPERTY_TEXT)
                self._declared = declared([*self._declared.items(), *more.items()])
                self.given += given
                lines_before += text.count("\n") + 1
            if texts and not self.given:
                raise InputError("this text has no properties", Place(PROPERTY_TEXT))
            self.properties = [*self.properties, *self.given]
            if model is None:
                raise InputError("a property file names no model", Place(file), "give it with --model")
            self._source = ModelSource(model)
        if not self.properties:
            raise InputError("this file has no properties", Place(file))
        self._constants = [name for name, declaration in self._declared.items() if declaration.kind == "constant"]
        # What a sweep must know before any build.
        self.path, self.model_path = file, self._source.path
        of_model = self._source.source.constants if self._source.source else {}
        self.constants = {**{name: self._declared[name] for name in self._constants}, **of_model}

    def settable(self, wished: Collection[str]) -> frozenset[str]:
        return frozenset({*self._constants, *self._source.settable(wished, self._constants)})

    def picked(self, name: str) -> list[Property]:
        """The properties with this name, or else the one with this number in the file."""
        numbered = [listed for number, listed in enumerate(self.properties, 1) if str(number) == name]
        return [listed for listed in self.properties if listed.name == name] or numbered

    def of_model(self, constants: Mapping[str, NumberLike]) -> dict[str, NumberLike]:
        """Those of the constants that the model takes."""
        settable = self._source.settable(constants, self._constants)
        return {name: value for name, value in constants.items() if name in settable}

    def checks(
        self,
        chosen: Sequence[Property],
        combinations: Sequence[Mapping[str, NumberLike]],
        max_states: int,
        *,
        is_whole: bool,
    ) -> list[GoalFile[Check[Any]]]:
        """The chosen properties as a goal file for each combination of constants. All must agree in `of_model`.

        The model is built once. Unless `is_whole`, it may lack what the properties do not need.
        """
        source, measures, options = self._source, {}, self.of_model(combinations[0])
        titles = [listed.name for listed in self.properties if listed.name]
        with within_nesting_limit(self._path):
            for listed in chosen:
                with suppress(Uncovered):
                    measures[listed] = query_of(listed.term).measure
            outer, scopes = source.open(options, list(measures.values()), max_states, is_whole=is_whole), []
            for constants in combinations:
                settings = {x: given_constant(x, value) for x, value in constants.items() if x in self._constants}
                names = PropertyNames(self._declared, settings, titles, outer, finds_deadlocks=bool(source.source))
                scopes.append({listed: names.scope() for listed in chosen})
            paths = [(measure.path, scope[listed]) for scope in scopes for listed, measure in measures.items()]
            reader = _StatementReader(source.built(paths, self._path), source)
            each = [tuple([reader.statement(listed, scope[listed]) for listed in chosen]) for scope in scopes]
        model, settable = reader.conditions.model(), self.settable(combinations[0])
        resolver, name = Resolver(model, Namespace()), source_name(source.path, options)
        return [GoalFile(self._path, model, listed, (), settable, resolver, source.path, None, name) for listed in each]


class _StatementReader:
    def __init__(self, built: Built, source: ModelSource) -> None:
        (self._model, self._lost_rewards), self._source = built, source
        self.conditions = Conditions(built.model)

    def statement(self, listed: Property, scope: Scope) -> Statement[Check[Any]]:
        self.conditions.scope = scope
        try:
            kind, check = self._check(query_of(listed.term))
        except Uncovered as uncovered:
            kind, check = "property", UncoveredCheck(str(uncovered))
        return Statement(kind, listed.place, listed.text, check, listed.name, True, scope.notes.is_rounded)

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
        (relation, term), measure = query.bound, query.measure
        threshold = self.conditions.scope.constant(term, "real", "a bound", measure.origin).value
        if isinstance(threshold, float):
            raise InputError("a bound divides by zero", term.place)
        if measure.letter == "P" and not 0 <= threshold <= 1:
            message = f"a bound on a probability must lie from 0 to 1, but it is {short_text(threshold)}"
            raise InputError(message, term.place or measure.place)
        return Threshold(relation, fraction(threshold))

    def _reward(self, measure: Measure) -> str:
        source, name = self._source.source, self._source.reward_of(measure)
        known = source.rewards if source else list(self._model.rewards)
        if not known:
            raise InputError("the model has no rewards", measure.place, "T counts steps")
        if not isinstance(name, str):
            scope = self.conditions.scope
            number = whole_number(name, scope, "a reward's number", measure) if isinstance(name, Term) else 1
            if len(known) > 1 and not (source and source.has_ordered_rewards):
                hint = f'name one, as in R{{"{known[0]}"}}'
                raise InputError("only the PRISM language keeps its rewards in an order", measure.place, hint)
            if not 1 <= number <= len(known):
                raise InputError(f"there is no reward {short_text(number)}: the model has {len(known)}", measure.place)
            name = known[number - 1]
        if source and name not in known:
            raise InputError(f'unknown reward "{name}"', measure.place, nearest(name, known))
        if name in self._lost_rewards:
            raise Uncovered(f"a reward that has no value in some state ({self._lost_rewards[name]})")
        return name
