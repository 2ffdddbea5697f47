"""Open the files that `check` is given, whether they hold goals or properties."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.options import Options
from ltlcert.checks.check import Check
from ltlcert.checks.kinds import class_of
from ltlcert.checks.sweeps.ranges import Sweep, Values, refused_range
from ltlcert.formats.models import source_kind
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.goal_file import GoalSource
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.statements import GoalFile
from ltlcert.model.guide import guide_of
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension

if TYPE_CHECKING:
    from ltlcert.checks.properties import PropertyFile
    from ltlcert.logic.properties.terms import Property

_PROPERTY_FILES = (".props", ".pctl", ".prctl", ".prop", ".csl", ".jani")


class Picked(NamedTuple):
    """A property file, and those of its properties that are to be checked."""

    file: "PropertyFile"
    chosen: "Sequence[Property]"


def read_goal_files(
    files: Sequence[PathLike],
    model: ModelLike | None,
    constants: Mapping[str, Values],
    options: Options,
    only: Sequence[str] = (),
    *,
    texts: Sequence[str] = (),
    is_whole: bool = True,
    agent: object = None,
) -> list[GoalFile[Check[Any]]]:
    """Read goal files, property files and the properties in `texts`, with one value for each constant.

    Unless `is_whole`, the model of a property file is built only as far as its properties need. If the `agent` is a
    `Markov`, the model of a goal file that checks nothing else has only what that reaches.
    """
    if (sweep := Sweep(constants)).swept:
        raise refused_range(sweep.swept[0])
    given, max_states = sweep.first(), options.max_states
    # A goal file's model says which constants it takes, so that is loaded first.
    opened = [
        file if isinstance(file, Picked) else file.read(read_check, given, max_states, guide=guide_of(agent))
        for file in open_files(files, model, only, texts, agent)
    ]
    refuse_unknown_constants(given, [x.file.settable(given) if isinstance(x, Picked) else x.settable for x in opened])
    goal_files = []
    for file in opened:
        if not isinstance(file, Picked):
            goal_files.append(file)
        elif file.chosen:
            goal_files.extend(file.file.checks(file.chosen, [given], max_states, is_whole=is_whole))
    return goal_files


def open_files(
    files: Sequence[PathLike], model: ModelLike | None, only: Sequence[str], texts: Sequence[str], agent: object = None
) -> list[GoalSource | Picked]:
    """Parse the files, and build no model. `only` picks properties by name or number."""
    opened = [_opened(*source, bool(only), agent) for source in _sources(files, model, texts)]
    property_files = [file for file in opened if not isinstance(file, GoalSource)]
    unpicked = [name for name in only if not any(file.picked(name) for file in property_files)]
    titles = [listed.name for file in property_files for listed in file.properties if listed.name]
    _refuse_unknown(unpicked, titles, 'there is no property "{}"')
    return [file if isinstance(file, GoalSource) else Picked(file, _chosen(file, only)) for file in opened]


def refuse_unknown_constants(names: Collection[str], settable: Sequence[frozenset[str]]) -> None:
    _refuse_unknown(names, sorted(frozenset().union(*settable)), 'there is no constant "{}" to set')


def read_check(clauses: Clauses) -> Check[Any]:
    # A reward that no goal ends is read as a share is.
    kind = "share" if clauses.rule.kind == "reward" and clauses.has("payoff") else clauses.rule.kind
    return class_of(kind).read(clauses)


def _sources(
    files: Sequence[PathLike], model: ModelLike | None, texts: Sequence[str]
) -> list[tuple[PathLike | None, ModelLike | None, Sequence[str]]]:
    """Each file with its model and its texts. The texts go with the last property file, or else stand alone."""
    if not texts:
        # As for PRISM itself, the model may come before its property files.
        is_first = len(files) > 1 and model is None and source_kind(files[0]) and extension(files[0]) != ".jani"
        if is_first and all(extension(file) in _PROPERTY_FILES for file in files[1:]):
            model, *files = files
        return [(file, model, ()) for file in files]
    models: list[ModelLike] = [*filter(source_kind, files), *([] if model is None else [model])]
    if not models:
        raise InputError("--property has no model to be checked on", hint="give one as FILE, or with --model")
    if models[1:]:
        raise InputError(f"--property is checked on one model, and {len(models)} are given")
    others: list[PathLike | None] = [file for file in files if not source_kind(file)]
    hosts = [index for index, file in enumerate(others) if file and extension(file) in _PROPERTY_FILES]
    host = hosts[-1] if hosts else len(others)
    others += [] if hosts else [None]
    return [(file, models[0], texts if index == host else ()) for index, file in enumerate(others)]


def _opened(
    file: PathLike | None, model: ModelLike | None, texts: Sequence[str], is_picking: bool, agent: object
) -> "GoalSource | PropertyFile":
    if file is None or extension(file) in _PROPERTY_FILES:
        from ltlcert.checks.properties import PropertyFile

        return PropertyFile(file, model, texts, agent)
    place = Place(os.fspath(file))
    if is_picking:
        raise InputError("--only picks properties, and this is a goal file", place)
    try:
        return GoalSource(file, model)
    except InputError as error:
        if source_kind(file) and error.place and error.place.line:
            hint = "give it with --model, or ask something of it with --property"
            raise InputError("this is a model, and no goal or property file", place, hint) from None
        raise


def _chosen(file: "PropertyFile", only: Sequence[str]) -> "list[Property]":
    picked = {listed for name in only for listed in file.picked(name)}
    # Texts are there to be checked, unless `only` picks among them too.
    picked |= set(file.given) if picked.isdisjoint(file.given) else set()
    return [listed for listed in file.properties if listed in picked or not only]


def _refuse_unknown(names: Collection[str], known: list[str], message: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(message.format(name), hint=nearest(name, known))
