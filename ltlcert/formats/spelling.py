"""Numbers and names in the forms that other programs accept."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Bools, marked
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import amount_from_float, approximate, from_float, short_text
from ltlcert.formats.losses import has_action_names
from ltlcert.model.model import Model
from ltlcert.model.names import DEADLOCK, INITIAL, unused_name
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.variables import Variables

# Before the number of a choice that has no name, and needs one in the PRISM language.

_MOST_DECIMALS = 15
_LARGEST_DOUBLE = fmpq(int(sys.float_info.max))
# The words of the PRISM language, with those that only Storm or PRISM-games reserves.
_KEYWORDS = """
    atLeastOneOf atMostOneOf bool ceil clock const csg ctmc ctmdp double dtmc endinit endinvariant endmodule
    endobservables endplayer endrewards endsystem exactlyOneOf false filter floor formula func global idtmc imdp init
    int invariant ipomdp label log lts ma max mdp min mod module multi nondeterministic observable observables of
    player pomdp popta pow prob probabilistic pta rate rewards round smg stochastic system tptg true
"""

Value = TypeVar("Value")


class NameRule(NamedTuple):
    """The names that a format allows. A name made of ASCII letters, digits and inner underscores must do."""

    pattern: str
    reserved: Collection[str] = ()

    def allows(self, name: str) -> bool:
        return bool(re.fullmatch(self.pattern, name)) and name not in self.reserved


WORDS = NameRule(r"\w[\w.+-]*", ("__NOLABEL__",))
PHRASES = NameRule(r"\w(?:[\w.+ -]*[\w.+-])?")
# PRISM also reserves many single capitals, and such words as Pmax.
IDENTIFIERS = NameRule(r"(?![A-Z](?:min|max)*$)[A-Za-z][A-Za-z0-9_]*", frozenset(_KEYWORDS.split()))


def exact_text(value: fmpq) -> str:
    """A short decimal if there is one, because spreadsheets take 2/5 for a date. Otherwise the fraction."""
    scaled = abs(value) * 10**_MOST_DECIMALS
    if scaled.q != 1 or value.q == 1:
        return str(value)
    digits = str(scaled).zfill(_MOST_DECIMALS + 1)
    return f"{'-' * (value < 0)}{digits[:-_MOST_DECIMALS]}.{digits[-_MOST_DECIMALS:]}".rstrip("0")


def rounded(
    numbers: Model | Reward, path: Path, write: Callable[[fmpq], Value], read: Callable[[Value], fmpq]
) -> list[Value]:
    """A model's probabilities or a reward's values as they are written, with a warning if one reads back otherwise."""
    if isinstance(numbers, Model):
        kind, value_id, values = "probabilities", numbers.probability_id, numbers.probabilities
    else:
        kind, value_id, values = "rewards", numbers.value_id, numbers.values
    written = list(map(write, values))
    for is_used, value, spelling in zip(marked(len(values), value_id), values, written, strict=True):
        if is_used and read(spelling) != value:
            warn(f"{kind} such as {short_text(value)} are rounded; .drn and .json keep them exact", Place(str(path)))
            break
    return written


def doubles(numbers: Model | Reward, path: Path) -> list[float]:
    return rounded(numbers, path, nearest_double, from_float if isinstance(numbers, Model) else amount_from_float)


def nearest_double(value: fmpq) -> float:
    """The nearest float that is finite. It is 0 only for 0, since that would remove a transition."""
    size = max(approximate(min(abs(value), _LARGEST_DOUBLE)), sys.float_info.min) if value else 0.0
    return -size if value < 0 else size


def rewards_for(model: Model, path: Path, rule: NameRule, taken: Collection[str] = ()) -> Rewards:
    """The rewards under names that the format allows. One may have no name, unless "" is among those `taken`."""
    return _renamed(model.rewards, "reward", rule._replace(pattern=f"(?:{rule.pattern})?"), path, taken)


def action_names(model: Model, path: Path, rule: NameRule) -> list[str]:
    return respelled(model.actions, "action", rule, path)


def action_names_if_any(model: Model, path: Path, rule: NameRule) -> list[str]:
    """Empty names for actions that only number the choices of each state, since a reader gives those names back."""
    return action_names(model, path, rule) if has_action_names(model) else [""] * len(model.actions)


def variables_for(model: Model, path: Path, taken: Collection[str] = ()) -> Variables:
    """The variables under names that Storm and PRISM allow."""
    return _renamed(model.variables, "variable", IDENTIFIERS, path, taken)


def labels_for(model: Model, path: Path, rule: NameRule, *, built_in: Collection[str] = ()) -> dict[str, Bools]:
    """The labels under names that the format allows, with "init" first unless it is among those `built_in`."""
    start = marked(model.state_count, model.initial_states)
    implied = {INITIAL: start, DEADLOCK: np.zeros_like(start)}
    given = {name: holds for name, holds in model.labels.items() if not np.array_equal(holds, implied.get(name, ()))}
    labels = _renamed(given, "label", rule, path, {INITIAL, *built_in})
    return labels if INITIAL in built_in else {INITIAL: start, **labels}


def _renamed(parts: Mapping[str, Any], kind: str, rule: NameRule, path: Path, taken: Collection[str]) -> dict[str, Any]:
    return dict(zip(respelled(parts, kind, rule, path, taken), parts.values(), strict=True))


def respelled(names: Iterable[str], kind: str, rule: NameRule, path: Path, reserved: Collection[str] = ()) -> list[str]:
    """Distinct names that the format allows. Those that it allows already stay as they are."""
    given = list(names)
    taken = {*given, *reserved}
    changed = {
        name: unused_name(f"{kind}_{re.sub('[^A-Za-z0-9]+', '_', name)[:60]}", taken)
        for name in given
        if name in reserved or not rule.allows(name)
    }
    if changed:
        shown = ", ".join(f'"{old}" as {new}' for old, new in list(changed.items())[:5])
        more = f", and {len(changed) - 5:,} more likewise" if len(changed) > 5 else ""
        warn(f"the format does not allow every {kind}'s name: wrote {shown}{more}", Place(str(path)))
    return [changed.get(name, name) for name in given]
