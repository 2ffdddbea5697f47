"""Slips in a log that would quietly make another state."""

import pytest

from ltlcert import InputError, LtlcertWarning, read_log
from tests.formats.support import saved


def log(tmp_path, rows):
    return read_log(saved(tmp_path, "log.csv", f"state,action,next\n{rows}"))


@pytest.mark.parametrize("row", ["-,-,-", "---,---,---", "–, –, –"])
def test_a_row_of_dashes_is_no_step(tmp_path, row):
    with pytest.raises(InputError, match=":2: this row has only dashes"):
        log(tmp_path, f"{row}\na,go,a\n")


def test_a_dash_can_still_be_a_name(tmp_path):
    assert log(tmp_path, "'-,'-,'-\n-,go,-\n").counts == {("-", "-"): {"-": 1}, ("-", "go"): {"-": 1}}


@pytest.mark.parametrize(("name", "twin"), [("hall", "\x1b[32mhall\x1b[0m"), ("1000", '"1,000"'), ("2500", "2 500")])
def test_colours_and_grouped_digits_make_lookalikes(tmp_path, name, twin):
    with pytest.warns(LtlcertWarning, match="look alike") as caught:
        log(tmp_path, f"{name},go,{twin}\n{twin},go,{name}\n")
    assert "\x1b" not in str(caught[0].message)
