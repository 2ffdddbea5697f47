"""Compile typed terms for the register machine of `native/machine.py`, which works on 64-bit whole numbers.

The machine does only what the variables' ranges prove to be exact and defined. Anything else is a *lookup*: it is
evaluated exactly, once for each set of values of its *inputs*, and the machine remembers the answer. The inputs are the
largest parts that the machine can do by itself. So `(x + y) / 10 < 0.25` is a lookup on the one input `x + y`.
Where the inputs have too many values for that, as in `x / y < 0.25`, the machine first tries a `Quotient`.

Each term has a register of its own, and each instruction names the one that follows. So code is made from the end: a
method is told where to go on, and returns where its own code starts.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ltlcert.base.arrays import Array, Ints, ints
from ltlcert.expressions.evaluation import Evaluation, Notes
from ltlcert.expressions.operators import RELATIONS
from ltlcert.expressions.quotients import Quotient, quotient_of
from ltlcert.expressions.ranges import Range, Ranges, binary
from ltlcert.expressions.tree import FALSE, TRUE, ZERO, Apply, Constant, Term, Value, subterms
from ltlcert.expressions.typed import apply
from ltlcert.native.machine import OPERATIONS

LARGEST = 2**63 - 1
# What a lookup gives for a number past 64 bits. It is outside the range of every variable.
TOO_LARGE = -LARGEST - 1

_ARITHMETIC = {"+": "ADD", "-": "SUBTRACT", "*": "MULTIPLY", "min": "MIN", "max": "MAX"}
_ARITHMETIC |= {"//": "DIVIDE", "mod": "MOD", "%": "MOD"}
# A term of more nodes that is used again becomes a subroutine, which runs once in a state.
_MOST_COPIED = 24
# A lookup is the quickest way, once it has been evaluated for each of so many values of its inputs.
_FEW_VALUES = 10_000
_HIGHEST_MULTIPLIED_POWER = 4

Answer = Callable[[tuple[int, ...]], int]


class Bytecode:
    """The code of any number of terms. The first registers are the `variables`, in their order.

    `after_lookup` is called whenever a lookup has been evaluated, and so may have added to the `notes`.
    """

    def __init__(self, variables: Mapping[Term, Range], notes: Notes, after_lookup: Callable[[], None]) -> None:
        self._ranges, self.notes, self._after_lookup = Ranges(variables), notes, after_lookup
        self._variables = variables
        self._registers: dict[object, int] = {term: index for index, term in enumerate(variables)}
        self._code: list[int] = []
        self._answers: dict[Answer, int] = {}
        self._seen: set[Term] = set()
        self._is_exact = functools.cache(self._is_exact_in_64_bits)
        self._needs_no_lookup: Callable[[Term], bool] = functools.cache(
            lambda term: self._is_exact(term) and all(map(self._needs_no_lookup, term.operands))
        )
        self.entry = functools.cache(self._entry)
        self._subroutine = functools.cache(lambda term: self._compute_parts(term, self._yes))
        self._yes, self._no = (self.returning(self.register(truth)) for truth in (TRUE, FALSE))

    def finished(self) -> tuple[Ints, Array, list[Answer]]:
        """The arguments of a `Machine`."""
        registers = np.zeros(len(self._registers), np.int64)
        for key, register in self._registers.items():
            if isinstance(key, Constant) and self._fits(key):
                registers[register] = key.value
        return ints(self._code), registers, list(self._answers)

    def register(self, key: object) -> int:
        """The register of a term, or of anything else that needs one."""
        return self._registers.setdefault(key, len(self._registers))

    def _entry(self, term: Term) -> int:
        """Where the code starts that returns the value of a condition or a whole number."""
        if term.type == "bool":
            return self.test(term, self._yes, self._no)
        return self._compute(term, self.returning(self.register(term)))

    def returning(self, register: int) -> int:
        return self.emit("RETURN", register, 0, 0, 0)

    def emit(self, operation: str, left: int, right: int, result: int, then: int) -> int:
        self._code += ord(OPERATIONS[operation]), left, right, result, then
        return len(self._code) - 5

    def lookup(self, terms: Sequence[Term], answer: Callable[[Evaluation], int], result: int, then: int) -> int:
        """Put in the register `result` what `answer` makes of a state, in which it may evaluate just these terms."""
        inputs, notes = self._inputs(terms), self.notes

        def answered(key: tuple[int, ...]) -> int:
            pairs = zip(inputs, key, strict=True)
            known: dict[Term, Value] = {part: bool(value) if part.type == "bool" else value for part, value in pairs}
            value = answer(Evaluation(known, notes))
            self._after_lookup()
            return value

        then = self.remembered(answered, list(map(self.register, inputs)), result, then)
        for part in inputs:
            then = self._compute(part, then)
        return then

    def _inputs(self, terms: Sequence[Term]) -> list[Term]:
        parts = subterms(*terms, opens=lambda part: not self._needs_no_lookup(part))
        return [part for part in parts if self._needs_no_lookup(part) and not isinstance(part, Constant)]

    def quotients(self, terms: Sequence[Term]) -> list[Quotient] | None:
        """The quotients of the terms, if the machine can do them all, and a lookup could be slow."""
        ranges = filter(None, map(self._ranges.of, self._inputs(terms)))
        if math.prod([high - low + 1 for low, high in ranges]) <= _FEW_VALUES:
            return None
        found = [one for one in map(quotient_of, terms) if one and all(map(self._needs_no_lookup, one))]
        return found if len(found) == len(terms) else None

    def in_lowest_terms(self, quotient: Quotient, answer: Answer, result: int, then: int) -> int:
        """Put in the register `result` what `answer` makes of the numerator and the denominator."""
        common, *reduced = map(self.register, ("common divisor", "numerator", "denominator"))
        above, below = self.register(quotient.above), self.register(quotient.below)
        then = self.remembered(answer, reduced, result, then)
        then = self.emit("DIVIDE", above, common, reduced[0], self.emit("DIVIDE", below, common, reduced[1], then))
        return self._compute(
            quotient.above, self._compute(quotient.below, self.emit("GCD", above, below, common, then))
        )

    def remembered(self, answer: Answer, registers: Sequence[int], result: int, then: int) -> int:
        """Put in the register `result` what `answer` makes of the values of the registers."""
        listed = len(self._code)
        self._code += len(registers), *registers
        return self.emit("LOOKUP", self._answers.setdefault(answer, len(self._answers)), listed, result, then)

    def test(self, term: Term, yes: int, no: int) -> int:
        """Go on at `yes` if the condition holds, and else at `no`."""
        if isinstance(term, Constant):
            return yes if term.value else no
        if isinstance(term, Apply) and self._is_exact(term) and not self._is_shared(term):
            return self._test_parts(term, yes, no)
        return self._compute(term, self.emit("EQUAL", self.register(term), self.register(ZERO), no, yes))

    def _test_parts(self, term: Apply, yes: int, no: int) -> int:
        operator, operands = term.operator, term.operands
        if operator == "!":
            return self.test(operands[0], no, yes)
        if operator == "?":
            return self.cases(term, lambda branch: self.test(branch, yes, no))
        if operator in ("&", "|"):
            then = yes if operator == "&" else no
            for operand in reversed(operands):
                then = self.test(operand, then, no) if operator == "&" else self.test(operand, yes, then)
            return then
        left, right = map(self.register, reversed(operands) if operator in (">", "<=") else operands)
        yes, no = (no, yes) if operator in ("!=", "<=", ">=") else (yes, no)
        then = self.emit("EQUAL" if operator in ("=", "!=") else "LESS", left, right, yes, no)
        return self._compute(operands[0], self._compute(operands[1], then))

    def cases(self, term: Apply, code_of: Callable[[Term], int]) -> int:
        """Choose the branch of a "?", and go on with its code."""
        *cases, otherwise = term.operands
        start = code_of(otherwise)
        for branch, test in zip(cases[::-2], cases[-2::-2], strict=True):
            start = self.test(test, code_of(branch), start)
        return start

    def _compute(self, term: Term, then: int) -> int:
        """Put the term's value in its register."""
        if not term.operands and self._is_exact(term):
            return then
        if self._is_shared(term):
            return self.emit("ONCE", self.register(("stamp", term)), self._subroutine(term), 0, then)
        return self._compute_parts(term, then)

    def _is_shared(self, term: Term) -> bool:
        if term.size <= _MOST_COPIED or term in self._seen:
            return term.size > _MOST_COPIED
        self._seen.add(term)
        return False

    def _compute_parts(self, term: Term, then: int) -> int:
        result = self.register(term)

        def moved(source: Term) -> int:
            return self._compute(source, self.emit("MOVE", self.register(source), 0, result, then))

        if not isinstance(term, Apply) or not (self._is_exact(term) or term.operator == "?"):
            looked_up = self.lookup([term], lambda state: _in_64_bits(state.value(term)), result, then)
            return self._compared(term, moved, looked_up)
        if term.type == "bool":
            return self._test_parts(term, moved(TRUE), moved(FALSE))
        if term.operator == "?":
            return self.cases(term, moved)
        if (rewritten := _rewritten(term)) is not None:
            return moved(rewritten)
        first, *others = term.operands
        for index in reversed(range(len(others))):
            left, right = result if index else self.register(first), self.register(others[index])
            then = self._compute(others[index], self.emit(_ARITHMETIC[term.operator], left, right, result, then))
        return self._compute(first, then)

    def _compared(self, term: Term, moved: Callable[[Term], int], looked_up: int) -> int:
        """Decide a comparison by the sign of its sides' difference. A tie is looked up, since doubles may miss it."""
        if not isinstance(term, Apply) or term.operator not in RELATIONS or term.operands[0].type == "bool":
            return looked_up
        for above, _, proviso in self.quotients([apply("-", *term.operands)]) or ():
            is_clear = apply("&", proviso, apply("!=", above, ZERO))
            return self.test(is_clear, moved(apply(term.operator, above, ZERO)), looked_up)
        return looked_up

    def _is_exact_in_64_bits(self, term: Term) -> bool:
        """Whether the machine can work out the term from the values of its operands."""
        if not isinstance(term, Apply):
            return self._fits(term) if isinstance(term, Constant) else term in self._variables
        if term.operator in ("!", "&", "|"):
            return True
        if (rewritten := _rewritten(term)) is not None:
            return self._needs_no_lookup(rewritten)
        if not all(map(self._fits, term.operands)):
            return False
        if term.operator not in _ARITHMETIC:
            return term.operator == "?" or term.operator in RELATIONS
        total, *others = map(self._ranges.of, term.operands)
        for other in others:
            assert total and other
            if _ARITHMETIC[term.operator] in ("DIVIDE", "MOD") and other[0] <= 0:
                return False
            if not _is_within_64_bits(total := binary(term.operator, total, other)):
                return False
        return True

    def _fits(self, term: Term) -> bool:
        return term.type == "bool" or (term.type == "int" and _is_within_64_bits(self._ranges.of(term)))


def _rewritten(term: Apply) -> Term | None:
    """The same number in the machine's operations, for the operators that it lacks."""
    match term.operator, term.operands:
        case "brackets", (operand,):
            return operand
        case "negative", (operand,):
            return apply("-", ZERO, operand)
        case "pow", (base, Constant(value=int(power))) if 0 < power <= _HIGHEST_MULTIPLIED_POWER:
            return apply("*", *[base] * power)
        case "abs", (operand,):
            return apply("max", operand, apply("negative", operand))
        case "floor", (Apply(operator="/", operands=(above, below)),):
            return apply("//", above, below)
        case "ceil", (Apply(operator="/", operands=(above, below)),):
            return apply("negative", apply("//", apply("negative", above), below))
    return None


def _is_within_64_bits(bounds: Range | None) -> bool:
    return bounds is not None and bounds[0] >= -LARGEST and bounds[1] <= LARGEST


def _in_64_bits(value: Value) -> int:
    return int(value) if abs(value) <= LARGEST else TOO_LARGE
