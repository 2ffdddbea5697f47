"""The flags that several commands share, and the three forms that a flag can take."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import click

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import fraction, parse_number
from ltlcert.base.options import DEFAULT_MAX_STATES, DEFAULT_TIMEOUT
from ltlcert.checks.sweeps.ranges import is_range, refused_range, unquoted
from ltlcert.storage.text import read_json, read_text

# As PRISM and Storm take their constants.
_LIST = re.compile(r"(?:\s*\w+\s*=\s*(?:true|false|[-+*/^()0-9.eE:]+)\s*(?:,|$)){2,}")


def flag(usage: str, help: str, *name: str, read: Callable[[Any], object] | None = None, **how: Any) -> click.Option:
    """A flag with a value, such as "--timeout SECONDS". The command gets it as `name`, and through `read`, if given."""
    spelling, _, metavar = usage.partition(" ")
    if read:
        how["callback"] = lambda _context, _flag, value: None if value is None else read(value)
    return click.Option([spelling, *name], help=help, metavar=metavar or None, **{"show_default": True} | how)


def switch(spelling: str, help: str, *name: str) -> click.Option:
    return click.Option([spelling, *name], help=help, is_flag=True)


def choice(spelling: str, help: str, default: str, *others: str) -> click.Option:
    return flag(spelling, help, type=click.Choice([default, *others]), default=default)


def _settings(texts: tuple[str, ...]) -> list[str]:
    return [part for given in texts for part in (given.split(",") if _LIST.fullmatch(given) else [given])]


def _constants(texts: tuple[str, ...]) -> dict[str, str]:
    constants = {}
    for text in _settings(texts):
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f'--set takes NAME=VALUE, not "{text}"')
        # The library must see the quotes that keep a value from being a range.
        constants[name] = value if unquoted(value) != value else value.strip('"')
    return constants


def _reader_options(texts: tuple[str, ...]) -> dict[str, str | int | Fraction | bool]:
    options = dict(map(_reader_option, settings := _settings(texts)))
    if len(options) < len(settings):
        raise InputError("--with sets the same name twice")
    return options


def _reader_option(text: str) -> tuple[str, str | int | Fraction | bool]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not name or not equals:
        raise InputError(f'--with takes NAME=VALUE, not "{text}"')
    if is_range(value):
        raise refused_range(name)
    if value.lower() in ("true", "false"):
        return name, value.lower() == "true"
    try:
        number = fraction(parse_number(value))
    except InputError:
        return name, value.strip('"')
    return name, int(number) if number.denominator == 1 else number


DIALECT = choice("--dialect", "Whose .tra to write.", "storm", "prism")
WITH = flag(
    "--with NAME=VALUE",
    "A constant of a PRISM or JANI model, or an option of an environment or a NumPy model. May be repeated.",
    "options",
    multiple=True,
    read=_reader_options,
)
GOAL_FLAGS = (
    flag("--model MODEL", "Use this model instead of the one that the file names."),
    flag(
        "--set NAME=VALUE",
        "Replace a constant, or an option of the model. May be repeated. For check, VALUE may be START:STEP:END.",
        "constants",
        multiple=True,
        read=_constants,
    ),
    flag("--max-states", "Refuse a larger product.", default=DEFAULT_MAX_STATES),
)
KEY = flag("--key FILE.py:NAME", "A function from (environment, observation) to a state.")
SIMULATOR_FLAGS = (KEY, flag("--seed", "The seed of the simulator's steps.", default=0))
EPISODE_FLAGS = (
    flag("--simulator ENV", "Run `check agent` in this environment, with no model: gym:NAME or python:FILE.py:NAME."),
    flag("--labels FILE.py:NAME", "A function from (environment, observation, info) to the labels that goals test."),
    KEY,
    flag(
        "--with NAME=VALUE",
        "An option of the simulator. May be repeated.",
        "simulator_options",
        multiple=True,
        read=_reader_options,
    ),
    flag("--reward-range LOW HIGH", "The least and the greatest reward of a simulator's step.", type=float, nargs=2),
)
DELTA_HELP = "The share of the optimum that an answer may lose; below 1/2."
SWEEP_FLAGS = (
    switch("--restart", "Send absorbing states back to the start, in a planner's model too."),
    switch("--reset", "Send them, and a log's episodes, to the initial distribution."),
    flag("--max-queries N", "Ask at most N queries, and leave the rest unknown.", type=int),
    choice("--on-invalid", "What an unusable answer does to its entry.", "error", "unknown"),
    flag("--scheduler ADDRESS", "Run the agent on the workers of this Dask scheduler."),
)
JUDGING_FLAGS = (
    flag("--samples K", "The agent answers at random: ask each probe until it is decided, K times at most.", type=int),
    click.Option(
        ["--no-controls", "controls"],
        flag_value=False,
        default=True,
        help="Ask no control probes, as in the paper. An agent that always gives one answer can then pass.",
    ),
)
ASKING_FLAGS = (
    flag(
        "--recheck K",
        "Ask K requests again, to notice an agent that answers at random. By default, enough for delta.",
        type=int,
    ),
    switch("--repeatable", "Your word that one request always gets one answer."),
    switch("--resume", "Use the answers and steps of an earlier run in --out."),
    switch("--fresh", "Set the journal in --out aside, and ask everything anew."),
    flag(
        "--jobs N",
        "Run N copies of the agent or the simulator, or N chat requests, at once. Without an agent, N combinations.",
        default=1,
        show_default=False,
    ),
)
_CHAT_FLAGS = (
    flag("--prompt FILE", "A chat model's prompt, with $task or other fields in it.", read=read_text),
    flag("--names FILE", "JSON with the names that a chat model is told for states and actions.", read=read_json),
    switch("--both-orders", "Offer a chat model the two bets in both orders."),
    switch("--logprobs", "Take a chat model's distribution from its log-probabilities."),
    flag("--temperature T", "A chat model's; by default 0, or 1 with --samples.", type=float),
)


def agent_flags(*, required: bool = False) -> list[click.Option]:
    """The flags that name an agent. The command must pass what it gets through `with_chat`."""
    forms = "planner:MODEL, policy:FILE, markov:FILE.py:NAME, python:FILE.py:NAME, cmd:PROGRAM ARGS, chat:URL#MODEL"
    forms += " or replay:FILE."
    return [
        flag("--agent SPEC", forms, required=required),
        flag("--timeout SECONDS", "How long the agent may take over a reply.", default=DEFAULT_TIMEOUT),
        flag("--briefing FILE", "A text file that a chat model is told about the world.", read=read_text),
        *_CHAT_FLAGS,
    ]


def with_chat(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags as the library takes them, with those of a chat model made part of `agent`."""
    chat = {str(option.name): flags.pop(str(option.name)) for option in _CHAT_FLAGS}
    if named := [name for name, value in chat.items() if value is not None and value is not False]:
        if not (flags["agent"] or "").startswith("chat:"):
            raise InputError(f"--{named[0].replace('_', '-')} is for an --agent chat:URL#MODEL")
        from ltlcert.agents.chat.options import Chat

        flags["agent"] = Chat(flags["agent"], **chat)
    return flags
