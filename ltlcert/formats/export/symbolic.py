"""What the writers of the PRISM language and of JANI share: the variables that their commands test and set."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ltlcert.formats.spelling import variables_for
from ltlcert.model.model import Model
from ltlcert.model.names import unused_name

Assignment = tuple[str, int | bool]


class Encoding:
    """Guards and labels test `counter`, a new variable for the state's number. Updates set the model's too."""

    def __init__(self, model: Model, path: Path, taken: Collection[str]) -> None:
        columns = {name: values.tolist() for name, values in variables_for(model, path, taken).items()}
        self.counter = unused_name("s", {*taken, *columns})
        self._columns: dict[str, list[int | bool]] = columns
        # None stands for a Boolean. No range is a single value, which some tools reject.
        self.ranges: dict[str, tuple[int, int] | None] = {self.counter: (0, max(1, model.state_count - 1))}
        for name, values in zip(columns, model.variables.values(), strict=True):
            least = int(values.min())
            self.ranges[name] = None if values.dtype == np.bool_ else (least, max(least + 1, int(values.max())))

    def values(self, state: int) -> list[Assignment]:
        return [(self.counter, state), *((name, values[state]) for name, values in self._columns.items())]

    def changes(self, state: int, target: int) -> list[Assignment]:
        changed = ((name, values[target]) for name, values in self._columns.items() if values[target] != values[state])
        return [(self.counter, target), *changed]
