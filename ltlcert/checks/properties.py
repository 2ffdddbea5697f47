"""A file of PRISM's properties, or a JANI model with its own, as a goal file with one check for each."""

import dataclasses
import functools
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import MOST_GOAL_FILE_BYTES
from ltlcert.checks.check import Check
from ltlcert.checks.property_statements import Resolved, statements_of
from ltlcert.expressions.reading import given_constant
from ltlcert.expressions.scope import Declarations, declared
from ltlcert.formats.models import source_name
from ltlcert.languages.source import within_nesting_limit
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.scope import Namespace
from ltlcert.logic.goals.statements import GoalFile
from ltlcert.logic.properties.model_source import ModelSource
from ltlcert.logic.properties.names import PropertyNames, measures_in, references_to
from ltlcert.logic.properties.terms import Measure, Property
from ltlcert.model.guide import guide_of
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension
from ltlcert.storage.text import read_text

# What stands for the name of a file, in the places of properties that are given as text.
PROPERTY_TEXT = "property"


class PropertyFile:
    """A parsed property file. Its model is not built until `checks` is called."""

    def __init__(
        self, path: PathLike | None, model: ModelLike | None, texts: Sequence[str] = (), agent: object = None
    ) -> None:
        """The properties of the `texts` are `given`. They follow those of the file, if there is one."""
        self._agent, has_agent = agent, agent is not None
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
            self.properties, self._declared = prism.read_properties(text, file, has_agent) if text else ([], {})
            # The texts count as the lines of one file, so that a place tells which one it is in.
            lines_before = 0
            for text in texts:
                given, more = prism.read_properties("\n" * lines_before + text, PROPERTY_TEXT, has_agent)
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

    def asks_agent(self, chosen: Sequence[Property]) -> bool:
        return self._agent is not None and any(measure.is_agents for measure in self._measures(chosen))

    def _measures(self, chosen: Sequence[Property]) -> list[Measure]:
        with within_nesting_limit(self._path):
            known = references_to(self.properties) | dict(self._declared)
            return list(measures_in([listed.term for listed in chosen], known))

    def checks(
        self,
        chosen: Sequence[Property],
        combinations: Sequence[Mapping[str, NumberLike]],
        max_states: int,
        *,
        is_whole: bool,
        may_be_guided: bool = True,
    ) -> list[GoalFile[Check[Any]]]:
        """The chosen properties as a goal file for each combination of constants. All must agree in `of_model`.

        The model is built once. Unless `is_whole`, it may lack what the properties do not need.
        """
        source, options = self._source, self.of_model(combinations[0])
        references, asks_agent = references_to(self.properties), self.asks_agent(chosen)
        guide = guide_of(self._agent) if asks_agent and may_be_guided else None
        with within_nesting_limit(self._path):
            outer = source.open(options, self._measures(chosen), max_states, is_whole=is_whole, asks_agent=asks_agent)
            each = []
            for constants in combinations:
                settings = {x: given_constant(x, value) for x, value in constants.items() if x in self._constants}
                names = PropertyNames(self._declared, settings, references, outer, finds_deadlocks=bool(source.source))
                each.append([Resolved(listed, names.scope()) for listed in chosen])
            model, statements = statements_of(each, source, self._path, guide)
        settable, name = self.settable(combinations[0]), source_name(source.model, options)
        resolver = Resolver(model, Namespace())

        def whole(constants: Mapping[str, NumberLike], most: int) -> GoalFile[Check[Any]]:
            return self.checks(chosen, [constants], most, is_whole=True, may_be_guided=False)[0]

        files = (GoalFile(self._path, model, x, (), settable, resolver, source.path, None, name) for x in statements)
        if not (model.is_guided and source.source):
            return list(files)
        pairs = zip(files, combinations, strict=True)
        return [dataclasses.replace(file, whole=functools.partial(whole, constants)) for file, constants in pairs]
