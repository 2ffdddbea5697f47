"""The names of the states in which a simulator's episodes end.

An ending keeps its observation's name where that marks a terminal state, as FrozenLake's goal and holes do. Elsewhere,
as in Blackjack, an episode may end in any observation, and only labels tell endings apart: `end`, or `end(won)`.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from ltlcert.formats.logs.details import END, TWIN
from ltlcert.model.variables import Valuation

LabelItems = tuple[tuple[str, bool | int], ...]


class Ending(NamedTuple):
    """A terminal step's observation, which is `end` if it has no name, and what else was seen with it."""

    observed: str
    labels: LabelItems
    reward: str


def named_by_labels(labels: Valuation) -> str:
    parts = [
        name if value is True else f"{name}={value}" for name, value in sorted(labels.items()) if value is not False
    ]
    return f"{END}({', '.join(parts)})" if parts else END


def is_named_by_labels(name: str) -> bool:
    return name.startswith(f"{END}(")


def keep_their_names(endings: Iterable[Ending], live: Collection[str]) -> bool:
    """Whether the observations mark terminal states: several are seen only at an end, and they matter.

    They do if no episode ends elsewhere, or if their rewards or labels differ. `live` are those in which play went on.
    """
    listed = list(endings)
    final = [ending for ending in listed if ending.observed not in live and ending.observed != END]
    differ = len({(ending.reward, named_by_labels(dict(ending.labels))) for ending in final}) > 1
    return len({ending.observed for ending in final}) > 1 and (len(final) == len(listed) or differ)


def ending_name(observed: str, labels: Valuation, *, is_live: bool, keeps_name: bool, has_table: bool) -> str:
    """With a transition table, the name is the one that the table's model has."""
    if observed != END and (has_table or (keeps_name and not is_live)):
        return observed + TWIN * is_live
    return named_by_labels(labels)
