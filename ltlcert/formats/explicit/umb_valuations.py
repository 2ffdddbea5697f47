"""The variables in a UMB archive. Each state has one record, whose fields are packed from the lowest bit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.model.variables import LARGEST_VALUE, Variables, compact

FILE = "valuations/states/valuations.bin"

_DEFAULT_BITS = {"bool": 1, "rational": 128}


def unpacked(classes: list[Any], member: Callable[[str], bytes], state_count: int, place: Place) -> Variables:
    """`classes` is the index's description of the records."""
    if len(classes) != 1:
        if classes:
            warn("the values of the variables are ignored, because the states have different variables", place)
        return {}
    try:
        fields = [_field(item) for item in classes[0]["variables"]]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError('index.json has no usable "valuations"', place) from None
    size = -(-sum(bits for _, _, bits, _ in fields) // 8)
    content = member(FILE) if size else b""
    numbered.check_declared(f"bytes of {FILE}", size * state_count, len(content), place)
    records = np.frombuffer(content, np.uint8).reshape(state_count, size)
    variables, at = {}, 0
    for name, kind, bits, offset in fields:
        is_optional = kind.endswith("?")
        values = None
        if name and (not is_optional or _unsigned(records, at, 1).all()):
            values = _decoded(records, at + is_optional, bits - is_optional, kind.removesuffix("?"), offset)
        if values is not None:
            variables[name] = values
        elif name:
            warn(f'the variable "{name}" is ignored: it is not always a whole number, or always a Boolean', place)
        at += bits
    return variables


def _field(item: Any) -> tuple[str, str, int, int]:
    """The name, type, width and offset. Padding has no name, and an optional value has one bit more before it."""
    if "padding" in item:
        name, kind, bits = "", "", item["padding"]
    else:
        described = item["type"] if isinstance(item["type"], dict) else item
        name, kind = normal(item["name"]), described["type"] + "?" * bool(item.get("is-optional"))
        bits = described.get("size", _DEFAULT_BITS.get(described["type"], 64)) + kind.endswith("?")
    offset = item.get("offset", 0)
    if type(bits) is not int or bits < 0 or type(offset) is not int:
        raise ValueError("not a whole number")
    return name, kind, bits, offset


def _unsigned(records: Array, at: int, bits: int) -> Array:
    unpacked = np.unpackbits(records[:, at // 8 : -(-(at + bits) // 8)], axis=1, bitorder="little")
    word = np.zeros((len(records), 8), np.uint8)
    word[:, : -(-bits // 8)] = np.packbits(unpacked[:, at % 8 : at % 8 + bits], axis=1, bitorder="little")
    return word.view("<u8").ravel()


def _decoded(records: Array, at: int, bits: int, kind: str, offset: int) -> Array | None:
    if kind not in ("bool", "int", "uint") or bits > 64:
        return None
    raw = _unsigned(records, at, bits)
    if kind == "bool":
        return raw != 0
    codes, chosen = np.unique(raw, return_inverse=True)
    sign = 1 << bits >> 1 if kind == "int" else 0
    values = [(code ^ sign) - sign + offset for code in codes.tolist()]
    return compact(np.array(values, np.int64))[chosen] if max(map(abs, values)) <= LARGEST_VALUE else None


def packed(variables: Variables) -> tuple[dict[str, Any], bytes]:
    """The index's description and the records. Every field takes whole bytes."""
    described, columns = [], []
    for name, values in variables.items():
        kind = {"type": "bool" if values.dtype == np.bool_ else "int", "size": 8 * values.itemsize}
        described.append({"name": name, "type": kind})
        columns.append(values.astype(values.dtype.newbyteorder("<")).view(np.uint8).reshape(len(values), -1))
    # PRISM tells states by their variables, and takes only a file that says that it can.
    examples, kinds = numbered.distinct(np.column_stack(list(variables.values())))
    description = {"unique": len(examples) == len(kinds), "classes": [{"variables": described}]}
    return {"states": description}, np.hstack(columns).tobytes()
