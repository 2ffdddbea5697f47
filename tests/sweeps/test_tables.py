"""--csv, frames and the report's curve."""

import csv
import json
import math
from fractions import Fraction

import pytest

import ltlcert
from tests.report.stories import Page, edit_json
from tests.sweeps.walks import IN_TIME, in_time


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def check(text, constants, **more):
    return ltlcert.check(model="walk.prism", properties=text, constants={"N": 2, "p": "1/3"} | constants, **more)


def test_the_table_has_numbers_as_numbers_and_names_as_text():
    text = 'const int value; "=cmd": value / 3; -Rmax=? [ F "goal" ]; value < -1'
    check(text, {"value": "-2:-1"}, csv="r.csv")
    rows = rows_of("r.csv")
    columns = "name", "constant_value", "p_exact", "value", "value_exact", "verdict"
    assert [[row[column] for column in columns] for row in rows[::2]] == [
        ["'=cmd", "-2", "1/3", str(-2 / 3), "-2/3", "pass"],
        ["", "-2", "1/3", "-inf", "-inf", "pass"],
        ["", "-2", "1/3", "", "", "pass"],
    ]
    assert (rows[-1]["verdict"], float(rows[0]["p"]), rows[2]["text"][:2]) == ("fail", 1 / 3, "'-")


def test_an_enclosure_has_a_float_to_plot():
    check(IN_TIME, {"K": "5:6"}, csv="r.csv", options=ltlcert.Options(engine="sound"))
    for row, K in zip(rows_of("r.csv"), (5, 6), strict=True):
        lower, value, upper = (float(row[column]) for column in ("lower", "value", "upper"))
        assert lower <= in_time(2, "1/3", K) <= upper and lower <= value <= upper


def test_the_table_keeps_what_came_before_an_error(folder):
    def stop(done):
        if done.constants["K"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check(IN_TIME, {"K": "1:5"}, csv="r.csv", on_result=stop)
    with pytest.raises(ltlcert.InputError):
        check("Pmax=? [", {}, csv="r.csv")
    assert [row["K"] for row in rows_of("r.csv")] == ["1", "2"]
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    "name, message",
    [("m.csv", "overwrite an input"), ("walk.goals", "only a .csv"), ("m.csv/r.csv", "cannot write"), (".", "only a")],
)
def test_a_table_in_the_wrong_place_is_refused_first(folder, name, message):
    ltlcert.convert("walk.prism", "m.csv", {"N": 1, "p": 1})
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(ltlcert.InputError, match=message):
        ltlcert.check(model="m.csv", properties="1", csv=name, on_result=pytest.fail)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_frame_has_a_column_for_each_constant():
    pytest.importorskip("pandas")
    frame = check("const int line; const double value; line * value", {"line": "2:3", "value": [0.5]}).to_frame()
    columns = ["N", "p_exact", "line", "constant_line", "constant_value", "constant_value_exact", "value"]
    assert frame[columns].values.tolist() == [[2, "1/3", 1, 2, 0.5, "1/2", 1], [2, "1/3", 1, 3, 0.5, "1/2", 1.5]]


def test_each_kept_result_has_its_own_model_and_policy(folder):
    check("const int K; Rmin=? [ F x=K ]", {"N": "2:3", "K": "1:2"}, out="out")
    kept = json.loads((folder / "out" / "results.json").read_text())["checks"]
    assert [one["model_file"] for one in kept] == ["model-1.json"] * 2 + ["model-2.json"] * 2
    for one in kept:
        model = ltlcert.load_model(folder / "out" / one["model_file"])
        assert model.state_count == one["constants"]["N"] + 1
        assert Fraction(one["results"][0]["value"]) == 3 * one["constants"]["K"]
        assert ltlcert.load_policy(folder / "out" / one["policy_file"]).act(model, "", [{"x": 0}]) == "go"


def test_the_report_has_one_curve_for_each_check(folder):
    pytest.importorskip("matplotlib")
    text = f"{IN_TIME}; Rmin=? [ F x=2 ]; K > 2"
    outcome = check(text, {"K": "1:4", "N": "1:2"}, out="out")
    assert outcome.checks[4].results[0].value == math.inf
    page = Page(ltlcert.write_report("out"))
    texts = {title: set(map(str.strip, listed)) for title, listed in page.pictures.items()}
    assert list(texts) == ["The value against K.", "The value against N.", "The verdict against K."]
    assert {"N=1", "N=2"} <= texts["The value against K."] and "inf" in texts["The value against N."]
    assert page.text.count("8 combinations") == 3

    edit_json(folder / "out" / "results.json", lambda document: document["checks"][0]["constants"].pop("K"))
    with pytest.raises(ltlcert.InputError, match="swept"):
        ltlcert.write_report("out")
