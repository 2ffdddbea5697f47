"""Running the puppet, and watching its processes."""

import shlex
import subprocess
import sys
import time
from pathlib import Path

PUPPET = Path(__file__).with_name("puppet.py")


def puppet(mode):
    return f"cmd:{shlex.join([sys.executable, '-S', str(PUPPET), mode])}"


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def assert_none_left(folder):
    pids = lines(folder / "pids")
    assert pids
    wait_until(lambda: not any(map(is_running, pids)))
