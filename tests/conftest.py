import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.known import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture
def run_ltlcert(tmp_path):
    """Run the real command in `tmp_path`. No run may end in a traceback."""

    def run(*arguments, cwd=tmp_path, **options):
        command = [sys.executable, "-m", "ltlcert", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=300, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def goal_file(tmp_path):
    """Write a goal file, by default about the tutorial's door."""

    def write(text, model=ROOT / "models" / "door.json", name="g.goals"):
        if isinstance(model, dict):
            (tmp_path / "m.json").write_text(json.dumps({"transitions": model}, default=str))
            model = "m.json"
        (tmp_path / name).write_text(f'model "{model}"\n{text}' if model else text, encoding="utf-8")
        return tmp_path / name

    return write
