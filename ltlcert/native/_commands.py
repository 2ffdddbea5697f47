"""What the commands of a program do in one state. `languages/builder/compiled.py` explains the tables."""

from typing import Any

import cython
import numpy as np

from ltlcert.native._types import (
    Int,
    IntBuffer,
    LongTable,
    Word,
    WordBuffer,
    WordView,
    as_signed,
    lowest_bit,
    wide,
    word,
)
from ltlcert.native.machine import Machine


@cython.final
@cython.cclass
class Commands:
    """An *outcome* is a branch of positive chance: the id of that chance, and the bits of the state that it flips.

    `faults` is told of an update that leaves its range. `current` is the command that is being run.
    """

    machine: Machine
    faults: Any
    width: Int
    current: Int
    fields: LongTable
    blocks: LongTable
    tests: LongTable
    passing: WordView
    commands: LongTable
    branches: LongTable
    assignments: LongTable
    written: WordView
    constants: WordView
    state: WordBuffer
    candidates: IntBuffer
    chances: IntBuffer
    flips: WordBuffer
    outcomes: IntBuffer

    def __init__(self, tables: Any, faults: Any) -> None:
        self.machine, self.faults, self.width, self.current = Machine(*tables.code), faults, tables.width, -1
        self.fields = tables.fields
        self.blocks, self.tests, self.passing = tables.index
        self.commands, self.branches, self.assignments = tables.commands, tables.branches, tables.assignments
        self.written, self.constants = tables.written, tables.constants
        self.state, self.candidates = np.empty(self.width, np.uint64), np.empty(len(self.commands), np.int32)
        self.chances, self.outcomes = np.empty((2, len(self.branches)), np.int32)
        self.flips = np.empty(len(self.branches) * self.width, np.uint64)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def unpack(self) -> Int:
        """Give the machine the variables of `state`."""
        for variable in range(len(self.fields)):
            bits: Word = word(self.state[self.fields[variable, 0]]) >> wide(self.fields[variable, 1])
            self.machine.registers[variable] = as_signed(
                (bits & word(self.fields[variable, 2])) + word(self.fields[variable, 3])
            )
        self.machine.stamp += 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def find_candidates(self) -> Int:
        """List the commands that pass the index, and return their count."""
        count: Int = 0
        for block in range(len(self.blocks) - 1):
            left: Word = word(self.blocks[block, 1])
            for test in range(self.blocks[block, 0], self.blocks[block + 1, 0]):
                value: Int = self.machine.registers[self.tests[test, 0]]
                value = min(max(value, self.tests[test, 1]), self.tests[test, 2])
                left &= word(self.passing[value - self.tests[test, 1] + self.tests[test, 3]])
                if not left:
                    break
            while left:
                self.candidates[count] = 64 * block + lowest_bit(left)
                count += 1
                left &= left - 1
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def result(self, entry: Int, absent: Int) -> Int:
        """What some code gives that is never negative, or `absent` if there is no code."""
        if entry < 0:
            return absent
        register: Int = self.machine.run(entry)
        return self.machine.registers[register]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def is_enabled(self, command: Int) -> Int:
        self.current = command
        return self.result(self.commands[command, 2], 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def add_outcomes(self, command: Int, count: Int) -> Int:
        """List the command's outcomes after the first `count`, and return the new count."""
        self.current = command
        self.result(self.commands[command, 3], 0)
        for branch in range(self.commands[command, 4], self.commands[command + 1, 4]):
            chance: Int = self.machine.registers[self.branches[branch, 0]]
            if not chance:
                continue
            at: Int = count * self.width
            for index in range(self.width):
                mask: Int = branch * self.width + index
                self.flips[at + index] = (self.state[index] & self.written[mask]) ^ self.constants[mask]
            for assignment in range(self.branches[branch, 1], self.branches[branch + 1, 1]):
                variable: Int = self.assignments[assignment, 0]
                register: Int = self.machine.run(self.assignments[assignment, 1])
                value: Int = self.machine.registers[register]
                if not self.fields[variable, 3] <= value <= self.fields[variable, 4]:
                    self._leave_range(branch, variable)
                bits: Word = word(word(value) - word(self.fields[variable, 3])) << wide(self.fields[variable, 1])
                self.flips[at + self.fields[variable, 0]] ^= bits
            self.chances[count], self.outcomes[count] = chance, branch
            count += 1
        return count

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _leave_range(self, branch: Int, variable: Int) -> Int:
        raise self.faults.out_of_range(branch - self.commands[self.current, 4], variable)
