"""From the command to the pixels in a browser: the marks of failures, and the run that explains a verdict."""

import io
import json

import numpy as np
import pytest

import ltlcert
from tests.known import ROOT
from tests.report.stories import Page, door, edit_json

AUDIT_MAP = "The world model in pieces"
WIDTHS = (1280, 400)
RED, PINK, BLUE, LIGHT_BLUE = (165, 15, 21), (242, 166, 207), (0, 114, 178), (179, 215, 240)
PURPLE, GREEN = (118, 42, 131), (0, 105, 77)

# Every move is sure. The agent doubts those from state 7, and takes a third action in state 16.
WRONG, THIRD, RIGHT = 7, 16, 24


def act(request):
    probe = request["probe"]
    bets = probe["action"], probe["other"]
    if probe["state"] == str(THIRD):
        return next(action for action in request["actions"] if action not in bets)
    return bets[probe["state"] != str(WRONG)]


def model_of(count, steps, **extras):
    """From each state, an action for each of the steps leads that many states on."""
    table = {str(i): {f"by{step}": {str((i + step) % count): 1} for step in steps} for i in range(count)}
    extras = {key: make(table) for key, make in extras.items()}
    return ltlcert.model_from_table(table, **extras)


def grid(side, slant=0):
    return model_of(
        side * side, (0, 1, side), layout=lambda names: {s: (int(s) % side + slant, int(s) // side) for s in names}
    )


def two_floors():
    def variables(names):
        return {key: {s: int(s) // unit % 5 for s in names} for key, unit in (("x", 1), ("y", 5), ("floor", 25))}

    return model_of(50, (0, 1, 5), variables=variables)


@pytest.fixture
def audit(only_maps, tmp_path):
    def run(model, transitions=None, out="kept"):
        ltlcert.certify(model, act, trials=1, delta=0, controls=False, transitions=transitions, out=tmp_path / out)
        return tmp_path / out

    return run


def pixels(image):
    from matplotlib.image import imread

    return imread(io.BytesIO(image.screenshot()))[..., :3] * 255


def coloured(seen, colour, tolerance=45):
    return np.abs(seen - colour).max(axis=-1) < tolerance


def map_reader(page):
    """A function that gives the pixels around a place of the audit's map, and the places of its states."""
    spots, seen = page.evaluate("data.map"), pixels(page.locator("#map"))
    frame = spots["frames"][page.viewport_size["width"] < 800]
    box, limits = (np.reshape(frame[key], (2, 2)) for key in ("box", "limits"))

    def around(place, reach=2):
        share = box[0] + (box[1] - box[0]) * (place - limits[0]) / (limits[1] - limits[0])
        x, y = (share * seen.shape[1::-1]).astype(int)
        return seen[y - reach : y + reach + 1, x - reach : x + reach + 1]

    return around, np.array(spots["places"])


@pytest.mark.parametrize(
    ("model", "flags", "is_large"),
    [
        (grid(5), (), False),
        (grid(31), (), True),
        (grid(5, slant=0.5), (), False),
        (two_floors(), ("--project", "x", "y"), False),
    ],
    ids=["small grid", "large grid", "graph", "projection"],
)
def test_just_the_states_with_a_failure_have_a_cross(audit, call_ltlcert, show, model, flags, is_large):
    path = audit(model) / "report.html"
    assert call_ltlcert("report", "kept", *flags).returncode == 0
    assert {"state with a failure", "failure, no estimate"} <= set(Page(path).pictures[AUDIT_MAP])
    for width in WIDTHS:
        around, places = map_reader(show(path, width))
        # A projection lists its cells in an order of its own.
        wrong, third = ([state % 5, state // 5] if flags else places[state].tolist() for state in (WRONG, THIRD))
        crossed = [place for place in places.tolist() if coloured(around(place), RED).any()]
        assert sorted(crossed) == sorted([wrong, third])
        if width > 800:
            assert [coloured(around(place, 6), PINK, 10).any() for place in (wrong, third)] == [False, True]
        if width > 800 and is_large:
            # It draws no certified box around a failure.
            assert not any(coloured(around(places[state], 16), BLUE).any() for state in (WRONG, THIRD))
            assert not coloured(around(places[WRONG], 6), LIGHT_BLUE, 10).any()
            assert coloured(around(places[RIGHT], 6), LIGHT_BLUE, 10).all()


def test_a_matrix_has_a_cross_on_each_failed_transition(audit, show):
    steps = range(0, 30, 3)
    audited = [(state, "by3", state + 3) for state in (WRONG, THIRD, RIGHT)]
    path = ltlcert.write_report(audit(model_of(30, [*steps, 1]), audited))
    for width in WIDTHS:
        around, _ = map_reader(show(path, width))
        crossed = [(row, to) for row in range(30) for to in range(30) if coloured(around((to, row)), RED).any()]
        assert crossed == [(WRONG, WRONG + 3), (THIRD, THIRD + 3)]
    legend = set(Page(path).pictures[AUDIT_MAP])
    assert {"failed transition", "row with a failure, no estimate", "no failure, no estimate"} <= legend


def test_a_comparison_marks_failures_even_where_nothing_has_an_estimate(audit, call_ltlcert, show):
    folder = audit(grid(5), [(THIRD, "by1", THIRD + 1)])
    audit(grid(5), [(RIGHT, "by1", 0)], out="other")
    assert call_ltlcert("report", "kept", "other").returncode == 0
    page = show(folder / "report.html")
    maps = [pixels(image) for image in page.locator("#comparison img").all()[:2]]
    assert [(coloured(seen, RED).any(), coloured(seen, PINK, 10).any()) for seen in maps] == [
        (True, True),
        (False, False),
    ]
    assert page.get_attribute("#map", "alt") == AUDIT_MAP


def test_the_run_that_misses_a_deadline_ends_with_the_moves_that_lose_it(call_ltlcert, goal_file, show, tmp_path):
    maze = ROOT / "models" / "maze.maze"
    goals = goal_file("check max ltl { F<=40 key & GF pen & GF paper } >= 0.9", maze)
    done = call_ltlcert("check", goals, "--out", "kept")
    run = json.loads((tmp_path / "kept/results.json").read_text())["checks"][0]["results"][0]["run"]

    # By a search from the key: the last step is the first after which it is further away than the time that is left.
    model = ltlcert.load_model(maze)
    table, (key,) = model.to_json()["transitions"], model.to_json()["labels"]["key"]
    within = [{key}]
    for _ in range(40):
        within.append({s for s, rows in table.items() if any(within[-1] & set(row) for row in rows.values())})
    assert [state in within[40 - step] for step, state in enumerate(run["stem"][::2])] == [True] * 19 + [False]
    assert (run["decided"], run["loop"]) == (19, None)

    ending = "r3c2 -down-> r4c2 -down-> r4c2 (13 times)\n"
    assert ending in done.stdout and "after those 19 steps, no policy can meet it" in done.stdout
    assert call_ltlcert("report", "kept").returncode == 0
    assert ending in show(tmp_path / "kept/report.html").inner_text("#check-1")
    assert "stays 13 times" in Page(tmp_path / "kept/report.html").pictures["The planned route"]


@pytest.mark.parametrize(
    ("direction", "title", "colour"),
    [("max", "The planned route", GREEN), ("min", "The run behind the verdict", PURPLE)],
)
def test_a_run_that_never_leaves_its_state_is_drawn(call_ltlcert, goal_file, show, tmp_path, direction, title, colour):
    goals = goal_file(f"check {direction} Eventually [S = room] within 4 >= 1", door("1/10").to_json()["transitions"])
    call_ltlcert("check", goals, "--out", "kept")
    call_ltlcert("report", "kept")
    assert {"stays 4 times", "stays where it is"} <= set(Page(tmp_path / "kept/report.html").pictures[title])
    for width in WIDTHS:
        seen = pixels(show(tmp_path / "kept/report.html", width).locator("#check-1 img"))
        # The legend lies below.
        assert coloured(seen[: 2 * len(seen) // 3], colour).sum() > 50


def test_a_stored_run_that_goes_on_is_shown_until_it_is_decided(call_ltlcert, goal_file, show, tmp_path):
    call_ltlcert("check", goal_file("check max ltl { F<=3 [S = room] } >= 1"), "--out", "kept")
    stem, loop = ["hall", *["push", "hall"] * 3, "push", "room"], ["room", "wait", "room"]
    edit_json(
        tmp_path / "kept/results.json",
        lambda kept: kept["checks"][0]["results"][0]["run"].update(stem=stem, loop=loop, decided=3),
    )
    text = show(tmp_path / "kept").inner_text("#check-1")
    assert "misses it: hall -push-> hall (3 times)\n" in text and "for ever:" not in text
