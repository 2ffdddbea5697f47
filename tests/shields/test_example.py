"""The example that trains under a shield, checks the policy and certifies its values."""

import re
import runpy

import pytest

from tests.known import ROOT

pytest.importorskip("gymnasium")


def test_the_learner_masters_its_task_without_ever_falling(capsys):
    found = runpy.run_path(str(ROOT / "examples" / "train_under_shield.py"))
    printed = capsys.readouterr().out
    assert len(re.findall("^pass ", printed, re.MULTILINE)) == 3
    # No step was taken from a hole, or towards one: from the cell 6, only UP cannot slip into the hole below.
    assert found["hindsight_visits"][6].nonzero()[0].tolist() == [3]
    passed = [entry for entry in found["certificate"].transitions if entry.verdict == "pass"]
    assert len(passed) > 100
    assert all(found["hindsight_visits"][int(x.state), int(x.action)] or x.state == "24" for x in passed)
