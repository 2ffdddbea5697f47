"""Translate a piece that has choices with Spot. Spot is imported only here and in `spot_worker`.

A piece is small, so Spot's work on it is bounded. A plain LTL formula would forget where the piece can end, which
matters to whatever follows it. So each alternative ends in the extra proposition `end`:

    Next [x] | Eventually [y]     becomes     X(c0 & end) | (!c1 U (c1 & end))

The piece can end on a letter just when reading that letter with `end` leads to the accepting sink. Reading it without
`end` gives the next state.
"""

import functools
import itertools
import platform
import sys
from types import ModuleType
from typing import Any

from ltlcert.automata.alphabet import Alphabet, conditions_of, merged
from ltlcert.automata.counting.pieces import PieceState
from ltlcert.base.errors import InputError
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Condition, Goal


def translate(piece: Goal, alphabet: Alphabet) -> PieceState:
    conditions = conditions_of([piece])
    automaton = _translation(_formula(piece, "end", conditions), len(conditions))
    # The letters of each valuation of the conditions that occurs.
    classes: dict[tuple[bool, ...], int] = {(): alphabet.everything}
    for condition in conditions:
        sides = (False, ~alphabet.letters[condition]), (True, alphabet.letters[condition])
        split = (((*key, value), letters & side) for key, letters in classes.items() for value, side in sides)
        classes = {key: letters for key, letters in split if letters}
    states = {automaton.initial: PieceState([])}
    pending = [automaton.initial]
    while pending:
        number = pending.pop()
        moves = merged(classes.values(), [automaton.move(number, valuation) for valuation in classes])
        for letters, (ends, successor) in zip(*moves, strict=True):
            if successor is not None and successor not in states:
                states[successor] = PieceState([])
                pending.append(successor)
            states[number].edges.append((letters, ends, None if successor is None else states[successor]))
    return states[automaton.initial]


def _formula(goal: Goal, rest: str, conditions: list[Condition]) -> str:
    if isinstance(goal, tree.Step):
        holds = f"c{conditions.index(goal.condition)}"
        now = f"({holds} & {rest})"
        return {"Now": now, "Next": f"X{now}", "Eventually": f"(!{holds} U {now})"}[goal.operator]
    if isinstance(goal, tree.Choice):
        return f"({' | '.join(_formula(option, rest, conditions) for option in goal.options)})"
    for part in reversed(goal.children):
        rest = _formula(part, rest, conditions)
    return rest


class _Translation:
    """Spot's minimal deterministic automaton for one formula, which pieces of the same form share."""

    def __init__(self, formula: str, condition_count: int) -> None:
        spot = import_spot()
        self._buddy = spot.buddy
        self._automaton = spot.minimize_wdba(spot.ltl_to_tgba_fm(spot.formula(formula), spot.make_bdd_dict(), True))
        names = itertools.chain((f"c{index}" for index in range(condition_count)), ["end"])
        self._variables = [self._automaton.register_ap(name) for name in names]
        self.initial: int = self._automaton.get_init_state_number()
        self._edges = [
            [(e.cond & self._buddy.bddtrue, e.dst) for e in self._automaton.out(state)]
            for state in range(self._automaton.num_states())
        ]
        self.move = functools.cache(self._move)

    def _move(self, state: int, valuation: tuple[bool, ...]) -> tuple[bool, int | None]:
        """Whether the piece can end on this valuation of its conditions, and the next state."""
        marked = self._successor(state, (*valuation, True))
        ends = marked is not None and self._edges[marked] == [(self._buddy.bddtrue, marked)]
        return ends, self._successor(state, (*valuation, False))

    def _successor(self, state: int, valuation: tuple[bool, ...]) -> int | None:
        letter: Any = self._buddy.bddtrue
        for variable, value in zip(self._variables, valuation, strict=True):
            letter = letter & (self._buddy.bdd_ithvar if value else self._buddy.bdd_nithvar)(variable)
        return next((to for guard, to in self._edges[state] if (guard & letter) != self._buddy.bddfalse), None)


_translation = functools.lru_cache(maxsize=512)(_Translation)


def spot_version() -> str | None:
    try:
        return import_spot().version()
    except InputError:
        return None


def import_spot() -> ModuleType:
    try:
        import spot
    except ImportError as error:
        raise InputError(f"Spot is not installed ({error})", hint=_how_to_install()) from None
    if not hasattr(spot, "ltl_to_tgba_fm"):
        hint = f"run: pip uninstall spot; then {_how_to_install()}"
        raise InputError('the installed "spot" is an unrelated package of the same name', hint=hint)
    return spot


def _how_to_install() -> str:
    conda = "conda install -c conda-forge spot"
    if sys.platform == "win32":
        return f"Spot has no Windows build: use ltlcert under WSL, and there run: {conda}"
    if sys.platform == "linux" and platform.machine() == "x86_64":
        return f"run: pip install spottl (or, in a conda environment: {conda})"
    return f"use a conda environment, and run: {conda}"
