"""No command replaces a file that ltlcert did not write, or that the run reads."""

import json
import shutil

import pytest

import ltlcert
from tests.audit.worlds import DOOR, door
from tests.known import ROOT

TERMS = {"trials": 2, "delta": "0.1"}
REACH = "check max Eventually [S = room]"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def record(folder):
    return json.loads((folder / "results.json").read_text())["checks"][0]


@pytest.mark.parametrize("name", ["model-1.json", "1-max.policy.json", "1-max.policy.csv"])
def test_check_writes_beside_a_file_of_the_users(goal_file, tmp_path, name):
    shutil.copy(DOOR, tmp_path / name)
    file = goal_file(REACH, name if name.startswith("model") else DOOR)
    listings = []
    for _ in range(2):
        with pytest.warns(ltlcert.LtlcertWarning, match="so this run writes"):
            ltlcert.check(file, out=tmp_path)
        listings.append(contents(tmp_path))
    assert listings[0] == listings[1] and listings[0][name] == DOOR.read_bytes()
    kept = [record(tmp_path)[key] for key in ("model_file", "policy_file", "policy_table")]
    assert name not in kept and set(kept) <= set(listings[0])


def test_a_file_of_an_earlier_run_stays_once_it_is_edited_or_is_an_input(goal_file, tmp_path):
    out = tmp_path / "out"
    ltlcert.check(goal_file(REACH), out=out)
    with (out / "1-max.policy.csv").open("a") as table:
        table.write("my notes\n")
    before = contents(out)
    (tmp_path / "g.goals").write_text(f'model "out/model-1.json"\nstart room\n{REACH}')
    ltlcert.check(tmp_path / "g.goals", out=out)
    assert all(contents(out)[name] == before[name] for name in ("model-1.json", "1-max.policy.csv"))


def test_the_files_of_a_release_are_replaced(goal_file, tmp_path):
    out = shutil.copytree(ROOT / "tests/report/format_1", tmp_path / "out")
    ltlcert.check(goal_file(REACH), out=out)
    assert (record(out)["model_file"], record(out)["policy_file"]) == ("model-1.json", "1-max.policy.json")


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("check", "results.json", '{"accuracy": 0.9}'),
        ("check", "results.json", '{"format": 1, "checks": [{"kind": "max", "results": []}]}'),
        *[("certify", name, "mine") for name in ("certificate.json", "certificate.csv", "certificate.about.json")],
        ("certify", "journal.jsonl", "mine"),
        *[("recover", name, "mine") for name in ("recovery.json", "recovery.model.json")],
    ],
)
def test_a_foreign_file_of_a_fixed_name_stops_the_run_before_it_begins(goal_file, tmp_path, command, name, text):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text(text)
    with pytest.raises(ltlcert.InputError, match=name):
        if command == "check":
            ltlcert.check(goal_file(REACH), out=out)
        else:
            getattr(ltlcert, command)(door(), door(), out=out, **TERMS)
    assert contents(out) == {name: text.encode()}


def test_a_users_model_json_outlasts_every_audit(tmp_path):
    """It may look just like our own copy."""
    (tmp_path / "model.json").write_text(mine := json.dumps(door("1/2").to_json()))
    for _ in range(2):
        ltlcert.certify(door(), door(), out=tmp_path, **TERMS)
    assert (tmp_path / "model.json").read_text() == mine


def test_a_users_page_is_not_replaced_by_the_report(tmp_path):
    pytest.importorskip("matplotlib")
    ltlcert.certify(door(), door(), out=tmp_path, **TERMS)
    for _ in range(2):
        page = ltlcert.write_report(tmp_path)
    page.write_text("<!DOCTYPE html><title>My paper</title>")
    with pytest.raises(ltlcert.InputError, match=r"report\.html"):
        ltlcert.write_report(tmp_path)
    assert "My paper" in page.read_text()


def test_a_recovered_model_does_not_replace_its_own_rows(tmp_path):
    with pytest.raises(ltlcert.InputError, match="--out writes a file of this name"):
        ltlcert.recover(door(), door(), out=tmp_path, output=tmp_path / "recovery.json", **TERMS)


def test_a_note_in_the_table_of_a_certificate_is_not_lost(tmp_path):
    door = ltlcert.load_model(ROOT / "models" / "door.json")
    for _ in range(2):
        ltlcert.certify(door, door, trials=4, delta=0.1, out=tmp_path)
    with (tmp_path / "certificate.csv").open("a") as table:
        table.write("my,notes\n")
    with pytest.raises(ltlcert.InputError, match="not as ltlcert wrote it"):
        ltlcert.certify(door, door, trials=4, delta=0.1, out=tmp_path)
    assert (tmp_path / "certificate.csv").read_text().endswith("my,notes\n")
