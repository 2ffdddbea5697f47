"""JANI's edges as guarded commands.

Assignments run in the order of their index, and each sees what the lower ones wrote. A command's all read the old
state, so the lower ones are put into the later: `x := x + 1` at index 0 and `y := x` at index 1 give `y' = x + 1`.

Edges that move together stay apart as far as they can. Where one may read what another writes in the same step, each
combination of them becomes one command.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ltlcert.base.errors import InputError, LimitError
from ltlcert.expressions.tree import FALSE, ONE, TRUE, ZERO, Apply, Fault, Name, Term, constant, names_in
from ltlcert.expressions.typed import Substitution, apply, total
from ltlcert.languages.jani.document import Node
from ltlcert.languages.jani.expressions import PAST_THE_END, READER, JaniScope, as_type
from ltlcert.languages.jani.variables import Variables
from ltlcert.languages.program import Branch, Command, Synchronisation

_MOST_COMBINED = 100_000


class Write(NamedTuple):
    """An assignment that is made if its `condition` holds. Without a `target`, it is past the end of an array."""

    index: int  # type: ignore[assignment]
    condition: Term
    target: Name | None
    value: Term


class Destination(NamedTuple):
    """`jump` assigns the automaton's location."""

    probability: Term
    jump: Mapping[Name, Term]
    writes: Sequence[Write]


class Edge(NamedTuple):
    origin: Node
    title: str
    guard: Term
    destinations: Sequence[Destination]


def writes_of(holder: Node, key: str, scope: JaniScope) -> list[Write]:
    """The assignments in a list, with one write for each item of an array that they may reach."""
    writes: list[Write] = []
    for at in holder.children(key, ("ref", "value", "index")):
        index, value = at.optional("index", int, 0), scope.resolved(READER.term(at.field("value"), at))
        for condition, target in _targets(READER.term(at.field("ref"), at), scope, at):
            pairs = _paired(target, value, scope, at) if target else [(None, value)]
            writes += [Write(index, condition, *pair) for pair in pairs]
    return writes


def _targets(reference: Term, scope: JaniScope, at: Node) -> list[tuple[Term, Term | None]]:
    """What a reference may mean, each with its condition."""
    if not isinstance(reference, Apply) or reference.operator != "aa":
        return [(TRUE, scope.resolved(reference))]
    index = scope.index(scope.resolved(reference.operands[1]), reference)
    found: list[tuple[Term, Term | None]] = []
    for condition, whole in _targets(reference.operands[0], scope, at):
        items = scope.typed(whole, "array", at).operands if whole else ()
        tests = [apply("=", index, constant(place)) for place in range(len(items))]
        tests.append(apply("|", apply("<", index, ZERO), apply(">=", index, constant(len(items)))))
        found += zip([apply("&", condition, test) for test in tests], [*items, None], strict=True)
    return [(condition, target) for condition, target in found if condition is not FALSE]


def _paired(target: Term, value: Term, scope: JaniScope, at: Node) -> Iterator[tuple[Name | None, Term]]:
    if isinstance(target, Name):
        yield (
            target,
            value if value.type == target.type else scope.typed(as_type(value, target.type, at), target.type, at),
        )
    elif target.type != "array":
        raise InputError("only a variable can be assigned", at.place)
    elif len(items := scope.typed(value, "array", at).operands) != len(target.operands):
        message = f"this assigns {len(items)} items to an array of {len(target.operands)}"
        raise InputError(message, at.place, "an array keeps the length of its initial value")
    else:
        for pair in zip(target.operands, items, strict=True):
            yield from _paired(*pair, scope, at)


class Lowering:
    """`in_state` gives the transient variables their values in a state, and `rewards` are those that count on steps."""

    def __init__(self, variables: Variables, in_state: Substitution, rewards: Mapping[str, Term]) -> None:
        self._variables, self._in_state, self._rewards = variables, in_state, rewards
        self._defaults = {name: transient.default for name, transient in variables.transient.items()}
        self._at_first = Substitution(self._defaults)
        self._reads = {name: self._defaults.keys() & names_in(term) for name, term in rewards.items()}

    def synchronisation(self, action: str, parts: Sequence[Sequence[Edge]]) -> Synchronisation:
        writes = [[write for edge in part for to in edge.destinations for write in to.writes] for part in parts]
        written = [{write.target for write in listed} for listed in writes]
        # The parts that decide what each reward earns.
        deciding = {name: [p for p, names in enumerate(written) if names & read] for name, read in self._reads.items()}
        if len(parts) == 1 or (self._are_apart(writes) and all(len(listed) < 2 for listed in deciding.values())):
            earning = [[name for name in deciding if (deciding[name] or [0])[0] == p] for p in range(len(parts))]
            pairs = zip(parts, earning, strict=True)
            return Synchronisation(action, [[self._command([edge], names) for edge in part] for part, names in pairs])
        if math.prod([sum([len(edge.destinations) for edge in part]) for part in parts]) > _MOST_COMBINED:
            message = f"these edges pass values, and are over the limit of {_MOST_COMBINED:,} combined destinations"
            raise LimitError(message, parts[0][0].origin.place)
        return Synchronisation(action, [[self._command(edges, self._rewards) for edges in itertools.product(*parts)]])

    def _are_apart(self, writes: Sequence[Sequence[Write]]) -> bool:
        """Whether no part can see another's writes. The builder notices if two surely write one state variable."""
        for one, other in itertools.permutations(filter(None, writes), 2):
            first: dict[Term | None, int] = {}
            for write in one:
                first[write.target] = min(write.index, first.get(write.target, write.index))
            lowest = min(first.values())
            for index, condition, target, value in other:
                if target and target in first and (index or condition is not TRUE or target in self._defaults):
                    return False
                if index > lowest and any(first.get(name, index) < index for name in names_in(condition, value)):
                    return False
        return True

    def _command(self, edges: Sequence[Edge], rewards: Sequence[str] | Mapping[str, Term]) -> Command:
        branches, earned = [], []
        for destinations in itertools.product(*[edge.destinations for edge in edges]):
            values, faults = self._run([write for destination in destinations for write in destination.writes])
            chance = self._in_state(apply("*", *[destination.probability for destination in destinations]))
            if faults:
                chance = apply("?", apply("=", chance, ZERO), chance, *faults, chance)
            assignments = {name: value for name, value in values.items() if name not in self._defaults}
            for destination in destinations:
                assignments |= destination.jump
            branches.append(Branch(chance, assignments))
            if rewards:
                step = Substitution({name: values.get(name, default) for name, default in self._defaults.items()})  # type: ignore[call-overload]
                earned.append([step(self._rewards[name]) for name in rewards])
        means = {
            name: _mean(branches, amounts) for name, amounts in zip(rewards, zip(*earned, strict=True), strict=True)
        }
        guard = self._in_state(apply("&", *[edge.guard for edge in edges]))
        factors = [self._factor(edge) for edge in edges] if edges[1:] else ()
        return Command(
            edges[-1].origin, " with ".join([edge.title for edge in edges[::-1]]), guard, branches, means, factors
        )

    def _factor(self, edge: Edge) -> Command:
        branches = [Branch(self._in_state(destination.probability), {}) for destination in edge.destinations]
        return Command(edge.origin, edge.title, TRUE, branches)

    def _run(self, writes: Sequence[Write]) -> tuple[dict[Name, Term], list[Term]]:
        """The final values, and the faults that the builder would not see, as tests and `Fault` terms in turn."""
        values: dict[Name, Term] = {}
        faults: list[Term] = []

        def fail_if(test: Term, message: str) -> None:
            faults.extend((test, Fault(message, "real")) if test is not FALSE else ())

        for _, level in itertools.groupby(sorted(writes, key=lambda write: write.index), lambda write: write.index):
            before = Substitution({**self._defaults, **values}) if values else self._at_first  # type: ignore[dict-item]
            made: dict[Name, Term] = {}
            for _, written_condition, target, written_value in level:
                condition, value = before(written_condition), before(written_value)
                if target is None:
                    fail_if(condition, PAST_THE_END)
                    continue
                if target in made:
                    fail_if(apply("&", made[target], condition), f"{target.name} is assigned twice in one step")
                elif target in values and target not in self._defaults:
                    fail_if(
                        self._variables.is_outside(target, values[target]),
                        f"{target.name} leaves its range within the step",
                    )
                old = values.get(target) or before(target)
                values[target] = value if condition is TRUE else apply("?", condition, value, old)
                made[target] = apply("|", made[target], condition) if target in made else condition
                if target in self._defaults:
                    fail_if(self._variables.is_outside(target, values[target]), f"{target.name} would leave its range")
        return values, faults


def _mean(branches: Sequence[Branch], amounts: Sequence[Term]) -> Term:
    """What a command earns on average. Its probabilities may only nearly sum to 1."""
    if len(set(amounts)) == 1:
        return amounts[0]
    chances = [branch.probability for branch in branches]
    pairs = zip(chances, amounts, strict=True)
    earned = total(apply("?", apply("=", chance, ZERO), ZERO, apply("*", chance, amount)) for chance, amount in pairs)
    return earned if (whole := total(chances)) is ONE else apply("/", earned, whole)
