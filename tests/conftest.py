import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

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
