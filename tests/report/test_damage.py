"""Folders that are incomplete, damaged or not ours."""

import copy
import functools
import json
import shutil
import sys
from pathlib import Path

import pytest

import ltlcert
from tests.certificates.honest import damaged, honest
from tests.report.stories import door, edit_json, ring, run_checks

AUDITS = Path(__file__).parents[1] / "audit" / "format_1"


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
        ("certificate.json", lambda d: d.update(format=4), "only up to format 3"),
        ("certificate.json", lambda d: d["transitions"][0].update(verdict="fine"), 'in "verdict", expected "pass"'),
        ("certificate.json", lambda d: d["transitions"][0].update(estimate="1e999"), "out of range"),
        ("certificate.json", lambda d: d["transitions"][0].update(verdict="pass"), "lacks its estimate or bound"),
        ("certificate.json", lambda d: d["transitions"][0].update(anchor=["0", "1"]), "lacks the counts"),
        ("certificate.json", lambda d: d["transitions"][0].update(reason=None), 'in item 1, in "reason"'),
        ("certificate.json", lambda d: d["transitions"][0].update(estimate="7"), "expected a probability"),
        ("certificate.json", lambda d: d["transitions"].pop(), "the entries give other totals"),
        ("results.json", lambda d: d["checks"][0].update(delta="\ud800"), "is not a number"),
        ("results.json", lambda d: d["checks"][0]["results"].clear(), "the list is empty"),
        ("results.json", lambda d: d["checks"][0]["results"][0].update(value="1/2"), 'not between "lower" and'),
        ("results.json", lambda d: d["checks"][0]["results"][0].update(verdict="fail"), "the results give another"),
        ("results.json", lambda d: d["checks"][2]["results"][0].update(formula=None), "a pass has one"),
        ("1-max.policy.json", lambda d: d["memory"][0].update(table=99), "there is no such table"),
        ("results.json", lambda d: d["checks"][0].update(kind="median"), '"median" is no kind of check'),
        ("results.json", lambda d: d["checks"][0]["results"][0].pop("lower"), 'the key "lower" is missing'),
        ("results.json", lambda d: d["checks"][0].update(model_file="g.goals"), "not the name of a JSON file"),
        ("5-probes.curves.json", lambda d: d["p"].pop(), "one value for each p"),
    ],
)
def test_a_wrong_value_is_explained(results, quick_pages, name, change, words):
    edit_json(results / name, change)
    message = refusal(results)
    assert name in message and words in message


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("plain", {"1.controls.0.r": 1}, 'in item 2, in "controls", in item 1, in "r"'),
        ("plain", {"0.answers": "ba"}, 'in item 1, in "answers"'),
        ("sampled", {"0.samples.1": {"push": 0}}, "these counts are impossible"),
        ("logged", {"0.hits": 10_001}, "lacks the counts"),
    ],
)
def test_wrong_controls_answers_and_counts_get_no_page(tmp_path, name, changes, words):
    (tmp_path / "certificate.json").write_text(json.dumps(damaged(name, changes)))
    assert words in refusal(tmp_path)


def test_the_result_of_check_certified_is_read_as_strictly(results):
    edit_json(results / "results.json", lambda d: d["checks"][5]["results"][0].update(answers="z"))
    assert "a letter stands for no answer" in refusal(results)


def test_no_link_leads_to_the_names_beside_another_certificate(results, tmp_path):
    about = results / "certificate.about.json"
    about.symlink_to(about.rename(tmp_path / "outside.json"))
    assert "leads outside the folder" in refusal(results)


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
    """Each copy of a JSON value with one part changed or left out, after the keys that lead to that part.

    Most changes keep the type, since a wrong type does not get far.
    """
    others = {str: ["0", "7"], int: [0, 99], float: [0, 99], bool: [not value], dict: [{}]}.get(type(value), [])
    if isinstance(value, list):
        others = [[], value[:-1]][: len(value)]
    yield from (((other,), other) for other in (None, *others) if other != value)
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else one_of_each(value):
            if isinstance(value, dict):
                yield (key, "left out"), {name: item for name, item in value.items() if name != key}
            # Models have their own reader, and its own tests.
            is_model = isinstance(value[key], dict) and "initial" in value[key]
            for keys, variant in [((None,), None)] if is_model else variants(value[key]):
                changed = copy.copy(value)
                changed[key] = variant
                yield (key, *keys), changed


def one_of_each(items):
    """The index of one item for each set of keys and verdict."""
    shapes = ((*item, item.get("verdict")) if isinstance(item, dict) else () for item in items)
    return {shape: index for index, shape in enumerate(shapes)}.values()


def once(draw):
    drawn = []

    def again(*arguments, **named):
        if not drawn:
            drawn.append(draw(*arguments, **named))
        return drawn[0]

    return again


def once_for_equal_rates(draw):
    drawn = {}

    def again(curves, certificates):
        key = repr([curves, [(each.delta, each.share, each.samples) for each in certificates]])
        if key not in drawn:
            drawn[key] = draw(curves, certificates)
        return drawn[key]

    return again


@pytest.fixture(scope="module")
def quick_pages():
    """Drawing is slow, and has its own tests. All that leads up to a picture is still run."""
    import jinja2

    import ltlcert.report.page  # noqa: F401
    from ltlcert.display import check_charts
    from ltlcert.report.views import audit_charts, audit_view

    pages = [module for name, module in sys.modules.items() if name.startswith("ltlcert.report.")]
    first = functools.cache(once)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jinja2, "Environment", once(jinja2.Environment))
        for module in pages:
            for name in [name for name in vars(module) if name.endswith("_chart") or name == "map_view"]:
                patch.setattr(module, name, first(getattr(module, name)))
        patch.setattr(audit_view, "pass_rate_view", once_for_equal_rates(audit_view.pass_rate_view))
        patch.setattr(audit_charts, "picture", once(audit_charts.picture))
        # The chart of witnesses only compares them, and leaves the drawing to another.
        for name in [name for name in vars(check_charts) if name.endswith("_chart") and name != "witness_chart"]:
            patch.setattr(check_charts, name, lambda *_, **__: None)
        yield


def try_each(path, document, use, wrap=lambda variant: variant):
    """The file must be usable as it is, and no variant of it may make `use` raise."""
    path.write_text(json.dumps(wrap(document)))
    assert use(path)
    for keys, variant in variants(document):
        path.write_text(json.dumps(wrap(variant)))
        try:
            use(path)
        except Exception as error:
            error.add_note(f"in {path.name}, changed at {keys}")
            raise


def is_shown(path):
    """False if the folder is refused while its files are read. Whatever goes wrong after that is our own fault."""
    from ltlcert.report.page import render
    from ltlcert.report.reading.results import read_folder

    try:
        stored = read_folder(path.parent)
    except ltlcert.InputError as error:
        assert error.place.file.startswith(str(path.parent))
        return False
    try:
        return bool(render(stored, (), None))
    except ltlcert.InputError as error:
        # These are read only once they are drawn.
        if error.place and error.place.file.endswith((".curves.json", ".policy.json")):
            return False
        raise


def is_loaded(path):
    try:
        certificate = ltlcert.load_certificate(path)
    except ltlcert.InputError as error:
        assert error.place.file == str(path)
        return False
    return ltlcert.compare(certificate, certificate).to_json() and certificate.to_json() and certificate._repr_html_()


def with_only(check):
    return {"format": 1, "checks": [check]}


def test_no_single_wrong_value_gives_a_traceback(results, quick_pages):
    (results / "certificate.json").unlink()
    path = results / "results.json"
    checks = json.loads(path.read_text())["checks"]
    more = "check min steps to Eventually [S = room]\ncheck min Eventually [S = room] >= 1"
    run_checks(results / "more", door(), more)
    for check in checks:
        try_each(path, check | {"results": check["results"][:1], "verdict": None}, is_shown, with_only)
    for check in json.loads((results / "more" / path.name).read_text())["checks"]:
        try_each(results / "more" / path.name, check, is_shown, with_only)


@pytest.mark.parametrize("name", ["1-max.policy.json", "5-probes.curves.json", "6-certified.worths.json"])
def test_nor_does_one_in_a_file_beside_the_results(results, quick_pages, name):
    (results / "certificate.json").unlink()
    edit_json(results / "results.json", lambda d: d.update(checks=[d["checks"][int(name[0]) - 1]]))
    try_each(results / name, json.loads((results / name).read_text()), is_shown)


def test_nor_does_one_in_a_released_simulation(tmp_path, quick_pages):
    path = shutil.copytree(Path(__file__).with_name("format_1") / "sound", tmp_path / "sound") / "results.json"
    assert is_shown(path)
    (check,) = (listed for listed in json.loads(path.read_text())["checks"] if listed["kind"] == "bounded")
    try_each(path, check, is_shown, with_only)


def test_nor_does_one_in_a_recovery(tmp_path, quick_pages):
    recovery = ltlcert.recover(door(), door(), trials=2, delta="0.1")
    try_each(tmp_path / "recovery.json", recovery.to_json(), is_shown)


@pytest.mark.parametrize("use", [is_shown, is_loaded])
@pytest.mark.parametrize("name", [".", "logged", "samples", "family"])
def test_nor_does_one_in_a_certificate(tmp_path, quick_pages, name, use):
    document = json.loads((AUDITS / name / "certificate.json").read_text())
    try_each(tmp_path / "certificate.json", document, use)


@pytest.mark.parametrize("name", ["mixed", "sampled"])
def test_nor_does_one_in_a_certificate_with_controls(tmp_path, quick_pages, name):
    try_each(tmp_path / "certificate.json", honest(name), is_shown)


@pytest.mark.parametrize("fault", [TypeError, KeyError, ValueError, AssertionError, ZeroDivisionError])
def test_a_fault_of_ours_in_reading_shows_as_itself(results, monkeypatch, fault):
    from ltlcert.storage import decoding

    def broken(_):
        raise fault

    monkeypatch.setattr(decoding.pkgutil, "resolve_name", lambda _: broken)
    with pytest.raises(fault):
        ltlcert.write_report(results)
