"""A goal file and a property file, as a sweep sees them: what they ask, and which combinations share a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ltlcert.base.errors import InputError, LimitError, LtlcertError, NoValue
from ltlcert.checks.check import Check
from ltlcert.checks.checker import ReadFile, with_default_checks
from ltlcert.checks.constants import is_number, setting_of, setting_text
from ltlcert.checks.kinds import class_of
from ltlcert.checks.reading import Picked, read_check
from ltlcert.checks.sweeps.ranges import Combination, Sweep, shown
from ltlcert.checks.work import no_checks
from ltlcert.expressions.scope import Declarations
from ltlcert.formats.models import SOURCE, source_kind
from ltlcert.logic.goals.goal_file import GoalSource
from ltlcert.logic.goals.model_statement import LoadedModel, ModelStatement
from ltlcert.logic.goals.statements import Statement
from ltlcert.model.guide import guide_of
from ltlcert.storage.files import PathLike

# These end one combination. Any other error ends the sweep.
FAILURES = (InputError, LimitError, NoValue)

Read = list[ReadFile | LtlcertError]
OnBuilt = Callable[[ReadFile], None]


class SweptFile(ABC):
    """The `outline` has the statements before any is read, each with the class of its check.

    `declared` are the constants that have a type, and `model_path` is the model's file, if it has one.
    """

    path: str
    model_path: PathLike | None
    outline: Sequence[Statement[type[Check[Any]]]]
    settable: frozenset[str]
    declared: Declarations

    @abstractmethod
    def model_key(self, combination: Combination) -> Hashable:
        """Combinations with equal keys have one model."""

    @abstractmethod
    def read(self, combinations: Sequence[Combination], max_states: int, is_whole: bool, on_built: OnBuilt) -> Read:
        """The file, or why it cannot be read, for each of some combinations with one key."""

    def refuse_wrong_types(self, sweep: Sweep) -> None:
        for name, declaration in self.declared.items():
            wanted = {"int": (int,), "bool": (bool,)}.get(declaration.type or "")
            for value in map(setting_of, sweep.values.get(name, ()) if wanted else ()):
                if type(value) not in (wanted or ()):
                    words = "a whole number" if declaration.type == "int" else "true or false"
                    message = f'the constant "{name}" must be {words}, and one of its values is {setting_text(value)}'
                    raise InputError(message, declaration.origin.place)


class SweptGoals(SweptFile):
    def __init__(self, source: GoalSource, sweep: Sweep, agent: object) -> None:
        self._guide = guide_of(agent)
        self._source, self.path, self.declared = source, source.path, {}
        self.outline = [Statement(x.kind, x.place, x.text, class_of(x.kind)) for x in source.outline()]
        if not self.outline:
            raise no_checks(self.path)
        named = _first_model_statement(source, sweep)
        self.model_path, self._open = named.path, []
        if named.path and source_kind(named.path) == SOURCE:
            from ltlcert.languages.reading import source_of

            with named.blamed():
                program = source_of(named.path)
            self._open = [name for name in program.open_constants if name not in named.settable]
            self.declared = {name: program.constants[name] for name in program.open_constants}
        self.settable = frozenset({*source.constants, *named.settable, *self._open})

    def model_key(self, combination: Combination) -> Hashable:
        try:
            options = self._source.model_statement(combination).options or {}
        except FAILURES:
            # It has no model, and will say why when its turn comes.
            return object()
        return _key({name: combination.get(name) for name in self._open} | dict(options))

    def read(self, combinations: Sequence[Combination], max_states: int, is_whole: bool, on_built: OnBuilt) -> Read:
        loaded, files = LoadedModel(), Read()
        for combination in combinations:
            try:
                file = self._source.read(read_check, combination, max_states, loaded, self._guide)
                files.append(with_default_checks(file))
            except FAILURES as error:
                files.append(error.at(error.place))
                if loaded.is_missing:
                    return files * len(combinations)
        if first := next((file for file in files if not isinstance(file, LtlcertError)), None):
            on_built(first)
        return files


class SweptProperties(SweptFile):
    def __init__(self, picked: Picked, sweep: Sweep) -> None:
        self._file, self._chosen = picked
        self.path, self.model_path, self.declared = self._file.path, self._file.model_path, self._file.constants
        self.settable = self._file.settable(sweep.values)
        self._of_model = list(self._file.of_model(sweep.first()))
        kind = class_of("agent" if self._file.asks_agent(self._chosen) else "property")
        self.outline = [Statement("property", x.place, x.text, kind, x.name, True) for x in self._chosen]

    def model_key(self, combination: Combination) -> Hashable:
        return _key({name: combination[name] for name in self._of_model})

    def read(self, combinations: Sequence[Combination], max_states: int, is_whole: bool, on_built: OnBuilt) -> Read:
        """One value can spoil the build for all, as a long horizon does on an endless model. Halving singles it out."""

        def attempt(some: Sequence[Combination]) -> list[ReadFile] | LtlcertError:
            try:
                return self._file.checks(self._chosen, some, max_states, is_whole=is_whole)
            except FAILURES as error:
                return error.at(error.place)

        def halving(some: Sequence[Combination]) -> Read:
            found = attempt(some)
            if not isinstance(found, LtlcertError):
                on_built(found[0])
                return [*found]
            # If the least and the greatest values fail alike, the model is not built again for each one between.
            ends = (attempt([pick(some, key=_numbers)]) for pick in (min, max))
            if len(some) == 1 or all(isinstance(end, LtlcertError) and str(end) == str(found) for end in ends):
                return [found] * len(some)
            return halving(some[: len(some) // 2]) + halving(some[len(some) // 2 :])

        return halving(combinations)


def _first_model_statement(source: GoalSource, sweep: Sweep) -> ModelStatement:
    """That of the first combination for which the file's constants have values."""
    for combination in sweep.combinations():
        with suppress(*FAILURES):
            return source.model_statement(combination)
    return source.model_statement(sweep.first())


def _numbers(combination: Combination) -> list[Any]:
    return [value if is_number(value) else 0 for value in shown(combination).values()]


def _key(values: Mapping[str, object]) -> Hashable:
    # To Python, True is 1.
    return frozenset((name, type(value), setting_of(value)) for name, value in values.items())
