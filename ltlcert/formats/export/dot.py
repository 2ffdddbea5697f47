"""Writing a model as a Graphviz picture. A random choice fans out from a point."""

from collections.abc import Iterator
from pathlib import Path

from flint import fmpq

from ltlcert.base.numbers import short_text
from ltlcert.formats.walk import label_texts, row_texts, walk
from ltlcert.model.model import Model
from ltlcert.model.variables import with_values
from ltlcert.storage.streams import write_pieces

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def write(model: Model, path: Path) -> None:
    write_pieces(path, _pieces(model))


def quoted_label(text: str) -> str:
    visible = "".join(letter if letter.isprintable() or letter == "\n" else "\ufffd" for letter in text)
    return f'"{visible.translate(_ESCAPES)}"'


def _pieces(model: Model) -> Iterator[str]:
    yield 'digraph model {\n  start [shape=none, label=""];\n'
    yield from (f"  start -> {state};\n" for state in model.initial_states)
    valuations = model.valuations(model.states)

    def choice(action: int, earned: list[fmpq]) -> tuple[int, str]:
        pairs = zip(model.rewards, earned, strict=True)
        lines = (f"{name or 'reward'}: {short_text(value)}" for name, value in pairs if value)
        return action, quoted_label("\n".join([model.actions[action], *lines]))

    choices = row_texts(model, model.rewards, choice)
    labels = label_texts(model.state_count, model.labels)
    for state, rows in walk(model, list(map(short_text, model.probabilities)), choices):
        name = with_values(model.states[state], valuations)
        caption = f"{name}\n{{{labels[state][1:]}}}" if labels[state] else name
        yield f"  {state} [label={quoted_label(caption)}];\n"
        for (action, text), entries in rows:
            if len(entries) == 1:
                yield f"  {state} -> {entries[0][0]} [label={text}];\n"
                continue
            point = f"choice_{state}_{action}"
            yield f"  {point} [shape=point];\n  {state} -> {point} [label={text}, arrowhead=none];\n"
            yield from (f'  {point} -> {target} [label="{chance}"];\n' for target, chance in entries)
    yield "}\n"
