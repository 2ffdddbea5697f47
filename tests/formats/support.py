"""Models as plain data, so that tests compare them without the code under test."""

from fractions import Fraction
from pathlib import Path

from hypothesis import strategies as st

from ltlcert.model.sources.table import model_from_table

MODELS = Path(__file__).parents[2] / "models"
ODD_NAMES = [
    *("init", "ma", "F", "0", "1", "007", "NA", "deadlock", "s", "model", "true", "state", "action_0", "__NOLABEL__"),
    *("=1+1", "-1", "+x", "@a", "\tx", "'=x", "'", '"', '\'"a"', "a,b", "a;b", "a b", " a", "a\nb", "a\rb", "a\0"),
    *("", "é", "“q”", "a\u00a0b", "#c", "//c", "[1]", "a [2]", "\\", "$0", "../x", "日本"),
]


def table_of(model):
    """`table[state][action][next]`, read straight from the arrays."""
    table = {}
    for state, name in enumerate(model.states):
        offers = table[name] = {}
        for row in range(model.first_row[state], model.first_row[state + 1]):
            entries = range(model.first_entry[row], model.first_entry[row + 1])
            values = {model.states[model.target[e]]: model.probabilities[model.probability_id[e]] for e in entries}
            assert len(values) == len(entries) and model.action_of(row) not in offers
            offers[model.action_of(row)] = {to: Fraction(int(p.p), int(p.q)) for to, p in values.items()}
    return table


def labels_of(model):
    return {
        label: {name for name, held in zip(model.states, holds, strict=True) if held}
        for label, holds in model.labels.items()
    }


def rewards_of(model):
    """`rewards[name][state, action]`, without the zeros."""
    pairs = [(state, action) for state, offers in table_of(model).items() for action in offers]
    found = {}
    for name, reward in model.rewards.items():
        assert reward.value_id.dtype == "int32" and reward.value_id.flags.c_contiguous
        values = (reward.values[index] for index in reward.value_id)
        found[name] = {pair: Fraction(int(r.p), int(r.q)) for pair, r in zip(pairs, values, strict=True) if r}
    return found


def assert_sound(model):
    """The invariants that every later stage relies on."""
    table = table_of(model)
    assert len(table) == model.state_count and 0 <= model.initial < model.state_count
    for array in (model.first_row, model.first_entry, model.target, model.probability_id, model.row_action):
        assert array.dtype == "int32" and array.flags.c_contiguous and array.flags.writeable and array.min() >= 0
    for offers in table.values():
        assert offers
        for row in offers.values():
            assert sum(row.values()) == 1 and min(row.values()) > 0
    assert all(holds.shape == (model.state_count,) for holds in model.labels.values())
    assert rewards_of(model).keys() == model.rewards.keys()


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@st.composite
def models(draw):
    """A small model, with the table and labels that it was made from."""
    names = st.sampled_from(ODD_NAMES)
    states = draw(st.lists(names, min_size=1, max_size=5, unique=True))
    actions = draw(st.lists(names, min_size=1, max_size=3, unique=True))
    table = {}
    for state in states:
        table[state] = {}
        for action in draw(st.lists(st.sampled_from(actions), min_size=1, unique=True)):
            shares = draw(st.dictionaries(st.sampled_from(states), st.integers(1, 9), min_size=1))
            table[state][action] = {to: Fraction(share, sum(shares.values())) for to, share in shares.items()}
    labels = draw(st.dictionaries(names, st.sets(st.sampled_from(states)), max_size=3))
    return model_from_table(table, initial=draw(st.sampled_from(states)), labels=labels), table, labels
