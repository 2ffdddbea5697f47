"""Where a build may stop, since nothing beyond could change a property's value.

`a U b` is decided in the states where b holds or a does not. `F<=5 b` is also decided at every state that takes five
steps or more to reach. A build need not go on from a state at which all the properties are decided. An operator that
is asked of other states than the initial ones, as inside a filter or a path formula, needs the whole model.
"""

from collections.abc import Sequence

from ltlcert.expressions.bytecode import LARGEST
from ltlcert.expressions.ranges import Range, Ranges
from ltlcert.expressions.tree import FALSE, TRUE, ZERO, Term, constant, label, names_in
from ltlcert.expressions.typed import Substitution, apply
from ltlcert.languages.builder.build import variable_ranges
from ltlcert.languages.builder.compiled import DEPTH
from ltlcert.languages.program import Program
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.terms import Filter, Measure, PayoffTerm, Temporal, is_path
from ltlcert.model.names import DEADLOCK, INITIAL


def stop_for(properties: Sequence[tuple[Term, PropertyScope]], program: Program, *, by_depth: bool = False) -> Term:
    """The typed condition on a state and its depth that decides all the typed properties, or one `by_depth` alone."""
    operators = (operator for _, scope in properties for operator in scope.operators.values())
    # A negative reward changes which policies a maximum ranges over, even if it is earned only beyond the goal.
    if any(map(_is_greatest_reward_to_goal, operators)) and _may_earn_negative(program):
        return FALSE
    each = [_deciding_property(typed, scope, by_depth) for typed, scope in properties]
    return Substitution({label(INITIAL): apply("=", DEPTH, ZERO)})(apply("&", *each))


def speaks_of_agent_alone(scope: PropertyScope) -> bool:
    """Whether the property needs no state or action but those of the agent's play from the initial states."""
    return all(
        scope.states_of(operator) is label(INITIAL)
        if isinstance(operator, Filter)
        else isinstance(operator, Measure) and operator.is_agents and not scope.is_nested(operator)
        for operator in scope.operators.values()
    )


def _is_greatest_reward_to_goal(operator: Term) -> bool:
    match operator:
        case Measure(letter="R", direction="max", path=path):
            return not isinstance(path, PayoffTerm)
    return False


def _may_earn_negative(program: Program) -> bool:
    """False only if the ranges of the variables prove that no reward of the program is ever negative."""
    ranges = Ranges(dict[Term, Range](variable_ranges(program, LARGEST).items()))
    commands = (command for moves in program.synchronisations for part in moves.parts for command in part)
    amounts = [placed.term for placed in program.rewards.values()]
    amounts += [amount for command in commands for name, amount in command.rewards.items() if name in program.rewards]
    return any((ends := ranges.of(amount)) is None or ends[0] < 0 for amount in amounts)


def _deciding_property(typed: Term, scope: PropertyScope, by_depth: bool) -> Term:
    """Every operator counts, even one that constants have folded away: a `print` still lists its states."""
    each = [_from_depth(int(_asks_for_deadlock(typed)))]
    for operator in scope.operators.values():
        if isinstance(operator, Filter) and scope.states_of(operator) is label(INITIAL):
            each.append(_from_depth(int(_asks_for_deadlock(scope.resolved(operator.operand)))))
        elif isinstance(operator, Measure) and operator.letter != "S" and not scope.is_nested(operator):
            each.append(_deciding_measure(operator, scope, by_depth))
        else:
            return FALSE
    return apply("&", *each)


def _deciding_measure(measure: Measure, scope: PropertyScope, by_depth: bool) -> Term:
    path = measure.path
    if isinstance(path, PayoffTerm):
        # A state at which the build stops earns nothing, and I=k reads the reward at depth k.
        steps = scope.steps(path)
        return _from_depth(None if steps is None else steps + (path.letter == "I"))
    # The reward of another formula may count steps after the one that decides it.
    if measure.letter != "P" and not (isinstance(path, Temporal) and path.is_eventually):
        return FALSE
    return apply("|", _from_depth(_horizon(path, scope)), FALSE if by_depth else _deciding_path(path, scope))


def _from_depth(depth: int | None) -> Term:
    return FALSE if depth is None else apply(">=", DEPTH, constant(depth)) if depth else TRUE


def _horizon(path: Term, scope: PropertyScope) -> int | None:
    """The number of steps after which the path is decided, or None if there is no such number."""
    if not is_path(path):
        # A deadlock shows only on the attempt to take one step more.
        return int(_asks_for_deadlock(scope.resolved(path)))
    own: int | None = 0
    if isinstance(path, Temporal):
        own = 1 if path.operator == "X" else scope.window(path)[1]
    inner = [_horizon(operand, scope) for operand in path.operands]
    return None if own is None or None in inner else max(own, 0) + max(filter(None, inner), default=0)


def _deciding_path(path: Term, scope: PropertyScope) -> Term:
    if not isinstance(path, Temporal) or path.operator == "X" or path.earliest or any(map(is_path, path.operands)):
        return FALSE
    *left, right = map(scope.resolved, path.operands)
    if path.operator in "GR":
        decides = apply("|", apply("!", right), *left)
    else:
        decides = apply("|", right, *(apply("!", stay) for stay in left))
    return FALSE if _asks_for_deadlock(decides) else decides


def _asks_for_deadlock(condition: Term) -> bool:
    return label(DEADLOCK) in names_in(condition)
