"""The numbers behind the pictures, and the routes."""

from fractions import Fraction

import numpy as np
import pytest

import ltlcert
from ltlcert.report.html.routes import likeliest_route
from ltlcert.report.html.terrain import terrain_of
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


def test_the_pass_rate_curve_agrees_with_fresh_audits():
    from ltlcert.report.html.audit_charts import pass_rates

    def audit(delta):
        return ltlcert.certify(door(), door("11/20"), trials=10, delta=delta)

    # The agent waits at r = 5, which is worth 5 · 2/5 where pushing is worth 6 · 3/5, and so loses 4/9.
    deltas = [Fraction(0), Fraction(44, 100), Fraction(4, 9), Fraction(49, 100)]
    expected = [float(audit(delta).share) for delta in deltas]
    assert expected == [0.6, 0.6, 1, 1]
    assert pass_rates(audit(0).transitions, np.array(deltas, float)).tolist() == expected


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
        (20, lambda i: (0, 0), "next state"),
        (60, None, "next state, by its place in the model"),
    ],
    ids=["grid", "graph", "large graph", "useless layout", "no layout"],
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
