"""Goal files, with each `check` statement read by the class of its kind, and other tools' property files."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import Options
from ltlcert.checks.check import Check
from ltlcert.checks.kinds import class_of
from ltlcert.formats.models import source_kind
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.goal_file import read_goal_file
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.statements import GoalFile
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension

if TYPE_CHECKING:
    from ltlcert.checks.properties import PropertyFile

_PROPERTY_FILES = (".props", ".pctl", ".prctl", ".prop", ".csl", ".jani")


def read_goal_files(
    files: tuple[PathLike, ...],
    model: ModelLike | None,
    constants: Mapping[str, NumberLike],
    options: Options,
    only: Sequence[str] = (),
    *,
    texts: Sequence[str] = (),
    is_whole: bool = True,
) -> list[GoalFile[Check[Any]]]:
    """Read goal files and property files. `only` picks properties by name or number.

    Unless `is_whole`, the model of a property file is built only as far as its properties need.
    """
    for name in constants:
        check_argument("a constant's name", name, str)
    opened = [_opened(*source, constants, options, bool(only)) for source in _sources(files, model, texts)]
    settable = (file.settable if isinstance(file, GoalFile) else file.settable(constants) for file in opened)
    _refuse_unknown(constants, sorted(frozenset().union(*settable)), 'there is no constant "{}" to set')
    property_files = [file for file in opened if not isinstance(file, GoalFile)]
    unpicked = [name for name in only if not any(file.picked(name) for file in property_files)]
    titles = [listed.name for file in property_files for listed in file.properties if listed.name]
    _refuse_unknown(unpicked, titles, 'there is no property "{}"')
    goal_files = []
    for file in opened:
        if isinstance(file, GoalFile):
            goal_files.append(file)
            continue
        picked = {listed for name in only for listed in file.picked(name)}
        # Texts are there to be checked, unless --only picks among them too.
        picked |= set(file.given) if picked.isdisjoint(file.given) else set()
        if chosen := [listed for listed in file.properties if listed in picked or not only]:
            goal_files.extend(file.checks(chosen, [constants], options.max_states, is_whole=is_whole))
    return goal_files


def _sources(
    files: Sequence[PathLike], model: ModelLike | None, texts: Sequence[str]
) -> list[tuple[PathLike | None, ModelLike | None, Sequence[str]]]:
    """Each file with its model and its texts. The texts go with the last property file, or else stand alone."""
    if not texts:
        return [(file, model, ()) for file in files]
    models: list[ModelLike] = [*filter(source_kind, files), *([] if model is None else [model])]
    if len(models) != 1:
        hint = "give one, as in: ltlcert check m.prism --property 'Pmax=? [ F \"goal\" ]'"
        raise InputError(f"--property is checked on one model, and there are {len(models) or 'none'}", hint=hint)
    others: list[PathLike | None] = [file for file in files if not source_kind(file)]
    hosts = [index for index, file in enumerate(others) if file and extension(file) in _PROPERTY_FILES]
    host = hosts[-1] if hosts else len(others)
    others += [] if hosts else [None]
    return [(file, models[0], texts if index == host else ()) for index, file in enumerate(others)]


def _opened(
    file: PathLike | None,
    model: ModelLike | None,
    texts: Sequence[str],
    constants: Mapping[str, NumberLike],
    options: Options,
    is_picking: bool,
) -> "GoalFile[Check[Any]] | PropertyFile":
    if file is None or extension(file) in _PROPERTY_FILES:
        from ltlcert.checks.properties import PropertyFile

        return PropertyFile(file, model, texts)
    place = Place(os.fspath(file))
    if is_picking:
        raise InputError("--only picks properties, and this is a goal file", place)
    try:
        return read_goal_file(file, _read_check, model=model, constants=constants, max_states=options.max_states)
    except InputError as error:
        if source_kind(file) and error.place and error.place.file == place.file and error.place.line:
            raise InputError("this is a model, and no goal or property file", place, "give it with --model") from None
        raise


def _refuse_unknown(names: Collection[str], known: list[str], message: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(message.format(name), hint=nearest(name, known))


def _read_check(clauses: Clauses) -> Check[Any]:
    # A reward that no goal ends is read as a share is.
    return class_of("share" if clauses.has("payoff") else clauses.rule.kind).read(clauses)
