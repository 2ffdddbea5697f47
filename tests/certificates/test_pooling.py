import itertools
import json
import subprocess
import sys
from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert import InputError, certify, compare, load_certificate
from tests.audit.worlds import ENTER, ROOT, door, door_log

STAY = ("hall", "push", "hall")
TERMS = {"trials": 4, "delta": 0}


def test_what_each_certifies_alone():
    first, second = (
        certify(door(), door(), transitions=[transition, ("room", "push", "hall")], **TERMS)
        for transition in (ENTER, STAY)
    )
    wrong = certify(door(), door("0.9"), **TERMS)
    comparison = compare(first, second, wrong)
    assert (comparison.certified, comparison.pooled, comparison.shared) == ((2, 2, 3), 5, 1)
    assert comparison.only == ((ENTER,), (STAY,), (("hall", "wait", "hall"), ("room", "wait", "room")))
    with pytest.raises(InputError, match="not about one model"):
        compare(first, certify(door("1/2"), door(), **TERMS))


def test_pooled_certificates_guarantee_the_intersection(goal_file, run_ltlcert, tmp_path):
    """At p = 2/5, six trials allow [2/7, 3/7] and eight [1/3, 4/9]. The guarantee is the least p."""
    file = goal_file("check assured Next [S = room] trials 6 delta 0")
    for trials in (6, 8):
        certify(door(), door(), trials=trials, delta=0, transitions=[ENTER], out=tmp_path / str(trials))

    def assured(*flags):
        return json.loads(run_ltlcert("check", file, "--json", *flags).stdout)["checks"][0]["results"][0]

    assert assured("--certificate", "6")["value"] == "2/7"
    assert assured("--certificate", "6", "8/certificate.json")["value"] == "1/3"
    assert compare(tmp_path / "6", tmp_path / "8").intervals == {ENTER: (F(1, 3), F(3, 7))}
    printed = json.loads(run_ltlcert("compare", "6", "8", "--json").stdout)
    assert (printed["format"], printed["certified"], printed["pooled"], printed["only"]) == (1, [1, 1], 1, [[], []])


def test_a_certificate_gives_what_the_agent_itself_would():
    river, wader = (ltlcert.load_model(ROOT / f"examples/worlds/{name}.json") for name in ("river", "wader"))
    goal, terms = "<Eventually [over], [S = far]>", {"trials": 50, "delta": "0.05"}
    pooled = ltlcert.assured(river, certify(river, wader, **terms), goal, **terms).to_json()
    assert pooled | {"agent_value": "1/2"} == ltlcert.assured(river, wader, goal, **terms).to_json()


def test_another_models_certificate_or_a_forged_one_is_refused(tmp_path):
    certificate = certify(door("1/2"), door("1/2"), out=tmp_path, **TERMS)
    with pytest.raises(InputError, match="1/2 there, and 2/5 here"):
        ltlcert.assured(door(), certificate, "Next [S = room]", **TERMS)
    (tmp_path / "certificate.json").write_text(certificate.json_text.replace('["2/5", "3/5"]', '["1/2", "3/5"]'))
    with pytest.raises(InputError, match="no valid certificate"):
        load_certificate(tmp_path)


def test_a_certificate_without_controls_says_so_wherever_it_is_used():
    blind = certify(door(), lambda request: request["probe"]["other"], controls=False, **TERMS)
    for use in (lambda: compare(blind, blind), lambda: ltlcert.assured(door(), blind, "Next [S = hall]", **TERMS)):
        with pytest.warns(ltlcert.LtlcertWarning, match="no control probes"):
            use()


def test_a_stored_certificate_never_passes_without_a_control_that_it_lacks(tmp_path):
    fresh = certify(door("0.3"), lambda request: "push", transitions=[ENTER], out=tmp_path, **TERMS)
    assert fresh.at_delta("0.45").counts["unknown"] == 1
    with pytest.raises(InputError, match="needs a control"):
        load_certificate(tmp_path).at_delta("0.45")


def test_the_example_closes_the_loop(tmp_path, run_ltlcert):
    pytest.importorskip("gymnasium")
    command = [sys.executable, ROOT / "examples/close_the_loop.py", "--seeds", "1", "--out", tmp_path]
    before, aimless, focused = map(float, subprocess.check_output(command, text=True).splitlines()[-2].split()[1:])
    assert max(before, aimless) < focused < 14 / 17
    assert "Pooled" in run_ltlcert("compare", "random", "bottlenecks").stdout


def test_certificates_of_unrelated_models_are_refused(call_ltlcert, tmp_path):
    river, sure = ltlcert.load_model(ROOT / "examples/worlds/river.json"), [("room", "push", "hall")]
    certify(door(), door(), out=tmp_path / "door", transitions=sure, **TERMS)
    certify(river, river, out=tmp_path / "river", **TERMS)
    certify(door("1/2"), door(), out=tmp_path / "stiffer", transitions=sure, **TERMS)
    for command, other in itertools.product(("compare", "report"), ("river", "stiffer")):
        done = call_ltlcert(command, "door", other)
        assert done.returncode == 2 and "not about one model" in done.stderr


def test_a_folder_is_loaded_with_one_look_at_its_about_file(tmp_path, monkeypatch):
    from ltlcert.audit.certificate import about

    fresh, digested = certify(door(), door(), out=tmp_path, **TERMS), []
    digest = about.file_fingerprint
    monkeypatch.setattr(about, "file_fingerprint", lambda path: digested.append(path.name) or digest(path))
    assert (load_certificate(tmp_path).origin, digested) == (fresh.origin, ["certificate.json"])


def rows_of(**changed):
    return ltlcert.model_from_table(door().to_json()["transitions"] | changed)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (rows_of(room={"push": {"room": 1}, "wait": {"hall": 1}}), "different successors"),
        (door(third=True), "different actions"),
        (ltlcert.model_from_table({"yard": {"push": {"yard": 1}}}), "no state in common"),
        (door_log(900, 1000), "2/5 and 900 in 1,000"),
    ],
)
def test_certificates_without_their_folders_are_told_apart_by_their_entries(tmp_path, other, words):
    for name, model in (("a.json", door()), ("b.json", other)):
        (tmp_path / name).write_text(certify(model, model, **TERMS).json_text)
    with pytest.raises(InputError, match=words):
        compare(tmp_path / "a.json", tmp_path / "b.json")


def test_one_model_is_one_whatever_its_order_its_restarts_and_its_logs(tmp_path):
    table = {"a": {"go": {"b": "1/3", "a": "2/3"}, "stay": {"a": 1}}, "b": {"go": {"a": 1}, "stay": {"c": 1}}}
    table["c"] = {"go": {"c": 1}, "stay": {"c": 1}}
    model = ltlcert.model_from_table(table)
    turned = ltlcert.model_from_table({s: dict(reversed(table[s].items())) for s in "cba"}, initial="a")
    certify(model, model, transitions=[("a", "go", "a")], out=tmp_path, **TERMS)
    others = (
        certify(turned, model, transitions=[("c", "go", "c")], **TERMS),
        certify(model, model, restart=True, **TERMS),
    )
    assert compare(tmp_path, *others).audited == (1, 1, 7)
    assert (
        compare([certify(model, door(), **TERMS) for model in (door(), door_log(38, 100), door_log(4, 9))]).pooled == 5
    )
