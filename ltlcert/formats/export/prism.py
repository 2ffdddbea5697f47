"""Writing the PRISM language: one variable for the state, and one command for each choice."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Ints, ints
from ltlcert.formats.spelling import IDENTIFIERS, action_names_if_any, labels_for, rewards_for
from ltlcert.formats.walk import Encoding, joined, label_formula, walk, warn_of_guards
from ltlcert.model.model import Model
from ltlcert.model.names import DEADLOCK, INITIAL, NUMBERED_CHOICE, unused_name
from ltlcert.model.rewards import Reward, reward_of
from ltlcert.model.variables import value_text
from ltlcert.storage.streams import write_pieces


def write(model: Model, path: Path) -> None:
    warn_of_guards(model, path, "rewards of states")
    write_pieces(path, _pieces(model, path))


def _pieces(model: Model, path: Path) -> Iterator[str]:
    actions = action_names_if_any(model, path, IDENTIFIERS)
    # Only its name can tell a reward which of a state's commands earns it.
    if not (any(actions) or all(_ignores_choice(model, reward) for reward in model.rewards.values())):
        actions = [NUMBERED_CHOICE + number for number in model.actions]
    labels = labels_for(model, path, IDENTIFIERS, built_in=(INITIAL, DEADLOCK))
    encoding = Encoding(model, path, actions)
    variable = encoding.counter
    yield "dtmc" if model.is_chain else "mdp"
    yield f"\n\nmodule {unused_name('model', {*actions, *labels, *encoding.ranges})}\n"
    for name, value in encoding.values(model.initial):
        bounds = encoding.ranges[name]
        first = "" if model.several_starts else f" init {value_text(value)}"
        yield f"  {name} : {'[{}..{}]'.format(*bounds) if bounds else 'bool'}{first};\n"
    yield "\n"

    def update(state: int, target: int) -> str:
        return " & ".join([f"({name}'={value_text(value)})" for name, value in encoding.changes(state, target)])

    for state, rows in walk(model, list(map(_number, model.probabilities)), model.row_action.data):
        for action, entries in rows:
            updates = " + ".join([f"{text} : {update(state, target)}" for target, text in entries])
            yield f"  [{actions[action]}] {variable}={state} -> {updates};\n"
    yield "endmodule\n\n"
    if model.several_starts:
        each = (" & ".join(f"{name}={value_text(v)}" for name, v in encoding.values(s)) for s in model.initial_states)
        yield f"init {joined([f'({condition})' for condition in each], '(%s | %s)')} endinit\n\n"

    def stretch(first: int, last: int) -> str:
        return f"{variable}={first}" if first == last else f"({variable}>={first} & {variable}<={last})"

    for name, holds in labels.items():
        yield f'label "{name}" = {label_formula(holds, stretch, "(%s | %s)")};\n'
    for name, reward in rewards_for(model, path, IDENTIFIERS).items():
        yield f'\nrewards "{name}"\n' if name else "\nrewards\n"
        yield from _reward_items(model, reward, actions, variable) or ["  true : 0;\n"]
        yield "endrewards\n"


def _ignores_choice(model: Model, reward: Reward) -> bool:
    """Whether all rows of a state earn the same."""
    value_id = reward_of(reward.values).value_id[reward.value_id]
    return np.array_equal(value_id, value_id[model.first_row[model.row_state]])


def _reward_items(model: Model, reward: Reward, actions: list[str], variable: str) -> list[str]:
    def items(part: Reward, rows: Ints, openers: list[str]) -> list[str]:
        texts, rows = list(map(_number, part.values)), rows[part.is_earned[rows]]
        columns = (column[rows].tolist() for column in (model.row_action, model.row_state, part.value_id))
        listed = zip(*columns, strict=True)
        return [f"  {openers[action]}{variable}={state} : {texts[value_id]};\n" for action, state, value_id in listed]

    firsts, of_states = model.first_row[:-1], reward.of_states
    # Without names, one item speaks of all the commands of its state.
    rows = ints(np.arange(model.row_count)) if any(actions) else firsts
    of_actions = items(reward.of_actions(model.row_state), rows, [f"[{name}] " for name in actions])
    return (items(of_states.of_rows(model.row_state), firsts, [""] * len(actions)) if of_states else []) + of_actions


def _number(value: fmpq) -> str:
    """Integer literals must fit in a machine word, but decimal ones may be of any length."""
    return "1" if value == 1 else f"{value.p}.0/{value.q}.0"
