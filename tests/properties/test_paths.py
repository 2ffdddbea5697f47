"""Path formulas in PRISM's language, against their definitions on words and against Storm."""

from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ltlcert
from tests import strategies
from tests.ltl_cases import for_storm, formulas, labelled_tables, storms_value
from tests.properties.support import asked, values

LABELS = {"a": ["s0", "s1"], "b": ["s1", "s3"], "c": ["s0", "s2", "s3"]}
# As it is written, and the first and the last step that count.
WINDOWS = [("<=0", 0, 0), ("<=2", 0, 2), ("<2", 0, 1), ("<0", 0, -1), ("=1", 1, 1), ("[1,2]", 1, 2), ("[2,1]", 2, 1)]


def _compound(parts):
    return st.one_of(
        st.tuples(st.sampled_from("FG"), st.sampled_from(WINDOWS), parts),
        st.tuples(st.sampled_from("UWR"), st.sampled_from(WINDOWS), parts, parts),
        st.tuples(st.sampled_from("X!"), st.none(), parts),
        st.tuples(st.sampled_from(["&", "|", "=>", "<=>"]), st.none(), parts, parts),
    )


_ATOMS = st.sampled_from(list(LABELS))


def text(path):
    if isinstance(path, str):
        return f'"{path}"'
    operator, window, *operands = path
    *before, last = (f"({text(operand)})" for operand in operands)
    return " ".join([*before, operator + (window[0] if window else ""), last])


def horizon(path):
    if isinstance(path, str):
        return 0
    return (max(0, path[1][2]) if path[1] else path[0] == "X") + max(map(horizon, path[2:]))


def holds(path, word):
    if isinstance(path, str):
        return word[0] in LABELS[path]
    operator, window, *operands = path

    def left(step=0):
        return holds(operands[0], word[step:])

    def right(step=0):
        return holds(operands[-1], word[step:])

    def until(stay, reach):
        return any(reach(step) and all(map(stay, range(step))) for step in range(window[1], window[2] + 1))

    return {
        "!": lambda: not right(),
        "X": lambda: right(1),
        "&": lambda: left() and right(),
        "|": lambda: left() or right(),
        "=>": lambda: not left() or right(),
        "<=>": lambda: left() == right(),
        "F": lambda: until(lambda _: True, right),
        "G": lambda: all(map(right, range(window[1], window[2] + 1))),
        "U": lambda: until(left, right),
        "W": lambda: not until(lambda i: left(i) and not right(i), lambda i: not left(i) and not right(i)),
        "R": lambda: not until(lambda i: not left(i), lambda i: not right(i)),
    }[operator]()


def over_all_histories(table, path, best, word=("s0",)):
    if len(word) > horizon(path):
        return Fraction(holds(path, word))
    rows = table[word[-1]].values()
    return best(sum(p * over_all_histories(table, path, best, (*word, to)) for to, p in row.items()) for row in rows)


@settings(max_examples=150)
@given(strategies.tables(), _compound(_ATOMS | _compound(_ATOMS)))
@example({f"s{i}": {"a": {"s0": Fraction(1)}} for i in range(4)}, ("F", ("<=2", 0, 2), ("W", ("=1", 1, 1), "a", "a")))
def test_every_step_bound_counts_as_in_prism(tmp_path, table, path):
    model = ltlcert.model_from_table(table, labels=LABELS)
    found = values(asked(tmp_path, [f"Pmax=? [{text(path)}]", f"Pmin=? [{text(path)}]"], model))
    assert found == [over_all_histories(table, path, best) for best in (max, min)]


@settings(max_examples=30)
@given(labelled_tables(), formulas())
def test_formulas_without_bounds_agree_with_storm(tmp_path, labelled, formula):
    table, labels = labelled
    model, directions = ltlcert.model_from_table(table, labels=labels), ("max", "min")
    found = values(asked(tmp_path, [f"P{direction}=? [{for_storm(formula)}]" for direction in directions], model))
    assert found == [storms_value(tmp_path, table, labels, formula, direction) for direction in directions]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('F>=2 "a"', 'X (X (F "a"))'),
        ('F>1 "a"', 'X (X (F "a"))'),
        ('G>=1 "a"', 'X (G "a")'),
        ('"a" U>=1 "b"', '"a" & (X ("a" U "b"))'),
        ('"a" U>0 (G "b")', '"a" & (X ("a" U (G "b")))'),
        ('"a" W "b"', '("a" U "b") | (G "a")'),
        ('"a" R "b"', '!((!"a") U (!"b"))'),
        ('F "a" & "b"', 'F ("a" & "b")'),
        ('F "a" & F "b"', 'F ("a" & (F "b"))'),
        ('G "a" => X "b"', 'G ((!"a") | (X "b"))'),
        ('!"a" | "c" U "b" & "a"', '((!"a") | "c") U ("b" & "a")'),
        ('X "a" | "b" & "c"', 'X ("a" | ("b" & "c"))'),
        ('X "a" => "b" => "c"', 'X ((!"a") | (!"b") | "c")'),
        ('GF "a"', 'G (F "a")'),
    ],
)
def test_precedence_and_bounds_from_below(tmp_path, written, meant):
    seen = set()

    @settings(max_examples=11)
    @given(labelled_tables())
    def compare(labelled):
        table, labels = labelled
        model = ltlcert.model_from_table(table, labels=labels)
        for direction in ("max", "min"):
            (found,) = values(asked(tmp_path, f"P{direction}=? [{written}]", model))
            assert found == storms_value(tmp_path, table, labels, meant, direction, as_written=True)
            seen.add(found)

    compare()
    assert len(seen) > 1
