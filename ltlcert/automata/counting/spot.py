"""Translate a piece that has choices with Spot. Spot is imported only here and in `spot_worker`.

A piece is small, so Spot's work on it is bounded. A plain LTL formula would forget where the piece can end, which
matters to whatever follows it. So each alternative ends in the extra proposition `end`:

    Next [x] | Eventually [y]     becomes     X(c0 & end) | (!c1 U (c1 & end))

The piece can end on a letter just when reading that letter with `end` leads to the accepting sink. Reading it without
`end` gives the next state.
"""

import functools
import operator
import platform
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ltlcert.automata.alphabet import Alphabet, conditions_of
from ltlcert.automata.counting.pieces import PieceState
from ltlcert.automata.omega.spot_worker import cubes_of
from ltlcert.base.errors import InputError
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Condition, Goal


def translate(piece: Goal, alphabet: Alphabet) -> PieceState:
    conditions = conditions_of([piece])
    initial, translated = _translation(_formula(piece, "end", conditions), len(conditions))
    states = [PieceState([]) for _ in translated]
    for state, edges in zip(states, translated, strict=True):
        for guard, ends, to in edges:
            if letters := alphabet.satisfying(guard, conditions):
                state.edges.append((letters, ends, None if to is None else states[to]))
    return states[initial]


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


@functools.lru_cache(maxsize=512)
def _translation(formula: str, condition_count: int) -> tuple[int, list[list[tuple[Any, bool, int | None]]]]:
    """Spot's minimal automaton, which pieces of the same form share: the initial state, and the edges of each state.

    An edge is a guard as a list of cubes, whether the piece can end on it, and the next state if there is one.
    """
    spot = import_spot()
    buddy, automaton = spot.buddy, spot.ltl_to_tgba_fm(spot.formula(formula), spot.make_bdd_dict(), True)
    automaton = spot.minimize_wdba(automaton)
    propositions = {automaton.register_ap(f"c{index}"): index for index in range(condition_count)}
    end = buddy.bdd_ithvar(automaton.register_ap("end"))
    edges = [{e.dst: e.cond & buddy.bddtrue for e in automaton.out(state)} for state in range(automaton.num_states())]
    sink = next(state for state, guards in enumerate(edges) if guards == {state: buddy.bddtrue})

    def split(guards: dict[int, Any]) -> Iterator[tuple[Any, bool, int | None]]:
        ending = buddy.bdd_restrict(guards.get(sink, buddy.bddfalse), end)
        onward = {to: buddy.bdd_restrict(guard, buddy.bdd_not(end)) for to, guard in guards.items()}
        failing = buddy.bdd_not(functools.reduce(operator.or_, onward.values()))
        for to, guard in [*onward.items(), (None, failing)]:
            yield cubes_of(spot, guard & ending, propositions), True, to
            yield cubes_of(spot, guard & buddy.bdd_not(ending), propositions), False, to

    return automaton.get_init_state_number(), [list(split(guards)) for guards in edges]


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
