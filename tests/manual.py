"""The runnable blocks of the manual."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from tests.known import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (?P<file>\S+) -->\n)?```(?P<kind>\w+)\n(?P<body>.*?)```", re.DOTALL)


def prepare(folder):
    for name in ("examples", "models"):
        shutil.copytree(ROOT / name, folder / name)


def run(line, folder):
    """What a line of a console block prints, without the progress that a slow machine would add."""
    program, *arguments = shlex.split(line)
    if program == "cat":
        return (folder / arguments[0]).read_text(encoding="utf-8")
    assert program == "ltlcert", line
    command = [sys.executable, "-c", "from ltlcert.cli import console, main; console._line.due = 1e18; main()"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    return subprocess.run([*command, *arguments], cwd=folder, env=environment, timeout=300, **output).stdout
