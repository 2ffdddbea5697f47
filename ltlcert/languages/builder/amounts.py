"""Probabilities and rewards. The compiled loops see only their ids, and all their arithmetic is done here, exactly."""

import functools
from collections.abc import Callable, Sequence

from flint import fmpq

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import ONE, ZERO, readable
from ltlcert.expressions.bytecode import Bytecode
from ltlcert.expressions.evaluation import Evaluation
from ltlcert.expressions.printing import brief_text
from ltlcert.expressions.tree import Apply, Constant, Term, constant
from ltlcert.expressions.typed import apply
from ltlcert.languages.program import Command
from ltlcert.model.validation import DOUBLE_ROUNDING, check_sum

# A reward of more nodes is one lookup, since its parts may be shared in ways that would be written out.
_MOST_SPLIT = 10**6


class Amounts:
    """The numbers so far, by their ids. The ids of 0 and 1 are 0 and 1."""

    def __init__(self) -> None:
        self.values = [ZERO, ONE]
        self._ids: dict[tuple[int, ...], int] = {(0, 1): 0, (1, 1): 1}

    def id_of(self, value: int | fmpq) -> int:
        # Hashing the two integers is several times faster than hashing the fraction.
        return self.id_of_reduced((int(value.numerator), int(value.denominator)))

    def id_of_reduced(self, pair: tuple[int, ...]) -> int:
        """The id of a fraction that is given in lowest terms."""
        found = self._ids.setdefault(pair, len(self.values))
        if found == len(self.values):
            self.values.append(fmpq(*pair))
        return found

    def add(self, pair: tuple[int, ...]) -> int:
        return self.id_of(self.values[pair[0]] + self.values[pair[1]])

    def multiply(self, pair: tuple[int, ...]) -> int:
        return self.id_of(self.values[pair[0]] * self.values[pair[1]])


class AmountCode:
    """Makes the code that works out ids. `on_rescaled` hears of each sum that missed 1 by more than floats do."""

    def __init__(self, code: Bytecode, amounts: Amounts, on_rescaled: Callable[[fmpq], None]) -> None:
        self._code, self._amounts, self._on_rescaled = code, amounts, on_rescaled
        self._distributions: dict[tuple[tuple[Term, ...], ...], tuple[int, list[int]]] = {}
        self.reward = functools.cache(self._reward)

    def _register_of(self, value: int | fmpq) -> int:
        return self._code.register(constant(self._amounts.id_of(value)))

    def distribution(self, command: Command) -> tuple[int, list[int]]:
        """The code, or -1 if none is needed, and the registers in which it leaves the chance of each branch."""
        lists = tuple([tuple([branch.probability for branch in one.branches]) for one in (*command.factors, command)])
        if lists not in self._distributions:
            self._distributions[lists] = self._fixed(lists) or self._looked_up(lists)
        return self._distributions[lists]

    def _fixed(self, lists: Sequence[Sequence[Term]]) -> tuple[int, list[int]] | None:
        """A faulty distribution is left to a lookup, since its command may never be enabled."""
        for terms in lists:
            values = [term.value for term in terms if isinstance(term, Constant) and not isinstance(term.value, float)]
            if len(values) < len(terms) or min(values) < 0 or sum(values) != 1:
                return None
        return -1, list(map(self._register_of, values))

    def _looked_up(self, lists: Sequence[Sequence[Term]]) -> tuple[int, list[int]]:
        code = self._code
        found: list[int] = []

        def evaluated(state: Evaluation) -> int:
            *_, chances = [self._checked(terms, state) for terms in lists]
            found.extend(map(self._amounts.id_of, chances))
            return len(found) - len(chances)

        first, registers = code.register(object()), [code.register(object()) for _ in lists[-1]]
        then = code.entry(constant(0))
        for branch, register in enumerate(registers):
            then = code.remembered(lambda key, branch=branch: found[key[0] + branch], [first], register, then)  # type: ignore[misc]
        looked_up = code.lookup([term for terms in lists for term in terms], evaluated, first, then)
        return looked_up if lists[1:] else self._by_quotients(lists[0], registers, looked_up), registers

    def _by_quotients(self, terms: Sequence[Term], registers: Sequence[int], looked_up: int) -> int:
        """The code that needs no lookup in a state where the machine can see that the terms are a distribution."""
        code = self._code
        if not (quotients := code.quotients([*terms, apply("+", *terms)])):
            return looked_up
        *chances, total = quotients
        then = code.entry(constant(0))
        for chance, register in zip(chances, registers, strict=True):
            then = code.in_lowest_terms(chance, self._amounts.id_of_reduced, register, then)
        signs = [apply(">=", chance.above, constant(0)) for chance in chances]
        return code.test(apply("&", total.proviso, apply("=", total.above, total.below), *signs), then, looked_up)

    def _checked(self, terms: Sequence[Term], state: Evaluation) -> list[int | fmpq]:
        chances = [_finite(term, state, "the probability") for term in terms]
        if (least := min(chances)) < 0:
            raise InputError(f"the probability {readable(least)} is negative")
        if (total := sum(chances, ZERO)) == 1:
            return chances
        check_sum(total, "the probabilities", lambda: None)
        if abs(total - 1) > DOUBLE_ROUNDING:
            self._on_rescaled(total)
        return [chance / total for chance in chances]

    def _reward(self, term: Term) -> int:
        """The code that returns the id of what is earned, or -1 if that is always 0."""
        code = self._code
        if isinstance(term, Constant) and not isinstance(term.value, float):
            return code.returning(self._register_of(term.value)) if term.value else -1
        total = code.register("total")
        return code.emit("MOVE", self._register_of(0), 0, total, self._adding(term, total, code.returning(total)))

    def _adding(self, term: Term, total: int, then: int) -> int:
        """A reward is mostly a sum of items with guards. Those are tested one by one, so few lookups are needed."""
        code = self._code
        if isinstance(term, Constant) and not isinstance(term.value, float):
            added = [total, self._register_of(term.value)]
            return code.remembered(self._amounts.add, added, total, then) if term.value else then
        if isinstance(term, Apply) and term.size <= _MOST_SPLIT:
            if term.operator == "?":
                return code.cases(term, lambda branch: self._adding(branch, total, then))
            if term.operator == "+" and any(getattr(part, "operator", "") == "?" for part in term.operands):
                for operand in term.operands:
                    then = self._adding(operand, total, then)
                return then
        item = code.register("item")
        then = code.remembered(self._amounts.add, [total, item], total, then)
        start = code.lookup([term], lambda state: self._amounts.id_of(_finite(term, state, "the amount")), item, then)
        for amount in code.quotients([term]) or ():
            start = code.test(
                amount.proviso, code.in_lowest_terms(amount, self._amounts.id_of_reduced, item, then), start
            )
        return start


def _finite(term: Term, state: Evaluation, what: str) -> int | fmpq:
    if isinstance(value := state.value(term), float):
        raise InputError(f"{what} {brief_text(term)} has a division by zero")
    return value
