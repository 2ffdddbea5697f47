"""Reading goals where there is no model, and the labels come from a function.

Any word is then a label: a Boolean if it stands alone or is compared with one, and otherwise a whole number. In
`[key, row > 2, A = 1]`, `key` is a Boolean, `row` a number, and `1` the name of an action. Given a `Vocabulary`, a word
that it lacks is an error at its place. Without one, a monitor finds that out when it reads its first labels.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ltlcert.base.arrays import ints
from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.numbers import ONE, ZERO, NumberLike, short_text
from ltlcert.base.typography import normal
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.syntax import Syntax
from ltlcert.expressions.tree import Name, Term, variable
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.advice import Adviser
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.condition_names import ConditionReader
from ltlcert.logic.goals.goal_file import define, parsed_file, read_scope, setting_value, statement_of
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.scope import Bindings, Namespace, StateValues, Value, Word
from ltlcert.logic.goals.statements import GoalFile, Question
from ltlcert.logic.goals.text import quote
from ltlcert.logic.goals.tree import Condition, Goal
from ltlcert.logic.parsing import parse
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward, reward_of
from ltlcert.storage.files import PathLike


class Vocabulary(NamedTuple):
    """What is known beforehand: the labels of any one state, and the names of all the actions and of all the states."""

    labels: Mapping[str, object] | None = None
    actions: Names | None = None
    states: Names | None = None


class _NoModel(Model):
    def find_reward(self, name: str, place: Place | None = None) -> Reward:
        return reward_of([ZERO])


# It stands where a model is asked for. It has one row, no name that a goal could spell, and a reward of every name.
NO_MODEL = _NoModel(ints([0, 1]), ints([0, 1]), ints([0]), ints([0]), [ONE], Names([""]), Names([""]), ints([0]))
NOTHING_KNOWN = Vocabulary()


def parse_open_goal(text: str, known: Vocabulary = NOTHING_KNOWN) -> Goal:
    return OpenResolver(Namespace(), known).goal(parse(normal(text), "goal", "lone_goal").parts[0])


def read_open_goal_file(
    path: PathLike,
    read_check: Callable[[Clauses], Question],
    *,
    constants: Mapping[str, NumberLike] | None = None,
    known: Vocabulary = NOTHING_KNOWN,
) -> GoalFile[Question]:
    """Read a goal file for a simulator, which replaces any model that it names. The result's model is NO_MODEL."""
    file = parsed_file(path)
    model = file.part("model")
    if written := file.part("start") or (model and (model.part("RESTART") or model.part("RESET"))):
        raise InputError("this needs a model", written.place, "a simulator decides where its episodes start and end")
    scope = read_scope(file, {name: setting_value(value) for name, value in (constants or {}).items()}, Namespace())
    resolver = OpenResolver(scope, known)
    checks, definitions = [], []
    for part in file.parts:
        if part.kind in ("define", "family") and (goals := define(part, resolver)):
            definitions.append((part.parts[0].text, part.parts[0].place, goals))
        elif part.kind == "check":
            checks.append(statement_of(part, read_check(Clauses(part.parts[0], resolver))))
    checks = [check._replace(is_rounded=scope.notes.is_rounded) for check in checks]
    settable = frozenset(scope.constants)
    return GoalFile(file.source.file, NO_MODEL, checks, definitions, settable, resolver, None, None, None)


class OpenResolver(Resolver):
    def __init__(self, scope: Namespace, known: Vocabulary = NOTHING_KNOWN) -> None:
        super().__init__(NO_MODEL, scope)
        self._conditions, self._adviser = _OpenConditionReader(scope, known), _OpenAdviser()


class _OpenAdviser(Adviser):
    """It imagines one row for each condition, so it warns of an overlap only where the same condition is written."""

    def __init__(self) -> None:
        super().__init__(NO_MODEL, Notes(is_silent=True))
        self._row_of: dict[Condition, int] = {tree.TRUE: -1, tree.FALSE: 0}

    def _find_rows(self, condition: Condition) -> int:
        return self._row_of.setdefault(condition, 1 << len(self._row_of))


class _OpenConditionReader(ConditionReader):
    def __init__(self, scope: Namespace, known: Vocabulary) -> None:
        super().__init__(NO_MODEL, scope)
        self._known, self._is_open = known, known.labels is None
        self._variables = {normal(name): variable(normal(name), "int") for name in known.labels or ()}

    def knows(self, name: str) -> bool:
        # In a formula, 0 and 1 are false and true.
        return not name.isdecimal() if self._is_open else name in self._variables

    def label_names(self) -> list[str]:
        return list(self._variables)

    def _subject_kind(self, node: Syntax) -> str | None:
        # A label called s or a would hide the state or the action, and here there may be one.
        return None if self._is_open and node.text.islower() else super()._subject_kind(node)

    def _names(self, kind: str, values: Sequence[Value], node: Syntax) -> tuple[str, ...]:
        return tuple(map(functools.partial(self._spelled, kind, node), values))

    def _spelled(self, kind: str, node: Syntax, value: Value) -> str:
        if isinstance(value := self._scope.settled(value), StateValues):
            raise InputError("only a model can find a state by its values", node.place, "test them: [x = 1, y = 2]")
        text, origin = (value.text, value.origin or node) if isinstance(value, Word) else (short_text(value), node)
        if names := self._known.states if kind == "state" else self._known.actions:
            names.index(text, kind, origin.place)
        return text

    def _label(self, node: Syntax, bindings: Bindings) -> Condition:
        self._refuse_if_ambiguous(node)
        value = self._scope.value(node, bindings)
        if not isinstance(value, Word) or value.is_number or (node.text in ("S", "A") and not value.is_quoted):
            return super()._label(node, bindings)
        if not self._is_open and value.text not in self._variables:
            raise self._unknown_label(value.text, node.place)
        return tree.Label(value.text)

    def _compared(self, left: Term, symbol: str, right: Term, node: Syntax) -> tree.Compare:
        if "bool" in (left.type, right.type):
            left, right = (variable(side.name, "bool") if isinstance(side, Name) else side for side in (left, right))
        return super()._compared(left, symbol, right, node)

    def _unknown_variable(self, name: str, place: Place) -> Term:
        if not self._is_open:
            raise self._unknown_label(name, place)
        return variable(name, "int")

    def _unknown_label(self, name: str, place: Place) -> InputError:
        is_action = self._known.actions is not None and name in self._known.actions
        names = [*self._variables, *self._scope.constants]
        hint = f"did you mean A = {quote(name)}?" if is_action else nearest(name, names)
        return InputError(f'unknown label "{name}"', place, hint or "the labels function gives no such label")
