"""Folders that are incomplete, damaged or not ours."""

import contextlib
import copy
import json

import pytest

import ltlcert
from tests.report.stories import edit_json, ring


def refusal(folder, output=None):
    with pytest.raises(ltlcert.InputError) as caught:
        ltlcert.write_report(folder, output)
    assert not (folder / "report.html").exists()
    return str(caught.value)


def test_the_command_refuses_a_folder_without_results(run_ltlcert, tmp_path):
    done = run_ltlcert("report", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "neither certificate.json nor results.json" in done.stderr


def test_the_folder_must_be_one(results):
    assert "no such folder" in refusal(results / "absent")
    assert "not a folder" in refusal(results / "results.json")


def test_the_page_cannot_replace_the_results(results):
    assert "does not end in .html" in refusal(results, results / "certificate.json")


@pytest.mark.parametrize(
    "name", ["certificate.json", "results.json", "model.json", "model-1.json", "1-max.policy.json"]
)
@pytest.mark.parametrize("content", [b"", b'{"format": 1, "tra', b"[1, 2]", b'{"format": 1}', b"\x89PNG\0\0"])
def test_a_damaged_file_is_named(results, name, content):
    (results / name).write_bytes(content)
    assert str(results / name) in refusal(results)


@pytest.mark.parametrize("name", ["model-1.json", "1-max.policy.json", "5-probes.curves.json"])
def test_a_missing_file_is_named(results, name):
    (results / name).unlink()
    assert f"{name}: this file of the results is missing" in refusal(results)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("certificate.json", lambda d: d.update(format=2), "reads only format 1"),
        ("certificate.json", lambda d: d["transitions"][0].update(verdict="fine"), 'in "verdict", expected "pass"'),
        ("certificate.json", lambda d: d["transitions"][0].update(estimate="1e999"), "out of range"),
        ("certificate.json", lambda d: d["transitions"][0].update(verdict="pass"), "lacks its estimate or bound"),
        ("certificate.json", lambda d: d["transitions"][0].update(anchor=["0", "1"]), "lacks the counts"),
        ("certificate.json", lambda d: d["transitions"][0].update(reason=None), "is damaged"),
        ("results.json", lambda d: d["checks"][0].update(kind="median"), '"median" is no kind of check'),
        ("results.json", lambda d: d["checks"][0]["results"][0].pop("lower"), 'the key "lower" is missing'),
        ("results.json", lambda d: d["checks"][0].update(model_file="g.goals"), "not the name of a JSON file"),
        ("5-probes.curves.json", lambda d: d["p"].pop(), "one value for each p"),
    ],
)
def test_a_wrong_value_is_explained(results, name, change, words):
    edit_json(results / name, change)
    message = refusal(results)
    assert name in message and words in message


def test_a_policy_for_another_model_is_refused(results):
    policy = ltlcert.optimal_policy(ring(["hall", "room"]), "Eventually [S = room]")
    (results / "1-max.policy.json").write_text(json.dumps(policy.to_json()))
    assert "1-max.policy.json: this is no policy for enter" in refusal(results)
    edit_json(results / "1-max.policy.json", lambda document: document["goals"][0].update(name="enter"))
    assert '1-max.policy.json: the policy plays "go"' in refusal(results)


@pytest.mark.parametrize("key", ["model_file", "policy_file", "files"])
@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_no_file_name_leads_outside_the_folder(results, tmp_path, key, way):
    outside = tmp_path / "outside.json"
    outside.write_bytes((results / "model-1.json").read_bytes())
    (results / "link.json").symlink_to(outside)
    name = {"relative": "../outside.json", "absolute": str(outside), "link": "link.json"}[way]

    def change(document):
        check = document["checks"][0]
        (check["results"][0] if key == "files" else check)[key] = [name] if key == "files" else name

    edit_json(results / "results.json", change)
    assert "leads outside the folder" in refusal(results)


def variants(value):
    """Copies of a JSON value, each with one part emptied or of the wrong type."""
    yield from (other for other in (None, [], "0") if other != value)
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:1]:
            for variant in variants(value[key]):
                changed = copy.copy(value)
                changed[key] = variant
                yield changed


def test_no_single_wrong_value_gives_a_traceback(results, monkeypatch):
    from ltlcert.checks import decoding
    from ltlcert.display import check_charts
    from ltlcert.report.html import check_view, entry_data, stored

    # Drawing is slow, and has its own tests. The chart of witnesses only compares them, and leaves it to another.
    for chart in (name for name in vars(check_charts) if name.endswith("_chart") and name != "witness_chart"):
        monkeypatch.setattr(check_charts, chart, lambda *_: None)
    (results / "certificate.json").unlink()
    path = results / "results.json"
    for check in json.loads(path.read_text())["checks"]:
        for variant in variants(check):
            path.write_text(json.dumps({"format": 1, "checks": [variant]}))
            with contextlib.suppress(ltlcert.InputError), decoding.blaming(path):
                check_view.check_view(stored.read_folder(results).checks[0], {}, entry_data.EntryData())
