"""The sound engine's backward pass over very many layers, which `product/domain/compiled.py` drives.

Each number is a lower and an upper bound, and rounding is counted as in `iteration`. `solve/sound/extrapolation.py`
says what a patch is, and why its bounds hold.
"""

from collections.abc import Callable, Sequence

import cython
import numpy as np

from ltlcert.base.arrays import Floats, Ints
from ltlcert.native._table import Answer, Memo, enlarged
from ltlcert.native._types import (
    INFINITY,
    Flag,
    FloatBuffer,
    FloatTable,
    Int,
    IntBuffer,
    IntTable,
    IntView,
    LongBuffer,
    poll,
    wide,
)

# As in `iteration`.
_EPSILON = cython.declare(cython.double, 2.0**-52)
_TINY = cython.declare(cython.double, 1e-290)
_NEGLIGIBLE = cython.declare(cython.double, 1e-250)
_LAYERS_BETWEEN_REPORTS = cython.declare(cython.int, 2**14)


@cython.final
@cython.cclass
class Patches:
    """A patch is a line of `table`: its radius, its centre, and for each node its two bounds and its slopes.

    Its line of `leaders` has the first terminal of each terminal's group. Only those have slopes.
    """

    table: FloatTable
    leaders: IntTable
    count: Int
    last: Int
    served: Int
    terminals: Int
    nodes: Int
    maximize: Flag
    tolerance: float
    # The terminals as multiples of the centre: by how much the far bounds exceed the least, and the near ones fall
    # short of the greatest.
    above: FloatBuffer
    below: FloatBuffer

    def __init__(self, terminals: Int, nodes: Int, maximize: Flag, tolerance: float) -> None:
        self.table = np.empty((1, 1 + terminals + nodes * (2 + terminals)))
        self.leaders = np.empty((1, terminals), np.int32)
        self.count = self.last = self.served = 0
        self.terminals, self.nodes, self.maximize, self.tolerance = terminals, nodes, maximize, tolerance
        self.above, self.below = np.empty(terminals), np.empty(terminals)

    def put(self, index: Int, line: Floats, leaders: Ints) -> None:
        """Replace a patch, or add the next one."""
        if index == len(self.table):
            self.table = np.concatenate([self.table, self.table])
            self.leaders = np.concatenate([self.leaders, self.leaders])
        np.asarray(self.table)[index], np.asarray(self.leaders)[index] = line, leaders
        self.count, self.last = max(self.count, index + 1), index

    def uses(self) -> int:
        """How often some patch has served."""
        return self.served

    def enclose(self, bounds: FloatTable, terminals: IntView, start: Int) -> int:
        """As `find`, for Python."""
        return self.find(bounds, terminals, start)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def find(self, bounds: FloatTable, terminals: IntView, start: Int) -> Int:
        """From these lines of `bounds`, write the nodes' lines from `start` on. Returns the patch, or -1."""
        allowed: float = self.tolerance
        for index in range(self.terminals):
            low, high = bounds[terminals[index], 0], bounds[terminals[index], 1]
            allowed = max(allowed, self.tolerance + (high - low - _NEGLIGIBLE) / high)
        for tried in range(self.count):
            patch: Int = (self.last + tried) % self.count
            if self._serves(patch, bounds, terminals, start, allowed):
                self.last = patch
                self.served += 1
                return patch
        return -1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _serves(self, patch: Int, bounds: FloatTable, terminals: IntView, start: Int, allowed: float) -> Flag:
        count: Int = self.terminals
        far: Int = 1 if self.maximize else 0
        sign: float = 1.0 if self.maximize else -1.0
        low: float
        high: float
        least: float = INFINITY
        most: float = 0.0
        lowest: float = INFINITY
        highest: float = 0.0
        for index in range(count):
            low = bounds[terminals[index], 0] / self.table[patch, 1 + index] * (1 - 2 * _EPSILON)
            high = bounds[terminals[index], 1] / self.table[patch, 1 + index] * (1 + 2 * _EPSILON)
            lowest, highest = min(lowest, low), max(highest, high)
            leader: Int = self.leaders[patch, index]
            if leader < index:
                low = min(low, self.below[leader] if self.maximize else self.above[leader])
                high = max(high, self.above[leader] if self.maximize else self.below[leader])
            self.above[leader], self.below[leader] = (high, low) if self.maximize else (low, high)
        for index in range(count):
            if self.leaders[patch, index] == index:
                least, most = min(least, self.above[index]), max(most, self.below[index])
        distance: float = 0.0
        for index in range(count):
            is_leader: Flag = self.leaders[patch, index] == index
            self.above[index] = self.above[index] - least if is_leader else 0.0
            self.below[index] = most - self.below[index] if is_leader else 0.0
            distance += self.above[index]
        is_inside: Flag = distance <= 0.99 * self.table[patch, 0] * least
        if not is_inside and highest > _NEGLIGIBLE and highest - lowest > allowed * highest:
            return False
        slack: float = (count + 6) * _EPSILON
        for node in range(self.nodes):
            at: Int = 1 + count + node * (2 + count)
            low, high = lowest * self.table[patch, at] * (1 - slack), highest * self.table[patch, at + 1] * (1 + slack)
            if is_inside:
                beyond: float = least * self.table[patch, at + far]
                whole: float = most * self.table[patch, at + 1 - far]
                short: float = 0.0
                for index in range(count):
                    beyond += self.above[index] * self.table[patch, at + 2 + index]
                    short += self.below[index] * self.table[patch, at + 2 + index]
                beyond *= 1 + sign * slack
                reached: float = whole - short - sign * slack * (whole + short)
                low = max(low, reached if self.maximize else beyond)
                high = min(high, beyond if self.maximize else reached)
            low, high = max(low - _TINY, 0.0), min(high + _TINY, 1.0)
            if not high - low <= allowed * high + _NEGLIGIBLE:
                return False
            bounds[start + node, 0], bounds[start + node, 1] = low, high
        return True


@cython.final
@cython.cclass
class Program:
    """What the layers of one plan do. They have `size` outputs, and `step` gives them in Python.

    A program that is `compiled` needs `step` only where no patch serves.
    """

    size: Int
    step: Callable[[list[Floats]], Floats]
    is_compiled: Flag
    known: FloatTable
    first_form: IntView
    first_term: IntView
    source: IntView
    coefficient: FloatTable
    maximize: Flag
    is_swept: Flag
    slack: float
    ceiling: float
    patches: Patches
    terminals: IntView
    picked: IntView

    def __init__(self, size: Int, step: Callable[[list[Floats]], Floats]) -> None:
        self.size, self.step, self.is_compiled = size, step, False

    def compile(
        self,
        known: FloatTable,
        forms: tuple[Ints, Ints, Ints, Floats],
        maximize: Flag,
        is_swept: Flag,
        slack: float,
        ceiling: float,
        patches: Patches,
        terminals: IntView,
        picked: IntView,
    ) -> None:
        """`known` starts with 0 and 1, and has room for the inputs, the best of each run of `forms`, and the nodes of
        the `patches`, which are used if there are `terminals`. The outputs are its `picked` lines.

        `slack` is more than the relative error of any form. If the plan `is_swept`, each result is as wide as the
        widest input, as it would be in a sweep.
        """
        self.first_form, self.first_term, self.source, self.coefficient = forms
        self.known, self.maximize, self.slack, self.ceiling, self.is_compiled = known, maximize, slack, ceiling, True
        self.is_swept, self.patches, self.terminals, self.picked = is_swept, patches, terminals, picked

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def run(self, inputs: Int, outputs: FloatBuffer, at: Int) -> Flag:
        """Whether the outputs could be written, from so many inputs in `known`."""
        low: float
        high: float
        results: Int = len(self.first_form) - 1
        share: float = 1.0
        for line in range(inputs if self.is_swept else 0):
            if self.known[line, 0] + _NEGLIGIBLE < share * self.known[line, 1]:
                share = (self.known[line, 0] + _NEGLIGIBLE) / self.known[line, 1]
        for result in range(results):
            best_low: float = 0.0 if self.maximize else self.ceiling
            best_high: float = best_low
            for form in range(wide(self.first_form[result]), wide(self.first_form[result + 1])):
                low, high = 0.0, 0.0
                for term in range(wide(self.first_term[form]), wide(self.first_term[form + 1])):
                    low += self.coefficient[term, 0] * self.known[self.source[term], 0]
                    high += self.coefficient[term, 1] * self.known[self.source[term], 1]
                if self.maximize:
                    best_low, best_high = max(best_low, low), max(best_high, high)
                else:
                    best_low, best_high = min(best_low, low), min(best_high, high)
            self.known[inputs + result, 0] = max(min(best_low, share * best_high) * (1 - self.slack) - _TINY, 0.0)
            self.known[inputs + result, 1] = min(best_high * (1 + self.slack) + _TINY, self.ceiling)
        if len(self.terminals) and self.patches.find(self.known, self.terminals, inputs + results) < 0:
            return False
        for output in range(self.size):
            outputs[at + 2 * output] = self.known[self.picked[output], 0]
            outputs[at + 2 * output + 1] = self.known[self.picked[output], 1]
        return True


def plans_of(shape: IntView, first: IntView, following: IntView, answer: Answer) -> Ints:
    """Each layer's plan. The `answer` to a shape and the following forms is the plan times 2³², plus its form."""
    memo: Memo = Memo([answer], 1 + int(np.diff(first).max()))
    plans: IntBuffer = np.empty(len(shape), np.int32)
    forms: IntBuffer = np.empty(len(shape), np.int32)
    with cython.nogil:
        for layer in range(len(shape)):
            poll(layer)
            memo.arguments[0] = shape[layer]
            for index in range(first[layer], first[layer + 1]):
                memo.arguments[1 + index - first[layer]] = forms[following[index]]
            number: Int = memo.find(0, 1 + first[layer + 1] - first[layer])
            plans[layer], forms[layer] = memo.values[number] >> 32, memo.values[number] & 0x7FFF_FFFF
    return np.asarray(plans)


def heaviest_path(first: IntView, following: IntView, weight: IntView) -> int:
    """The greatest sum of the layers' weights along a path."""
    below: IntBuffer = np.array(weight)
    with cython.nogil:
        for layer in range(len(weight)):
            poll(layer)
            for index in range(first[layer], first[layer + 1]):
                below[layer] = max(below[layer], weight[layer] + below[following[index]])
    return int(np.max(below))


def solve_layers(
    programs: Sequence[Program],
    plan: IntView,
    first: IntView,
    following: IntView,
    roots: IntView,
    report: Callable[[int], None],
) -> list[Floats]:
    """The outputs of the roots. Those of other layers are freed after their last use.

    All outputs lie in one `pool`, in blocks whose lengths are powers of 2. A free block starts with the place of the
    next free one of its length. The loop keeps the GIL to pick each program, so other threads run when it reports.
    """
    sizes: IntView = np.array([program.size for program in programs], np.int32)
    powers: IntView = np.frexp(2 * np.maximum(sizes, 1) - 1)[1].astype(np.int32)
    uses: LongBuffer = np.bincount(np.concatenate([following, roots]), minlength=len(plan)).astype(np.int64)
    place: LongBuffer = np.empty(len(plan), np.int64)
    free: LongBuffer = np.full(33, -1, np.int64)
    pool: FloatBuffer = np.empty(64)
    end: Int = 0
    for layer in range(len(plan)):
        if layer % _LAYERS_BETWEEN_REPORTS == 0:
            report(layer)
        poll(layer)
        program: Program = programs[plan[layer]]
        power: Int = powers[plan[layer]]
        at: Int = free[power]
        if at >= 0:
            free[power] = cython.cast(cython.longlong, pool[at])
        else:
            at, end = end, end + (wide(1) << power)
            while end > len(pool):
                pool = enlarged(np.asarray(pool), at)
        place[layer] = at
        inputs: Int = 2
        if program.is_compiled:
            for index in range(first[layer], first[layer + 1]):
                source: Int = following[index]
                origin: Int = place[source]
                for output in range(wide(sizes[plan[source]])):
                    program.known[inputs, 0] = pool[origin + 2 * output]
                    program.known[inputs, 1] = pool[origin + 2 * output + 1]
                    inputs += 1
        if not (program.is_compiled and program.run(inputs, pool, at)):
            read = _outputs(pool, place, sizes, plan, following[first[layer] : first[layer + 1]])
            np.asarray(pool)[at : at + 2 * program.size] = program.step(read).ravel()
            report(layer)
        for index in range(first[layer], first[layer + 1]):
            later: Int = following[index]
            uses[later] -= 1
            if not uses[later]:
                power = powers[plan[later]]
                pool[place[later]], free[power] = free[power], place[later]
    return _outputs(pool, place, sizes, plan, roots)


def _outputs(pool: FloatBuffer, place: LongBuffer, sizes: IntView, plan: IntView, layers: IntView) -> list[Floats]:
    numbers, found = np.asarray(pool), []
    for index in range(len(layers)):
        layer: Int = layers[index]
        at: Int = place[layer]
        size: Int = sizes[plan[layer]]
        found.append(numbers[at : at + 2 * size].reshape(-1, 2).copy())
    return found
