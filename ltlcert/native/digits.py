"""Loops on long numbers whose base is a prime below 2²⁸: see `solve/linear/digits.py`.

A sum of products is kept below 2⁶³, and is split by a float quotient. That may miss the nearest one, but the remainder
is then computed in integers, so the split is always exact, and the remainder is at most 2¹¹ beyond half the base.
"""

import cython
import numpy as np

from ltlcert.base.arrays import Floats
from ltlcert.native._types import (
    Flag,
    FloatBuffer,
    FloatView,
    Int,
    IntBuffer,
    IntTable,
    IntView,
    LongBuffer,
    LongView,
    poll,
    wide,
)

# Adding this and taking it away rounds a float below 2⁵¹ to a whole number.
_ROUNDER = cython.declare(cython.double, 1.5 * 2.0**52)
_MANY_BITS = cython.declare(cython.longlong, 2**34)
# So many products of two remainders can be added up.
_SAFE_TERMS = cython.declare(cython.longlong, 256)
# So many products of a digit with the difference of two can be, beside one of two digits.
_SAFE_DIFFERENCES = cython.declare(cython.longlong, 64)
# So many products of a digit with a sum of three add up to less than 2⁶¹.
_SAFE_RISES = cython.declare(cython.longlong, 12)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest(value: float) -> Int:
    return cython.cast(cython.longlong, (value + _ROUNDER) - _ROUNDER)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _remainder(total: Int, base: Int, inverse: float) -> Int:
    return total - _nearest(total * inverse) * base


def advantages(
    first_entry: IntView,
    target: IntView,
    row_state: IntView,
    first_digit: LongView,
    length: IntView,
    coefficient: IntView,
    has_reward: Flag,
    base: Int,
    unit: FloatView,
    values: IntTable,
    bonus: IntView,
    rows: IntView,
) -> Floats:
    """For each of the rows, Σ coefficient·(value of the target − value of the state + bonus), scaled by `unit`.

    If it `has_reward`, a row has one more coefficient, which multiplies the last line of `values`.
    The sum is exact. Its float has the right sign, and is 0 only if the sum is. It is at least 1e-280 otherwise.
    """
    result: FloatBuffer = np.empty(len(rows))
    inverse, count, steps = 1.0 / base, wide(values.shape[1]), wide(0)
    sums: LongBuffer = np.zeros(count + np.max(length) + 1, np.int64)
    with cython.nogil:
        for index in range(len(rows)):
            row = rows[index]
            state, places, at, terms = row_state[row], count + wide(length[row]) - 1, wide(first_digit[row]), 0
            for entry in range(first_entry[row], first_entry[row + 1] + has_reward):
                for shift in range(length[row]):
                    factor = wide(coefficient[at])
                    at, terms, steps = at + 1, terms + 1, steps + 1
                    poll(steps)
                    if entry == first_entry[row + 1]:
                        for place in range(count):
                            sums[shift + place] += factor * wide(values[values.shape[0] - 1, place])
                    else:
                        successor = target[entry]
                        for place in range(count):
                            rise = wide(values[successor, place]) - wide(values[state, place]) + wide(bonus[place])
                            sums[shift + place] += factor * rise
                    if terms == _SAFE_RISES:
                        terms = 0
                        for place in range(places - 1, -1, -1):
                            carry = _nearest(wide(sums[place]) * inverse)
                            sums[place] -= carry * base
                            sums[place + 1] += carry
            # No sum reaches 2⁶¹, so those that follow cannot outweigh half of a leading part of 2³⁴.
            place, leading = places, wide(sums[places])
            while place and -_MANY_BITS < leading < _MANY_BITS:
                place -= 1
                leading = leading * base + wide(sums[place])
            size = 0.0
            for lower in range(max(0, place - 3), place):
                size = (size + wide(sums[lower])) * inverse
            size = (size + leading) * unit[places - place] if places - place < len(unit) else 0.0
            result[index] = max(size, 1e-280) if leading > 0 else min(size, -1e-280) if leading < 0 else 0.0
            for place in range(places + 1):
                sums[place] = 0
    return np.asarray(result)


def add_correction(
    first: IntView,
    diagonal: IntView,
    column: IntView,
    rate: FloatView,
    leak: FloatView,
    gain: FloatView,
    order: IntView,
    base: Int,
    unit: FloatView,
    values: IntTable,
) -> bool:
    """Substitute back in long numbers, and add the result to `values`. False if it is wildly large.

    Each state starts from the long number of its likeliest successor, so floats only ever hold differences.
    """
    size, count = len(order), wide(values.shape[1])
    # The last line stays 0, and is where a leak leads.
    change: IntTable = np.zeros((size + 1, count), np.int32)
    half = base // 2
    is_tame: Flag = True
    with cython.nogil:
        for state in range(size - 1, -1, -1):
            poll(state)
            anchor, likeliest = wide(size), leak[state]
            for cell in range(diagonal[state] + 1, first[state + 1]):
                if rate[cell] > likeliest:
                    anchor, likeliest = wide(column[cell]), rate[cell]
            rest = gain[state] + leak[state] * _difference(change, size, anchor, base, unit)
            for cell in range(diagonal[state] + 1, first[state + 1]):
                if column[cell] != anchor and rate[cell] != 0:
                    rest += rate[cell] * _difference(change, wide(column[cell]), anchor, base, unit)
            is_tame = -4 * unit[1] < rest < 4 * unit[1] and -4 < change[anchor, count - 1] < 4
            if not is_tame:
                break
            for place in range(count - 1, -1, -1):
                digit = wide(0)
                if 2 * rest > unit[count - place] or -2 * rest > unit[count - place]:
                    digit = _nearest(rest / unit[count - place])
                    rest -= digit * unit[count - place]
                change[state, place] = digit + change[anchor, place]
            carry = value_carry = wide(0)
            for place in range(count):
                digit = wide(change[state, place]) + carry
                carry = wide(digit > half) - wide(digit < -half)
                change[state, place] = digit - carry * base
                digit = wide(values[order[state], place]) + wide(change[state, place]) + value_carry
                value_carry = wide(digit > half) - wide(digit < -half)
                values[order[state], place] = digit - value_carry * base
    return bool(is_tame)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _difference(values: IntTable, one: Int, other: Int, base: Int, unit: FloatView) -> float:
    count = wide(values.shape[1])
    place, leading = count, wide(0)
    while place and -_MANY_BITS < leading < _MANY_BITS:
        place -= 1
        leading = leading * base + wide(values[one, place]) - wide(values[other, place])
    rest = (wide(values[one, place - 1]) - wide(values[other, place - 1])) * unit[count - place + 1] if place else 0.0
    return leading * unit[count - place] + rest


def factor_modulo(
    first: IntView,
    diagonal: IntView,
    column: IntView,
    prime: Int,
    rate: IntBuffer,
    leak: IntBuffer,
    start: Int,
    stop: Int,
) -> bool:
    """As `factor_floats`, modulo a prime. A whole line is divided by its pivot, whose inverse is kept. False if 0."""
    line: LongBuffer = np.zeros(len(leak), np.int64)
    inverse, total = 1.0 / prime, wide(1)
    with cython.nogil:
        for state in range(start, stop):
            poll(state)
            for cell in range(first[state], first[state + 1]):
                line[column[cell]] = rate[cell]
            lost = wide(leak[state])
            for cell in range(first[state], diagonal[state]):
                pivot = column[cell]
                share = _remainder(wide(line[pivot]), prime, inverse)
                rate[cell] = share
                lost = _remainder(lost + share * wide(leak[pivot]), prime, inverse)
                for other in range(wide(diagonal[pivot]) + 1, wide(first[pivot + 1])):
                    line[column[other]] += share * wide(rate[other])
                if (wide(cell) - wide(first[state]) + 1) % _SAFE_TERMS == 0:
                    for other in range(cell, first[state + 1]):
                        line[column[other]] = _remainder(wide(line[column[other]]), prime, inverse)
            total = lost
            for cell in range(diagonal[state] + 1, first[state + 1]):
                rate[cell] = _remainder(wide(line[column[cell]]), prime, inverse)
                total += wide(rate[cell])
            total = _remainder(total, prime, inverse)
            if total == 0:
                break
            # By Fermat's little theorem.
            reciprocal, square, power = wide(1), total, prime - 2
            while power:
                if power & 1:
                    reciprocal = _remainder(reciprocal * square, prime, inverse)
                square, power = _remainder(square * square, prime, inverse), power >> 1
            for cell in range(first[state], first[state + 1]):
                rate[cell] = _remainder(wide(rate[cell]) * reciprocal, prime, inverse)
            rate[diagonal[state]], leak[state] = reciprocal, _remainder(lost * reciprocal, prime, inverse)
    return bool(total)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(
    total: Int, column: IntView, rate: IntView, vector: IntView, start: Int, stop: Int, prime: Int, inverse: float
) -> Int:
    while stop - start > _SAFE_TERMS:
        for cell in range(start, start + _SAFE_TERMS):
            total += wide(rate[cell]) * wide(vector[column[cell]])
        total, start = _remainder(total, prime, inverse), start + _SAFE_TERMS
    for cell in range(start, stop):
        total += wide(rate[cell]) * wide(vector[column[cell]])
    return _remainder(total, prime, inverse)


def lift(
    first: IntView,
    diagonal: IntView,
    column: IntView,
    rate: IntView,
    first_entry: IntView,
    target: IntView,
    first_digit: LongView,
    first_place: IntView,
    coefficient: IntView,
    has_reward: Flag,
    prime: Int,
    residual: LongBuffer,
    digits: IntTable,
) -> bool:
    """Fill each line of `digits` with the next digit of every value. Those of the inputs, the last ones, are given.

    `residual` has the digits of what each equation still misses, and one spare place. Each step divides it by the
    prime. False if that leaves a remainder, which would mean that the factorization is wrong.
    """
    size = len(diagonal)
    vector: IntBuffer = np.zeros(digits.shape[1], np.int32)
    inverse, missed, steps = 1.0 / prime, wide(0), wide(0)
    with cython.nogil:
        for step in range(digits.shape[0]):
            has_input: Flag = False
            for state in range(size, len(vector)):
                vector[state] = digits[step, state]
                has_input |= vector[state] != 0
            reward_unit = wide(vector[len(vector) - 1]) if has_reward else wide(0)
            for state in range(size):
                total = wide(residual[first_place[state]])
                if has_input:
                    at, length = wide(first_digit[state]), wide(first_place[state + 1] - first_place[state]) - 1
                    for entry in range(first_entry[state], first_entry[state + 1]):
                        if target[entry] >= size:
                            total = _remainder(
                                total + wide(coefficient[at]) * wide(vector[target[entry]]), prime, inverse
                            )
                        at += length
                    if reward_unit:
                        total += wide(coefficient[at]) * reward_unit
                total = _remainder(total, prime, inverse) * wide(rate[diagonal[state]])
                start, stop = wide(first[state]), wide(diagonal[state])
                vector[state] = _dot(total, column, rate, vector, start, stop, prime, inverse)
            for state in range(size - 1, -1, -1):
                start, stop = wide(diagonal[state]) + 1, wide(first[state + 1])
                vector[state] = _dot(wide(vector[state]), column, rate, vector, start, stop, prime, inverse)
            for state in range(size):
                steps += 1
                poll(steps)
                digit, at = wide(vector[state]), wide(first_digit[state])
                digits[step, state] = digit
                start, stop = wide(first_entry[state]), wide(first_entry[state + 1])
                lowest, top = wide(first_place[state]), wide(first_place[state + 1]) - 1
                if reward_unit:
                    for place in range(top - lowest):
                        earned = wide(coefficient[at + (stop - start) * (top - lowest) + place])
                        residual[lowest + place] += earned * reward_unit
                # The commonest case by far, with its sum in a register.
                if top == lowest + 1 and stop - start <= _SAFE_DIFFERENCES:
                    total = wide(residual[lowest])
                    for entry in range(start, stop):
                        total += wide(coefficient[at + entry - start]) * (wide(vector[target[entry]]) - digit)
                    carry = _nearest(total * inverse)
                    missed |= total - carry * prime
                    residual[lowest] = carry
                    continue
                for entry in range(start, stop):
                    rise = wide(vector[target[entry]]) - digit
                    for place in range(top - lowest):
                        residual[lowest + place] += wide(coefficient[at + place]) * rise
                    at += top - lowest
                    if (stop - 1 - entry) % _SAFE_DIFFERENCES == 0:
                        for place in range(lowest, top):
                            carry = _nearest(wide(residual[place]) * inverse)
                            residual[place] -= carry * prime
                            residual[place + 1] += carry
                missed |= wide(residual[lowest])
                for place in range(lowest, top):
                    residual[place] = residual[place + 1]
                residual[top] = 0
    return bool(missed == 0)
