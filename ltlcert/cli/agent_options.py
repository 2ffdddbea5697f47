"""The flags that name an agent, for every command that takes one."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import click

from ltlcert.base.errors import InputError
from ltlcert.base.options import DEFAULT_TIMEOUT
from ltlcert.storage.text import read_json, read_text

Command = TypeVar("Command", bound=Callable[..., Any])

_CHAT_FLAGS = ("prompt", "names", "both_orders", "logprobs", "temperature")


def agent_options(*, required: bool = False) -> Callable[[Command], Command]:
    """Add the parameters `agent`, `timeout` and `briefing` (the file's text), which are `open_agent`'s.

    The flags of a chat model become part of `agent`.
    """
    flags = (
        click.option(
            "--agent",
            metavar="SPEC",
            required=required,
            help="planner:MODEL, policy:FILE, python:FILE.py:NAME, cmd:PROGRAM ARGS, chat:URL#MODEL or replay:FILE.",
        ),
        click.option(
            "--timeout",
            type=float,
            default=DEFAULT_TIMEOUT,
            show_default=True,
            metavar="SECONDS",
            help="How long the agent may take over a reply.",
        ),
        click.option(
            "--briefing",
            metavar="FILE",
            callback=_reading(read_text),
            help="A text file that a chat model is told about the world.",
        ),
        click.option(
            "--prompt",
            metavar="FILE",
            callback=_reading(read_text),
            help="A chat model's prompt, with $task or other fields in it.",
        ),
        click.option(
            "--names",
            metavar="FILE",
            callback=_reading(read_json),
            help="JSON with the names that a chat model is told for states and actions.",
        ),
        click.option("--both-orders", is_flag=True, help="Offer a chat model the two bets in both orders."),
        click.option("--logprobs", is_flag=True, help="Take a chat model's distribution from its log-probabilities."),
        click.option(
            "--temperature", type=float, metavar="T", help="A chat model's; by default 0, or 1 with --samples."
        ),
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_chat(**given: Any) -> Any:
            chosen = {name: given.pop(name) for name in _CHAT_FLAGS}
            if named := [name for name, value in chosen.items() if value is not None and value is not False]:
                if not (given["agent"] or "").startswith("chat:"):
                    raise InputError(f"--{named[0].replace('_', '-')} is for an --agent chat:URL#MODEL")
                from ltlcert.agents.chat.options import Chat

                given["agent"] = Chat(given["agent"], **chosen)
            return command(**given)

        return together(flags)(cast(Command, with_chat))

    return decorate


def _reading(read: Callable[[str], Any]) -> Callable[..., Any]:
    return lambda _context, _flag, path: None if path is None else read(path)


def sweep_options() -> Callable[[Command], Command]:
    """Add the parameters that `certify` and `recover` share."""
    flags = (
        click.option(
            "--delta", required=True, metavar="D", help="The share of the optimum that an answer may lose; below 1/2."
        ),
        click.option(
            "--restart", is_flag=True, help="Send absorbing states back to the start, in a planner's model too."
        ),
        click.option("--reset", is_flag=True, help="Send them, and a log's episodes, to the initial distribution."),
        click.option("--max-queries", type=int, metavar="N", help="Ask at most N queries, and leave the rest unknown."),
        click.option(
            "--on-invalid",
            type=click.Choice(["error", "unknown"]),
            default="error",
            show_default=True,
            help="What an unusable answer does to its entry.",
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run the agent on the workers of this Dask scheduler."),
    )
    return together(flags)


def audit_options(*, judges: bool = True) -> Callable[[Command], Command]:
    """Add the parameters that say how an agent is asked, and for a command that `judges`, `samples` and `controls`."""
    judging = (
        click.option(
            "--samples",
            type=int,
            metavar="K",
            help="The agent answers at random: ask each probe until it is decided, K times at most.",
        ),
        click.option(
            "--no-controls",
            "controls",
            flag_value=False,
            default=True,
            help="Ask no control probes, as in the paper. An agent that always gives one answer can then pass.",
        ),
    )
    flags = (
        *judging * judges,
        click.option(
            "--recheck",
            type=int,
            metavar="K",
            help="Ask K requests again, to notice an agent that answers at random. By default, enough for delta.",
        ),
        click.option("--repeatable", is_flag=True, help="Your word that one request always gets one answer."),
        click.option("--resume", is_flag=True, help="Use the answers and steps of an earlier run in --out."),
        click.option("--fresh", is_flag=True, help="Set the journal in --out aside, and ask everything anew."),
        click.option(
            "--jobs", type=int, default=1, metavar="N", help="Run N copies of the agent, or N chat requests, at once."
        ),
    )
    return together(flags)


def together(flags: Sequence[Callable[[Any], Any]]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate
