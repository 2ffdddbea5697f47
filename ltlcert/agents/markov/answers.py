"""What the function of a `markov:` agent may return: all that any agent may, and what numpy and torch give.

A float stands for a simple fraction if one lies within its rounding: 0.1 is 1/10, in single precision too. Any other
float keeps a denominator that is a power of 2 or 10, and the likeliest action then gets what the others leave of 1.
Dividing by the sum instead would give each state a denominator of its own, and exact values would grow far longer.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.agents.agent import action_chances
from ltlcert.base.errors import AgentError
from ltlcert.base.numbers import ONE, shorten
from ltlcert.model.validation import SUM_TOLERANCE

# The relative rounding of a float, and the greatest product of numerator and denominator that counts as simple.
# About one float in a thousand is that close to a simple fraction by chance.
_SINGLE, _DOUBLE = (2.0**-23, 10**4), (1e-12, 10**8)
_DIGITS, _SINGLE_MANTISSA, _SHORT_BINARY = 12, 2**24, 2**17
_FAR_FROM_ONE = 0.01
_BY_NAME = 'return the action itself, as in request["actions"][i]'


def as_numpy(value: Any) -> Any:
    """A tensor of torch, JAX or TensorFlow as an array. Anything else stays as it is."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    return np.asarray(value) if hasattr(value, "__array__") and not isinstance(value, np.generic) else value


def plain(answer: Any) -> Any:
    """The answer with Python's own numbers and lists in place of tensors, arrays and their scalars."""
    if type(answer) in (float, int, str):
        return answer
    if isinstance(answer, np.generic):
        return answer.item()
    if isinstance(answer, Mapping):
        found = {plain(action): plain(chance) for action, chance in answer.items()}
        return found if len(found) == len(answer) else answer
    if type(answer) in (list, tuple):
        return type(answer)(map(plain, answer))
    return as_numpy(answer).tolist() if hasattr(answer, "__array__") else answer


def chances_of(answer: Any, actions: Sequence[str], state: str, own: Mapping[Hashable, str]) -> dict[str, fmpq]:
    """The positive chances in a `plain` answer, in the order of `actions`. `own` names the actions that are values."""
    if isinstance(answer, list | tuple) and _own_name(answer, own) is None:
        answer = _unlisted(answer, actions, own)
    if not isinstance(answer, Mapping):
        return action_chances(_name(answer, actions, state, own), actions, state)
    named = {_name(action, actions, state, own): chance for action, chance in answer.items()}
    if len(named) < len(answer):
        raise AgentError("the agent's distribution names an action twice")
    # A network gives 0 to the actions that it has masked, and those need not be offered.
    return action_chances(_without_floats({x: p for x, p in named.items() if p != 0} or named), actions, state)


def _own_name(answer: Any, own: Mapping[Hashable, str]) -> str | None:
    try:
        return own.get(tuple(answer) if isinstance(answer, list) else answer) if own else None
    except TypeError:
        return None


def _name(answer: Any, actions: Sequence[str], state: str, own: Mapping[Hashable, str]) -> Any:
    """A number is the action of that name. It is refused wherever it could be meant as a place among named actions."""
    if (name := _own_name(answer, own)) is not None:
        return name
    if type(answer) is not int or (0 <= answer < len(actions) and actions[answer] == str(answer)):
        return answer
    if not all(action.lstrip("-").isdecimal() for action in actions):
        raise AgentError(f'{_quoting(answer)} in state "{state}", where the actions have names', hint=_BY_NAME)
    return answer


def _unlisted(answer: Sequence[Any], actions: Sequence[str], own: Mapping[Hashable, str]) -> Any:
    """The distribution that a list of probabilities stands for, or the only item of a batch of one."""
    if len(answer) == 1 and (isinstance(answer[0], list) or (type(answer[0]) is int and len(actions) > 1)):
        inner = answer[0]
        return _unlisted(inner, actions, own) if isinstance(inner, list) and not _own_name(inner, own) else inner
    if len(answer) == 1 and answer[0] in (actions[0], 0) and len(actions) == 1:
        return answer[0]
    # A tuple of whole numbers may be an action and a memory.
    is_pair = isinstance(answer, tuple) and all(type(item) is int for item in answer)
    has_name = any(item is None or item in actions for item in answer if isinstance(item, str | None))
    if is_pair or has_name or any(isinstance(x, tuple) for x in own):
        hint = (
            "to return a memory too, give Markov an initial `memory`"
            if isinstance(answer, tuple) and len(answer) == 2
            else None
        )
        raise AgentError(f"{_quoting(answer)}, which is neither an action nor a distribution", hint=hint)
    hint = "return a dict from actions to probabilities"
    if len(answer) != len(actions):
        raise AgentError(f"the agent gave {len(answer):,} probabilities for {len(actions):,} actions", hint=hint)
    if list(actions) != (numbers := list(map(str, range(len(actions))))) and set(actions) == set(numbers):
        raise AgentError(f"{_quoting(answer)}, but the actions are not in the order of their numbers", hint=hint)
    if all(isinstance(x, float) for x in answer) and (min(answer) < 0 or abs(sum(answer) - 1) > _FAR_FROM_ONE):
        hint = "of Q-values or logits, return the argmax or the softmax"
        raise AgentError(f"{_quoting(answer)}, which is no distribution", hint=hint)
    return dict(zip(actions, answer, strict=True))


def _quoting(answer: object) -> str:
    return f"the agent answered {shorten(repr(answer), 60)}"


def _without_floats(chances: dict[Any, Any]) -> dict[Any, Any]:
    floats = {action: x for action, x in chances.items() if isinstance(x, float) and 0 < x < 2}
    read = {action: _fraction_of(x) for action, x in floats.items()}
    exact = {action: value for action, (value, _) in read.items()}
    if read and len(read) == len(chances) and not all(is_meant for _, is_meant in read.values()):
        missing = ONE - sum(exact.values())
        if abs(missing) <= SUM_TOLERANCE:
            exact[max(floats, key=floats.__getitem__)] += missing
    return chances | exact


def _fraction_of(value: float) -> tuple[fmpq, bool]:
    """The fraction, and whether the float is plainly meant as that one."""
    above, below = value.as_integer_ratio()
    if above < _SINGLE_MANTISSA:
        simple = fmpq(above, below) if below <= _SHORT_BINARY else _simple(value, *_SINGLE)
        return simple or fmpq(above, below), simple is not None
    digits, _, power = f"{value:.{_DIGITS - 1}e}".partition("e")
    decimal = fmpq(int(digits.replace(".", "")), 10 ** (_DIGITS - 1 - int(power)))
    simple = decimal if float(f"{digits}e{power}") == value else _simple(value, *_DOUBLE)
    return simple or decimal, simple is not None


def _simple(value: float, rounding: float, most: int) -> fmpq | None:
    """The first convergent of the continued fraction that lies within the rounding, if it is simple."""
    above, below, last_above, last_below, rest = 0, 1, 1, 0, value
    while rest * most > 1:
        rest, whole = math.modf(1 / rest)
        above, last_above = int(whole) * above + last_above, above
        below, last_below = int(whole) * below + last_below, below
        if above * below > most:
            break
        if below and abs(above / below - value) <= rounding * value:
            return fmpq(above, below)
    return None
