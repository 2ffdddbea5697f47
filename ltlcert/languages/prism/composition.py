"""Which commands move together: by `system … endsystem`, or without one as if `||` joined all the modules.

A *process* has, for each of its actions, the ways to take it. A way lists the modules that take part, each with its
commands. If `a` and `b` both have `go`, then `a || b` has one way for it, with both, and `a ||| b` has two.
"""

import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from ltlcert.base.errors import InputError, nearest
from ltlcert.expressions.syntax import Syntax
from ltlcert.languages.program import Command, Synchronisation

# Each command has its place in the whole model.
_Part = list[tuple[int, Command]]
_Process = dict[str, list[tuple[_Part, ...]]]


def composed(
    modules: Mapping[str, Sequence[tuple[str, Command]]], systems: Sequence[Syntax]
) -> tuple[list[Synchronisation], Collection[str]]:
    """The synchronisations, and every name that an action has had. `modules` has each command with its action.

    Commands that move alone come first, as they were written, and then the actions in the order of their first use.
    """
    places = itertools.count()
    processes: dict[str, dict[str, list[tuple[_Part, ...]]]] = {}
    for name, commands in modules.items():
        parts: dict[str, _Part] = {}
        for action, command in commands:
            parts.setdefault(action, []).append((next(places), command))
        processes[name] = {action: [(part,)] for action, part in parts.items()}
    actions = {action: None for process in processes.values() for action in process if action}
    whole = _System(processes, systems, actions).whole() if systems else functools.reduce(_parallel, processes.values())
    ways = [(action, way) for action, listed in whole.items() for way in listed]
    alone = sorted((place, action, command) for action, way in ways if len(way) == 1 for place, command in way[0])
    runs = itertools.groupby(alone, key=lambda listed: listed[1])
    return [
        *(Synchronisation(action, [[command for *_, command in run]]) for action, run in runs),
        *(
            Synchronisation(action, [[command for _, command in part] for part in way])
            for action, way in ways
            if way[1:]
        ),
    ], actions


def _parallel(left: _Process, right: _Process, shared: Collection[str] | None = None) -> _Process:
    """The two move together on the `shared` actions, by default on all that both have."""
    shared = left.keys() & right.keys() - {""} if shared is None else shared
    return {
        action: [one + other for one in left.get(action, []) for other in right.get(action, [])]
        if action in shared
        else left.get(action, []) + right.get(action, [])
        for action in left | right
    }


class _System:
    """The first `system` block is the model. It can refer to others by their names in quotes."""

    def __init__(self, modules: Mapping[str, _Process], blocks: Sequence[Syntax], actions: dict[str, None]) -> None:
        self._modules, self._first, self._actions = modules, blocks[0], actions
        self._named = {block.parts[1].text: block for block in blocks if block.parts[2:]}
        self._used: set[str] = set()
        actions |= dict.fromkeys(name for block in blocks for name in _new_actions(block))
        if unnamed := [block for block in blocks[1:] if not block.parts[2:]]:
            raise InputError("a model has one system … endsystem without a name", unnamed[0].parts[0].place)

    def whole(self) -> _Process:
        process = self._process(self._first.parts[-1])
        if missing := [name for name in self._modules if name not in self._used]:
            raise InputError(f"the system leaves out the module {missing[0]}", self._first.parts[0].place)
        return process

    def _process(self, node: Syntax) -> _Process:
        if not node.parts:
            return self._reference(node)
        first, *others = node.parts
        process = self._process(first)
        if node.kind == "hidden":
            return _renamed(process, dict.fromkeys(map(self._action, others), ""))
        if node.kind == "renamed":
            renaming = {self._action(old): new.text for old, new in zip(others[::2], others[1::2], strict=True)}
            return _renamed(process, renaming)
        joints = list(map(self._joint, others[::2]))
        if any(joint != joints[0] for joint in joints):
            raise InputError("these operators have no order of precedence", node.place, "add brackets")
        for operand in others[1::2]:
            process = _parallel(process, self._process(operand), joints[0])
        return process

    def _joint(self, operator: Syntax) -> Collection[str] | None:
        return None if operator.kind == "BARS" else set(map(self._action, operator.parts))

    def _reference(self, name: Syntax) -> _Process:
        known = self._modules if name.kind == "NAME" else self._named
        if name.text not in known:
            kind = f'module "{name.text}"' if name.kind == "NAME" else f"system {name.text}"
            raise InputError(f"unknown {kind}", name.place, nearest(name.text, known))
        if name.text in self._used:
            raise InputError(f"the system has {name.text} twice", name.place)
        self._used.add(name.text)
        return self._modules[name.text] if name.kind == "NAME" else self._process(self._named[name.text].parts[-1])

    def _action(self, name: Syntax) -> str:
        if name.text not in self._actions:
            raise InputError(f'unknown action "{name.text}"', name.place, nearest(name.text, self._actions))
        return name.text


def _new_actions(node: Syntax) -> Iterator[str]:
    """The names that the renamings in a system give."""
    if node.kind == "renamed":
        yield from (new.text for new in node.parts[2::2])
    for part in node.parts:
        yield from _new_actions(part)


def _renamed(process: _Process, renaming: Mapping[str, str]) -> _Process:
    renamed: _Process = {}
    for action, ways in process.items():
        renamed.setdefault(renaming.get(action, action), []).extend(ways)
    return renamed
