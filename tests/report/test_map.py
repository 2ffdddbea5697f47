"""The numbers behind the pictures, and the routes."""

import numpy as np
import pytest

import ltlcert
from ltlcert.report.maps.routes import likeliest_route
from ltlcert.report.maps.terrain import terrain_of
from tests.report.stories import Page, door, ring


def test_a_states_error_is_the_sum_over_its_entries():
    entries = ltlcert.certify(door(), door("7/10"), trials=10, delta="0.1").transitions
    terrain = terrain_of(door(), entries)
    assert terrain.errors.tolist() == pytest.approx([(7.5 / 11 - 0.4) + (0.6 - 3.5 / 11), 0])
    assert terrain.mastered.tolist() == [False, True]
    # Waiting in the hall is certified, but pushing in vain is the same move, and is not.
    assert terrain.certified_moves.tolist() == [[1, 0], [1, 1]]


def test_impossible_transitions_are_no_moves_and_unaudited_states_have_no_error():
    model = ring(["a", "b", "c"])
    entries = ltlcert.certify(model, model, trials=9, delta=0, transitions=[("a", "go", "b")], zeros=True).transitions
    terrain = terrain_of(model, entries)
    assert ("a", "go", "c") in [entry.transition for entry in entries]
    assert terrain.certified_moves.tolist() == [[0, 1]]
    assert np.isnan(terrain.errors).tolist() == [False, True, True]


def test_walls_stand_where_no_move_crosses(tmp_path):
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    (tmp_path / "m.maze").write_text("+-+-+\n|S| |\n+ + +\n|   |\n+-+-+\n")
    axes = Figure().subplots()
    ltlcert.draw_map(axes, ltlcert.load_model(tmp_path / "m.maze"), routes={"round": ["r0c0", "r1c0", "r1c1"]})
    (walls,) = (layer for layer in axes.collections if isinstance(layer, LineCollection))
    middles = [tuple(wall.mean(axis=0)) for wall in walls.get_segments()]
    assert len(middles) == 9
    assert [(x, y) for x, y in middles if 0 <= x <= 1 and 0 <= y <= 1] == [(0.5, 0)]
    assert axes.lines[0].get_xydata()[1:].tolist() == [[0, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("count", "place", "sign"),
    [
        (20, lambda i: (i % 5, i // 5), "x"),
        (20, lambda i: (i / 3, i * i / 50), "s19"),
        (200, lambda i: (i / 3, i % 7), "start"),
        (20, lambda i: (0, 0), "s19"),
        (200, None, "next state, by its place in the model"),
    ],
    ids=["grid", "graph", "large graph", "useless layout", "large without a layout"],
)
def test_the_layout_picks_the_kind_of_map(tmp_path, count, place, sign):
    names = [f"s{i}" for i in range(count)]
    model = ring(names, layout=place and {name: place(i) for i, name in enumerate(names)})
    ltlcert.certify(model, model, trials=3, delta=0, out=tmp_path)
    assert {sign, "certified move"} <= set(Page(ltlcert.write_report(tmp_path)).pictures["The world model in pieces"])


@pytest.mark.parametrize(
    ("goal", "route"),
    [
        ("<Eventually [S = c], Eventually [S = b]>", "abcdab"),
        # Staying is the likelier step, but it loses.
        ("<Next [S = b], Next [S = c]>", "abc"),
        ("Next [S = c]", ""),
    ],
)
def test_a_route_is_the_likeliest_way_to_meet_the_goal(goal, route):
    model = ring(list("abcd"), p="1/10")
    assert likeliest_route(model, ltlcert.optimal_policy(model, goal), goal) == list(route)


def drawn(model, entries=(), **options):
    from matplotlib.figure import Figure

    axes = Figure().subplots()
    ltlcert.draw_map(axes, model, entries, **options)
    return axes


def lattice(side, extra=1):
    """Walking right or down on a torus, with a third variable that never changes. States are numbered."""
    cells = [(x, y, z) for z in range(extra) for y in range(side) for x in range(side)]
    name = {cell: str(number) for number, cell in enumerate(cells)}
    table = {
        name[x, y, z]: {"right": {name[(x + 1) % side, y, z]: 1}, "down": {name[x, (y + 1) % side, (z + 1) % extra]: 1}}
        for x, y, z in cells
    }
    variables = {key: {name[cell]: cell[at] for cell in cells} for at, key in enumerate("xyz")}
    return ltlcert.model_from_table(table, variables=variables)


def test_a_model_without_a_layout_is_a_graph_in_which_neighbours_are_near():
    # In the order of the names, the ring jumps all over a circle.
    order = [f"s{7 * i % 30}" for i in range(30)]
    table = ring(order).to_json()["transitions"]
    model = ltlcert.model_from_table({f"s{i}": table[f"s{i}"] for i in range(30)})
    places = terrain_of(model, ()).layout
    for name in order:
        distances = np.linalg.norm(places - places[model.states.find(name)], axis=1)
        nearest = {model.states[state] for state in np.argsort(distances)[1:3]}
        assert nearest == {order[(order.index(name) + step) % 30] for step in (-1, 1)}


def test_a_tangle_is_a_matrix():
    names = [f"s{i}" for i in range(30)]
    model = ltlcert.model_from_table({a: {b: {b: 1} for b in names[i % 3 :: 3]} for i, a in enumerate(names)})
    assert drawn(model).get_xlabel() == "next state"


def test_two_maps_with_one_range_give_one_error_one_colour():
    def fills(believed, **options):
        entries = ltlcert.certify(door(), door(believed), trials=10, delta="0.1").transitions
        return drawn(door(), entries, **options).collections[0].get_facecolor()

    from matplotlib import colormaps

    # The estimates are 7.5/11 and 10.5/11 for a true 2/5, and each error counts for both successors.
    for believed, error in (("7/10", 2 * (7.5 / 11 - 0.4)), ("19/20", 2 * (10.5 / 11 - 0.4))):
        assert fills(believed, error_range=(0, 4))[0] == pytest.approx(colormaps["YlOrBr"](0.6 * error / 4), abs=0.02)
    for wrong in ((1, 1), (0,), (-1, 1), (0, float("nan")), ("0", "1")):
        with pytest.raises(ltlcert.InputError, match="error_range"):
            drawn(door(), error_range=wrong)


def test_a_cell_of_a_projection_shows_the_worst_of_its_states():
    from ltlcert.report.maps.projection import projected_terrain

    model = lattice(2, 3)
    table = model.to_json()["transitions"]
    # States 1, 5 and 9 lie at x=1, y=0. Of 5 the agent has both moves wrong, and of 9 one.
    table["5"] = {"right": {"5": 1}, "down": {"5": 1}}
    table["9"]["right"] = {"9": 1}
    entries = ltlcert.certify(model, ltlcert.model_from_table(table), trials=4, delta=0, controls=False).transitions
    whole = terrain_of(model, entries)
    cells = projected_terrain(model, entries, ("x", "y"))
    assert list(cells.states) == ["x=0, y=0", "x=0, y=1", "x=1, y=0", "x=1, y=1"]
    members = [[0, 4, 8], [2, 6, 10], [1, 5, 9], [3, 7, 11]]
    assert cells.errors.tolist() == [whole.errors[states].max() for states in members]
    assert cells.errors[2] == 2 and not cells.mastered[2]

    axes = drawn(model, projection=("y", "x"), routes={"on": ["0", "1", "7"]})
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("y", "x")
    assert axes.lines[0].get_xydata()[1:].tolist() == [[0, 0], [0, 1], [1, 1]]
    for wrong, words in ((("x", "w"), 'unknown variable "w"'), (("x", "x"), "two different"), ("xy", "expected|two")):
        with pytest.raises(ltlcert.InputError, match=words):
            drawn(model, projection=wrong)


def test_two_variables_that_tell_the_states_apart_lay_out_the_map():
    axes = drawn(lattice(3))
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.axison) == ("x", "y", True)


def test_a_large_map_fills_certified_states_and_boxes_no_failure():
    model = lattice(31)
    table = model.to_json()["transitions"]
    table["40"]["right"] = {"40": 1}
    entries = ltlcert.certify(model, ltlcert.model_from_table(table), trials=2, delta=0, controls=False).transitions
    axes = drawn(model, entries)
    cells, walls, _arrowheads = axes.collections
    assert len(walls.get_segments()) == 4 * 31
    red, _, blue, _ = cells.get_facecolor().T
    assert np.flatnonzero(blue < red).tolist() == [40]
    assert np.nanmean(axes.lines[0].get_xydata(), axis=0) == pytest.approx((9, 1))


def test_a_certified_jump_has_no_arrowhead_towards_a_neighbour():
    # From c, the jump to a is certified, and the move to b, which lies on the way, fails.
    def row(p):
        table = {"a": {"go": {"b": 1}}, "b": {"go": {"c": 1}}, "c": {"jump": {"a": 1}, "go": {"b": p, "c": 1 - p}}}
        return ltlcert.model_from_table(table, layout={"a": (0, 0), "b": (1, 0), "c": (2, 0)})

    audited = [("c", "jump", "a"), ("c", "go", "b")]
    entries = ltlcert.certify(row(0.75), row(0.25), trials=4, delta=0, transitions=audited, controls=False).transitions
    assert {entry.next: entry.verdict for entry in entries} == {"a": "pass", "b": "fail"}
    assert "certified move" not in [text.get_text() for text in drawn(row(0.75), entries).get_legend().get_texts()]


def test_without_the_model_no_state_is_known_to_be_whole():
    entries = ltlcert.certify(door(), door(), trials=4, delta=0, transitions=[("hall", "push", "room")]).transitions
    assert entries[0].verdict == "pass" and not terrain_of(None, entries).mastered.any()
