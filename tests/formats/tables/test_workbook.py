import datetime
import io
import random
import zipfile
from contextlib import suppress
from fractions import Fraction as F

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.base.errors import InputError, LtlcertError, LtlcertWarning
from ltlcert.formats.logs.log import is_log, read_log
from tests.formats.support import assert_sound, rewards_of, saved, table_of
from tests.strategies import among, one_in

HEADER = ["state", "action", "next", "probability"]
DOOR = [HEADER, ["hall", "push", "room", 0.1], ["hall", "push", "hall", 0.9], ["room", "push", "room", 1]]
TABLE = {"hall": {"push": {"room": F(1, 10), "hall": F(9, 10)}}, "room": {"push": {"room": 1}}}


def workbook(*, merged=(), hidden=(), cells=(), **sheets):
    """`merged` and `cells` are for the last sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for name, value in dict(cells).items():
        sheet[name] = value
    for span in merged:
        sheet.merge_cells(span)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def edited(content, change):
    """With `change` applied to the XML of each part."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return result.getvalue()


@pytest.mark.filterwarnings("error")
def test_numbers_are_what_their_author_meant(load):
    chance = random.Random(1).random()
    rows = [
        [*HEADER, "reward"],
        *([3, True, 3, 1 / 3, 1 / 3], [3, True, "007", "2/3", 1 / 3]),
        *(["007", 1.5, 3, 0.1234567, 1234567.891], ["007", 1.5, "007", 0.8765433, 1234567.891]),
        *([10**15, "é", 3, chance], [10**15, "e\u0301", 10**15, 1 - chance]),
    ]
    model = load("m.xlsx", workbook(Data=rows))
    assert table_of(model) == {
        "3": {"TRUE": {"3": F(1, 3), "007": F(2, 3)}},
        "007": {"1.5": {"3": F("0.1234567"), "007": F("0.8765433")}},
        str(10**15): {"é": pytest.approx({"3": chance, str(10**15): 1 - chance}, rel=1e-11)},
    }
    assert rewards_of(model) == {"reward": {("3", "TRUE"): F(1, 3), ("007", "1.5"): F("1234567.891")}}


@pytest.mark.parametrize("shown", [(0.1, 0.9, 1), (10, 90, 100), ("10%", 0.9, "100")])
def test_a_percent_heading_over_percent_cells_or_plain_ones(load, shown):
    rows = [[*HEADER[:3], "Probability (%)"], *([*row[:3], cell] for row, cell in zip(DOOR[1:], shown, strict=True))]
    assert table_of(load("m.xlsx", workbook(Data=rows))) == TABLE


def test_the_table_is_found_among_titles_notes_and_other_sheets(load):
    body = [[None, *row] for row in [*DOOR[:2], [], ["# checked", 1], *DOOR[2:]]]
    rows = [["Door study"], [datetime.date(2024, 1, 2)], [], *body]
    content = workbook(Empty=[], Notes=[["state"]], Old=DOOR[:2], Data=rows, hidden=["Old"], cells={"H5": "#N/A"})
    assert table_of(load("m.xlsx", content)) == TABLE


def test_a_merged_cell_holds_for_each_of_its_rows(load):
    model = load("m.xlsx", workbook(Data=DOOR, cells={"E1": "cost", "E2": 5}, merged=["A2:A3", "B2:B4", "E2:E3"]))
    assert table_of(model) == TABLE and rewards_of(model) == {"cost": {("hall", "push"): 5}}


def test_a_formula_is_read_by_its_saved_result(load, refusal):
    def with_result(text):
        content = workbook(Data=DOOR, cells={"D2": "=1/10"})
        return edited(content, lambda xml: xml.replace(b"</f><v />", b"</f><v>%s</v>" % text))

    assert table_of(load("m.xlsx", with_result(b"0.1"))) == TABLE
    assert "D2 has a formula whose result was not saved" in refusal("m.xlsx", with_result(b"0"))


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"D3": datetime.date(2024, 9, 10)}, "m.xlsx[Data]:3: the cell D3 is a date"),
        ({"C4": datetime.time(1, 2)}, "m.xlsx[Data]:4: the cell C4 is a date or a time"),
        ({"D2": "#DIV/0!"}, "m.xlsx[Data]:2: the cell D2 holds the error #DIV/0!"),
        ({f"{letter}6": "=A1" for letter in "ABCD"}, "m.xlsx[Data]:6: the cell A6 has a formula whose result"),
        ({"D4": True}, 'm.xlsx[Data]:4: state "room", action "push": "TRUE" is not a number'),
        ({"D2": 0.2}, 'm.xlsx[Data]:2: state "hall", action "push": the probabilities sum to 11/10'),
        ({"A5": "Total", "D5": 2}, 'm.xlsx[Data]:5: the row "Total,,,2" has nothing under "action"'),
        ({"C1": "to"}, 'm.xlsx[Data]:1: the header has no column "next"'),
        ({"XFD1048576": 1}, "limit of 30 million cells; look for a stray cell"),
        ({"AE1000000": 1}, "m.xlsx[Data]: the sheet reaches to AE1000000"),
    ],
)
def test_mistakes_are_named(refusal, cells, words):
    assert words in refusal("m.xlsx", workbook(Notes=[["hello"]], Data=DOOR, cells=cells))


@pytest.mark.parametrize("value", ["#N/A", "=2*3", datetime.date(2024, 1, 2)])
def test_an_unusable_reward_is_not_taken_for_a_blank(load, value):
    with pytest.warns(LtlcertWarning, match='"cost" is ignored: the cell E4'):
        assert not load("m.xlsx", workbook(Data=DOOR, cells={"E1": "cost", "E4": value})).rewards


@pytest.mark.filterwarnings("error")
def test_a_formula_that_gave_empty_text_is_a_blank(load):
    content = workbook(Data=DOOR, cells={"E1": "cost", "E4": '=""'})
    content = edited(content, lambda xml: xml.replace(b'<c r="E4">', b'<c r="E4" t="str">'))
    assert rewards_of(load("m.xlsx", content)) == {"cost": {}}


def test_files_that_cannot_be_used(refusal):
    assert '"One" and "Two" both hold' in refusal("m.xlsx", workbook(One=DOOR, Two=DOOR))
    ages = edited(workbook(Data=[[datetime.timedelta(7)]]), lambda xml: xml.replace(b"<v>7</v>", b"<v>1e18</v>"))
    assert "too large for a time" in refusal("m.xlsx", ages)
    assert "workbook is empty" in refusal("m.xlsx", workbook(One=[]))
    assert "password" in refusal("m.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    for content in (b"", b"state,action,next\n", workbook(Data=DOOR)[:-100]):
        assert "not a whole .xlsx workbook" in refusal("m.xlsx", content)


@pytest.fixture
def undamaged():
    return workbook(Data=DOOR, cells={"E2": "=1", "F2": datetime.date(2024, 1, 2)}, merged=["A2:A3"])


@pytest.mark.filterwarnings("ignore::ltlcert.base.errors.LtlcertWarning")
@settings(max_examples=200)
@given(st.data())
def test_damage_gives_a_sound_model_or_our_own_error(load, undamaged, data):
    def damage(xml):
        if not data.draw(one_in(3), label="is damaged"):
            return xml
        splices = among(b"", b"0", b"9999999", b"-", b"Z", b'"', b"<", b"\xff")
        at, splice, cut = data.draw(st.tuples(st.sampled_from(range(len(xml))), splices, among(0, 1, 9)))
        return xml[:at] + splice + xml[at + cut :]

    with suppress(LtlcertError):
        assert_sound(load("m.xlsx", edited(undamaged, damage)))


def test_a_log(tmp_path):
    now = datetime.datetime(2024, 1, 2, 3, 4)
    steps = [["time", *HEADER[:3]], [now, 0, "go", 1], [now, "0", "go", 1.0], [now, 0, "go", 0], [now, 1, "go", 0]]
    log, model = saved(tmp_path, "log.XLSX", workbook(Steps=steps)), saved(tmp_path, "m.xlsx", workbook(Data=DOOR))
    assert is_log(log) and not is_log(model)
    assert read_log(log).counts == {("0", "go"): {"1": 2, "0": 1}, ("1", "go"): {"0": 1}}
    with pytest.raises(InputError, match="makes this a model"):
        ltlcert.read_log(model)
