"""The register machine that runs the code of `expressions/bytecode.py`.

An instruction is five numbers: an operation, two operands, a result, and where to go on. A comparison has in place of
its result where to go on if it holds. The compiler has proved that nothing overflows, and that divisors are positive.
"""

from collections.abc import Sequence

import cython

from ltlcert.native._table import Answer, Memo
from ltlcert.native._types import BoolBuffer, Int, IntView, LongBuffer, LongTable, wide

# Each is a letter, which the compiled loop has as a constant.
OPERATIONS = {"EQUAL": "=", "LESS": "<", "RETURN": "R", "MOVE": ":", "LOOKUP": "L", "ONCE": "O"}
OPERATIONS |= {"ADD": "+", "SUBTRACT": "-", "MULTIPLY": "*", "DIVIDE": "/", "MOD": "%", "MIN": "m", "MAX": "M"}
OPERATIONS |= {"GCD": "G"}


@cython.final
@cython.cclass
class Machine:
    """`stamp` must be raised whenever the variables change."""

    code: IntView
    registers: LongBuffer
    memo: Memo
    stamp: Int

    def __init__(self, code: IntView, registers: LongBuffer, answers: Sequence[Answer]) -> None:
        self.code, self.registers, self.memo, self.stamp = code, registers, Memo(answers, len(registers)), 0

    def values(self, count: Int) -> list[int]:
        """The first registers, which are the variables."""
        return [wide(self.registers[index]) for index in range(count)]

    def test_each(self, entry: Int, columns: LongTable, holds: BoolBuffer) -> None:
        """Run a condition on each state. `columns` has a row for each variable. It is too short to need `poll`."""
        with cython.nogil:
            for state in range(len(holds)):
                for variable in range(len(columns)):
                    self.registers[variable] = columns[variable, state]
                self.stamp += 1
                result: Int = self.run(entry)
                holds[state] = self.registers[result]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def run(self, at: Int) -> Int:
        """Run the code from there, and return the register that has its result."""
        while True:
            operation: Int = self.code[at]
            first: Int = self.code[at + 1]
            second: Int = self.code[at + 2]
            if operation == ord("="):
                at = self.code[at + 3] if self.registers[first] == self.registers[second] else self.code[at + 4]
                continue
            if operation == ord("<"):
                at = self.code[at + 3] if self.registers[first] < self.registers[second] else self.code[at + 4]
                continue
            if operation == ord("R"):
                return first
            if operation == ord("O"):
                # The register `first` has the stamp at which the subroutine at `second` last ran.
                if self.registers[first] != self.stamp:
                    self.run(second)
                    self.registers[first] = self.stamp
            elif operation == ord("L"):
                # The count of the inputs stands at `second`, and their registers after it.
                for index in range(self.code[second]):
                    self.memo.arguments[index] = self.registers[self.code[second + 1 + index]]
                found: Int = self.memo.find(first, self.code[second])
                self.registers[self.code[at + 3]] = self.memo.values[found]
            else:
                value: Int = _calculated(operation, self.registers[first], self.registers[second])
                self.registers[self.code[at + 3]] = value
            at = self.code[at + 4]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _calculated(operation: Int, left: Int, right: Int) -> Int:
    if operation == ord("+"):
        return left + right
    if operation == ord("-"):
        return left - right
    if operation == ord("*"):
        return left * right
    if operation == ord("m"):
        return min(left, right)
    if operation == ord("M"):
        return max(left, right)
    if operation == ord("/"):
        return left // right if left >= 0 else -1 - (-1 - left) // right
    if operation == ord("%"):
        return left % right if left >= 0 else right - 1 - (-1 - left) % right
    if operation == ord("G"):
        left = max(left, -left)
        while right:
            left, right = right, left % right
    return left
