from fractions import Fraction as F

import pytest

from ltlcert.formats.models import load_model
from ltlcert.model.graph.scc import is_communicating
from models.generate import keydoor_model, maze_text
from tests.formats.support import MODELS, assert_sound, labels_of, table_of

BLOCKS = "####\n#k.#\n##S#\n####\n"
THIN = """\
+--+--+
|S |k |
+  +  +
|     |
+--+--+
"""


def moves(table, state):
    """The moves that can leave a state."""
    return {(move, to): p for move, row in table[state].items() for to, p in row.items() if to != state}


def test_a_block_map_needs_no_header(load):
    model = load("m.maze", BLOCKS)
    table = table_of(model)
    assert list(table) == ["r1c1", "r1c2", "r2c2"] and list(model.actions) == ["up", "down", "left", "right", "stay"]
    assert moves(table, "r1c2") == {("down", "r2c2"): 1, ("left", "r1c1"): 1}
    assert (model.initial, labels_of(model), model.layout["r1c2"]) == (2, {"k": {"r1c1"}}, (2, 1))


def test_thin_walls_lie_between_cells(load):
    table = table_of(load("m.maze", THIN))
    assert {state: {move for move, _ in moves(table, state)} for state in table} == {
        "r0c0": {"down"},
        "r0c1": {"down"},
        "r1c0": {"up", "right"},
        "r1c1": {"up", "left"},
    }


def test_a_cell_overrides_its_object_which_overrides_the_rest(load):
    settings = "success r0c1: left 25%, up 0\nSUCCESS i: left 1/2 right 0 // ice\nsuccess: 0,9\n"
    model = load("m.maze", settings + "  Siii\n  ....\n")
    assert_sound(model)
    table = table_of(model)
    assert moves(table, "r0c1") == {("left", "r0c0"): F(1, 4), ("down", "r1c1"): F(9, 10)}
    assert moves(table, "r0c2") == {("left", "r0c1"): F(1, 2), ("down", "r1c2"): F(9, 10)}


def test_labels_name_objects_and_cells(load):
    model = load("m.maze", "label key: k\nlabel loot: k, g r0c0\nlabel x: r0c0\nlabel y: r0c1\nSkgz\n")
    expected = {"key": {"r0c1"}, "loot": {"r0c0", "r0c1", "r0c2"}, "x": {"r0c0"}, "y": {"r0c1"}, "z": {"r0c3"}}
    assert labels_of(model) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("###\n#.\n###", "m.maze:2: this row of the map has 2 cells"),
        ("####\n#S #\n####", "m.maze:2:3: unexpected ' '"),
        ("S.S", "second start"),
        ("##", "no floor"),
        ("success: 1", "no map"),
        ("sucess: 0.9\nS.", 'm.maze:1: unknown setting "sucess"'),
        ("S.\nsuccess: 90", "m.maze:2: the probability 90 is not between 0 and 1"),
        ("S.\nsuccess: north 0.5", "up, down, left and right"),
        ("S.\nsuccess: 0.5\nsuccess: 0.6", "already set on line 2"),
        ("S#\nsuccess r0c1: 0.5", "neither an object in the map nor a floor cell"),
        ("Sk\nlabel key: K", 'did you mean "k"'),
        ("Sk\nlabel k: r0c0", "already the label"),
        ("format: 2\nS.", "newer"),
        (THIN.replace("|S |k |", "|S  |k|"), "m.maze:2:5"),
        (THIN.replace("+  +  +", "+ -+  +"), "m.maze:3:2"),
        (THIN + "|  |  |\n", "must end with"),
    ],
)
def test_mistakes_are_named(refusal, text, words):
    assert words in refusal("m.maze", text)


def test_the_shipped_worlds_are_what_their_script_makes():
    assert (MODELS / "maze.maze").read_text(encoding="utf-8") == maze_text(25)
    assert load_model(MODELS / "keydoor.json").to_json() == keydoor_model().to_json()
    assert maze_text(5, 1).split("\n")[1:] != maze_text(5, 2).split("\n")[1:]


@pytest.mark.parametrize(
    ("name", "states", "labels"), [("keydoor.json", 20, "key door"), ("maze.maze", 625, "key door pen paper")]
)
def test_the_shipped_worlds_communicate(name, states, labels):
    model = load_model(MODELS / name)
    assert_sound(model)
    assert is_communicating(model)
    assert (model.state_count, model.row_count, len(model.layout)) == (states, 5 * states, states)
    assert {label: len(held) for label, held in labels_of(model).items()} == dict.fromkeys(labels.split(), 1)


def test_a_move_slips_to_each_side_and_a_wall_keeps_the_agent_in_place(load):
    table = table_of(load("m.maze", "slip: 0.1\n...\n.S#\n...\n"))
    assert table["r1c1"]["left"] == {"r1c0": F(4, 5), "r0c1": F(1, 10), "r2c1": F(1, 10)}
    assert table["r1c1"]["right"] == {"r1c1": F(4, 5), "r0c1": F(1, 10), "r2c1": F(1, 10)}
    assert table["r0c0"]["up"] == {"r0c0": F(9, 10), "r0c1": F(1, 10)} and table["r1c1"]["stay"] == {"r1c1": 1}
    assert table_of(load("m.maze", "slip: 1/3\n" + THIN))["r0c0"]["down"] == {"r1c0": F(1, 3), "r0c0": F(2, 3)}


def test_slip_with_success_and_in_places(load):
    model = load("m.maze", "slip r1c2: 0\nslip i: 25 %\nslip: 0,1\nsuccess: up 1/2\n....\n.ii.\n")
    assert_sound(model)
    table = table_of(model)
    assert table["r1c0"]["up"] == {"r0c0": F(1, 2), "r1c1": F(1, 10), "r1c0": F(2, 5)}
    assert table["r1c1"]["up"] == {"r0c1": F(1, 2), "r1c0": F(1, 4), "r1c2": F(1, 4)}
    assert table["r1c2"]["left"] == {"r1c1": 1}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("slip: 0.6", "m.maze:1: a slip of 0.6 to each of the two sides"),
        ("slip: -0.1", "between 0 and 1"),
        ("slip: left 0.1", "one probability"),
        ("slip q: 0.1", "neither an object"),
        ("success k: 0.9\nslip: 0.1", "m.maze:2: a success of 0.9 and a slip of 0.1 to each side are more than 1"),
    ],
)
def test_a_slip_that_cannot_be(refusal, settings, words):
    assert words in refusal("m.maze", f"{settings}\n{BLOCKS}")
