"""`ltlcert check`: run the checks of goal files."""

import functools
import json
import os
from dataclasses import fields
from typing import Any

import click

from ltlcert.base.errors import LtlcertError, printable
from ltlcert.base.numbers import shorten
from ltlcert.base.options import Options
from ltlcert.checks.constants import setting_text
from ltlcert.checks.outcome import CheckResult, ModelSize, Outcome
from ltlcert.checks.run import check
from ltlcert.checks.sweeps.ranges import Sweep
from ltlcert.cli.console import BAD_INPUT, EXIT_CODES, remark, say
from ltlcert.cli.flags import (
    ASKING_FLAGS,
    EPISODE_FLAGS,
    GOAL_FLAGS,
    JUDGING_FLAGS,
    agent_flags,
    choice,
    flag,
    switch,
    with_chat,
)
from ltlcert.cli.interrupts import hold_output, replacing_held_output
from ltlcert.display.phrases import describe_run_costs
from ltlcert.report.terminal import describe_check, describe_size, summarize

_COLOURS = {"pass": "green", "fail": "red", "unknown": "yellow"}
_PARAMETERS: list[click.Parameter] = [
    click.Argument(["files"], nargs=-1, metavar="FILE..."),
    flag(
        "--property TEXT",
        "Check this property of PRISM's. FILE may then be the model. May be repeated.",
        "properties",
        multiple=True,
    ),
    *GOAL_FLAGS,
    flag("--only NAME", "Check just this property, by name or number. May be repeated.", multiple=True),
    *agent_flags(),
    *EPISODE_FLAGS,
    flag(
        "--certificate C",
        "Take the entries of `assured` from this certificate, and ask no agent. May be repeated.",
        "certificates",
        multiple=True,
    ),
    *JUDGING_FLAGS,
    *ASKING_FLAGS,
    flag("--scheduler ADDRESS", "Run a sweep's combinations, or a simulator's episodes, on this Dask cluster."),
    choice("--engine", "Exact fractions, or floats that enclose them.", "exact", "sound"),
    flag("--precision", "The sound engine's greatest relative width.", default=Options.precision),
    flag("--seed", "The seed of searches and simulations.", default=Options.seed, type=click.IntRange(0)),
    flag("--runs", "The most runs on which an agent is simulated.", default=Options.runs),
    flag("--horizon", "The steps after which a simulated run is cut off.", default=Options.horizon),
    flag(
        "--confidence",
        "The confidence of an interval from simulation, and of verdicts from samples.",
        default=Options.confidence,
    ),
    switch("--json", "Print one JSON object, with every fraction whole.", "as_json"),
    flag("--csv FILE", "Write a table with a row for each result, and a column for each constant."),
    flag("--out DIR", "Keep the results, policies, witnesses and an agent's answers in this folder."),
]


@click.command(
    "check", short_help="Run the checks of goal files, or PRISM's and JANI's properties.", params=_PARAMETERS
)
def command(files: tuple[str, ...], certificates: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Run the checks in each goal FILE. A file without checks reports the maximum of its goals.

    A FILE may also hold PRISM's properties (.props, .pctl, .prctl; give the model with --model), or be a JANI model
    with its own. With a range in --set, each check is run for each combination of values.

    Exit code: 0 all passed, 1 something failed, 2 bad input, a limit or a broken agent, 3 something is unknown.
    """
    if not (files or flags["properties"]):
        raise click.MissingParameter(param=_PARAMETERS[0], ctx=click.get_current_context())
    # One --certificate may name several, and no goal file is a folder or JSON.
    more = [path for path in files[1:] if certificates and (path.lower().endswith(".json") or os.path.isdir(path))]
    files, certificates = tuple(path for path in files if path not in more), (*certificates, *more)
    flags, document = with_chat(flags), _Document()
    options = Options(**{field.name: flags.pop(field.name) for field in fields(Options) if field.name in flags})
    try:
        on_result = document.add if as_json else _Text(flags["constants"]).add
        outcome = check(
            *files, certificates=certificates, options=options, on_result=on_result, on_model=_show_model, **flags
        )
    except (LtlcertError, MemoryError, KeyboardInterrupt) as error:
        document.show(error)
        raise
    if as_json:
        document.show()
        remark(describe_run_costs(sum(done.from_journal or 0 for done in outcome.checks) or None, outcome.usage))
    else:
        say("\n".join([*describe_run_costs(None, outcome.usage), summarize(outcome)]))
    click.get_current_context().exit(BAD_INPUT if outcome.errors else EXIT_CODES[outcome.verdict])


class _Document:
    """What `--json` prints. A check becomes text as soon as it ends, since Ctrl-C may leave no chance to do so."""

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def add(self, done: CheckResult) -> None:
        opening, ending = _around_the_checks(KeyboardInterrupt())
        self._pieces.append((", " if self._pieces else opening) + json.dumps(done.to_json(), check_circular=False))
        hold_output(self._pieces[-1], f"{ending}\n")

    def show(self, error: BaseException | None = None) -> None:
        """Nothing is printed before a check has ended."""
        if self._pieces:
            text = "".join([*self._pieces, _around_the_checks(error)[1]])
            with replacing_held_output():
                say(text)


def _around_the_checks(error: BaseException | None) -> tuple[str, str]:
    more = {} if error is None else {"error": str(error) or type(error).__name__}
    opening, _, ending = json.dumps(Outcome(()).to_json() | more).partition("[]")
    return f"{opening}[", f"]{ending}"


def _show_model(size: ModelSize) -> None:
    extent = "agent reaches" if size.is_guided else "properties need"
    partly = f", built only as far as the {extent}" * (size.is_guided or size.is_partial)
    sizes = describe_size(size.states, size.choices, size.transitions)
    say(f"{click.style('model:', bold=True)} {printable(size.name or '')} ({sizes}){partly}", err=True)


class _Text:
    """A check is a heading and the lines below it. In a sweep, it has one heading, and a line for each combination."""

    def __init__(self, constants: dict[str, str]) -> None:
        self._constants = constants
        self._number: int | None = None

    def add(self, done: CheckResult) -> None:
        verdict = click.style(done.verdict, fg=_COLOURS[done.verdict], bold=True)
        heading, lines = f"{done.file}:{done.line}  {printable(shorten(done.title, 160))}", describe_check(done)
        if not (done.swept and done.constants):
            say("\n      ".join([f"{verdict}  {heading}", *lines]))
            return
        cells = [f"{name}={setting_text(done.constants[name]):<{self._widths[name]}}" for name in done.swept]
        headline = [lines.pop(0)] if lines and len(done.results) == 1 else []
        row = "  ".join(
            ["", verdict + " " * (len("unknown") - len(done.verdict)), printable(" ".join(cells)), *headline]
        ).rstrip()
        say(f"{heading}\n" * (done.number != self._number) + "\n        ".join([row, *lines]))
        self._number = done.number

    @functools.cached_property
    def _widths(self) -> dict[str, int]:
        sweep = Sweep(self._constants)
        return {name: max(len(setting_text(value)) for value in sweep.values[name]) for name in sweep.swept}
