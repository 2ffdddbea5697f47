import csv
from fractions import Fraction as F

import pytest

from ltlcert.base.errors import InputError, LtlcertWarning
from ltlcert.formats.logs.log import estimate_model, is_log, read_log
from ltlcert.formats.models import save_model
from ltlcert.model.sources.table import model_from_table
from ltlcert.storage.csv_writing import write_table
from tests.formats.support import saved, table_of

HEADER = "state,action,next,probability\n"
CLEAN = HEADER + "007,go on,café,0.25\n007,go on,NA,0.75\ncafé,go on,café,1\nNA,go on,NA,1\n"
TABLE = {
    "007": {"go on": {"café": F(1, 4), "NA": F(3, 4)}},
    "café": {"go on": {"café": 1}},
    "NA": {"go on": {"NA": 1}},
}
LOG = "state,action,next\n007,go on,café\n007,go on,NA\n007,go on,NA\ncafé,stay,007\n"


def each_row(change):
    return lambda text: "".join(f"{change(line.split(','))}\n" for line in text.splitlines())


FORMS = {
    "clean": str,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "curly quotes": each_row(lambda cells: ", ".join(f"“{cell}”" for cell in cells)),
    "spaced quotes": each_row(lambda cells: " , ".join(f'"{cell}"' for cell in cells)),
    "non-breaking spaces": lambda text: text.replace(" ", "\u00a0").replace(",", "\u00a0,\u00a0"),
    "both accent forms": lambda text: text.replace("é", "e\u0301", 1),
    "semicolons and decimal commas": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: text.replace("0.25", '"0,25"'),
    "percentages": lambda text: text.replace("0.25", "25 %").replace("0.75", "75.0%"),
    "fractions": lambda text: text.replace("0.25", "¼").replace("0.75", "3/4"),
    "title": lambda text: 'The 5" door, by state and action\n,,\n\n' + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n \n"),
    "comments": lambda text: text.replace("\n", "\n# checked\n"),
    "extra columns": each_row(lambda cells: ",".join(["", "x", *cells, '"a, b"', ""])),
    "reordered columns": each_row(lambda cells: ",".join(reversed(cells))),
    "headers in another case": lambda text: text.replace("state,action,next", "STATE, Action ,Next State"),
    "repeated header": lambda text: text + "\ufeff" + text.splitlines()[0].upper(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_model_as_people_save_it(load, tmp_path, form):
    model = load("m.csv", FORMS[form](CLEAN))
    assert table_of(model) == TABLE and model.states[model.initial] == "007"
    assert not is_log(tmp_path / "m.csv")


@pytest.mark.parametrize("form", FORMS)
def test_a_log_as_people_save_it(tmp_path, form):
    path = saved(tmp_path, "log.csv", FORMS[form](LOG))
    log = read_log(path)
    assert log.counts == {("007", "go on"): {"café": 1, "NA": 2}, ("café", "stay"): {"007": 1}}
    assert (log.states, log.actions) == (("007", "café", "NA"), ("go on", "stay"))
    assert is_log(path)


def test_the_heading_may_hold_the_percent_sign(load):
    text = CLEAN.replace("probability", "Probability (%)").replace("0.", "").replace(",1\n", ",100\n")
    assert table_of(load("m.csv", text)) == TABLE


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("0.25", "0,25"), "m.csv:2: this row has 5 cells, but the header has 4; put double quotes"),
        (CLEAN + "007,go on,NA,0\n", "m.csv:6: the transition (007, go on, NA) is repeated; it is also on line 3"),
        (CLEAN.replace("0.75", "0.7"), 'm.csv:2: state "007", action "go on": the probabilities sum to 19/20'),
        (CLEAN.replace("0.75", "03-Apr"), 'm.csv:3: the probability "03-Apr" is a date'),
        (CLEAN.replace("0.75", "#DIV/0!"), 'm.csv:3: state "007", action "go on": "#DIV/0!" is not a number'),
        (CLEAN.replace("0.75", ""), 'nothing under "probability"'),
        (CLEAN.replace("\n007,go on,NA", "\n,go on,NA"), 'm.csv:3: the row ",go on,NA,0.75" has nothing under "state"'),
        (CLEAN + "Total,,,3\n", "totals"),
        (CLEAN.replace("NA,0.75", "7,0.75"), 'm.csv:3: state "007", action "go on" leads to "7"'),
        (CLEAN.replace("NA,0.75", '"NA,0.75'), "m.csv:3: cannot split"),
        (CLEAN.replace("next", "to"), 'm.csv:1: the header has no column "next"'),
        (CLEAN.replace("probability", "probabilty"), 'rename "probabilty"'),
        (CLEAN.replace("probability", "probability,Prob"), 'more than one "probability"'),
        (CLEAN.removeprefix(HEADER), "no header row"),
        (HEADER, "no states"),
        (LOG, "a log of steps is no model"),
    ],
    ids=range(16),
)
def test_doubtful_models_are_refused_with_the_cause(refusal, text, words):
    assert words in refusal("m.csv", text)


@pytest.mark.parametrize("heading", ["probability", "probabilty", "P", "Transition probability"])
def test_a_model_is_never_counted_as_a_log(tmp_path, heading):
    path = saved(tmp_path, "m.csv", CLEAN.replace("probability", heading))
    assert not is_log(path)
    with pytest.raises(InputError, match="makes this a model"):
        read_log(path)


def test_stray_quotes_do_not_swallow_steps(tmp_path):
    with pytest.raises(InputError, match=":2: a quoted cell runs on"):
        read_log(saved(tmp_path, "log.csv", 'state,action,next,note\na,b,c,"\na,b,a,\na,b,a,"\n'))


def test_a_note_of_several_lines_is_one_cell(tmp_path):
    log = read_log(saved(tmp_path, "log.csv", 'state,action,next,note\na,b,c,"slow,\nthen fast"\n'))
    assert log.counts == {("a", "b"): {"c": 1}}


@pytest.mark.parametrize("slip", ["a,GO,1", "a,go.,1", "a,ｇｏ,1", "#a,go,1", "a,go,1."])
def test_names_that_look_alike_are_pointed_out(tmp_path, slip):
    with pytest.warns(LtlcertWarning, match="look alike"):
        read_log(saved(tmp_path, "log.csv", f"state,action,next\na,go,1\n{slip}\n"))


def test_a_model_warns_of_lookalikes_too(load):
    with pytest.warns(LtlcertWarning, match='"go on" and "Go on" look alike'):
        load("m.csv", CLEAN.replace("NA,go on", "NA,Go on"))


def test_a_count_column_is_not_ignored_in_silence(tmp_path):
    with pytest.warns(LtlcertWarning, match='"count" is ignored'):
        read_log(saved(tmp_path, "log.csv", "state,action,next,count\na,b,a,7\na,b,a,8\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("state,action,next,transition_prob\na,b,a,0.7\na,b,c,0.3\n", "looks like probabilities"),
        ("state,action,next,value\na,b,a,70\na,b,c,30\n", "looks like probabilities"),
        ("state,action,next,n\na,b,a,700\na,b,c,300\n", "looks like counts"),
        ("state,action,next\n0,b,1.0\n1,b,0.0\n", "look alike"),
        ("state,action,next,reward\nhall,b,room,0\nhall,b,ro", "cut off"),
        ("state,action,next\na,b,a\nnext,state,action\na,a,b\n", "second header"),
    ],
)
def test_what_only_resembles_a_log_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_log(saved(tmp_path, "log.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        "state,action,next\n# episode 2, seed 3, lr 0.1\na,b,c\n",
        "| state | action | next |\n|---|:---|---|\n| a | b | c |\n",
        "state,action,next,reward\na,b,c,1",
    ],
)
def test_notes_rules_and_rewards_are_no_steps(tmp_path, text):
    assert read_log(saved(tmp_path, "log.csv", text)).counts == {("a", "b"): {"c": 1}}


def test_the_model_estimated_from_a_log(tmp_path):
    with pytest.warns(LtlcertWarning, match='no step from the state "NA"'):
        model = estimate_model(read_log(saved(tmp_path, "log.csv", LOG)))
    assert table_of(model) == {
        "007": {"go on": {"café": F(1, 3), "NA": F(2, 3)}},
        "café": {"stay": {"007": 1}},
        "NA": {"go on": {"NA": 1}, "stay": {"NA": 1}},
    }


def cells_of(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def test_result_tables_hold_no_formulas(tmp_path):
    write_table(tmp_path / "t.csv", ["=h", "n"], iter([["=A1", -1], ["@x", F(1, 3)], ["\ty", None], ["a\rb", "-"]]))
    expected = [["'=h", "n"], ["'=A1", "-1"], ["'@x", "1/3"], ["'\ty", ""], ["a\rb", "'-"]]
    assert cells_of(tmp_path / "t.csv") == expected


def test_model_tables_hold_no_formulas_and_no_dates(tmp_path):
    save_model(model_from_table({"=x": {"+": {"=x": "2/5", "y": "3/5"}}, "y": {"+": {"y": 1}}}), tmp_path / "m.csv")
    assert cells_of(tmp_path / "m.csv")[1:] == [
        ["'=x", "'+", "'=x", "0.4"],
        ["'=x", "'+", "y", "0.6"],
        ["y", "'+", "y", "1"],
    ]


def test_a_failed_write_leaves_the_old_table(tmp_path):
    path = saved(tmp_path, "t.csv", "old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["x"], ([1 // n] for n in range(200_000, -1, -1)))
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
