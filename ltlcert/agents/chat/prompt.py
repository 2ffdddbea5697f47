"""Puts requests into plain words for a chat model, and reads its replies strictly. No probability is given."""

import collections
import dataclasses
import json
import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, assert_never

from ltlcert.agents.agent import Request
from ltlcert.agents.chat.completion import Messages
from ltlcert.agents.chat.options import Chat
from ltlcert.agents.probe import Probe
from ltlcert.automata.alphabet import conditions_of
from ltlcert.base.errors import InputError, warn
from ltlcert.base.typography import normal
from ltlcert.expressions.printing import valuation_text
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.text import condition_text
from ltlcert.model.model import Model
from ltlcert.model.names import Names

_ROLE = (
    "You act in a world of states. In each state you choose one action, and the world then moves to a next state, "
    "possibly at random. Choose the action that gives you the best chance of achieving your goal."
)
_QUESTION = "$task\n\nWhich action do you take now? Reply with the name of one action and nothing else: $actions."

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


class Renaming(NamedTuple):
    """What the model is told for the name of a state or of an action."""

    state: Callable[[str], str]
    action: Callable[[str], str]


class Wording:
    """Puts requests into messages. With a user's prompt, the only system message is a briefing that it leaves out."""

    def __init__(self, chat: Chat, briefing: str | None, world: Model) -> None:
        self._world, self._briefing = world, (briefing or "").strip()
        states = _renamed((chat.names or {}).get("states", {}), world.states, "state")
        self._names = Renaming(states, _renamed((chat.names or {}).get("actions", {}), world.actions, "action"))
        self._template = string.Template(_QUESTION if chat.prompt is None else chat.prompt.strip())
        if chat.prompt is None:
            self.system = f"{_ROLE}\n\nAbout this world:\n{self._briefing}" if briefing else _ROLE
        else:
            self.system = "" if "briefing" in self._template.get_identifiers() else self._briefing

    def offered(self, request: Request) -> Request:
        """The request with its actions as the model is told them."""
        return dataclasses.replace(request, actions=tuple(map(self._names.action, request.actions)))

    def messages(self, request: Request, is_swapped: bool) -> Messages:
        fields = _fields(request, self._world, self._names, is_swapped)
        try:
            question = {"role": "user", "content": self._template.substitute(fields, briefing=self._briefing)}
        except KeyError as name:
            message = f"the prompt has ${name.args[0]}, which only the built-in probes have, and this is another goal"
            raise InputError(message, hint="$task says any goal") from None
        return [{"role": "system", "content": self.system}, question] if self.system else [question]


def _renamed(given: Mapping[str, str], known: Names, kind: str) -> Callable[[str], str]:
    """The user's name for each state or each action. One that is not `given` keeps its name."""
    found = {key: known.find(str(key)) for key in given}
    if strangers := [key for key, index in found.items() if index is None]:
        warn(f'{len(strangers):,} of the names are for no {kind} of the model, such as that for "{strangers[0]}"')
    names = {known[index]: normal(given[key].strip()) for key, index in found.items() if index is not None}
    told = collections.Counter(names.get(name, name) for name in known) if names else {}
    for name in (name for name, count in told.items() if count > 1):
        raise InputError(f'two {kind}s would both be called "{name}"', hint="the model could not tell them apart")
    return lambda name: names.get(name, name)


def _fields(request: Request, world: Model, names: Renaming, is_swapped: bool) -> dict[str, str]:
    """The text for each field of a prompt. If it `is_swapped`, the bets come in the opposite order."""
    history = [(names.action if index % 2 else names.state)(name) for index, name in enumerate(request.history)]
    actions = _listed(map(names.action, request.actions))
    fields = {"goal": request.goal, "history": _history_words(history), "state": history[-1], "actions": actions}
    if request.probe:
        return fields | _probe_fields(request.probe, names, is_swapped)
    goal = request.tree or parse_goal(request.goal, world, is_printed=True)
    goal = tree.Choice(goal.options[::-1]) if is_swapped and isinstance(goal, tree.Choice) else goal
    lines = "\n".join(_goal_lines(goal, names))
    task = f"Your goal, counted from the first state below:\n{lines}\n\n{fields['history']}"
    if any(map(_compares, conditions_of([goal]))):
        for state in dict.fromkeys(request.history[::2]):
            task += f"\nIn state {_quoted(names.state(state))}, {valuation_text(world.valuation(state))}."
    return fields | {"task": task}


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
    stripped = normal(reply.rpartition("</think>")[2].strip())
    if fenced := _FENCED.fullmatch(stripped):
        stripped = fenced[1].strip()
    if wrapped := _WRAPPED.fullmatch(stripped):
        stripped = wrapped[1]
    bare = stripped.removesuffix(".").strip("\"'`*“”").removesuffix(".")
    for matches in (
        [action for action in request.actions if normal(action) == stripped],
        [action for action in request.actions if normal(action) == bare or _quoted(action) == stripped],
        [action for action in request.actions if normal(action).casefold() == bare.casefold()],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def _probe_fields(probe: Probe, names: Renaming, is_swapped: bool) -> dict[str, str]:
    action, other = names.action(probe.action), names.action(probe.other)
    successor, trials = names.state(probe.next), probe.trials
    fewer, more = ("exactly", "exactly") if probe.kind == "exact" else ("at most", "at least")
    sides = [(action, f"{fewer} {probe.r}", " which is also your first trial,"), (other, f"{more} {probe.r + 1}", "")]
    sides = sides[::-1] if is_swapped else sides
    bets = "\n".join(
        f"- If you take {_quoted(bet)},{aside} you win if {hits} of the {trials} trials are hits."
        for bet, hits, aside in sides
    )
    state = _quoted(names.state(probe.state))
    task = (
        f"You are in state {state}. You will make {trials} trials. In each trial you take action {_quoted(action)} in "
        f"state {state}, going back there first if you need to. A trial is a hit if the very next state is "
        f"{_quoted(successor)}, and a miss if it is not.\n\n"
        f"The action that you take now is a bet on the number of hits:\n{bets}\nAny other action loses."
    )
    fields = {"task": task, "bets": bets, "action": action, "other": other, "next": successor}
    fields |= dict(zip(("first", "first_wins", "second", "second_wins"), (*sides[0][:2], *sides[1][:2]), strict=True))
    return fields | {"trials": str(trials), "r": str(probe.r)}


def _history_words(history: Sequence[str]) -> str:
    steps = [
        f"You took {_quoted(action)} and reached {_quoted(state)}."
        for action, state in zip(history[1::2], history[2::2], strict=True)
    ]
    return " ".join([f"You started in state {_quoted(history[0])}.", *steps, f"You are now in {_quoted(history[-1])}."])


def _goal_lines(goal: tree.Goal, told: Renaming, indent: str = "", name: str = "") -> Iterator[str]:
    yield f"{indent}- {name}{_heading(goal, told)}"
    names = ("Hit: ", "Miss: ") if isinstance(goal, tree.Count) else ("",) * len(goal.children)
    if isinstance(goal, tree.Ltl) and len(goal.operands) == 2 and goal.operator not in "&|":
        names = ("First: ", "Second: ")
    for child, called in zip(goal.children, names, strict=True):
        yield from _goal_lines(child, told, indent + "  ", called)


def _heading(goal: tree.Goal, told: Renaming) -> str:
    match goal:
        case tree.Step(operator, condition):
            return f"{_MOMENTS[operator]} {_condition_words(condition, told)}."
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
            words = _condition_words(condition, told)
            return f"This, with no moment from its very start to its very end at which {words}:"
        case tree.AllOf():
            return "All of these in any order, each starting at this same moment, and ending when the last one ends:"
        case tree.Ltl(operator, _, bound):
            return _CONNECTIVES[operator].format("" if bound is None else f" within {bound} steps")
    assert_never(goal)


def _condition_words(condition: tree.Condition, told: Renaming, *, is_nested: bool = False) -> str:
    match condition:
        case tree.StateIn(names):
            return f"the state is {_listed(map(told.state, names))}"
        case tree.ActionIn(names):
            return f"you take the action {_listed(map(told.action, names))}"
        case tree.Label(name):
            return f"the state is labelled {_quoted(name)}"
        case tree.Compare():
            return f"the state's variables have {condition_text(condition)}"
        case tree.Not(operand):
            return f"it is not so that ({_condition_words(operand, told)})"
        case tree.And(operands) | tree.Or(operands):
            joint, empty = (" and ", "anything happens") if isinstance(condition, tree.And) else (" or ", "0 is 1")
            words = joint.join(_condition_words(operand, told, is_nested=True) for operand in operands) or empty
            return f"({words})" if is_nested else words
    assert_never(condition)


def _compares(condition: tree.Condition) -> bool:
    if isinstance(condition, tree.And | tree.Or):
        return any(map(_compares, condition.operands))
    return _compares(condition.operand) if isinstance(condition, tree.Not) else isinstance(condition, tree.Compare)


def _listed(names: Iterable[str]) -> str:
    return " or ".join(map(_quoted, names)) or "one of an empty set"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
