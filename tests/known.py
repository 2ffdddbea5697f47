"""Shared examples, and closed forms from outside the code under test."""

import json
from fractions import Fraction
from math import comb
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

PUSH = ("hall", "push", "room")
HIT = "<Eventually [S = hall, A = push], Next [S = room]>"
MISS = "<Eventually [S = hall, A = push], Next [S != room]>"

EVERY_STATEMENT = f"""start hall const n = 3 set inside = {{room}}
goal hit = <Eventually [S = hall, A = push], Next [S in inside]> goal miss = {MISS}
goal bet(x, k) = <[A = x], exactly k of n (hit else miss)>
family probe(r in 0..n-1) = bet(push, r) | bet(wait, r + 1)
check max repeat 2 (hit | [not lit or false]) >= 0.4 check min probe
check specific hit to (hall, push, room) everywhere check probes probe for (hall, push, room) delta 1/20 width <= 0.5
check certified (hall, push, room) trials n delta 0 check certified (hall, push, room) using probe delta 0.1
check bounded hit delta 0 check rationalized probe for (hall, push, room) delta 0 gamma 0.5
check amplified hit delta 0.5 check assured hit > 0 trials 4 delta 0.1"""


def cases(name):
    return json.loads((ROOT / "tests" / "cases" / f"{name}.json").read_text(encoding="utf-8"))


def door(p=Fraction(2, 5)):
    return {
        "hall": {"push": {"room": p, "hall": 1 - p}, "wait": {"hall": 1}},
        "room": {"push": {"hall": 1}, "wait": {"room": 1}},
    }


def binomial(n, k, p):
    return comb(n, k) * p**k * (1 - p) ** (n - k)


def probe_family(n, kinds=("exactly", "exactly")):
    count = f"{{}} of {n} ({HIT} else {MISS})"
    bets = f"<[A = push], {kinds[0]} {count}> | <[A = wait], {kinds[1]} {count}>"
    return {f"probe({r})": bets.format(r, r + 1) for r in range(n)}


def upper_threshold(n, r, delta):
    return Fraction(r + 1) / (n + 1 - delta * (n - r)) if r < n else Fraction(1)


def lower_threshold(n, r, delta):
    return (r + 1) * (1 - delta) / (n + 1 - (r + 1) * delta)
