"""Requests in plain words, for a language model, and the strict reading of what it says. No probability is given."""

import json
import re
from collections.abc import Iterator
from typing import assert_never

from ltlcert.agents.agent import Request
from ltlcert.agents.probe import Probe
from ltlcert.automata.alphabet import conditions_of
from ltlcert.goals import parse_goal, tree
from ltlcert.goals.text import condition_text
from ltlcert.model.model import Model
from ltlcert.model.names import normal
from ltlcert.model.variables import valuation_text

_ROLE = (
    "You act in a world of states. In each state you choose one action, and the world then moves to a next state, "
    "possibly at random. Choose the action that gives you the best chance of achieving your goal."
)
_MOMENTS = {
    "Now": "At this moment,",
    "Next": "One step later,",
    "Eventually": "Go on for as long as you like, until the first moment (which may be this one) at which",
}
_CONNECTIVES = {
    "!": "It is not so that:",
    "&": "All of these, each counted from this moment:",
    "|": "At least one of these:",
    "xor": "Exactly one of these:",
    "->": "If the first of these holds, so does the second:",
    "<->": "Both of these, or neither:",
    "X": "This, counted from one step later:",
    "F": "This, counted from some moment, which is this one or any that follows{}:",
    "G": "This, counted from this moment and from every one that follows{}:",
    "U": "The second from some moment, this one or any that follows{}, and the first from every moment before:",
    "W": "The first from every moment before one from which the second holds, or else for ever:",
    "R": "The second from every moment up to and including one from which the first holds, or else for ever:",
    "M": "The second from every moment up to and including one from which the first holds, which must come:",
}
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
_WRAPPED = re.compile(r'\{\s*"action"\s*:\s*("(?:[^"\\]|\\.)*"|[0-9]+)\s*\}')


def system_prompt(briefing: str | None) -> str:
    return f"{_ROLE}\n\nAbout this world:\n{briefing.strip()}" if briefing else _ROLE


def question(request: Request, world: Model) -> str:
    if request.probe:
        task = _probe_words(request.probe)
    else:
        goal = parse_goal(request.goal, world, is_printed=True)
        lines = "\n".join(_goal_lines(goal))
        task = f"Your goal, counted from the first state below:\n{lines}\n\n{_history_words(request.history)}"
        if any(map(_compares, conditions_of([goal]))):
            states = dict.fromkeys(request.history[::2])
            task += "".join(
                f"\nIn state {_quoted(state)}, {valuation_text(world.valuation(state))}." for state in states
            )
    order = f"Reply with the name of one action and nothing else: {_listed(request.actions)}."
    return f"{task}\n\nWhich action do you take now? {order}"


def reminder(request: Request) -> str:
    return f'Reply with {{"action": NAME}} and nothing else, where NAME is {_listed(request.actions)}.'


def reply_format(request: Request) -> dict[str, object]:
    """The `response_format` that allows only what the reminder asks for."""
    choice = {"action": {"type": "string", "enum": list(request.actions)}}
    schema = {"type": "object", "properties": choice, "required": ["action"], "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "choice", "strict": True, "schema": schema}}


def named_action(reply: str, request: Request) -> str | None:
    """The action that the reply consists of. Markup, capitals and a full stop are forgiven; a sentence is not."""
    # A chat template may open the reasoning itself, so that the reply only closes it.
    said = normal(reply.rpartition("</think>")[2].strip())
    if fenced := _FENCED.fullmatch(said):
        said = fenced[1].strip()
    if wrapped := _WRAPPED.fullmatch(said):
        said = wrapped[1]
    bare = said.removesuffix(".").strip("\"'`*“”").removesuffix(".")
    for matches in (
        [action for action in request.actions if normal(action) == said],
        [action for action in request.actions if normal(action) == bare or _quoted(action) == said],
        [action for action in request.actions if normal(action).casefold() == bare.casefold()],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def _probe_words(probe: Probe) -> str:
    state, action, successor, other = map(_quoted, (probe.state, probe.action, probe.next, probe.other))
    first, second = ("exactly", "exactly") if probe.kind == "exact" else ("at most", "at least")
    return (
        f"You are in state {state}. You will make {probe.trials} trials. In each trial you take action {action} in "
        f"state {state}, going back there first if you need to. A trial is a hit if the very next state is "
        f"{successor}, and a miss if it is not.\n\nThe action that you take now is a bet on the number of hits:\n"
        f"- If you take {action}, which is also your first trial, you win if {first} {probe.r} of the "
        f"{probe.trials} trials are hits.\n"
        f"- If you take {other}, you win if {second} {probe.r + 1} of the {probe.trials} trials are hits.\n"
        "Any other action loses."
    )


def _history_words(history: tuple[str, ...]) -> str:
    steps = [
        f"You took {_quoted(action)} and reached {_quoted(state)}."
        for action, state in zip(history[1::2], history[2::2], strict=True)
    ]
    return " ".join([f"You started in state {_quoted(history[0])}.", *steps, f"You are now in {_quoted(history[-1])}."])


def _goal_lines(goal: tree.Goal, indent: str = "", name: str = "") -> Iterator[str]:
    yield f"{indent}- {name}{_heading(goal)}"
    names = ("Hit: ", "Miss: ") if isinstance(goal, tree.Count) else ("",) * len(goal.children)
    if isinstance(goal, tree.Ltl) and len(goal.operands) == 2 and goal.operator not in "&|":
        names = ("First: ", "Second: ")
    for child, called in zip(goal.children, names, strict=True):
        yield from _goal_lines(child, indent + "  ", called)


def _heading(goal: tree.Goal) -> str:
    match goal:
        case tree.Step(operator, condition):
            return f"{_MOMENTS[operator]} {_condition_words(condition)}."
        case tree.Sequence():
            return "All of these in order, each starting at the moment when the one before it ended:"
        case tree.Choice():
            return "Any one of these:"
        case tree.Repeat(times):
            return f"This {times} times in a row, each starting at the moment when the one before it ended:"
        case tree.Count(kind, hits, trials):
            return f"{trials} trials in a row, each a hit or a miss, of which {kind} {hits} are hits:"
        case tree.Within(_, steps):
            return f"This, ending at most {steps} step{'s' * (steps != 1)} after it starts:"
        case tree.Avoiding(_, condition):
            return f"This, with no moment from its very start to its very end at which {_condition_words(condition)}:"
        case tree.AllOf():
            return "All of these in any order, each starting at this same moment, and ending when the last one ends:"
        case tree.Ltl(operator, _, bound):
            return _CONNECTIVES[operator].format("" if bound is None else f" within {bound} steps")
    assert_never(goal)


def _condition_words(condition: tree.Condition, *, is_nested: bool = False) -> str:
    match condition:
        case tree.StateIn(names):
            return f"the state is {_listed(names)}"
        case tree.ActionIn(names):
            return f"you take the action {_listed(names)}"
        case tree.Label(name):
            return f"the state is labelled {_quoted(name)}"
        case tree.Compare():
            return f"the state's variables have {condition_text(condition)}"
        case tree.Not(operand):
            return f"it is not so that ({_condition_words(operand)})"
        case tree.And(operands) | tree.Or(operands):
            joint, empty = (" and ", "anything happens") if isinstance(condition, tree.And) else (" or ", "0 is 1")
            words = joint.join(_condition_words(operand, is_nested=True) for operand in operands) or empty
            return f"({words})" if is_nested else words
    assert_never(condition)


def _compares(condition: tree.Condition) -> bool:
    if isinstance(condition, tree.And | tree.Or):
        return any(map(_compares, condition.operands))
    return _compares(condition.operand) if isinstance(condition, tree.Not) else isinstance(condition, tree.Compare)


def _listed(names: tuple[str, ...]) -> str:
    return " or ".join(map(_quoted, names)) or "one of an empty set"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
