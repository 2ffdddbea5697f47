"""Checks that the fields of a stored result fit together, which several kinds of check share. Each raises `Damaged`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ltlcert.model.model import Model
from ltlcert.model.run import Run
from ltlcert.storage.damage import require, require_set, under


def check_enclosure(result: Any) -> None:
    """The result's `lower` and `upper` must enclose its `value`, if it has one."""
    require_set(result, "lower", "upper")
    if result.value is not None:
        require(result.lower <= result.value <= result.upper, 'it is not between "lower" and "upper"', "value")
    require(result.lower <= result.upper, 'it is above "upper"', "lower")


def check_history(history: Sequence[str] | None, *keys: str) -> None:
    require(history is None or len(history) % 2 == 1, "expected state, action, …, state", *keys)


def check_run(run: Run | None, key: str) -> None:
    if run is not None:
        with under(key):
            check_history(run.stem, "stem")
            check_history(run.loop, "loop")
            require(2 * (run.decided or 0) < len(run.stem), "the run has fewer steps", "decided")


def check_witnesses(witnesses: tuple[Model, Model] | None) -> None:
    if witnesses is not None:
        first, second = witnesses
        is_alike = list(first.states) == list(second.states) and np.array_equal(first.first_row, second.first_row)
        require(is_alike, "expected two models with the same states and actions", "witnesses")
        differ = any(dict(first.entries(row)) != dict(second.entries(row)) for row in range(first.row_count))
        require(differ, "the two models do not differ", "witnesses")
