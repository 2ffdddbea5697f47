"""The `model` and `start` statements, which say what model a goal file speaks of."""

from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

from ltlcert.base.errors import InputError, LtlcertError
from ltlcert.base.numbers import fraction
from ltlcert.expressions.syntax import Syntax
from ltlcert.formats.models import ReaderOptions, load_with, source_kind, source_name
from ltlcert.logic.goals.scope import Namespace, Value, Word
from ltlcert.model.model import Model, Starts
from ltlcert.storage.files import PathLike

ModelLike = Model | PathLike


class ModelStatement:
    """Loads the `model` of a goal file. `override` and `settings` are what --model and --set give.

    `path` is the model's file if it has one, `name` is what results call it, and --set may give the `settable` names.
    """

    def __init__(
        self, file: Syntax, scope: Namespace, settings: Mapping[str, Value], override: ModelLike | None, max_states: int
    ) -> None:
        self._scope, self._start, self._statement = scope, _only(file, "start"), _only(file, "model")
        self._options = _options(self._statement)
        self.settable = set(self._options)
        self.path: Path | None = None
        self.name: str | None = None
        if isinstance(override, Model):
            self.model = override
            return
        source, options = self._source(file, settings, override)
        offered = {name: _plain(scope.settled(value)) for name, value in settings.items()}
        try:
            self.model = load_with(source, options, offered, max_states)
        except LtlcertError as error:
            if override is None and self._statement:
                error.place = error.place or self._statement.parts[0].place
            raise
        # What --set gave to the constants that the model leaves open counts as one of its options.
        options = {name: offered[name] for name in offered if name in self.model.open_constants} | dict(options or {})
        self.settable |= options.keys()
        self.path, self.name = None if source_kind(source) == "gym" else Path(source), source_name(source, options)

    def started(self) -> tuple[Model, Starts | None]:
        """The model after `start`, `restart` and `reset`, and where its absorbing states have been sent."""
        model = self.model
        for state in self._start.parts if self._start else ():
            model = model.starting_at(self._scope.name(self._scope.value(state, {}), model, "state", state))
        restart, reset = (bool(self._statement and self._statement.part(word)) for word in ("RESTART", "RESET"))
        # A reset draws from the initial states of the model as it was loaded, wherever the first run starts.
        renewal = (self.model if reset else model).renewal(restart=restart, reset=reset)
        return model.renewed(renewal), renewal

    def _source(
        self, file: Syntax, settings: Mapping[str, Value], override: PathLike | None
    ) -> tuple[PathLike, ReaderOptions | None]:
        if self._statement is None:
            if override is None:
                hint = 'add a line such as: model "door.json", or pass --model'
                raise InputError(f"{file.source.file} names no model", hint=hint)
            return override, None
        named, scope = self._statement.parts[0].text[1:-1], self._scope
        options = {
            name: _plain(scope.settled(settings.get(name, scope.value(value, {}))))
            for name, value in self._options.items()
        }
        if override is not None:
            # Options belong to one reader, and would be an error for another.
            return override, options if source_kind(named) == source_kind(override) else None
        # As a path, gym:module:Name imports nothing: a goal file runs no code.
        is_gym = named.startswith("gym:")
        return Path(named) if is_gym else Path(file.source.file).parent / named.replace("\\", "/"), options


def _options(statement: Syntax | None) -> dict[str, Syntax]:
    clause = statement.part("options") if statement else None
    options: dict[str, Syntax] = {}
    for name, value in (option.parts for option in clause.parts) if clause else ():
        if options.setdefault(name.text, value) is not value:
            raise InputError(f'the option "{name.text}" is given twice', name.place)
    return options


def _only(file: Syntax, kind: str) -> Syntax | None:
    found = [statement for statement in file.parts if statement.kind == kind]
    if len(found) > 1:
        raise InputError(f'a goal file has one "{kind}" statement, and this is a second', found[1].place)
    return found[0] if found else None


def _plain(value: Value) -> str | int | Fraction | bool:
    """The value of an option, as a model's reader takes it."""
    if not isinstance(value, Word):
        return value if isinstance(value, int) else fraction(value)
    if not value.is_quoted and value.text.lower() in ("true", "false"):
        return value.text.lower() == "true"
    return int(value.text) if not value.is_quoted and value.text.isdecimal() and len(value.text) < 100 else value.text
