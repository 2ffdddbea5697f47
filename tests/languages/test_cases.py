"""Awkward models, through the command line and without Storm. Their values are PRISM 4.10's, or worked out by hand."""

import json
import sys

import pytest

from tests.known import cases


@pytest.mark.parametrize("case", cases("prism_language"), ids=lambda case: case["name"])
def test_an_awkward_model(case, call_ltlcert, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "stormpy", None)
    for name, text in case["files"].items():
        (tmp_path / name).write_bytes(text.encode())
    done = call_ltlcert(*case.get("command", ["check", "g.goals", "--json"]))
    if "error" in case:
        assert (done.returncode, done.stdout) == (2, "")
        assert all(word in done.stderr for word in case["error"])
        return
    checks = json.loads(done.stdout)["checks"]
    checks, expected = (checks, case["values"]) if "values" in case else (checks[:1], [case["value"]])
    for check, value in zip(checks, expected, strict=True):
        assert (check["verdict"] if value in ("pass", "fail") else check["results"][0]["value"]) == value
