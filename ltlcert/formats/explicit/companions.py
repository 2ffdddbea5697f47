"""The files that are read with a .tra file: its labels, variables and rewards.

Only their names tie them to it, so the reader and the writer both ask here. Say that m.tra is written with m.lab alone.
An m.trew would be read with it, so it has to go. If it was read with an older m.tra and with nothing else, it is part
of what the user asked to replace. Otherwise it is someone else's, and nothing is written.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ltlcert.base.errors import InputError, Place
from ltlcert.model.model import Model
from ltlcert.storage.files import located
from ltlcert.storage.streams import extension, plain_path

_Exists = Callable[[Path], bool]

_STORM_ENDINGS = {".srew": ".state.rew", ".trew": ".trans.rew"}


class Companions(NamedTuple):
    """Reward files are listed by their numbers, from 1."""

    labels: Path | None
    variables: Path | None
    state_rewards: Mapping[int, Path]
    transition_rewards: Mapping[int, Path]

    @property
    def paths(self) -> list[Path]:
        listed = self.labels, self.variables, *self.state_rewards.values(), *self.transition_rewards.values()
        return [path for path in listed if path]


def path_beside(path: Path, ending: str) -> Path:
    """The file with `ending` in place of the extension, compressed alike."""
    plain = plain_path(path)
    return plain.with_name(plain.stem + ending + ("" if plain == path else path.suffix))


def _variants(path: Path, ending: str, exists: _Exists) -> list[Path]:
    """The files that there are with that ending, compressed or not. The one that is compressed alike comes first."""
    others = (path_beside(plain_path(path), end) for end in (ending, f"{ending}.gz", f"{ending}.xz", ending.upper()))
    return list(filter(exists, (path_beside(path, ending), *others)))


def _is_there(path: Path) -> bool:
    return os.path.exists(located(path))


def found(transitions: Path, exists: _Exists = _is_there) -> Companions:
    """The companions that the reader picks up. `exists` says which files there are."""

    def first(*endings: str) -> Path | None:
        return next((path for ending in endings for path in _variants(transitions, ending, exists)), None)

    def is_reward(number: int) -> bool:
        """One of its two files is enough, and m1.trew is left to m1.tra."""
        return bool(first(f"{number}.srew", f"{number}.trew")) and not first(f"{number}.tra")

    numbers = list(itertools.takewhile(is_reward, itertools.count(1)))

    def rewards(ending: str) -> dict[int, Path]:
        if only := first(ending, _STORM_ENDINGS[ending]):
            return {1: only}
        return {number: path for number in numbers if (path := first(f"{number}{ending}"))}

    return Companions(first(".lab"), first(".sta"), rewards(".srew"), rewards(".trew"))


def written(transitions: Path, model: Model) -> Companions:
    """Where the writer puts the parts of the model."""
    count = len(model.rewards)
    endings = [".trew"] if count == 1 else [f"{number}.trew" for number in range(1, count + 1)]
    return Companions(
        path_beside(transitions, ".lab"),
        path_beside(transitions, ".sta") if model.variables else None,
        {},
        {number: path_beside(transitions, ending) for number, ending in enumerate(endings, 1)},
    )


def files_of(sources: Iterable[object]) -> list[Path]:
    """The sources that are paths, and all that is read with them."""
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    return [*paths, *(beside for path in paths if extension(path) == ".tra" for beside in found(path).paths)]


def outgoing(transitions: Path) -> list[Path]:
    """The files that go when the .tra file is written anew: those that are read with the older one alone."""
    shared = files_of(_namesakes(transitions))
    unshared = [path for path in found(transitions).paths if not _is_among(path, shared)]
    for path in unshared:
        if not (os.path.isfile(transitions) and os.path.isfile(path)):
            raise _in_the_way(transitions, path, "would be taken for a part of this model")
    return unshared


def check_room(transitions: Path, new: Companions, removed: list[Path]) -> None:
    """Raise InputError if writing `new` in place of `removed` would destroy another file, or mix up two models."""
    for path in new.paths:
        if os.path.lexists(path) and not _is_among(path, removed):
            raise _in_the_way(transitions, path, "would be overwritten")
    for number in new.transition_rewards if len(new.transition_rewards) > 1 else ():
        if others := _variants(transitions, f"{number}.tra", os.path.exists):
            raise _taken_for(transitions, new.transition_rewards[number], others[0])

    def will_exist(path: Path) -> bool:
        return path in new.paths or (os.path.exists(path) and not _is_among(path, removed))

    for path in found(transitions, will_exist).paths:
        if path not in new.paths:
            raise _in_the_way(transitions, path, "would be taken for a part of this model")
    for other in _namesakes(transitions):
        for path in found(other, will_exist).paths:
            if path not in found(other).paths:
                raise _taken_for(transitions, path, other)


def _namesakes(transitions: Path) -> list[Path]:
    """The other .tra files that look for companions under the same names, such as m.tra.gz for m.tra."""
    return [path for path in _variants(transitions, ".tra", os.path.exists) if not _is_among(path, [transitions])]


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    """Some file systems take m.LAB for m.lab. A link under another name is a file of its own."""
    alike = (other for other in others if other.name.casefold() == path.name.casefold() and os.path.exists(other))
    return os.path.exists(path) and any(map(path.samefile, alike))


def _in_the_way(transitions: Path, path: Path, fate: str) -> InputError:
    return InputError(f"{path.name} {fate}", Place(str(transitions)), "move that file, or choose another name")


def _taken_for(transitions: Path, path: Path, other: Path) -> InputError:
    message = f"its file {path.name} would be taken for that of {other.name}"
    return InputError(message, Place(str(transitions)), "choose another name")
