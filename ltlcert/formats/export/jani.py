"""Writing JANI: one automaton with one location, one variable for the state, and one edge for each choice."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from flint import fmpq

from ltlcert.formats.losses import has_action_names
from ltlcert.formats.spelling import IDENTIFIERS, action_names, labels_for, rewards_for
from ltlcert.formats.walk import Encoding, joined, label_formula, row_texts, walk, warn_of_guards
from ltlcert.model.model import Model
from ltlcert.model.names import DEADLOCK, INITIAL
from ltlcert.model.variables import value_text
from ltlcert.storage.streams import write_pieces

_BOTH = '{"op": "∧", "left": %s, "right": %s}'
_EITHER = '{"op": "∨", "left": %s, "right": %s}'


def write(model: Model, path: Path) -> None:
    warn_of_guards(model, path)
    write_pieces(path, _pieces(model, path))


def _pieces(model: Model, path: Path) -> Iterator[str]:
    # Storm does not keep the order of silent edges, so even actions that only number the choices are written.
    actions = action_names(model, path, IDENTIFIERS) if has_action_names(model) else list(model.actions)
    labels = labels_for(model, path, IDENTIFIERS, built_in=(INITIAL, DEADLOCK))
    encoding = Encoding(model, path, {*actions, *labels})
    rewards = rewards_for(model, path, IDENTIFIERS, {"", *labels, *encoding.ranges})
    quoted = json.dumps(encoding.counter)

    # Storm refuses to check a reward that is never assigned.
    unearned = {name for name, reward in rewards.items() if not reward.is_earned.any()}

    def action_and_earnings(action: int, earned: list[fmpq]) -> tuple[str, str]:
        pairs = [(name, value) for name, value in zip(rewards, earned, strict=True) if value or name in unearned]
        return actions[action], "".join(f", {_assignment(name, _number(value))}" for name, value in pairs)

    def updates(state: int, target: int) -> str:
        return ", ".join([_assignment(name, value_text(value)) for name, value in encoding.changes(state, target)])

    def is_state(state: int) -> str:
        return joined([_binary(f'"{name}"', "=", value_text(value)) for name, value in encoding.values(state)], _BOTH)

    def stretch(first: int, last: int) -> str:
        if first == last:
            return _binary(quoted, "=", first)
        return _binary(_binary(first, "≤", quoted), "∧", _binary(quoted, "≤", last))

    values = (_assignment(name, label_formula(held, stretch, _EITHER)) for name, held in labels.items())
    yield json.dumps(_declarations(model, encoding, actions, labels, rewards), indent=1).removesuffix("\n}")
    if model.several_starts:
        yield f',\n "restrict-initial": {{"exp": {joined(list(map(is_state, model.initial_states)), _EITHER)}}}'
    yield ',\n "automata": [{"name": "model", "initial-locations": ["here"],\n'
    yield f'  "locations": [{{"name": "here", "transient-values": [{", ".join(values)}]}}],\n  "edges": ['
    choices = row_texts(model, rewards, action_and_earnings)
    separator = "\n   "
    for state, rows in walk(model, list(map(_number, model.probabilities)), choices):
        guard = f'"guard": {{"exp": {stretch(state, state)}}}'
        for (action, earned), entries in rows:
            # An edge has no assignments of its own, so each destination earns what the choice does.
            destinations = ", ".join(
                f'{{"location": "here", "probability": {{"exp": {text}}}, '
                f'"assignments": [{updates(state, target)}{earned}]}}'
                for target, text in entries
            )
            edge = f'"location": "here", "action": "{action}", {guard}, "destinations": [{destinations}]'
            yield f"{separator}{{{edge}}}"
            separator = ",\n   "
    yield "\n  ]}]\n}\n"


def _declarations(
    model: Model, encoding: Encoding, actions: list[str], labels: Iterable[str], rewards: Iterable[str]
) -> dict[str, object]:
    variables = [
        {"name": name, "type": _type(encoding.ranges[name])}
        | ({} if model.several_starts else {"initial-value": value})
        for name, value in encoding.values(model.initial)
    ]
    flags = [{"name": name, "type": "bool", "transient": True, "initial-value": False} for name in labels]
    meters = [{"name": name, "type": "real", "transient": True, "initial-value": 0} for name in rewards]
    syncs = [{"synchronise": [name], "result": name} for name in actions]
    return {
        "jani-version": 1,
        "name": "model",
        "type": "dtmc" if model.is_chain else "mdp",
        "actions": [{"name": name} for name in actions],
        "variables": [*variables, *flags, *meters],
        "system": {"elements": [{"automaton": "model"}], "syncs": syncs},
    }


def _type(bounds: tuple[int, int] | None) -> object:
    return {"kind": "bounded", "base": "int", "lower-bound": bounds[0], "upper-bound": bounds[1]} if bounds else "bool"


def _assignment(variable: str, value: str) -> str:
    return f'{{"ref": "{variable}", "value": {value}}}'


def _binary(left: object, operator: str, right: object) -> str:
    return f'{{"op": "{operator}", "left": {left}, "right": {right}}}'


def _number(value: fmpq) -> str:
    if value < 0:
        return _binary(0, "-", _number(-value))
    return str(value) if value in (0, 1) else _binary(_integer(str(value.p)), "/", _integer(str(value.q)))


def _integer(digits: str) -> str:
    """An expression for an integer. JSON parsers round long literals, so a long one is put together from halves."""
    if len(digits) < 10:
        return str(int(digits))
    low = len(digits) // 2
    shifted = _binary(_integer(digits[:-low]), "*", _binary("10.0", "pow", low))
    return _binary(shifted, "+", _integer(digits[-low:]))
