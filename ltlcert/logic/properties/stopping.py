"""Where a build may stop, since nothing beyond could change a property's value.

`a U b` is decided in the states where b holds or a does not. `F<=5 b` is also decided at every state that takes five
steps or more to reach. A build need not go on from a state at which all the properties are decided.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from ltlcert.expressions.bytecode import LARGEST
from ltlcert.expressions.ranges import Range, Ranges
from ltlcert.expressions.scope import Scope
from ltlcert.expressions.tree import FALSE, ZERO, Term, constant, label, names_in
from ltlcert.expressions.typed import Substitution, apply
from ltlcert.languages.builder.build import variable_ranges
from ltlcert.languages.builder.compiled import DEPTH
from ltlcert.languages.program import Program
from ltlcert.logic.properties.paths import window_of
from ltlcert.logic.properties.terms import Temporal, Uncovered, is_path
from ltlcert.model.names import DEADLOCK, INITIAL


def stop_for(paths: Iterable[tuple[Term, Scope]]) -> Term:
    """The typed condition on a state and its depth that decides all the paths."""
    each = []
    for path, scope in paths:
        with suppress(Uncovered):
            horizon = _horizon(path, scope)
            is_late = FALSE if horizon is None else apply(">=", DEPTH, constant(horizon))
            each.append(apply("|", is_late, _deciding(path, scope)))
    return Substitution({label(INITIAL): apply("=", DEPTH, ZERO)})(apply("&", *each))


def may_earn_negative(program: Program) -> bool:
    """False only if the ranges of the variables prove that no reward of the program is ever negative."""
    ranges = Ranges(cast(dict[Term, Range], variable_ranges(program, LARGEST)))
    commands = (command for moves in program.synchronisations for part in moves.parts for command in part)
    amounts = [placed.term for placed in program.rewards.values()]
    amounts += [amount for command in commands for name, amount in command.rewards.items() if name in program.rewards]
    return any((ends := ranges.of(amount)) is None or ends[0] < 0 for amount in amounts)


def _horizon(path: Term, scope: Scope) -> int | None:
    """The number of steps after which the path is decided, or None if there is no such number."""
    if not is_path(path):
        # A deadlock shows only on the attempt to take one step more.
        return int(_asks_for_deadlock(scope.typed(path, "bool")))
    own: int | None = 0
    if isinstance(path, Temporal):
        own = 1 if path.operator == "X" else window_of(path, scope)[1]
    elif getattr(path, "operator", "") not in ("!", "&", "|", "=>", "<=>"):
        scope.typed(path)
    inner = [_horizon(operand, scope) for operand in path.operands]
    return None if own is None or None in inner else max(own, 0) + max(filter(None, inner), default=0)


def _deciding(path: Term, scope: Scope) -> Term:
    if not isinstance(path, Temporal) or path.operator == "X" or path.earliest or any(map(is_path, path.operands)):
        return FALSE
    *left, right = (scope.typed(operand, "bool") for operand in path.operands)
    if path.operator in "GR":
        decides = apply("|", apply("!", right), *left)
    else:
        decides = apply("|", right, *(apply("!", stay) for stay in left))
    return FALSE if _asks_for_deadlock(decides) else decides


def _asks_for_deadlock(condition: Term) -> bool:
    return label(DEADLOCK) in names_in(condition)
