"""Explore a program breadth first. States are numbered as they are found, and each choice becomes a row.

A choice takes one enabled command from each part of a synchronisation, and its entries take one outcome from each of
those. In both, the last part changes fastest. Entries stand as they are found: `native/merging.py` sorts them.
"""

from typing import Any

import cython
import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.native._commands import Commands
from ltlcert.native._table import Longs, Memo, Table, enlarged
from ltlcert.native._types import Flag, Int, IntBuffer, LongTable, WordBuffer, WordView, poll


@cython.final
@cython.cclass
class Explorer:
    """`host` multiplies and adds numbers by their ids, of which 0 and 1 stand for themselves. It also hears of progress
    and of faults.

    A row is a record of `row_width` numbers: its first entry, its action, and what it earns of each reward. A state's
    record has its first row, and its own rewards. Action 0 has no name, and -1 is the self-loop of a deadlock.

    One that `is_guided` expands the states that it is told to. It lists the action of each choice in `offered`, and
    makes rows only of the choices whose places are `wanted`.
    """

    commands: Commands
    states: Table
    arithmetic: Memo
    host: Any
    synchronisations: LongTable
    reward_code: LongTable
    stop_code: Int
    depth_register: Int
    rewards: Int
    reward: Int
    width: Int
    # What has been built.
    state_records: IntBuffer
    row_records: IntBuffer
    target: IntBuffer
    probability_id: IntBuffer
    row_end: Int
    entries: Int
    settled: Int
    # The enabled commands of one synchronisation, by part, each with its outcomes and what it earns.
    enabled: IntBuffer
    first_enabled: IntBuffer
    first_outcome: IntBuffer
    earned: IntBuffer
    # For each part: the chosen command, its next outcome, and the chance and the successor up to there.
    chosen: IntBuffer
    outcome: IntBuffer
    chance: IntBuffer
    successor: WordBuffer
    is_guided: Flag
    offered: Longs
    wanted: Longs
    taken: Int

    def __init__(self, tables: Any, host: Any) -> None:
        self.commands, self.states, self.host = Commands(tables, host), Table(tables.width), host
        self.arithmetic = Memo([host.multiply, host.add], 2)
        self.synchronisations, self.reward_code = tables.synchronisations, tables.reward_code
        self.stop_code, self.depth_register = tables.stop_code, tables.depth_register
        self.width, self.rewards, self.reward = tables.width, tables.reward_code.shape[1], -1
        self.state_records = np.empty(64 * (1 + self.rewards), np.int32)
        self.row_records = np.empty(64 * (2 + self.rewards), np.int32)
        self.target, self.probability_id = np.empty((2, 64), np.int32)
        self.row_end = self.entries = self.settled = 0
        self.is_guided, self.offered, self.wanted, self.taken = False, Longs(), Longs(), 0
        most: Int = len(tables.commands) + 1
        self.enabled, self.first_enabled, self.first_outcome = np.empty((3, most), np.int32)
        self.chosen, self.outcome, self.chance = np.ones((3, most), np.int32)
        self.earned, self.successor = (
            np.empty(most * self.rewards + 1, np.int32),
            np.empty(most * self.width, np.uint64),
        )

    def doing(self) -> tuple[list[int], int, int]:
        """The values of the variables, and the command and the reward that are being worked out, or -1."""
        return self.commands.machine.values(len(self.commands.fields)), self.commands.current, self.reward

    def explore(self, starts: WordView) -> tuple[Array, Array, Array, Array, Array]:
        """The packed states, the records of the states and of the rows, and the entries' targets and chances."""
        state: Int = 0
        level_end: Int = 0
        self.add_starts(starts)
        with cython.nogil:
            self.commands.machine.registers[self.depth_register] = -1
            while True:
                if state == level_end:
                    self._settle()
                    level_end = self.states.count
                    self.commands.machine.registers[self.depth_register] += 1
                if state == level_end:
                    break
                if state % 1024 == 0:
                    self._pause(state)
                self._expand(state)
                state += 1
        return self.built()

    def add_starts(self, starts: WordView) -> None:
        with cython.nogil:
            for start in range(len(starts) // self.width):
                at: Int = self.states.stage()
                for index in range(self.width):
                    self.states.words[at + index] = starts[start * self.width + index]
                self.states.settle(at)

    def built(self) -> tuple[Array, Array, Array, Array, Array]:
        state: Int = self.states.count
        return (
            np.asarray(self.states.words)[: state * self.width].reshape(state, self.width),
            np.asarray(self.state_records)[: state * (1 + self.rewards)].reshape(state, 1 + self.rewards),
            np.asarray(self.row_records)[: self.row_end].reshape(-1, 2 + self.rewards),
            np.asarray(self.target)[: self.entries],
            np.asarray(self.probability_id)[: self.entries],
        )

    @cython.cfunc
    @cython.exceptval(-1)
    def expand_wanted(self, state: Int, depth: Int) -> Int:
        if len(self.state_records) < (state + 1) * (1 + self.rewards) or state % 1024 == 0:
            self._pause(state)
        self.commands.machine.registers[self.depth_register] = depth
        self.offered.count = self.taken = 0
        self._expand(state)
        return self._settle()

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def first_entry(self, row: Int) -> Int:
        record: Int = row * (2 + self.rewards)
        return self.entries if record == self.row_end else self.row_records[record]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def enter(self, state: Int) -> Int:
        """Give the machine the variables of the state."""
        for index in range(self.width):
            self.commands.state[index] = self.successor[index] = self.states.words[state * self.width + index]
        return self.commands.unpack()

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _pause(self, state: Int) -> Int:
        """Make room for the next states, and let Ctrl-C and the limits act."""
        self.host.progress(self.states.count, self.entries)
        used: Int = (self.states.count if self.is_guided else state) * (1 + self.rewards)
        while len(self.state_records) < (state + 1024) * (1 + self.rewards):
            self.state_records = enlarged(np.asarray(self.state_records), min(len(self.state_records), used))
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _expand(self, state: Int) -> Int:
        self.enter(state)
        self.commands.current = -1
        record: Int = state * (1 + self.rewards)
        first_row: Int = self.row_end
        self.state_records[record] = first_row // (2 + self.rewards)
        is_stopped: Int = self.commands.result(self.stop_code, 0)
        for reward in range(self.rewards):
            self.reward = reward
            entry: Int = -1 if is_stopped else self.reward_code[len(self.reward_code) - 1, reward]
            self.state_records[record + 1 + reward] = self.commands.result(entry, 0)
        self.reward = -1
        count: Int = 0 if is_stopped else self.commands.find_candidates()
        first: Int = 0
        while first < count and not (self.taken and self.taken == self.wanted.count):
            synchronisation: Int = self.commands.commands[self.commands.candidates[first], 0]
            parts: Int = 0
            last: Int = first
            while last < count and self.commands.commands[self.commands.candidates[last], 0] == synchronisation:
                parts += self.commands.commands[self.commands.candidates[last], 1] == parts
                last += 1
            if parts == self.synchronisations[synchronisation, 1] and self._enable(first, last, parts):
                self._add_choices(synchronisation, parts)
            first = last
        is_stuck: Flag = self.offered.count == 0 if self.is_guided else self.row_end == first_row
        if is_stuck and self._is_wanted(0 if is_stopped else -1):
            self._add_row(0 if is_stopped else -1)
            at: Int = self._add_entry(1)
            for index in range(self.width):
                self.states.words[at + index] = self.successor[index]
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _enable(self, first: Int, last: Int, parts: Int) -> Int:
        """Whether each part has an enabled command among these candidates. If so, work out what those do."""
        count: Int = 0
        part: Int = 0
        for candidate in range(first, last):
            command: Int = self.commands.candidates[candidate]
            if self.commands.commands[command, 1] > part:
                return 0
            if self.commands.is_enabled(command):
                if self.commands.commands[command, 1] == part:
                    self.first_enabled[part] = count
                    part += 1
                self.enabled[count] = command
                count += 1
        if part < parts:
            return 0
        self.first_enabled[parts], self.first_outcome[0] = count, 0
        if self.is_guided and self.taken == self.wanted.count:
            return 1
        for index in range(count):
            self.first_outcome[index + 1] = self.commands.add_outcomes(self.enabled[index], self.first_outcome[index])
            for reward in range(self.rewards):
                self.reward = reward
                entry: Int = self.reward_code[self.enabled[index], reward]
                self.earned[index * self.rewards + reward] = self.commands.result(entry, 0)
            self.reward = -1
        return 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _add_choices(self, synchronisation: Int, parts: Int) -> Int:
        for part in range(parts):
            self.chosen[part] = self.first_enabled[part]
        turning: Int = 0
        while turning >= 0:
            if self._is_wanted(self.synchronisations[synchronisation, 0]):
                self._add_choice(synchronisation, parts)
            turning = parts - 1
            while turning >= 0 and self.chosen[turning] + 1 == self.first_enabled[turning + 1]:
                self.chosen[turning] = self.first_enabled[turning]
                turning -= 1
            if turning >= 0:
                self.chosen[turning] += 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _is_wanted(self, action: Int) -> Int:
        """Whether the next choice, which has this action, becomes a row."""
        if not self.is_guided:
            return 1
        self.offered.append(action)
        if self.taken == self.wanted.count or self.wanted.items[self.taken] >= self.offered.count:
            return 0
        self.taken += 1
        return 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _add_choice(self, synchronisation: Int, parts: Int) -> Int:
        if self.synchronisations[synchronisation, 2]:
            self._check_writes(parts)
        record: Int = self._add_row(self.synchronisations[synchronisation, 0])
        for reward in range(self.rewards):
            total: Int = 0
            for part in range(parts):
                more: Int = self.earned[self.chosen[part] * self.rewards + reward]
                total = self.arithmetic.of_pair(1, total, more) if total and more else total + more
            self.row_records[record + 2 + reward] = total
        return self._add_entries(parts)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _add_entries(self, parts: Int) -> Int:
        width: Int = self.width
        part: Int = 0
        self.outcome[0] = self.first_outcome[self.chosen[0]]
        while part >= 0:
            outcome: Int = self.outcome[part]
            if outcome == self.first_outcome[self.chosen[part] + 1]:
                part -= 1
                continue
            self.outcome[part] += 1
            before: Int = self.chance[part]
            chance: Int = self.commands.chances[outcome]
            chance = self.arithmetic.of_pair(0, before, chance) if before > 1 and chance > 1 else before * chance
            if part + 1 == parts:
                at: Int = self._add_entry(chance)
                for index in range(width):
                    flips = self.commands.flips[outcome * width + index]
                    self.states.words[at + index] = self.successor[part * width + index] ^ flips
                self.states.expect(at)
            else:
                for index in range(part * width, part * width + width):
                    flips = self.commands.flips[(outcome - part) * width + index]
                    self.successor[index + width] = self.successor[index] ^ flips
                part += 1
                self.chance[part], self.outcome[part] = chance, self.first_outcome[self.chosen[part]]
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _check_writes(self, parts: Int) -> Int:
        """No two of the chosen commands may write one variable."""
        for part in range(1, parts):
            for earlier in range(part):
                one, other = self.chosen[earlier], self.chosen[part]
                for first in range(self.first_outcome[one], self.first_outcome[one + 1]):
                    for second in range(self.first_outcome[other], self.first_outcome[other + 1]):
                        self._check_pair(one, first, other, second)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _check_pair(self, one: Int, first: Int, other: Int, second: Int) -> Int:
        branch: Int = self.commands.outcomes[first]
        other_branch: Int = self.commands.outcomes[second]
        for index in range(self.width):
            written = self.commands.written[branch * self.width + index]
            if written & self.commands.written[other_branch * self.width + index]:
                with cython.gil:
                    self.commands.current = self.enabled[other]
                    branch -= self.commands.commands[self.enabled[one], 4]
                    other_branch -= self.commands.commands[self.enabled[other], 4]
                    raise self.host.clash(self.enabled[one], branch, other_branch)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _add_row(self, action: Int) -> Int:
        """Start a row that earns nothing, and return where its record is."""
        record: Int = self.row_end
        if record == len(self.row_records):
            self._enlarge()
        self.row_records[record], self.row_records[record + 1] = self.entries, action
        for reward in range(self.rewards):
            self.row_records[record + 2 + reward] = 0
        self.row_end += 2 + self.rewards
        return record

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _add_entry(self, chance: Int) -> Int:
        """Add an entry, and return where its successor is to be staged."""
        if self.entries - self.settled == 128:
            self._settle()
        if self.entries == len(self.target):
            self._enlarge()
        poll(self.entries)
        self.probability_id[self.entries] = chance
        self.entries += 1
        return self.states.stage()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _settle(self) -> Int:
        at: Int = self.states.count * self.width
        for entry in range(self.settled, self.entries):
            self.target[entry] = self.states.settle(at + (entry - self.settled) * self.width)
        self.settled = self.entries
        return 0

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _enlarge(self) -> Int:
        self.host.progress(self.states.count, self.entries)
        if self.row_end == len(self.row_records):
            self.row_records = enlarged(np.asarray(self.row_records), self.row_end)
        if self.entries == len(self.target):
            self.target = enlarged(np.asarray(self.target), self.entries)
            self.probability_id = enlarged(np.asarray(self.probability_id), self.entries)
        return 0
