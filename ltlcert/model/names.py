"""The names of a model's states or actions."""

import functools
from collections.abc import Iterable, Iterator

from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.typography import normal

# The labels that other tools build in.
INITIAL = "init"
DEADLOCK = "deadlock"
# What stands before a numbered action where the PRISM language needs a name.
NUMBERED_CHOICE = "_choice_"


class Names:
    """Distinct names in a fixed order. Given a count, the names are the numbers below it, and none is stored."""

    # Whether `index` takes the values of a state's variables too.
    are_valuations = False

    def __init__(self, names: Iterable[str] | int) -> None:
        self._listed = None if isinstance(names, int) else tuple(names)
        self._count = names if isinstance(names, int) else len(self._listed or ())

    @property
    def are_numbers(self) -> bool:
        return self._listed is None

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> str:
        return str(range(self._count)[index]) if self._listed is None else self._listed[index]

    def __iter__(self) -> Iterator[str]:
        return map(str, range(self._count)) if self._listed is None else iter(self._listed)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, name: object) -> int | None:
        """Python callers may give a numbered name as the number."""
        name = str(name)
        if self._listed is not None:
            return self._indices.get(normal(name))
        is_number = name.isascii() and name.isdigit() and len(name) < 12 and str(int(name)) == name
        return int(name) if is_number and int(name) < self._count else None

    def index(self, name: object, kind: str = "name", place: Place | None = None) -> int:
        """The index of `name`, or an error that calls it a `kind` and offers the nearest name."""
        index = self.find(name)
        if index is None:
            hint = f"the {kind}s are numbered 0 to {self._count - 1}" if self.are_numbers else nearest(str(name), self)
            raise InputError(f'unknown {kind} "{name}"', place, hint)
        return index

    @functools.cached_property
    def _indices(self) -> dict[str, int]:
        return {normal(name): index for index, name in enumerate(self)}


def unused_name(wish: str, taken: set[str]) -> str:
    """`wish`, with a number after it if need be. The result is added to `taken`."""
    name, number = wish, len(taken)
    while name in taken:
        name, number = f"{wish}_{number}", number + 1
    taken.add(name)
    return name
