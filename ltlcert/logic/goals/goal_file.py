"""Read a goal file, or the text of one goal."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable, Mapping

from ltlcert.base.errors import InputError, LimitError, Place
from ltlcert.base.numbers import NumberLike, exact
from ltlcert.base.options import DEFAULT_MAX_STATES, MOST_GOAL_FILE_BYTES
from ltlcert.base.typography import normal
from ltlcert.expressions.syntax import Syntax
from ltlcert.formats.models import ReaderOptions
from ltlcert.logic.goals.clauses import Clauses, goals_of, one_line, origin_of, refuse_ltl
from ltlcert.logic.goals.formulas import grouped_text
from ltlcert.logic.goals.model_statement import LoadedModel, ModelLike, ModelStatement
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.scope import Namespace, Value, Word
from ltlcert.logic.goals.statements import FamilyOrigin, GoalFile, Question, Statement
from ltlcert.logic.goals.tree import Goal
from ltlcert.logic.parsing import parse
from ltlcert.model.guide import Guide, NeedsWholeModel
from ltlcert.model.model import Model, Transition
from ltlcert.storage.files import PathLike
from ltlcert.storage.text import read_text


@dataclasses.dataclass(frozen=True)
class GoalText(os.PathLike[str]):
    """The text of a goal file, which can stand in the place of its path. Errors call it by its `name`."""

    text: str
    name: str

    def __fspath__(self) -> str:
        return self.name


def parse_goal(text: str, model: Model, *, is_printed: bool = False) -> Goal:
    """The goal that `text` spells, with its names checked against `model`. `is_printed` text is from `goal_text`."""
    return Resolver(model, Namespace(), is_printed=is_printed).goal(parse(normal(text), "goal", "lone_goal").parts[0])


def goals_named(text: str, goal_file: GoalFile[Question]) -> dict[str, Goal]:
    """A goal, a family or a goal expression, read with the file's definitions."""
    return goals_of(parse(normal(text), "--goal", "lone_goal"), goal_file.resolver)


def read_goal_file(
    path: PathLike,
    read_check: Callable[[Clauses], Question],
    *,
    model: ModelLike | None = None,
    constants: Mapping[str, NumberLike] | None = None,
    max_states: int = DEFAULT_MAX_STATES,
) -> GoalFile[Question]:
    """Read a goal file and load its model. `model` and `constants` replace those that the file names."""
    return GoalSource(path, model).read(read_check, constants or {}, max_states)


class GoalSource:
    """A parsed goal file, which can be read with any values of its `constants`. `model` replaces the one it names."""

    def __init__(self, path: PathLike, model: ModelLike | None) -> None:
        self.path, self._file, self._model = os.fspath(path), parsed_file(path), model
        self.constants = [statement.parts[0].text for statement in self._file.parts if statement.kind == "const"]

    def outline(self) -> list[Statement[None]]:
        """Its checks, unread. A file without any asks for the maximum of each goal that takes no arguments."""
        parts = self._file.parts
        names = (x.parts[0] for x in parts if x.kind == "family" or (x.kind == "define" and len(x.parts) == 2))
        maxima = [Statement("max", name.place, f"max {name.text}", None) for name in names]
        return [statement_of(statement, None) for statement in parts if statement.kind == "check"] or maxima

    def model_statement(self, constants: Mapping[str, NumberLike]) -> ModelStatement:
        return self._head(constants)[1]

    def options_for(self, environment: object, constants: Mapping[str, NumberLike]) -> ReaderOptions:
        """The options of its `model` line, if that names this very environment."""
        line = self._file.part("model")
        if line is None or line.parts[0].text[1:-1] != environment:
            return {}
        return self.model_statement(constants).options or {}

    def read(
        self,
        read_check: Callable[[Clauses], Question],
        constants: Mapping[str, NumberLike],
        max_states: int,
        loaded: LoadedModel | None = None,
        guide: Guide | None = None,
    ) -> GoalFile[Question]:
        """`read_check` gets each `check` statement in its turn, so that it sees only the goals defined above it.

        If all of them are `check agent`, the model has only what the `guide` reaches, wherever that is enough.
        """
        loaded, reading = loaded or LoadedModel(), functools.partial(self._read, read_check, constants)
        whole = functools.partial(reading, loaded, None)
        asks_only_agent = guide is not None and {statement.kind for statement in self.outline()} == {"agent"}
        if not (asks_only_agent and (part := self.model_statement(constants).to_guide(loaded))):
            return whole(max_states)
        try:
            file = reading(part, guide, max_states)
        except NeedsWholeModel as need:
            try:
                return whole(max_states)
            except LimitError as error:
                hint = f"the whole model is needed to {need.purpose}; name a state by all its variables"
                raise LimitError(error.message, error.place, hint) from None
        return dataclasses.replace(file, whole=whole) if file.model.is_guided else file

    def _read(
        self,
        read_check: Callable[[Clauses], Question],
        constants: Mapping[str, NumberLike],
        loaded: LoadedModel,
        guide: Guide | None,
        max_states: int,
    ) -> GoalFile[Question]:
        scope, source = self._head(constants)
        scope.model_constants = source.load(max_states, loaded, guide).constants
        world, renewal = source.started(loaded)
        resolver = Resolver(world, scope)

        statements, definitions = [], []
        for statement in self._file.parts:
            if statement.kind == "check":
                statements.append(statement_of(statement, read_check(Clauses(statement.parts[0], resolver))))
            elif statement.kind in ("define", "family") and (goals := define(statement, resolver)):
                definitions.append((statement.parts[0].text, statement.parts[0].place, goals))
        if scope.notes.is_rounded:
            statements = [statement._replace(is_rounded=True) for statement in statements]
        settable = frozenset({*scope.constants, *source.settable})
        return GoalFile(
            self.path, world, statements, definitions, settable, resolver, source.path, renewal, source.name
        )

    def _head(self, constants: Mapping[str, NumberLike]) -> tuple[Namespace, ModelStatement]:
        settings = {name: setting_value(value) for name, value in constants.items()}
        scope = read_scope(self._file, settings, Namespace())
        return scope, ModelStatement(self._file, scope, settings, self._model)


def statement_of(written: Syntax, check: Question) -> Statement[Question]:
    (rule,) = written.parts
    return Statement(rule.kind, written.place, one_line(grouped_text(rule)), check)


class FamilyFile:
    """A goal file with a family of probes, which is resolved anew for each audited transition.

    Its `model`, `start` and `check` statements are ignored.
    """

    def __init__(self, path: PathLike) -> None:
        self._file = parsed_file(path)
        self.families = [statement.parts[0].text for statement in self._file.parts if statement.kind == "family"]
        self.names_model = self._file.part("model") is not None

    def read(
        self, family: str, model: Model, transition: Transition, other: str, trials: int
    ) -> tuple[dict[str, Goal], FamilyOrigin]:
        names = transition._asdict() | {"other": other}
        given: dict[str, Value] = {role: Word(name, True) for role, name in names.items()} | {"trials": trials}
        resolver = Resolver(model, read_scope(self._file, given, Namespace(given)))
        for statement in self._file.parts:
            if statement.kind in ("define", "family") and family not in resolver.families:
                define(statement, resolver)
        refuse_ltl(resolver.families[family], Place(self._file.source.file))
        return resolver.families[family], origin_of(family, resolver)


def parsed_file(path: PathLike) -> Syntax:
    if isinstance(path, GoalText):
        return parse(normal(path.text), os.fspath(path))
    return parse(read_text(path, most_bytes=MOST_GOAL_FILE_BYTES, limit_name="10 MB"), os.fspath(path))


def setting_value(value: NumberLike) -> Value:
    if isinstance(value, bool):
        return Word(str(value).lower(), False)
    if isinstance(value, str) and not re.fullmatch(r"[-+]?[0-9.]+([eE][-+]?[0-9]+|/[0-9]+)?", value):
        return Word(normal(value), False)
    number = exact(value)
    return int(number.p) if number.q == 1 else number


def read_scope(file: Syntax, settings: Mapping[str, Value], scope: Namespace) -> Namespace:
    for statement in file.parts:
        is_given = statement.kind == "const" and statement.parts[0].text in scope.given
        if is_given or statement.kind not in ("const", "set"):
            continue
        name, value = statement.parts
        if name.text in (scope.sets if statement.kind == "set" else scope.constants):
            raise InputError(f'"{name.text}" is defined twice', name.place)
        if name.text[0].isdigit():
            raise InputError("this name cannot start with a digit", name.place)
        if statement.kind == "set":
            scope.sets[name.text] = tuple([scope.value(member, {}) for member in value.parts])
        else:
            scope.constants[name.text] = settings.get(name.text, scope.settled(scope.value(value, {})))
    return scope


def define(statement: Syntax, resolver: Resolver) -> dict[str, Goal]:
    """Record a definition, and return the goals that it stands for without arguments."""
    name, *parameters, body = statement.parts
    if statement.kind == "family":
        return resolver.define_family(name, parameters[0], body)
    resolver.define(name, parameters[0].parts if parameters else (), body)
    return {} if parameters else {name.text: resolver.instance(name, ())}
