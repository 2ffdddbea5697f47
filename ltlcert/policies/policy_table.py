"""A policy as one table, for people and for programs that keep no automaton of their own."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ltlcert.base.arrays import Floats
from ltlcert.base.errors import Place, warn
from ltlcert.model.names import unused_name
from ltlcert.model.variables import value_text
from ltlcert.policies.policy import Policy
from ltlcert.storage.csv_writing import write_table
from ltlcert.storage.files import PathLike

_COLUMNS = ("memory", "state", "action", "value")
# A deep goal repeats one table in thousands of memory states, which only the JSON file can share.
_MOST_LINES = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class ValuedPolicy(Policy):
    """`values` finds, for each memory state, the optimum at each line of its table."""

    values: Callable[[], Mapping[int, Floats]] = dict


def write_policy_table(policy: Policy, path: PathLike) -> bool:
    """False if it would be too long."""
    if (count := sum([len(policy.tables[memory.table]) for memory in policy.memory])) > _MOST_LINES:
        message = (
            f"not written, as its {count:,} lines are over the limit of {_MOST_LINES:,}; the JSON file has the policy"
        )
        warn(message, Place(str(path)))
        return False
    taken = set(_COLUMNS)
    variables = [unused_name(name, taken) for name in next(iter(policy.valuations.values()), ())]
    write_table(path, [*_COLUMNS, *variables], _lines(policy, len(variables)))
    return True


def _lines(policy: Policy, variables: int) -> Iterator[tuple[object, ...]]:
    values, blank = policy.values() if isinstance(policy, ValuedPolicy) else {}, [""] * variables
    shown = {
        state: [value_text(v) if isinstance(v, bool) else v for v in own.values()]
        for state, own in policy.valuations.items()
    }
    for number, memory in enumerate(policy.memory):
        texts = map("{:.10g}".format, values[number].tolist()) if number in values else itertools.repeat("")
        for (state, (action, _)), text in zip(policy.tables[memory.table].items(), texts, strict=False):
            yield number, state, action, text, *shown.get(state, blank)
