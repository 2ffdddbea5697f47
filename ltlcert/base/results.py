"""What every check's result has in common."""

import collections
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, get_args

from flint import fmpq

from ltlcert.base.frames import cells_of, columns_of, frame_of, shown_fields
from ltlcert.base.numbers import whole_text
from ltlcert.base.showing import brief, counted, html_table

Verdict = Literal["pass", "fail", "unknown"]

# Field metadata for evidence that Python callers get, and that JSON leaves out.
NOT_IN_JSON = {"json": False}
# Field metadata for a key that JSON has only when it has a value.
ONLY_IF_SET = {"omit_null": True}
# Field metadata for numbers of any size and sign, which may also be infinite.
UNBOUNDED = {"unbounded": True}
# Field metadata for an object that JSON has as text, and that stays text when it is read back.
AS_TEXT = {"stored_as": str | None}

_LONGEST_SUMMARY = 160


@dataclass(frozen=True, kw_only=True)
class Result:
    """One answer of a check. Its fields are its JSON keys. `rounded` says that an irrational value was rounded."""

    verdict: Verdict
    reason: str | None = None
    rounded: bool | None = dataclasses.field(default=None, metadata=ONLY_IF_SET)

    def __init_subclass__(cls) -> None:
        # @dataclass would write a repr of every field, unless the class has one of its own.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        summary = self._summary()
        return f"<{type(self).__name__} {self.verdict}{summary and '; '}{summary}>"

    def _repr_html_(self) -> str:
        rows = [(name, brief(value)) for name, value in self._shown().items()]
        return html_table(type(self).__name__, [("verdict", self.verdict), *rows])

    def _shown(self) -> dict[str, object]:
        """The fields that are set. An exact value needs no bounds."""
        hidden = ("verdict", "lower", "upper") if getattr(self, "value", None) is not None else ("verdict",)
        values = ((field.name, getattr(self, field.name)) for field in shown_fields(type(self)))
        return {name: value for name, value in values if name not in hidden and value not in (None, (), {})}

    def _summary(self) -> str:
        """The reason, after as many fields as fit a line or two. Evidence, such as a run, is left out."""
        kind: Any = type(self)
        names = {column.field for column in columns_of(kind).values()} - {"reason"}
        parts = [f"{name}: {brief(value)}" for name, value in self._shown().items() if name in names]
        fitting = sum(length <= _LONGEST_SUMMARY for length in itertools.accumulate(map(len, parts)))
        more, reason = ["…"] * (fitting < len(parts)), [brief(self.reason)] if self.reason else []
        return "; ".join([*parts[:fitting], *more, *reason])

    def to_frame(self) -> Any:
        """A pandas DataFrame of one row."""
        return frame_of([cells_of(self)])

    def to_json(self) -> dict[str, Any]:
        return fields_to_json(self)

    def named_states(self) -> Iterable[str]:
        """The states that the result speaks of, whose variables are shown with it."""
        return ()

    def files(self, stem: str) -> Mapping[str, Any]:
        """What `--out` keeps of this result: names that begin with `stem`, each with its text or JSON document."""
        return {}


def fields_to_json(record: Any) -> dict[str, Any]:
    document = {}
    for name, is_optional in _json_fields(record.__class__):
        if (value := getattr(record, name)) is not None or not is_optional:
            document[name] = to_json(value)
    return document


@functools.cache
def _json_fields(kind: Any) -> list[tuple[str, bool]]:
    """The name of each field that JSON has, and whether it is left out when it is None."""
    fields = dataclasses.fields(kind)
    return [(field.name, "omit_null" in field.metadata) for field in fields if field.metadata.get("json", True)]


def to_json(value: Any) -> Any:
    """Plain data, with exact numbers and infinities as strings."""
    return value if value is None or type(value) is str else _converter(value.__class__)(value)


@functools.cache
def _converter(kind: Any) -> Callable[[Any], Any]:
    if issubclass(kind, str | int | float):
        return lambda value: str(value) if value in (math.inf, -math.inf) else value
    if issubclass(kind, Fraction | fmpq):
        return whole_text
    if hasattr(kind, "to_json"):
        return lambda value: value.to_json()
    if dataclasses.is_dataclass(kind):
        return fields_to_json
    if issubclass(kind, Mapping):
        return lambda mapping: {key: to_json(item) for key, item in mapping.items()}
    return lambda items: [to_json(item) for item in items]


def verdict_of(holds: bool) -> Verdict:
    return "pass" if holds else "fail"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    seen = set(verdicts)
    return "fail" if "fail" in seen else "unknown" if "unknown" in seen else "pass"


def tally(judged: Sequence[Any], noun: str) -> str:
    """A count of the verdicts, such as "3 checks, 2 pass, 1 fail"."""
    seen = collections.Counter(item.verdict for item in judged)
    counts = (f"{seen[verdict]:,} {verdict}" for verdict in get_args(Verdict) if seen[verdict])
    return ", ".join([counted(len(judged), noun), *counts])
