"""The runnable blocks of the manual.

A page's blocks run in order, in one folder. A `python` block must not raise. In a `console` block, each command after
`$ ` must print what follows it, and exit with 0 unless the next command is `echo $?`, which shows its code. A line
`[3 lines omitted]` stands for that many lines, and a line `...` for any number. Nothing else is a wildcard.
A command may leave out the lines with the sizes of its models, if it leaves out all of them.

Comments on the lines before a block are invisible to the reader:

    <!-- file: door.csv -->      the block is saved under that name
    <!-- exit: 1 -->             the exit code of the block's last command
    <!-- tolerance: 0.005 -->    its numbers may be that far from those printed, as those of a search in floats may be
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from fractions import Fraction

from tests.known import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

_NOTE = re.compile(r"<!-- (\w+): (\S+) -->\n")
_BLOCK = re.compile(rf"(?P<notes>(?:{_NOTE.pattern})*)```(?P<kind>\w+)\n(?P<body>.*?)```", re.DOTALL)
_NUMBER = re.compile(r"(\d+(?:[./]\d+)?)")
_MODEL_SIZE = re.compile(r"^model: .* \(states: .*\n", re.MULTILINE)
_SHOW_CODE = "echo $?"


def prepare(folder):
    for name in ("examples", "models"):
        shutil.copytree(ROOT / name, folder / name)


def run_blocks(text, folder):
    for block in _BLOCK.finditer(text):
        notes = dict(_NOTE.findall(block["notes"]))
        assert notes.keys() <= {"file", "exit", "tolerance"}, notes
        if "file" in notes:
            (folder / notes["file"]).write_text(block["body"], encoding="utf-8")
        elif block["kind"] == "python":
            subprocess.run([sys.executable, "-c", block["body"]], cwd=folder, timeout=300, check=True)
        elif block["kind"] == "console":
            for line, shown, expected in _commands(block["body"], int(notes.get("exit", 0))):
                printed, code = _run(line, folder)
                printed = printed if _MODEL_SIZE.search(shown) else _MODEL_SIZE.sub("", printed)
                assert matches(shown, printed, Fraction(notes.get("tolerance", 0))), f"{line}\nprinted:\n{printed}"
                assert code == expected, f"{line}\nexited with {code}, and the page says {expected}"


def matches(shown, printed, tolerance=0):
    if tolerance:
        # Whether a decimal is exact varies with the number.
        shown, printed = shown.replace("≈", "="), printed.replace("≈", "=")
    found = re.fullmatch("".join(_pattern(row, tolerance) for row in shown.splitlines()), printed)
    if not found or not tolerance:
        return bool(found)
    numbers = [number for row in shown.splitlines() if not _omission(row) for number in _NUMBER.findall(row)]
    return all(abs(Fraction(x) - Fraction(y)) <= tolerance for x, y in zip(numbers, found.groups(), strict=True))


def _pattern(row, tolerance):
    """With a tolerance, it has a group for each number."""
    between_numbers = _NUMBER.split(row)[::2] if tolerance else [row]
    return _omission(row) or _NUMBER.pattern.join(map(re.escape, between_numbers)) + "\n"


def _omission(row):
    """The pattern of the lines that this row stands for, if it is an omission."""
    if counted := re.fullmatch(r"\[(\d+) lines omitted\]", row):
        return f"(?:.*\n){{{counted[1]}}}"
    return "(?:.*\n)*" if row.strip() == "..." else None


def _commands(body, last_code):
    """Each command of a console block, with the output and the exit code that the page gives it."""
    commands = []
    for example in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
        line, _, shown = example.partition("\n")
        if line == _SHOW_CODE:
            commands[-1][2] = int(shown)
        else:
            commands.append([line, shown, 0])
    commands[-1][2] = commands[-1][2] or last_code
    return commands


def _run(line, folder):
    """What a command prints, without the progress that a slow machine would add, and its exit code."""
    program, *arguments = shlex.split(line)
    if program == "cat":
        return (folder / arguments[0]).read_text(encoding="utf-8"), 0
    assert program == "ltlcert", line
    command = [sys.executable, "-c", "from ltlcert.cli import console, main; console._line.due = 1e18; main()"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run([*command, *arguments], cwd=folder, env=environment, timeout=300, **output)
    return done.stdout, done.returncode
