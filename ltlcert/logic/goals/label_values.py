"""The labels of one state where there is no model: a dict of Booleans and whole numbers."""

import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import shorten

Labels: TypeAlias = dict[str, bool | int]


def plain_labels(labels: Mapping[Any, object]) -> Labels:
    """A copy with Python's own Booleans and whole numbers."""
    for name in labels:
        if not isinstance(name, str):
            raise InputError(f"the name of a label must be text, not {shorten(repr(name))}")
    return {name: plain_value(name, value) for name, value in labels.items()}


def plain_value(name: str, value: Any) -> bool | int:
    """The value of a label, which may come as a numpy scalar, or as a float that is whole."""
    if type(value) is bool or type(value) is int:
        return value
    if isinstance(value, (np.generic, np.ndarray)) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or type(value) is int:
        return value
    if isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    hint = "compare it in Python, as in x > 0.5, or round it" if isinstance(value, numbers.Real) else None
    raise InputError(f'the label "{name}" is {shorten(repr(value))}, and no Boolean or whole number', hint=hint)
