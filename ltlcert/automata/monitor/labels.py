"""Which of a goal's conditions hold, given a dict of labels, and perhaps a state and an action."""

import bisect
import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from ltlcert.automata.monitor.alphabet import boolean_labels, label_points
from ltlcert.base.errors import InputError, nearest
from ltlcert.base.numbers import shorten
from ltlcert.base.typography import normal
from ltlcert.expressions.evaluation import Evaluation, Notes
from ltlcert.expressions.tree import Term, Value, label, names_in
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.condition_names import term_of
from ltlcert.logic.goals.conditions import atoms_of
from ltlcert.logic.goals.label_values import plain_value
from ltlcert.logic.goals.text import condition_text, quote
from ltlcert.logic.goals.tree import Condition
from ltlcert.model.names import Names
from ltlcert.model.sources.python_values import name_of

# A cache is emptied at this size, since a label such as a clock may never repeat.
MOST_CACHED = 100_000

_Membership = tree.StateIn | tree.ActionIn


class NameClasses:
    """The states or the actions, in classes that no test of the goal tells apart.

    `truths[i]` says which of the `tests` hold in class i.
    """

    def __init__(self, kind: str, tests: Sequence[_Membership], known: Names | None) -> None:
        self._kind, self.tests, self._known = kind, tests, known
        holding: dict[str, set[_Membership]] = {}
        for test in tests:
            for name in test.names:
                holding.setdefault(name, set()).add(test)
        classes = dict.fromkeys(map(frozenset, holding.values()))
        if known is None or len(known) > len(holding):
            classes[frozenset()] = None
        numbers = {held: number for number, held in enumerate(classes)}
        self.truths = [[test in held for test in tests] for held in classes]
        self._others = numbers.get(frozenset(), 0)
        self._of_name = {name: numbers[frozenset(held)] for name, held in holding.items()}
        self._cache: dict[tuple[type, Any], int] = {}

    def of(self, value: Any) -> int:
        """The number of the class of a state or action, as the user gives it."""
        try:
            return self._cache[value.__class__, value]
        except KeyError:
            if len(self._cache) > MOST_CACHED:
                self._cache.clear()
            found = self._cache[value.__class__, value] = self._find(value)
            return found
        except TypeError:
            if not isinstance(value, np.ndarray) or value.size != 1:
                raise InputError(f"{shorten(repr(value))} cannot name the {self._kind}") from None
            return self.of(value.item())

    def _find(self, value: Any) -> int:
        if value is None:
            hint = f"give it, as in step(labels, {self._kind}=…)"
            raise InputError(f"the goal tests {self._kind[0].upper()}, and there is no {self._kind}", hint=hint)
        name = name_of(int(value) if isinstance(value, float | np.floating) and value % 1 == 0 else value)
        if isinstance(value, Enum) and name not in self._of_name and name not in (self._known or ()):
            name = name_of(value.value)
        if self._known:
            self._known.index(name, self._kind)
        elif self._kind == "action" and not isinstance(value, str | Enum):
            self._check_is_comparable(name, value)
        return self._of_name.get(name, self._others)

    def _check_is_comparable(self, name: str, value: Any) -> None:
        """An environment's action 0 would silently never be the goal's `left`, nor True its 1."""
        is_number = name.lstrip("-").isdecimal()
        if is_number != any(tested.lstrip("-").isdecimal() for tested in self._of_name) and name not in self._of_name:
            message = f'the action is {shorten(repr(value))}, and the goal names actions like "{min(self._of_name)}"'
            raise InputError(message, hint="give it as the goal spells it, or list all with monitor(goal, actions=…)")


class ConditionValues:
    """`key` picks the values that matter from a dict of labels, unchecked, and `truths` evaluates the conditions."""

    def __init__(self, conditions: Sequence[Condition], actions: Names | None) -> None:
        atoms = atoms_of(conditions)
        self.states = NameClasses("state", [atom for atom in atoms if isinstance(atom, tree.StateIn)], None)
        self.actions = NameClasses("action", [atom for atom in atoms if isinstance(atom, tree.ActionIn)], actions)
        # In a term, a test of S or A is a label that no goal can spell.
        stand_ins = {test: label(f"\0{index}") for index, test in enumerate([*self.states.tests, *self.actions.tests])}
        terms = [term_of(condition, stand_ins.__getitem__) for condition in conditions]
        self._stand_ins = [name.name for name in stand_ins.values()]
        written = (term_of(atom, stand_ins.__getitem__) for atom in atoms if atom not in stand_ins)
        self._names = list(dict.fromkeys(name.name for name in names_in(*written)))
        self._booleans, self._points = boolean_labels(atoms), label_points(atoms)
        self.key = _getter(self._names)
        self._tests = [_CachedCondition(*pair) for pair in zip(conditions, terms, strict=True)]

    def checked(self, labels: Any) -> dict[str, bool | int]:
        """The labels that matter, from a dict or a set. A number may be replaced by one that acts the same."""
        if type(labels) is not dict and not isinstance(labels, Mapping):
            return self._of_set(labels)
        values = {}
        for name in self._names:
            value = labels[name] if name in labels else _respelled(name, labels)
            if type(value) is not bool and type(value) is not int:
                value = plain_value(name, value)
            if name in self._booleans:
                if value not in (0, 1):
                    hint = f"compare it, as in {quote(name)} > 0"
                    raise InputError(f'the label "{name}" is {value}, where true or false is wanted', hint=hint)
            elif points := self._points.get(name):
                value = points[bisect.bisect_right(points, value, 1) - 1]
            values[name] = value
        return values

    def _of_set(self, labels: Any) -> dict[str, bool | int]:
        if not isinstance(labels, set | frozenset | list | tuple) or not all(isinstance(x, str) for x in labels):
            hint = 'give a dict, such as {"hole": False, "row": 2}, or the set of the labels that are true'
            raise InputError(f"these are no labels: {shorten(repr(labels))}", hint=hint)
        if number := next((name for name in self._names if name not in self._booleans), None):
            raise InputError(f'the goal compares "{number}", so the labels must be a dict that has its value')
        true = set(map(normal, labels))
        return {name: name in true for name in self._names}

    def truths(self, values: dict[str, bool | int], state_class: int) -> tuple[tuple[bool, ...], ...]:
        """For each class of actions, whether each condition holds. The `values` are checked."""
        found = []
        for of_action in self.actions.truths:
            values.update(zip(self._stand_ins, self.states.truths[state_class] + of_action, strict=True))
            found.append(tuple([test[test.key(values)] for test in self._tests]))
        return tuple(found)


class _CachedCondition(dict[Hashable, bool]):
    """The truth of a condition, by the values of its own labels. Those repeat long before all the labels do."""

    def __init__(self, condition: Condition, term: Term) -> None:
        self._condition, self._term, self._names = condition, term, names_in(term)
        self.key = _getter([name.name for name in self._names])

    def __missing__(self, key: Any) -> bool:
        pairs = zip(self._names, [key] if len(self._names) == 1 else key, strict=True)
        known: dict[Term, Value] = {name: bool(value) if name.type == "bool" else int(value) for name, value in pairs}
        truth = bool(Evaluation(known, notes := Notes(is_silent=True)).value(self._term))
        if notes.division_by_zero:
            raise InputError(f"{condition_text(self._condition)} divides by zero", hint="multiply out")
        if len(self) > MOST_CACHED:
            self.clear()
        self[key] = truth
        return truth


def _getter(names: Sequence[str]) -> Callable[[Any], Hashable]:
    return operator.itemgetter(*names) if names else lambda _: ()


def _respelled(name: str, labels: Mapping[Any, object]) -> Any:
    """The value of a label whose accents are in another Unicode form. Any other missing label is an error."""
    names = [key for key in labels if isinstance(key, str)]
    for key in names:
        if normal(key) == name:
            return labels[key]
    raise InputError(f'the goal tests "{name}", which is not among the labels', hint=_suggestion(name, names))


def _suggestion(name: str, names: Collection[str]) -> str | None:
    if name in ("s", "a"):
        return f"write {name.upper()} for the {'state' if name == 's' else 'action'}"
    splits: Iterable[int] = range(1, len(name) - len(name.lstrip("FGX")) + 1)
    if at := next((at for at in splits if name[at:] in names), None):
        return f"in a formula, write {name[:at]} {name[at:]} with a space"
    return nearest(name, names)
