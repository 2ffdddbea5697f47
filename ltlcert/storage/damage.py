"""Refusing a stored file whose values are wrong. Only `Damaged` is put down to the file, so our own faults show."""

from collections.abc import Iterator
from contextlib import contextmanager

from ltlcert.base.errors import InputError, Place, printable
from ltlcert.base.numbers import shorten
from ltlcert.storage.files import PathLike


class Damaged(ValueError):
    """`keys` lead to the value: names in an object, and indices in a list."""

    def __init__(self, fault: str, *keys: str | int) -> None:
        super().__init__(fault)
        self.fault, self.keys = fault, keys

    def __str__(self) -> str:
        steps = (f"item {key + 1:,}" if isinstance(key, int) else f'"{shorten(key)}"' for key in self.keys)
        return printable("".join(f"in {step}, " for step in steps) + self.fault)


def require(holds: object, fault: str, *keys: str | int) -> None:
    if not holds:
        raise Damaged(fault, *keys)


def require_set(record: object, *names: str) -> None:
    """These fields may be null in other records, but not beside what this one has."""
    for name in names:
        if getattr(record, name) is None:
            raise Damaged("expected a value, given the other keys", name)


@contextmanager
def under(*keys: str | int) -> Iterator[None]:
    """What is checked inside lies under these keys."""
    try:
        yield
    except Damaged as damage:
        raise Damaged(damage.fault, *keys, *damage.keys) from None


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """What is checked inside comes from this file."""
    try:
        yield
    except Damaged as damage:
        message = f"the file is damaged, or ltlcert did not write it: {damage}"
        raise InputError(message, Place(str(path)), "run the command that wrote it again") from None
