"""What a terminal and a log are shown of long work."""

import os
import re
import subprocess
import sys

import pytest

SCRIPT = r"""
import sys
from ltlcert.base import progress
from ltlcert.cli import console

with console.attached():
    progress.report("too early")
    assert "rich" not in sys.modules
    console._line.due = 0
    progress.report("[red]:smile: \x1b[2J" + "long " * 30, 1200, 5000)
    console.say("done", err=True)
print("rich" in sys.modules)
"""


def test_a_terminal_gets_one_line_of_plain_names_and_keeps_its_cursor():
    screen, terminal = pytest.importorskip("pty").openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "70"}
    subprocess.run([sys.executable, "-c", SCRIPT], stderr=terminal, env=environment, check=True)
    os.close(terminal)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    assert "\x1b[?25l" not in shown and "\x1b[2J" not in shown and shown.endswith("\x1b[2Kdone\r\n")
    lines = re.sub(r"\x1b\[[0-9;]*.", "", shown).splitlines()
    assert any(re.match(r"\[red\]:smile: .*: 1,200 of 5,000", line) for line in lines)
    assert max(map(len, lines)) < 70


def test_a_log_gets_plain_lines_without_rich():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", f"[red]:smile:  [2J{'long ' * 30}: 1,200 of 5,000\ndone\n")
