"""Numbers and names in the forms that other programs accept.

What the writers of the PRISM language and of JANI share: the variables that their commands test and set.
"""

import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Bools, marked
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import amount_from_float, approximate, from_float, parse_number
from ltlcert.formats.losses import has_action_names, warn_of_rounding
from ltlcert.model.model import Model
from ltlcert.model.names import unused_name
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.variables import Variables

# Before the number of a choice that has no name, and needs one in the PRISM language.
NUMBERED_CHOICE = "_choice_"
INITIAL = "init"
DEADLOCK = "deadlock"

_MOST_DECIMALS = 15
# The words of the PRISM language, with those that only Storm or PRISM-games reserves.
_KEYWORDS = """
    atLeastOneOf atMostOneOf bool ceil clock const csg ctmc ctmdp double dtmc endinit endinvariant endmodule
    endobservables endplayer endrewards endsystem exactlyOneOf false filter floor formula func global idtmc imdp init
    int invariant ipomdp label log lts ma max mdp min mod module multi nondeterministic observable observables of
    player pomdp popta pow prob probabilistic pta rate rewards round smg stochastic system tptg true
"""

Assignment = tuple[str, int | bool]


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


def doubles(model: Model) -> list[float]:
    """The nearest float to each probability, but never 0, which would remove a transition."""
    return [max(approximate(value), sys.float_info.min) for value in model.probabilities]


def checked_doubles(model: Model, path: Path) -> list[float]:
    rounded = doubles(model)
    warn_of_rounding(model, path, map(from_float, rounded))
    return rounded


def decimal_texts(model: Model, path: Path) -> list[str]:
    texts = [repr(value).removesuffix(".0") for value in doubles(model)]
    warn_of_rounding(model, path, map(parse_number, texts))
    return texts


def reward_decimal(value: fmpq) -> str:
    text = exact_text(value)
    return repr(_double(value)) if "/" in text else text


def reward_doubles(reward: Reward, path: Path) -> list[float]:
    rounded = list(map(_double, reward.values))
    warn_of_rounding(reward, path, map(amount_from_float, rounded))
    return rounded


def _double(value: fmpq) -> float:
    """The nearest float that is finite, and is 0 only for 0."""
    size = max(approximate(min(abs(value), int(sys.float_info.max))), sys.float_info.min) if value else 0.0
    return -size if value < 0 else size


def rewards_for(model: Model, path: Path, rule: NameRule, taken: Collection[str] = ()) -> Rewards:
    """The rewards under names that the format allows. One may have no name, unless "" is among those `taken`."""
    names = respelled(model.rewards, "reward", rule._replace(pattern=f"(?:{rule.pattern})?"), path, taken)
    return dict(zip(names, model.rewards.values(), strict=True))


def action_names(model: Model, path: Path, rule: NameRule) -> list[str]:
    return respelled(model.actions, "action", rule, path)


def action_names_if_any(model: Model, path: Path, rule: NameRule) -> list[str]:
    """Empty names for actions that only number the choices of each state, since a reader gives those names back."""
    return action_names(model, path, rule) if has_action_names(model) else [""] * len(model.actions)


def variables_for(model: Model, path: Path, taken: Collection[str] = ()) -> Variables:
    """The variables under names that Storm and PRISM allow."""
    names = respelled(model.variables, "variable", IDENTIFIERS, path, taken)
    return dict(zip(names, model.variables.values(), strict=True))


def labels_for(model: Model, path: Path, rule: NameRule, *, built_in: Collection[str] = ()) -> dict[str, Bools]:
    """The labels under names that the format allows, with "init" first unless it is among those `built_in`."""
    start = marked(model.state_count, model.initial_states)
    implied = {INITIAL: start, DEADLOCK: np.zeros_like(start)}
    given = {name: holds for name, holds in model.labels.items() if not np.array_equal(holds, implied.get(name, ()))}
    labels = dict(zip(respelled(given, "label", rule, path, {INITIAL, *built_in}), given.values(), strict=True))
    return labels if INITIAL in built_in else {INITIAL: start, **labels}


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
