"""The `model` and `start` statements, which say what model a goal file speaks of."""

import functools
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from ltlcert.base.errors import AgentError, InputError, LtlcertError
from ltlcert.base.numbers import fraction
from ltlcert.expressions.syntax import Syntax
from ltlcert.formats.models import SOURCE, ReaderOptions, load_with, source_kind, source_name
from ltlcert.logic.goals.scope import Namespace, StateValues, Value, Word
from ltlcert.model.guide import Guide, NeedsWholeModel
from ltlcert.model.model import Model, Starts
from ltlcert.storage.files import PathLike

ModelLike = Model | PathLike


@dataclass
class LoadedModel:
    """A model that several readings of one file share, and what `started` made of it for each `start`.

    `guided` has the models that a policy reaches: one for all readings, unless their constants can move the start.
    """

    model: Model | None = None
    started: dict[tuple[str, ...], tuple[Model, Starts | None]] = field(default_factory=dict)
    guided: dict[Hashable, "LoadedModel"] = field(default_factory=dict)

    @property
    def is_missing(self) -> bool:
        """Whether a reading that failed did so before it had a model that all the others need too."""
        return self.model is None and not any(key or loaded.model for key, loaded in self.guided.items())


class ModelStatement:
    """The `model` of a goal file. `override` and `settings` are what --model and --set give.

    `path` is the model's file if it has one, and --set may give the `settable` names. Once it is loaded, those include
    the model's open constants, and `name` is what results call it.
    """

    def __init__(
        self, file: Syntax, scope: Namespace, settings: Mapping[str, Value], override: ModelLike | None
    ) -> None:
        self._scope, self._start, self._statement = scope, _only(file, "start"), _only(file, "model")
        self._options, self._settings, self._is_overridden = _options(self._statement), settings, override is not None
        self.settable = set(self._options)
        self.name: str | None = None
        self._model: ModelLike
        self.options: ReaderOptions | None
        self._model, self.options = (
            (override, None) if isinstance(override, Model) else self._source(file, settings, override)
        )
        self.path = None if isinstance(self._model, Model) or source_kind(self._model) == "gym" else Path(self._model)

    def to_guide(self, loaded: LoadedModel) -> LoadedModel | None:
        """Where the guided model is kept, or None if there can be none. What absorbs shows only in the whole model."""
        if self.path is None or source_kind(self.path) != SOURCE or any(self._renewing):
            return None
        return loaded.guided.setdefault(self._start and frozenset(self._settings.items()), LoadedModel())

    def load(self, max_states: int, loaded: LoadedModel, guide: Guide | None = None) -> Model:
        """The model, which is read unless it is `loaded` already. It may have only what the `guide` reaches."""
        if isinstance(self._model, Model):
            loaded.model = self._model
            return self._model
        offered = {name: _plain(self._scope.settled(value)) for name, value in self._settings.items()}
        with self.blamed():
            if guide and not loaded.model:
                loaded.model = self._guided(guide, offered, max_states)
            model = loaded.model = loaded.model or load_with(self._model, self.options, offered, max_states)
        # What --set gave to the constants that the model leaves open counts as one of its options.
        options = {name: offered[name] for name in offered if name in model.open_constants} | dict(self.options or {})
        self.settable |= options.keys()
        self.name = source_name(self._model, options)
        return model

    def _guided(self, guide: Guide, offered: Mapping[str, object], max_states: int) -> Model:
        from ltlcert.languages.builder.build import build, constants_of
        from ltlcert.languages.builder.guided import build_guided, can_be_guided, whole_valuation
        from ltlcert.languages.reading import program_of
        from ltlcert.languages.source import within_nesting_limit

        assert self.path
        with within_nesting_limit(self.path):
            program, labels = program_of(self.path, self.options or {}, offered)
            if not can_be_guided(program):
                return build(program, max_states, labels).model
            self._scope.model_constants, start = constants_of(program), None
            for written in self._start.parts if self._start else ():
                if not isinstance(value := self._scope.settled(self._scope.value(written, {})), StateValues):
                    raise NeedsWholeModel.to("find the state that `start` names")
                start = whole_valuation(program.variables, dict(value.values), written.place)
            return build_guided(program, guide, max_states, labels, start=start).model

    @property
    def _renewing(self) -> tuple[bool, ...]:
        return tuple([bool(self._statement and self._statement.part(word)) for word in ("RESTART", "RESET")])

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """An error that has no place is put down to the statement."""
        try:
            yield
        except LtlcertError as error:
            if not self._is_overridden and self._statement and not isinstance(error, AgentError):
                error.place = error.place or self._statement.parts[0].place
            raise

    def started(self, loaded: LoadedModel) -> tuple[Model, Starts | None]:
        """The model after `start`, `restart` and `reset`, and where its absorbing states have been sent."""
        model, scope = loaded.model, self._scope
        assert model
        written = self._start.parts if self._start else ()
        states = tuple([scope.name(scope.value(state, {}), model, "state", state) for state in written])
        if states not in loaded.started:
            started = functools.reduce(Model.starting_at, states, model)
            restart, reset = self._renewing
            # A reset draws from the initial states of the model as it was loaded, wherever the first run starts.
            renewal = (model if reset else started).renewal(restart=restart, reset=reset)
            loaded.started[states] = started.renewed(renewal), renewal
        return loaded.started[states]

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
