"""What the writers share: walks over a model's rows, and the variables of a PRISM-language or JANI file."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, Item, grouped, objects, where
from ltlcert.base.errors import Place, warn
from ltlcert.formats.losses import CHECKER_PARTS, Part, warn_of_losses
from ltlcert.formats.numbered import distinct
from ltlcert.formats.spelling import variables_for
from ltlcert.model.model import Model
from ltlcert.model.names import unused_name
from ltlcert.model.rewards import Rewards

# Each successor of a row, with the text of its probability.
Entries = list[tuple[int, str]]

_SLOW_STATES = 20_000


def walk(
    model: Model, spellings: Sequence[str], of_rows: Iterable[Item]
) -> Iterator[tuple[int, Iterator[tuple[Item, Entries]]]]:
    """Each state, with the item and the entries of each of its rows. `spellings` are those of the probabilities."""
    entries = zip(model.target.data, map(spellings.__getitem__, model.probability_id.data), strict=True)
    rows = zip(of_rows, map(list, grouped(entries, model.first_entry)), strict=True)
    return enumerate(progress.track(grouped(rows, model.first_row), "writing states", model.state_count))


def transition_lines(model: Model, spellings: Sequence[str], endings: Iterable[str]) -> Iterator[str]:
    """The lines of a .tra or .trew file. Each ends in its row's ending, and a row without one is left out."""
    for state, rows in walk(model, spellings, endings):
        # Storm and PRISM want the successors of a choice in rising order.
        yield "".join(
            f"{state} {choice} {target} {text}{ending}"
            for choice, (ending, entries) in enumerate(rows)
            if ending
            for target, text in sorted(entries)
        )


def label_texts(state_count: int, labels: Mapping[str, Bools]) -> Array:
    """For each state, its labels with a space before each."""
    texts = np.repeat(objects([""]), state_count)
    for name, holds in labels.items():
        texts[holds] += objects([f" {name}"])
    return texts


def row_texts(model: Model, rewards: Rewards, spell: Callable[[int, list[fmpq]], object]) -> Array:
    """For each row, `spell(its action, what it earns of each reward)`, which is called once for equal rows."""
    examples, kind = distinct(np.column_stack([model.row_action, *(reward.value_id for reward in rewards.values())]))
    texts = (spell(model.row_action[row], [reward[row] for reward in rewards.values()]) for row in examples.tolist())
    return objects(texts)[kind]


def label_formula(holds: Bools, stretch: Callable[[int, int], str], either: str) -> str:
    """A condition for a label: `stretch(first, last)` for each run of its states, joined by the template `either`."""
    edges = where(np.diff(holds, prepend=False, append=False)).tolist()
    return (
        joined([stretch(first, end - 1) for first, end in zip(edges[::2], edges[1::2], strict=True)], either) or "false"
    )


def joined(parts: list[str], both: str) -> str:
    """The parts under the binary template `both`, as a balanced tree: a long chain overflows a checker's stack."""
    while len(parts) > 1:
        parts = [both % tuple(parts[i : i + 2]) if i + 1 < len(parts) else parts[i] for i in range(0, len(parts), 2)]
    return "".join(parts)


def warn_of_guards(model: Model, path: Path, *also_keeps: Part) -> None:
    """Warn of what a format with a guard for each choice loses. A checker tries every guard in every state."""
    warn_of_losses(model, path, keeps=("action names", *also_keeps, *CHECKER_PARTS))
    if model.state_count > _SLOW_STATES:
        warn("checkers take quadratic time to build such a file; they load .drn or .umb quickly", Place(str(path)))


class Encoding:
    """Guards and labels test `counter`, a new variable for the state's number. Updates set the model's too."""

    def __init__(self, model: Model, path: Path, taken: Collection[str]) -> None:
        self._columns = {name: values.tolist() for name, values in variables_for(model, path, taken).items()}
        self.counter = unused_name("s", {*taken, *self._columns})
        # None stands for a Boolean. No range is a single value, which some tools reject.
        self.ranges: dict[str, tuple[int, int] | None] = {self.counter: (0, max(1, model.state_count - 1))}
        for name, values in zip(self._columns, model.variables.values(), strict=True):
            least = int(values.min())
            self.ranges[name] = None if values.dtype == np.bool_ else (least, max(least + 1, int(values.max())))

    def values(self, state: int) -> list[tuple[str, int | bool]]:
        return [(self.counter, state), *((name, values[state]) for name, values in self._columns.items())]

    def changes(self, state: int, target: int) -> list[tuple[str, int | bool]]:
        changed = ((name, values[target]) for name, values in self._columns.items() if values[target] != values[state])
        return [(self.counter, target), *changed]
