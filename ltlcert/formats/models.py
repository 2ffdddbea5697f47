"""Reading and writing models. The extension picks the format, and each format's module is imported on first use."""

import dataclasses
import importlib
import os
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from typing import Literal

from ltlcert.base.arguments import checked, takes_guided
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.options import DEFAULT_MAX_STATES, too_many_states
from ltlcert.formats.explicit.companions import files_of, outgoing
from ltlcert.model.model import Model
from ltlcert.storage.files import PathLike, is_one_of
from ltlcert.storage.streams import extension

ReaderOptions = Mapping[str, str | int | Fraction | bool]
Dialect = Literal["storm", "prism"]

REACH_GOAL = 'F "goal"'

# What `source_kind` calls the PRISM language and JANI.
SOURCE = "source"

_GYM = "gym:"
_BOTH_WAYS = {
    ".json": "json_model",
    ".csv": "tables.spreadsheet",
    ".tsv": "tables.spreadsheet",
    ".drn": "explicit.drn",
    ".tra": "explicit.tra",
    ".umb": "explicit.umb",
    ".npy": "explicit.numpy_arrays",
    ".npz": "explicit.numpy_arrays",
}
_LANGUAGES = {".prism": "export.prism", ".nm": "export.prism", ".pm": "export.prism", ".jani": "export.jani"}
_SOURCES = (*_LANGUAGES, ".mdp", ".dtmc", ".sm")
_ARRAYS = (".npy", ".npz")
_READERS = {**_BOTH_WAYS, ".xlsx": "tables.spreadsheet", ".maze": "maze", **dict.fromkeys(_SOURCES, SOURCE)}
_WRITERS = {**_BOTH_WAYS, **_LANGUAGES, ".dot": "export.dot"}


@checked
def load_model(
    source: PathLike, options: ReaderOptions | None = None, *, max_states: int = DEFAULT_MAX_STATES
) -> Model:
    """The model in a file, or in "gym:NAME". `options` are PRISM or JANI constants, or a reader's own."""
    model = load_with(source, options, {}, max_states)
    if model.is_rounded:
        warn("irrational numbers, such as pow(2, 0.5), are rounded to doubles", Place(os.fspath(source)))
    return dataclasses.replace(model, is_from_source=False) if model.is_from_source else model


def load_with(source: PathLike, options: ReaderOptions | None, offered: Mapping[str, object], max_states: int) -> Model:
    """As `load_model`. A constant that the source and the `options` leave open takes the value that is `offered`."""
    name = os.fspath(source)
    model: Model
    if name.startswith(_GYM):
        gym = importlib.import_module("ltlcert.gym.tables")
        # A path may come from someone else's file, and must run no code.
        if isinstance(source, str):
            gym.register(name.removeprefix(_GYM))
        model = gym.read(name.removeprefix(_GYM), options or {})
    elif extension(name) in _SOURCES:
        from ltlcert.languages.reading import read

        model = read(Path(name), options or {}, max_states, offered)
    elif extension(name) in _ARRAYS:
        model = _module(_READERS, name, "read").read(Path(name), options or {}, max_states)
    else:
        reader = _module(_READERS, name, "read")
        if options:
            message = f'a {extension(name)} model takes no options, but "{next(iter(options))}" was given'
            raise InputError(message, Place(name), "only PRISM, JANI, NumPy and gym: models do")
        try:
            model = reader.read(Path(name), max_states)
        except InputError:
            from ltlcert.formats.logs.log import is_explored, read_log

            if not is_explored(name):
                raise
            model = read_log(name).to_model()
    if model.state_count > max_states:
        raise too_many_states(name, max_states)
    return model


def source_name(source: object, options: Mapping[str, object] | None = None) -> str | None:
    """What a report calls a model, such as "brp.prism with N=64", or None for an object.

    A page is made to be shared, so the name has no folder.
    """
    if not isinstance(source, str | os.PathLike):
        return None
    text = os.fspath(source)
    settings = ", ".join(f"{name}={_short(value)}" for name, value in (options or {}).items())
    return (text if text.startswith("gym:") else _short(Path(text))) + (settings and f" with {settings}")


def _short(value: object) -> str:
    return Path(str(value)).name if isinstance(value, os.PathLike) or os.path.isabs(str(value)) else str(value)


def source_kind(source: PathLike) -> str:
    """The reader to which a source's options belong."""
    return "gym" if os.fspath(source).startswith(_GYM) else _READERS.get(extension(source), "")


@checked
@takes_guided
def save_model(model: Model, path: PathLike, *, dialect: Dialect = "storm") -> None:
    """Write `model` atomically, and warn of whatever the format loses. `dialect` is that of a .tra file."""
    if model.is_guided:
        warn("this model has only what one policy reaches, and the file does not say so", Place(os.fspath(path)))
    options = {"dialect": dialect} if extension(path) == ".tra" else {}
    _writer(path, dialect).write(model, Path(path), **options)


@checked
def convert(
    source: PathLike,
    output: PathLike,
    options: ReaderOptions | None = None,
    *,
    max_states: int = DEFAULT_MAX_STATES,
    dialect: Dialect = "storm",
) -> Model:
    """Save the model in `source` as `output`, and return it."""
    check_output(output, source, dialect=dialect)
    model = load_model(source, options, max_states=max_states)
    save_model(model, output, dialect=dialect)
    if extension(output) in _LANGUAGES:
        message = "whatever builds this file numbers the states anew; its first variable has their present numbers"
        warn(message, Place(os.fspath(output)))
    return model


def check_output(output: PathLike, *sources: object, dialect: Dialect = "storm") -> None:
    """Before any work is done: that a model can be written there, and harms none of the sources that are files."""
    _writer(output, dialect)
    inputs, place = files_of(sources), Place(os.fspath(output))
    if is_one_of(output, inputs):
        raise InputError("the output would overwrite the model", place, "choose another name")
    for path in outgoing(Path(output)) if extension(output) == ".tra" else ():
        if is_one_of(path, inputs):
            raise InputError(f"the output would overwrite {path.name}, which is an input", place, "choose another name")


def _writer(path: PathLike, dialect: str) -> ModuleType:
    if dialect not in ("storm", "prism"):
        raise InputError(f'unknown dialect "{dialect}"', hint='expected "storm" or "prism"')
    return _module(_WRITERS, os.fspath(path), "write")


def _module(modules: Mapping[str, str], name: str, verb: str) -> ModuleType:
    suffix = extension(name)
    if suffix not in modules:
        hint = f"expected {' '.join(modules)}"
        if suffix in (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods", ".numbers"):
            hint = "save it as .xlsx or CSV" if verb == "read" else "use CSV, which every spreadsheet opens"
        kind = f'a "{suffix}" file' if suffix else "a file with no extension"
        raise InputError(f"cannot {verb} {kind} as a model", Place(name), hint)
    return importlib.import_module(f"ltlcert.formats.{modules[suffix]}")
