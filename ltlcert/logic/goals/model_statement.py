"""The `model` and `start` statements: which model a goal file speaks of."""

import os
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

from ltlcert.base.errors import InputError, LtlcertError
from ltlcert.base.numbers import fraction
from ltlcert.formats.models import ReaderOptions, load_model, source_kind
from ltlcert.formats.naming import source_name
from ltlcert.logic.goals.scope import Scope, Value, Word
from ltlcert.logic.syntax import Syntax
from ltlcert.model.model import Model, Starts
from ltlcert.storage.files import PathLike

ModelLike = Model | PathLike


def open_model(
    file: Syntax, scope: Scope, settings: Mapping[str, Value], override: ModelLike | None, max_states: int
) -> tuple[Model, Starts | None]:
    """The model, and where its absorbing states have been sent."""
    start, statement = _only(file, "start"), _only(file, "model")
    model = source = override if isinstance(override, Model) else _load(file, scope, settings, override, max_states)
    if start:
        model = model.starting_at(scope.name(scope.value(start.parts[0], {}), model.states, "state", start.parts[0]))
    restart, reset = (bool(statement and statement.part(word)) for word in ("RESTART", "RESET"))
    # A reset draws from the model's own initial states, wherever the first run starts.
    renewal = (source if reset else model).renewal(restart=restart, reset=reset)
    return model.renewed(renewal), renewal


def model_path(file: Syntax, override: ModelLike | None) -> Path | None:
    """The file that the model comes from, if it is one. A path in a goal file is relative to that file."""
    if isinstance(override, Model):
        return None
    if override is not None:
        return Path(override) if os.path.exists(override) else None
    if (statement := _only(file, "model")) is None:
        return None
    named = statement.parts[0].text[1:-1]
    return None if named.startswith("gym:") else Path(file.source.file).parent / named.replace("\\", "/")


def model_name(file: Syntax, scope: Scope, settings: Mapping[str, Value], override: ModelLike | None) -> str | None:
    return None if isinstance(override, Model) else source_name(*_source(file, scope, settings, override))


def reader_options(file: Syntax) -> dict[str, Syntax]:
    """The `with` clause: each option's name and the syntax of its value."""
    statement = _only(file, "model")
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


def _load(
    file: Syntax, scope: Scope, settings: Mapping[str, Value], override: PathLike | None, max_states: int
) -> Model:
    source, options = _source(file, scope, settings, override)
    try:
        return load_model(source, options, max_states=max_states)
    except LtlcertError as error:
        if override is None and (statement := _only(file, "model")):
            error.place = error.place or statement.parts[0].place
        raise


def _source(
    file: Syntax, scope: Scope, settings: Mapping[str, Value], override: PathLike | None
) -> tuple[PathLike, ReaderOptions | None]:
    statement = _only(file, "model")
    if statement is None:
        if override is None:
            hint = 'add a line such as: model "door.json", or pass --model'
            raise InputError(f"{file.source.file} names no model", hint=hint)
        return override, None

    named = statement.parts[0].text[1:-1]
    options = {
        name: _plain(scope.settled(settings.get(name, scope.value(value, {}))))
        for name, value in reader_options(file).items()
    }
    if override is not None:
        # Options belong to one reader, and would be an error for another.
        return override, options if source_kind(named) == source_kind(override) else None
    # As a path, gym:module:Name imports nothing: a goal file runs no code.
    return model_path(file, None) or Path(named), options


def _plain(value: Value) -> str | int | Fraction | bool:
    if not isinstance(value, Word):
        return value if isinstance(value, int) else fraction(value)
    if not value.is_quoted and value.text.lower() in ("true", "false"):
        return value.text.lower() == "true"
    return int(value.text) if not value.is_quoted and value.text.isdecimal() and len(value.text) < 100 else value.text
