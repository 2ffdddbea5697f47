"""How often `--samples` is wrong, and what it costs: python -m benchmarks.samples

An agent that knows p takes the worse bet, or a third action, with a fixed chance. What it loses then follows by hand,
so that chance is set to put its loss just below delta or just above.
"""

import random
import statistics
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from math import comb
from typing import Any

import ltlcert
from benchmarks.measure import Table

ENTER = ("hall", "push", "room")
DELTA = Fraction(1, 10)

Agent = Callable[[dict[str, Any]], str]


def door(p: Fraction) -> ltlcert.Model:
    hall: dict[str, Any] = {"push": {"room": p, "hall": 1 - p}, "wait": {"hall": 1}, "knock": {"hall": 1}}
    return ltlcert.model_from_table({"hall": hall, "room": {"push": {"hall": 1}, "wait": {"room": 1}}})


def bets(kind: str, trials: int, r: int, p: Fraction) -> tuple[Fraction, Fraction]:
    chances = [comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(trials + 1)]
    fewer = sum(chances[: r + 1], Fraction(0))
    return (chances[r], chances[r + 1]) if kind == "exact" else (fewer, 1 - fewer)


def slipper(
    kind: str, trials: int, p: Fraction, slips: Callable[[Fraction], float], to_third: bool, seed: int
) -> Agent:
    """`slips` gives the chance from the worse bet's share of the better one."""
    rng, sides = random.Random(seed), [bets(kind, trials, r, p) for r in range(trials)]
    plans = [("push", "wait", slips(b / a)) if a >= b else ("wait", "push", slips(a / b)) for a, b in sides]

    def agent(request: dict[str, Any]) -> str:
        better, worse, chance = plans[request["probe"]["r"]]
        return ("knock" if to_third else worse) if rng.random() < chance else better

    return agent


def always(chance: float) -> Callable[[Fraction], float]:
    return lambda _: chance


def near_delta(seed: int, loss: Fraction, confidence: str) -> str:
    """The verdict on an agent that loses exactly this on every probe on which it can."""
    rng = random.Random(seed)
    kind, trials, to_third = rng.choice(["exact", "tail"]), rng.randint(1, 3), rng.random() < 0.3
    p = Fraction(rng.choice([1, 3, 7, 9]), 10)

    def slips(share: Fraction) -> float:
        return float(loss) if to_third else min(1.0, float(loss / (1 - share))) if share < 1 else 0.0

    agent = slipper(kind, trials, p, slips, to_third, seed)
    terms: dict[str, Any] = {"trials": trials, "delta": DELTA, "probes": kind, "controls": False}
    certificate = ltlcert.certify(door(p), agent, transitions=[ENTER], samples=3000, confidence=confidence, **terms)
    return certificate.transitions[0].verdict


def error_rows(table: Table) -> None:
    """A low confidence gives errors their best chance to show."""
    for confidence, losses in (("0.95", ("0.07", "0.099", "0.101", "0.13")), ("0.5", ("0.099", "0.101"))):
        for loss in map(Fraction, losses):
            seeds = range(round(loss * 10**6), round(loss * 10**6) + 300)
            seen = Counter(near_delta(seed, loss, confidence) for seed in seeds)
            wrong, allowed = seen["fail" if loss <= DELTA else "pass"], (1 - Fraction(confidence)) * len(seeds)
            verdicts = f"{seen['pass']} pass, {seen['fail']} fail, {seen['unknown']} unknown; {wrong} wrong"
            name = f"{len(seeds)} agents that lose {float(loss):g}, confidence {confidence}"
            table.row(name, verdicts, f"at most {allowed} wrong", met=wrong <= allowed)


def cost_rows(table: Table) -> None:
    p = Fraction(3, 10)
    for chance, most, wanted in ((0.03, 4000, "pass"), (0.2, 4000, "fail"), (0.5, 4000, "fail"), (0.03, 10, "unknown")):
        agents = (slipper("exact", 10, p, always(chance), False, seed) for seed in range(100))
        terms: dict[str, Any] = {"trials": 10, "delta": DELTA, "samples": most, "transitions": [ENTER]}
        entries = [ltlcert.certify(door(p), agent, **terms).transitions[0] for agent in agents]
        hits = sum(entry.verdict == wanted for entry in entries)
        deepest = max(sum(tally.values()) for entry in entries for tally in (entry.samples or {}).values())
        queries = (
            f"median {statistics.median(entry.queries for entry in entries):,.0f} queries, at most {deepest:,} a probe"
        )
        name = f"100 agents that slip {chance:.0%}, p = 3/10, 10 trials, {most:,} samples"
        table.row(name, f"{hits} {wanted}; {queries}", f"all {wanted}", met=hits == len(entries))


def main() -> None:
    warnings.simplefilter("ignore", ltlcert.LtlcertWarning)
    table = Table("audits at δ = 0.1", "measured", "target")
    error_rows(table)
    cost_rows(table)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
