"""The rewards of a DRN file: `state 0 [1, 0] init` and `action a [2, 0]` have a value for each reward model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flint import fmpq

from ltlcert.base.arrays import Ints, ints
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import shorten
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.rewards import total
from ltlcert.model.rewards import Reward, Rewards


class Brackets(NamedTuple):
    """What stands in the brackets of each distinct line of one kind, and each row's line."""

    texts: Sequence[str]
    of_row: Ints
    locate_row: Callable[[int], Place]


def read(listing: str, place: Place, kinds: Sequence[Brackets], parse: Callable[[str], fmpq]) -> Rewards:
    """`listing` is the line of names, with its spaces."""
    width = next((text.count(",") + 1 for kind in kinds for text in kind.texts if text), len(listing.split()))
    if not width:
        return {}
    names = _names(listing, width, place)
    parts = zip(*(_columns(kind, width, parse) for kind in kinds), strict=True)
    return {name: total(summands, len(kinds[0].of_row)) for name, summands in zip(names, parts, strict=True)}


def _names(listing: str, width: int, place: Place) -> list[str]:
    """An unnamed reward model shows only as one more space among the names."""
    words = normal(listing).split()
    names = words if len(words) == width else normal(listing).split(" ")[:width]
    if len(names) != width or list(filter(None, names)) != words:
        raise InputError(f"@reward_models names {len(words)}, but the brackets hold {width}", place)
    if len(set(names)) < width:
        raise InputError("each reward model needs a name of its own", place)
    return names


def _columns(kind: Brackets, width: int, parse: Callable[[str], fmpq]) -> list[Reward]:
    def fields(text: str) -> list[str]:
        if text and text.count(",") + 1 != width:
            raise InputError(f"expected {width} in the brackets, but found [{shorten(text)}]")
        return text.split(",") if text else ["0"] * width

    columns = []
    for column in zip(*numbered.parsed(kind.texts, fields, kind.of_row, kind.locate_row), strict=True):
        known = {text: index for index, text in enumerate(dict.fromkeys(column))}
        value_id = ints(list(map(known.__getitem__, column)))[kind.of_row]
        columns.append(Reward(value_id, numbered.parsed(list(known), parse, value_id, kind.locate_row)))
    return columns
