"""An independent checker for the certificates that `ltlcert certify` writes.

    python verify.py CERTIFICATE [--model MODEL.json]

It needs only the standard library, and shares no code with what it checks. It works out every verdict, estimate,
interval and bound again from the recorded answers, in exact fractions, and says what it had to take on trust.
Where an interval's ends may be irrational, it proves the claimed ones instead. Start reading at `verify`, near the end.
The exit code is 0 if the claims follow, 1 if one does not, and 2 if the file cannot be checked.
"""

import argparse
import bisect
import contextlib
import functools
import itertools
import json
import math
import operator
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

Document = dict[str, Any]
Row = tuple[str, str]
Transition = tuple[str, str, str]
# Entries that differ only in their states may be one object, so the states are always taken from the transition.
Entries = dict[Transition, Document]
Rows = dict[str, dict[str, dict[str, Fraction]]]
Counts = Mapping[Row, Mapping[str, int]]
Interval = tuple[Fraction, Fraction]
# Whole numbers stay so where they can, since fractions are far slower.
Number = Fraction | int
# An answer is compared with each bet of its probe in turn. For each, a row has the answer's weights on all the bets.
Weights = tuple[tuple[Number, ...], ...]
# Answers to built-in probes, each after its r.
Weighed = tuple[tuple[int, Weights], ...]
# The coefficients of p^k (1-p)^(n-k). A clause holds where one of its polynomials is not negative.
Polynomial = tuple[int, ...]
Clause = tuple[Polynomial, ...]

ZERO, HALF, ONE = Fraction(0), Fraction(1, 2), Fraction(1)
# The weights that a single action puts on the two bets of a built-in probe.
PURE: dict[str, tuple[Number, Number]] = {"a": (1, 0), "b": (0, 1), "x": (0, 0)}
ANCHOR_STEP, TAIL_STEP = Fraction(1, 10**6), Fraction(1, 10**12)
# The true end of an interval is less than this inside a rounded one.
ROUNDING = TAIL_STEP + Fraction(1, 2**60)
EXACT_VISITS, MOST_DEGREE, MOST_HALVINGS = 2_000, 20_000, 90
# Format 2 has every key. Format 1 never has a key with its value in UNSET, and may leave out those in USUAL.
FLAGS = dict.fromkeys(("restart", "reset", "controls", "unfinished", "unusable"), False) | {"repeatable": True}
UNSET = {"confidence": None, "initial_states": 1, "family": None, "samples": None, "candidates": None, **FLAGS}
USUAL = {"probes": "built-in", "checked": "first actions", "search": "full", "valuations": {}, "worths": []}
HEAD = {"format", "trials", "delta", "summary", "transitions", *UNSET, *USUAL}
# Only format 1 has these keys. Each marks a rule that always holds in format 2.
MARKS = {"tail": "at any p", "third_action": "no estimate", "mixed_estimates": True}
EVIDENCE = {"state", "action", "next", "anchor", "answers", "actions", "distributions", "hits", "visits", "controls"}
EVIDENCE |= {"samples", "thirds", "worths"}
CONTROL = {"against", "next", "anchor", "trials", "r", "answer", "distribution", "samples"}
# How ltlcert begins the line of an entry.
NAMES = re.compile(rb'\{"state": ("[^"]*"), "action": ("[^"]*"), "next": ("[^"]*")')
THIRD = "the agent chose an action that neither side of a probe allows"
RULED_OUT = "the answers rule out the true probability"
FAILED_CONTROL = "a constant answer would pass, and the agent failed the row's control probe"
UNASKED_CONTROL = "a constant answer would pass, and the row's control probe was not asked"
OPEN_CONTROL = "a constant answer would pass, and the samples of the row's control probe are too few to decide"
CONTRADICTION = "no probability fits all the answers"
SHORT_LOG, FEW_SAMPLES = "the log is too short to decide", "the samples are too few to decide"
UNFINISHED, UNUSABLE = "the queries ran out before it was finished", "the agent gave an answer that cannot be used"
VARYING = "the agent answered one request in two ways; if it answers at random, give --samples"
NOT_RECHECKED = "the agent was not asked again often enough to show that it repeats its answers"
CONTROL_FAULTS = FAILED_CONTROL, UNASKED_CONTROL, OPEN_CONTROL, UNUSABLE
# Format 3 is format 2 with these reasons; evidence follows the first. They make no claim, so they are not checked.
NOT_MARKOV, GUESSED = "the log is not Markov: ", "the planner's model has only a guess in this row"
WRONG_INTERVAL = '"interval" is not the one that the answers allow'
FLAWS = (
    "the family cannot certify: it is not proved specific to this transition",
    "the family cannot certify: its answers do not pin p down",
)
OBSTACLES = (
    "the state has no other action",
    "the state cannot be reached again with probability 1 after the action",
    "the state cannot be reached again with probability 1 after the other action",
    "the state cannot be reached with probability 1 from the start",
)


class Refused(Exception):
    """A claim that does not follow."""


class Uncheckable(Exception):
    """A file that this checker cannot judge."""


class Rules(NamedTuple):
    """What all entries share. Each anchor from a log, and each count of samples, may be wrong with the given risk."""

    head: Document
    delta: Fraction
    anchor_risk: Fraction | None
    sample_risk: Fraction | None
    tables: list["WorthTable"]


def need(holds: object, fault: str) -> None:
    if not holds:
        raise Refused(fault)


@functools.lru_cache(maxsize=2**16)
def number(text: Any) -> Fraction:
    pattern = r"([0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]{1,4})?)(?:/([1-9][0-9]*))?"
    if not (isinstance(text, str) and (match := re.fullmatch(pattern, text))):
        raise Refused(f"{text!r:.40} is not an exact number")
    above, scale = Decimal(match[1]).as_integer_ratio()
    return Fraction(above, scale * int(Decimal(match[2] or 1)))


def number_pair(entry: Document, key: str) -> Interval:
    need(isinstance(entry[key], list) and len(entry[key]) == 2, f'"{key}" must be a pair')
    return number(entry[key][0]), number(entry[key][1])


def agrees(claim: Any, truth: Any) -> bool:
    if type(truth) is Fraction:
        return isinstance(claim, str) and (number(claim) is truth or number(claim) == truth)
    if isinstance(truth, tuple):
        return isinstance(claim, list) and len(claim) == 2 and all(map(agrees, claim, truth))
    return type(claim) is type(truth) and claim == truth


def shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, Fraction):
        return str(value) if value.denominator < 10**30 else f"about {float(value)}"
    return f"{json.dumps(value):.100}"


@functools.cache
def tail_edge(n: int) -> Fraction:
    """2^(-1/n), rounded down."""
    edge = math.ceil(2 ** (-1 / n) / TAIL_STEP) + 1
    limit = TAIL_STEP.denominator**n
    while 2 * edge**n > limit:
        edge -= 1
    return edge * TAIL_STEP


def is_plausible(p: Fraction, hits: int, visits: int, alpha: Fraction) -> bool:
    """Whether (N+1) Binomial(k; N, p) > alpha. Floats decide only with a margin thousands of times their error."""
    misses = visits - hits
    if 0 < p < 1:
        terms = [math.lgamma(visits + 2), -math.lgamma(hits + 1), -math.lgamma(misses + 1), hits * math.log(p)]
        terms += [misses * math.log(1 - p), math.log(alpha.denominator), -math.log(alpha.numerator)]
        if abs(sum(terms)) > 1e-12 * (visits + sum(map(abs, terms))):
            return sum(terms) > 0
        if visits <= EXACT_VISITS:
            return (visits + 1) * math.comb(visits, hits) * p**hits * (1 - p) ** misses > alpha
        with localcontext(prec=70):
            margin = log_factorial(visits + 1) - log_factorial(hits) - log_factorial(misses)
            margin += hits * log(p) + misses * log(1 - p) - log(alpha)
        if abs(margin) < Decimal("1e-18"):
            raise Uncheckable("cannot check this file: an anchor ends within 1e-18 of its limit")
        return margin > 0
    return p * visits == hits


def log(value: Fraction) -> Decimal:
    return Decimal(value.numerator).ln() - Decimal(value.denominator).ln()


def log_factorial(n: int) -> Decimal:
    """From 1,000 on by Stirling's series, whose next term is below 1e-24."""

    def series(k: Decimal) -> Decimal:
        return (k + Decimal("0.5")) * k.ln() - k + 1 / (12 * k) - 1 / (360 * k**3) + 1 / (1260 * k**5)

    known = min(n, 1000)
    return Decimal(math.factorial(known)).ln() + (series(Decimal(n)) - series(Decimal(known)) if n > known else 0)


def logged_anchor(entry: Document, alpha: Fraction) -> Interval:
    """The anchor, once its ends are known to be the millionths just outside the confidence set."""
    hits, visits = entry["hits"], entry["visits"]
    need(type(hits) is int and type(visits) is int and 0 <= hits <= visits < 10**18, "the counts are impossible")
    low, high = number_pair(entry, "anchor")
    for end, count in ((low, hits), (1 - high, visits - hits)):
        inner = end + ANCHOR_STEP
        is_outside = 0 <= end * visits < count and not is_plausible(end, count, visits, alpha)
        is_tight = end % ANCHOR_STEP == 0 and (inner * visits > count or is_plausible(inner, count, visits, alpha))
        need(is_outside and is_tight if count else end == 0, "the anchor does not follow from the counts")
    return low, high


@functools.cache
def least_plausible(hits: int, total: int, risk: Fraction) -> Fraction:
    """The last millionth below the confidence set."""
    points = range(1, min(ANCHOR_STEP.denominator * hits // (total or 1), ANCHOR_STEP.denominator - 1) + 1)
    return ANCHOR_STEP * bisect.bisect_left(
        points, True, key=lambda k: is_plausible(k * ANCHOR_STEP, hits, total, risk)
    )


def tallies(entry: Document, rules: Rules) -> dict[int, dict[str, int]]:
    """For each probe that was sampled, how often each action was answered."""
    listed = entry.get("samples", {})
    need(set(listed) == positions(entry, "#"), "each # needs its samples")
    for r, tally in listed.items():
        are_counts = tally and all(type(count) is int and count > 0 for count in tally.values())
        is_allowed = are_counts and set(tally) <= set(entry["actions"]) and sum(tally.values()) <= rules.head["samples"]
        need(is_allowed, f"the samples at r = {r} are impossible")
    return {int(r): tally for r, tally in listed.items()}


def positions(entry: Document, letter: str) -> set[str]:
    """The probes that were answered with this letter, as JSON keys."""
    return {str(match.start()) for match in re.finditer(letter, entry["answers"])}


def sampled(tally: Mapping[str, int], bets: Sequence[Sequence[str]], risk: Fraction) -> tuple[Weights, Weights]:
    """The weights that the samples make sure, and those that they leave possible."""
    counts, total = [sum(tally.get(action, 0) for action in bet) for bet in bets], sum(tally.values())
    counts += [sum(counts)] * (len(bets) == 2)

    def rows(ends: list[Fraction]) -> Weights:
        if len(bets) != 2:
            return (tuple(ends),) * len(bets)
        return (ends[0], ends[2] - ends[0]), (ends[2] - ends[1], ends[1])

    lows = [least_plausible(count, total, risk) for count in counts]
    return rows(lows), rows([1 - least_plausible(total - count, total, risk) for count in counts])


def shortfall(rows: Weights, worths: Sequence[Number]) -> Fraction:
    """The largest share of a bet's worth that an answer gives up."""
    earned = ((sum(map(operator.mul, row, worths)), worth) for row, worth in zip(rows, worths, strict=True) if worth)
    return max((Fraction(worth - gain, worth) for gain, worth in earned), default=ZERO)


def in_order(entry: Document) -> list[str]:
    """The audited action, the other one, and the rest."""
    return [entry["action"], *(action for action in entry["actions"] if action != entry["action"])]


def weights(entry: Document) -> dict[int, tuple[Number, Number]]:
    """For each single answer that can bind, the probabilities that it puts on the audited and the other action.

    Of the answers that are one action, only the first a and the last b can.
    """
    letters = entry["answers"]
    found = {r: PURE[letters[r]] for r in (letters.find("a"), letters.rfind("b")) if r >= 0}
    mixed = entry.get("distributions", {})
    need(set(mixed) == positions(entry, "~"), "each ~ needs one distribution")
    for r, texts in mixed.items():
        shares = {action: number(text) for action, text in texts.items()}
        is_whole = sum(shares.values()) == 1 and len(shares) > 1 and all(shares.values())
        need(is_whole and set(shares) <= set(entry["actions"]), f"the answer at r = {r} is not a distribution")
        found[int(r)] = shares.get(entry["action"], ZERO), shares.get(in_order(entry)[1], ZERO)
    return found


def bisection(letters: str, answers: Mapping[int, tuple[Number, Number]]) -> set[int]:
    """The probes that bisection visits, given these answers."""
    path, low, high = set(), 0, len(letters)
    while low < high:
        r = (low + high) // 2
        path.add(r)
        if letters[r] in "x?-":
            break
        on_a, on_b = PURE.get(letters[r]) or answers[r]
        low, high = (low, r) if on_a >= on_b else (r + 1, high)
    return path


def scaled_value(polynomial: Sequence[Any], p: Fraction) -> Any:
    """The polynomial's value at p, times a power of p's denominator."""
    total, power, hit, miss = 0, 1, p.numerator, p.denominator - p.numerator
    for coefficient in polynomial:
        total, power = total * miss + coefficient * power, power * hit
    return total


@functools.cache
def pascal(n: int) -> list[int]:
    return list(itertools.accumulate(range(n), lambda ways, k: ways * (n - k) // (k + 1), initial=1))


@functools.lru_cache(maxsize=2**16)
def tails(n: int, r: int, p: Fraction) -> tuple[int, int]:
    """The chances of at most r hits and of more, times a power of p's denominator."""
    # The shorter sum is the cheaper. For more than r hits, it is that for at most n - 1 - r misses.
    if 2 * r >= n:
        return tails(n, n - 1 - r, 1 - p)[::-1]
    fewer = scaled_value(pascal(n)[: r + 1], p) * (p.denominator - p.numerator) ** (n - r)
    return fewer, p.denominator**n - fewer


def kind_of(entry: Document, probes: str) -> str:
    """The kind of probes that an entry or a control was asked."""
    is_sure = isinstance(entry["anchor"], str) and number(entry["anchor"]) in (0, 1)
    return "family" if "worths" in entry else "tail" if is_sure or probes == "tail" else "exact"


def built_in(kind: str, n: int, r: int, p: Fraction) -> tuple[int, int]:
    """The worths of a built-in probe's two bets, up to a common factor."""
    return ((r + 1) * (p.denominator - p.numerator), (n - r) * p.numerator) if kind == "exact" else tails(n, r, p)


@functools.lru_cache(maxsize=2**16)
def built_in_loss(kind: str, n: int, r: int, rows: Weights, p: Fraction) -> Fraction:
    return shortfall(rows, built_in(kind, n, r, p))


@functools.lru_cache(maxsize=2**16)
def is_least(kind: str, n: int, answers: Weighed, delta: Fraction, end: Fraction) -> bool:
    """Whether `end` is the least p at which none of the answers falls short of its first bet by more than delta."""
    # Each of these answers will do just if its first bet has at most this share of the worth of both.
    limits = [(r, on_b / (1 - delta - on_a + on_b)) for r, ((on_a, on_b), _) in answers if on_a < 1 - delta]

    def excess(p: Fraction) -> Fraction:
        pairs = ((built_in(kind, n, r, p), share) for r, share in limits)
        return max(Fraction(worths[0], sum(worths)) - share for worths, share in pairs)

    if not limits or not 0 <= end <= 1:
        return end == 0
    is_rounded = kind == "tail" and end % TAIL_STEP == 0
    return excess(end) == 0 or (is_rounded and excess(end) > 0 >= excess(min(ONE, end + ROUNDING)))


def signs(polynomial: Polynomial, low: Fraction, high: Fraction) -> set[int]:
    """A set that has every sign which the polynomial takes strictly between two points, 0 aside.

    By Descartes' rule, one whose coefficients change sign once at most has at most one root in (0, 1), and the ends
    tell. Any other is written in the same form over the part, where its coefficients bound it.
    """
    nonzero = [1 if coefficient > 0 else -1 for coefficient in polynomial if coefficient]
    if sum(x != y for x, y in itertools.pairwise(nonzero)) <= 1:
        values = (
            [nonzero[-int(p)] if p in (0, 1) else scaled_value(polynomial, p) for p in (low, high)] if nonzero else []
        )
    else:
        scale = math.lcm(low.denominator, high.denominator)
        first, last = int(low * scale), int(high * scale)
        values, power = [polynomial[0]], [1]
        for coefficient in polynomial[1:]:
            power = times(power, first, last)
            missed = times(values, scale - first, scale - last)
            values = [x + coefficient * y for x, y in zip(missed, power, strict=True)]
    return {1 if value > 0 else -1 for value in values if value}


def times(polynomial: Sequence[Any], first: int, last: int) -> list[Any]:
    return [first * x + last * y for x, y in zip([*polynomial, 0], [0, *polynomial], strict=True)]


def broken_at(clauses: Sequence[Clause], p: Fraction) -> list[Clause]:
    return [clause for clause in clauses if all(scaled_value(polynomial, p) < 0 for polynomial in clause)]


def is_refuted(clauses: Sequence[Clause], low: Fraction, high: Fraction, depth: int = MOST_HALVINGS) -> bool:
    """Whether halving proves that some clause fails at each p strictly between the two."""
    middle = (low + high) / 2
    broken = broken_at(clauses, middle)
    if any(all(signs(polynomial, low, high) == {-1} for polynomial in clause) for clause in broken):
        return True
    halves = (low, middle), (middle, high)
    return bool(broken and depth) and all(is_refuted(clauses, *half, depth - 1) for half in halves)


def is_proved(clauses: Sequence[Clause], low: Fraction, high: Fraction, depth: int = MOST_HALVINGS) -> bool:
    """Whether halving proves that every clause holds all the way between the two."""
    left = [clause for clause in clauses if all(-1 in signs(polynomial, low, high) for polynomial in clause)]
    middle = (low + high) / 2
    if not left or not depth or broken_at(left, middle):
        return not left
    return is_proved(left, low, middle, depth - 1) and is_proved(left, middle, high, depth - 1)


class WorthTable:
    """What the members of a user's family are said to be worth: for each bet, the largest of some polynomials."""

    def __init__(self, table: Any, delta: Fraction) -> None:
        need(isinstance(table, list) and table, "a family has no members")
        self.delta = delta
        self.places: list[list[list[int]]] = []
        self.pieces: list[list[list[list[Fraction]]]] = []
        for member in table:
            bets = member["bets"]
            is_whole = set(member) == {"member", "bets"} and isinstance(member["member"], str) and type(bets) is list
            is_whole = is_whole and all(set(bet) == {"on", "worth"} and bet["on"] and bet["worth"] for bet in bets)
            places = [place for bet in bets for place in bet["on"]]
            are_places = all(type(place) is int and place >= 0 for place in places) and len({*places}) == len(places)
            need(is_whole and are_places, "a member of a family is malformed")
            degree = max((piece["trials"] for bet in bets for piece in bet["worth"]), default=0)
            self.places.append([bet["on"] for bet in bets])
            self.pieces.append([[self.read(piece, degree) for piece in bet["worth"]] for bet in bets])
        self.worths, self.clauses = functools.cache(self.find_worths), functools.cache(self.find_clauses)
        self.is_hull = functools.cache(self.find_if_hull)

    @staticmethod
    def read(piece: Document, degree: int) -> list[Fraction]:
        n, before = piece["trials"], -1
        need(set(piece) == {"trials", "hits"} and type(n) is int and n >= 0 and piece["hits"], "a worth is malformed")
        if degree > MOST_DEGREE:
            raise Uncheckable(f"cannot check this file: a worth has over {MOST_DEGREE:,} trials")
        coefficients = [ZERO] * (n + 1)
        for first, last, text in piece["hits"]:
            weight = number(text)
            is_run = type(first) is int and type(last) is int and before < first <= last <= n
            is_whole = is_run and (weight * math.gcd(*pascal(n)[first : last + 1])).denominator == 1
            need(is_whole and 0 < weight <= 1, "a worth is no chance of hits")
            coefficients[first : last + 1], before = [weight * ways for ways in pascal(n)[first : last + 1]], last
        for _ in range(degree - n):
            coefficients = times(coefficients, 1, 1)
        return coefficients

    def find_worths(self, r: int, p: Fraction) -> list[Fraction]:
        """The worths of member r's bets, up to a common factor."""
        return [max(Fraction(scaled_value(list(map(int, piece)), p)) for piece in bet) for bet in self.pieces[r]]

    def find_clauses(self, r: int, rows: Weights) -> list[Clause]:
        """Clauses that all hold just where this answer to member r is admissible."""

        def weighted_sum(terms: Sequence[tuple[Number, list[Fraction]]]) -> Polynomial:
            scale = math.lcm(*(weight.denominator for weight, _ in terms))
            scaled = ([int(weight * scale) * int(coefficient) for coefficient in piece] for weight, piece in terms)
            return tuple(map(sum, zip(*scaled, strict=True)))

        clauses, bets = [], self.pieces[r]
        for row, rivals in zip(rows, bets, strict=True):
            options = [[(weight, piece) for piece in bet] for weight, bet in zip(row, bets, strict=True) if weight]
            for rival in rivals:
                clauses.append(tuple(map(weighted_sum, itertools.product(*options, [(self.delta - 1, rival)]))))
        return clauses

    def all_clauses(self, answers: Sequence[Weights]) -> list[Clause]:
        return [clause for r, rows in enumerate(answers) for clause in self.clauses(r, rows)]

    def find_if_hull(self, answers: tuple[Weights, ...], interval: Interval | None) -> bool:
        """Whether this is the hull of the p in (0, 1) at which all the answers are admissible."""
        clauses = self.all_clauses(answers)
        if interval is None:
            return is_refuted(clauses, ZERO, ONE)
        low, high = interval
        mirrored = [tuple(polynomial[::-1] for polynomial in clause) for clause in clauses]
        for side, end in ((clauses, low), (mirrored, 1 - high)):
            if not 0 <= end < 1 or (end and not is_refuted(side, ZERO, end)):
                return False
            is_reached = end > 0 and not broken_at(side, end)
            if not is_reached and (end % TAIL_STEP or is_refuted(side, end, min(ONE, end + ROUNDING))):
                return False
        return True


def read_table(table: Any, delta: Fraction) -> WorthTable:
    try:
        return WorthTable(table, delta)
    except (KeyError, TypeError, ValueError):
        raise Refused("a table of worths is malformed") from None


def passing_constants(entry: Document, rules: Rules) -> list[str]:
    """The letters that would pass as the answer to every probe. In a family, b stands for any other action."""
    n, kind = len(entry["answers"]), kind_of(entry, rules.head["probes"])
    ends = number_pair(entry, "anchor") if rules.anchor_risk else [number(entry["anchor"])]
    if kind != "family":
        hardest = ("a", 0, ends[-1]), ("b", n - 1, ends[0])
        return [x for x, r, p in hardest if built_in_loss(kind, n, r, (PURE[x],) * 2, p) <= rules.delta]
    table, places = rules.tables[entry["worths"]], set(range(len(entry["actions"])))
    for r, p in itertools.product(range(n), ends):
        if places and any(worths := table.worths(r, p)):
            pairs = zip(table.places[r], worths, strict=True)
            places &= {place for bet, worth in pairs if worth >= (1 - rules.delta) * max(worths) for place in bet}
    return sorted({"b" if place else "a" for place in places})


def withheld(entry: Document, rules: Rules) -> Document | None:
    """For an entry whose answers pass: its verdict if the controls that it needs keep it from passing."""
    if not rules.head["controls"]:
        return None
    n, delta, listed, faults = rules.head["trials"], rules.delta, entry.get("controls", []), []
    passing = passing_constants(entry, rules)
    need([control["against"] for control in listed] == passing, f"it needs controls against the constants {passing}")
    for control in listed:
        r, p, letter = 0 if control["against"] == "a" else n - 1, number(control["anchor"]), control["answer"]
        is_whole = set(control) <= CONTROL and type(control["next"]) is str and re.fullmatch(alphabet(rules), letter)
        need(is_whole and p <= 1 and agrees(control["r"], r) and agrees(control["trials"], n), "a control is malformed")
        need(letter != "x" or len(entry["actions"]) > 2, "the actions do not fit a control")
        alone = entry | {"answers": letter}
        for one, several in (("distribution", "distributions"), ("samples", "samples")):
            alone[several] = {"0": control[one]} if one in control else {}
        answer, tally = weights(alone).get(0), tallies(alone, rules).get(0)
        if built_in_loss("exact", n, r, (PURE[control["against"]],) * 2, p) <= delta:
            need(letter == "-", "a control is answered that the constant would pass")
        elif tally and rules.sample_risk:
            bounds = sampled(tally, [[action] for action in in_order(entry)[:2]], rules.sample_risk)
            may_fail, fails = (built_in_loss("exact", n, r, rows, p) > delta for rows in bounds)
            faults += [FAILED_CONTROL if fails else OPEN_CONTROL] * may_fail
        elif answer is None or built_in_loss("exact", n, r, (answer, answer), p) > delta:
            faults.append({"-": UNASKED_CONTROL, "?": UNUSABLE}.get(letter, FAILED_CONTROL))
    return {"verdict": "unknown", "reason": faults[0]} if faults else None


def alphabet(rules: Rules) -> str:
    """A pattern for one answer."""
    return f"[{'#' if rules.sample_risk else 'abx~'}{'?' * rules.head['unusable']}-]"


def check_controls_agree(entries: Entries, probes: str) -> None:
    """A row has one control against each constant, which must fit the row's own entries."""
    rows: dict[Row, Document] = {names[:2]: {} for names, entry in entries.items() if "controls" in entry}
    for (state, action, successor), entry in entries.items() if rows else ():
        rows.get((state, action), {})[successor] = entry
    for (state, action), row in rows.items():
        controls: dict[str, Document] = {}
        fault = f"the controls of ({state}, {action}) do not fit its entries"
        for control in (control for entry in row.values() for control in entry.get("controls", ())):
            need(controls.setdefault(control["against"], control) == control, fault)
        for control, (successor, entry) in itertools.product(controls.values(), row.items()):
            extreme, r = number(control["anchor"]), control["r"]
            p = Fraction(entry["hits"], entry["visits"] or 1) if "visits" in entry else number(entry["anchor"])
            need(p <= extreme if control["against"] == "a" else extreme <= p, fault)
            if control["next"] == successor:
                need(p == extreme, fault)
                is_same_probe = kind_of(entry, probes) == kind_of(control, "built-in")
                if is_same_probe and "-" not in (control["answer"], entry["answers"][r]):
                    details = [entry.get(key, {}).get(str(r)) for key in ("distributions", "samples")]
                    repeated = [control.get(key) for key in ("answer", "distribution", "samples")]
                    need(repeated == [entry["answers"][r], *details], fault)


def conclusions(entry: Document, rules: Rules) -> Document:
    """What follows from the answers of one entry, by the keys that must claim it."""
    head, letters, kind = rules.head, entry["answers"], kind_of(entry, rules.head["probes"])
    n, answers, counted = len(letters), weights(entry), tallies(entry, rules)
    asked = n - letters.count("-")
    anchor = logged_anchor(entry, rules.anchor_risk) if rules.anchor_risk else (number(entry["anchor"]),) * 2
    need(anchor[1] <= 1, "the anchor is over 1")
    truth: Document = dict.fromkeys(("reason", "estimate", "interval", "bound", "delta_star"))
    truth |= {"visits_needed": None} if rules.anchor_risk else {}
    truth["queries"] = asked - len(counted) + sum(sum(tally.values()) for tally in counted.values())
    is_sure = not rules.anchor_risk and anchor[0] in (0, 1)
    wants_family, reason = head["probes"] == "family" and not is_sure, entry.get("reason")
    is_refused = reason == GUESSED or (rules.anchor_risk and str(reason).startswith(NOT_MARKOV))
    if not truth["queries"] and (is_refused or reason in OBSTACLES + FLAWS * wants_family):
        need(kind != "family", "it has a family that was not asked")
        return truth | {"verdict": "unknown", "reason": reason}
    need(rules.anchor_risk or (kind == "family") == wants_family, "the family is asked just where 0 < p < 1")

    # The answers to the probes that the search wants.
    wanted = letters if head["search"] == "full" else [letters[r] for r in bisection(letters, answers)]
    are_wanted = asked == len(wanted) - wanted.count("-")
    is_finished = bool(asked) if rules.sample_risk else are_wanted and "-" not in wanted
    need(asked or head["unfinished"], "nothing was asked, and no known reason is given")
    is_cut_short = (head["unfinished"] or "?" in letters) and are_wanted
    need(is_finished or is_cut_short, f"the probes asked are not those of a {head['search']} search")
    if "?" in letters or not is_finished:
        return truth | {"verdict": "unknown", "reason": UNUSABLE if "?" in letters else UNFINISHED}
    # Only samples, or a control that is missing, can leave an entry unfinished that has all its letters.
    is_unfinished = reason == UNFINISHED and (rules.sample_risk or passing_constants(entry, rules))
    if is_unfinished or reason == NOT_RECHECKED or (reason == VARYING and not head["repeatable"]):
        return truth | {"verdict": "unknown", "reason": reason}

    if kind == "family":
        return truth | by_family(entry, rules, counted, anchor)
    if rules.sample_risk:
        bets = [[action] for action in in_order(entry)[:2]]
        sure, possible = zip(*(sampled(counted.get(r, {}), bets, rules.sample_risk) for r in range(n)), strict=True)
        return truth | by_built_in(entry, rules, tuple(enumerate(sure)), tuple(enumerate(possible)), anchor)
    first_a, binding = (letters + "a").index("a"), tuple((r, (pair, pair)) for r, pair in answers.items())
    if is_sure:
        truth |= by_sure_anchor(entry, rules, binding, anchor[0])
    else:
        truth |= by_built_in(entry, rules, binding, binding, anchor)
    theorem_estimate = Fraction(2 * first_a + 1, 2 * n + 2)
    if kind == "exact" and "~" not in letters and "x" not in letters and truth["interval"]:
        p = min(max(HALF, anchor[0]), anchor[1])
        bound = None if truth["reason"] else (HALF / (n + 1) + rules.delta * p * (1 - p)) / (1 - 2 * rules.delta)
        truth |= {"estimate": theorem_estimate, "bound": bound}
    # Without the mark of the rule that takes it away, a failure in format 1 has an estimate whatever its answers.
    mark = "third_action" if truth["reason"] == THIRD else "mixed_estimates"
    if head["format"] == 1 and mark not in head and truth["verdict"] == "fail":
        if is_sure:
            truth["estimate"] = Fraction(first_a, n)
        elif kind == "exact":
            truth["estimate"] = sum(truth["interval"]) / 2 if "~" in letters else theorem_estimate
    return truth


def by_sure_anchor(entry: Document, rules: Rules, answers: Weighed, p: Fraction) -> Document:
    """The conclusions from single answers to tail probes where p is 0 or 1, so that one bet is right on them all."""
    n, has_third, least = len(entry["answers"]), "x" in entry["answers"], 1 - rules.delta
    loss = ONE if has_third else ONE - min(shares[int(p)] for _, (shares, _) in answers)
    if loss <= rules.delta:
        interval = (tail_edge(n), ONE) if p else (ZERO, 1 - tail_edge(n))
        passed = {"verdict": "pass", "estimate": p, "interval": interval, "bound": ZERO, "delta_star": loss}
        return withheld(entry, rules) or passed
    truth: Document = {"verdict": "fail", "reason": THIRD if has_third else RULED_OUT}
    if not has_third and any(max(shares) >= least for _, (shares, _) in answers):
        truth["estimate"] = Fraction(min((r for r, ((on_a, _), _) in answers if on_a >= least), default=n), n)
    return truth | {"delta_star": loss if loss < 1 else None}


def by_built_in(entry: Document, rules: Rules, sure: Weighed, possible: Weighed, anchor: Interval) -> Document:
    """The conclusions from built-in probes, given the weights that are `sure` and those that are `possible`."""
    n, kind, has_third = len(entry["answers"]), kind_of(entry, rules.head["probes"]), "x" in entry["answers"]
    (least, most), delta = anchor, rules.delta

    def worst_loss(answers: Weighed) -> Fraction:
        return max((built_in_loss(kind, n, r, rows, p) for p in {least, most} for r, rows in answers), default=ZERO)

    loss = ONE if has_third else worst_loss(sure)
    if loss <= delta and (unknown := withheld(entry, rules)):
        return unknown
    low, high = number_pair(entry, "interval")
    # The upper end is a lower one for the chance of a miss, for which the probes and their bets are in reverse order.
    mirrored = tuple((n - 1 - r, (second[::-1], first[::-1])) for r, (first, second) in possible)
    need(is_least(kind, n, possible, delta, low) and is_least(kind, n, mirrored, delta, 1 - high), WRONG_INTERVAL)
    if loss <= delta or has_third or low > high:
        reason = None if loss <= delta else THIRD if has_third else CONTRADICTION
    elif rules.sample_risk and worst_loss(possible) <= delta:
        reason = FEW_SAMPLES
    else:
        reason = RULED_OUT if least == most or most < low or high < least else SHORT_LOG
    return by_interval(entry, reason, (low, high), anchor) | {"delta_star": loss}


def by_family(entry: Document, rules: Rules, counted: Mapping[int, Mapping[str, int]], anchor: Interval) -> Document:
    """The conclusions from the answers to a user's family."""
    table, letters, actions, (least, most) = rules.tables[entry["worths"]], entry["answers"], in_order(entry), anchor
    answers: list[tuple[Weights, Weights]] = []
    for r, places in enumerate(table.places):
        need(all(place < len(actions) for bet in places for place in bet), "a bet is on an action that is not there")
        bets = [[actions[place] for place in bet] for bet in places]
        if rules.sample_risk:
            answers.append(sampled(counted.get(r, {}), bets, rules.sample_risk))
            continue
        chosen = entry["thirds"][str(r)] if letters[r] == "x" else actions[letters[r] == "b"]
        shares = entry["distributions"][str(r)] if letters[r] == "~" else {chosen: "1"}
        rows = (tuple(sum((number(shares.get(action, "0")) for action in bet), ZERO) for bet in bets),) * len(bets)
        answers.append((rows, rows))
    sure, possible = zip(*answers, strict=True)
    if rules.anchor_risk:
        loss, clauses = None, table.all_clauses(possible)
        passes, may_pass = is_proved(table.all_clauses(sure), least, most), is_proved(clauses, least, most)
        fails = is_refuted(clauses, least, most) and all(broken_at(clauses, p) for p in anchor if 0 < p < 1)
    else:
        loss, least_loss = (
            max(shortfall(rows, table.worths(r, least)) for r, rows in enumerate(side)) for side in (sure, possible)
        )
        passes, may_pass, fails = loss <= rules.delta, least_loss <= rules.delta, least_loss > rules.delta
    if passes and (unknown := withheld(entry, rules)):
        return unknown
    interval = None if entry["interval"] is None else number_pair(entry, "interval")
    need(table.is_hull(possible, interval), WRONG_INTERVAL)
    reason = None if passes else FEW_SAMPLES if may_pass else SHORT_LOG
    if fails:
        has_third = any(letter == "x" and rows and not any(rows[0]) for letter, rows in zip(letters, sure, strict=True))
        reason = THIRD if has_third else RULED_OUT if interval else CONTRADICTION
    return by_interval(entry, reason, interval, anchor) | {"delta_star": loss}


def by_interval(entry: Document, reason: str | None, interval: Any, anchor: Interval) -> Document:
    """The conclusions for this reason, with the interval's middle as the estimate and half its width as the bound."""
    verdict = "pass" if reason is None else "unknown" if reason in (SHORT_LOG, FEW_SAMPLES) else "fail"
    truth: Document = {"verdict": verdict, "reason": reason, "interval": interval}
    if interval and interval[0] <= interval[1] and reason != THIRD:
        truth |= {"estimate": sum(interval) / 2, "bound": None if reason else (interval[1] - interval[0]) / 2}
    if reason == SHORT_LOG:
        truth["visits_needed"] = visits_needed(entry["hits"], entry["visits"], anchor, interval)
    return truth


def visits_needed(hits: int, visits: int, anchor: Interval, interval: Interval) -> int | None:
    """An estimate, not a bound: the anchor must shrink past the interval's edges, and does so as 1/sqrt(visits)."""
    seen = Fraction(hits, visits or 1)
    edges = [edge for edge in interval if anchor[0] <= edge <= anchor[1] and 0 < edge < 1]
    if not visits or not edges or seen in edges:
        return None
    shrink = max((anchor[edge > seen] - seen) / (edge - seen) for edge in edges)
    return max(1, math.ceil(visits * shrink**2) - visits)


def stored_names(document: Document, valuations: Document) -> dict[str, str]:
    """The certificate's name for each state of the model, if it numbers them otherwise. Equal values decide.

    A state that the certificate has no values for gets a name that is no number, so no entry can mean it by chance.
    """
    columns, states = document.get("variables", {}), list(document["transitions"])
    listed = list(next(iter(valuations.values()), ()))
    here = {json.dumps([columns.get(x, {}).get(state) for x in listed]): state for state in states}
    names = {here.get(json.dumps([values.get(x) for x in listed]), ""): name for name, values in valuations.items()}
    is_matched = len(here) == len(states) and len(names) == len(valuations) and "" not in names
    if not is_matched or not all(map(str.isdecimal, [*states, *valuations])) or list(names) == list(valuations):
        return {}
    return {state: names.get(state, f"the model's {state}") for state in states}


def reversed_graph(graph: Mapping[Any, Iterable[Any]]) -> dict[Any, list[Any]]:
    sources: dict[Any, list[Any]] = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in successors:
            sources[successor].append(node)
    return sources


def strong_components(graph: Mapping[str, set[str]], sources: Mapping[str, list[str]]) -> dict[str, str]:
    """For each state, one state that stands for its strongly connected component. This is Kosaraju's algorithm."""
    finished, seen, path = [], set[str](), [("", iter(graph))]
    while path:
        state, successors = path[-1]
        if (fresh := next(itertools.filterfalse(seen.__contains__, successors), None)) is None:
            finished.append(path.pop()[0])
            continue
        seen.add(fresh)
        path.append((fresh, iter(graph[fresh])))
    home: dict[str, str] = {}
    for root in reversed(finished[:-1]):
        queue = [root]
        for state in queue:
            if state not in home:
                home[state] = root
                queue += sources[state]
    return home


def end_components(rows: Rows) -> tuple[dict[str, str], Rows]:
    """For each state, one that stands for its maximal end component; and the rows that lie in none.

    A policy can come back with probability 1 after just the other rows. A state in no component stands for itself.
    """
    kept = {state: {x: row for x, row in rows[state].items() if len(row) > 1 or state not in row} for state in rows}
    leaving: Rows = {state: {} for state in rows}
    while True:
        graph = {state: set[str]().union(*offers.values()) for state, offers in kept.items()}
        sources = reversed_graph(graph)
        home = strong_components(graph, sources)
        cuts = [(state, to) for state in graph for to in graph[state] if home[to] != home[state]]
        if not cuts:
            return home, leaving
        for state, to in cuts:
            if offers := kept[state]:
                for action in [action for action in offers if to in offers[action]]:
                    leaving[state][action] = offers.pop(action)
                # No way leads back from a state that can only stay. The next round would find that too, but slowly.
                if not offers:
                    cuts += [(source, state) for source in sources[state]]


def surely_reached(home: dict[str, str], leaving: Rows, starts: set[str], goals: set[str]) -> set[str]:
    """Those of the end components `goals` that some policy reaches with probability 1 from one of the `starts`.

    With each component as one node, play that takes only `leaving` rows cannot go on for ever. So the nodes that surely
    reach a goal are the largest set in which every other node has such a row that stays in the set. Each goal is one
    bit, so that all these sets shrink together.
    """
    numbers = {state: place for place, state in enumerate(leaving)}
    node_of = {state: numbers[home[state]] for state in home}
    bits = {node_of[goal]: 1 << place for place, goal in enumerate(goals)}
    exits: list[list[list[int]]] = [[] for _ in home]
    for state, offers in leaving.items():
        exits[node_of[state]] += [[node_of[successor] for successor in row] for row in offers.values()]
    sources = reversed_graph({node: set[int]().union(*rows) for node, rows in enumerate(exits)})
    # In -1 every bit is set.
    sure, stale = [-1] * len(exits), set(node_of.values())
    firsts = {node_of[start] for start in starts & home.keys()}
    while stale and any(sure[first] for first in firsts):
        nodes, stale = [node for node in sorted(stale) if sure[node]], set()
        for node in nodes:
            found = bits.get(node, 0)
            for successors in exits[node]:
                common = -1
                for successor in successors:
                    common &= sure[successor]
                found |= common
            if found != sure[node]:
                sure[node] = found
                stale.update(sources[node])
    reached = functools.reduce(operator.or_, (sure[first] for first in firsts), 0)
    return {goal for goal in goals if reached & bits[node_of[goal]]}


def obstacles(rows: Rows, starts: set[str]) -> dict[Row, str]:
    """For each row that cannot be probed, the first of the OBSTACLES that it meets."""
    home, leaving = end_components(rows)
    found, left = {}, []
    for state, offers in rows.items():
        first, second, *_ = *offers, None, None
        for action in offers:
            other = second if action == first else first
            faults = other is None, action in leaving[state], other in leaving[state]
            if True in faults:
                found[state, action] = OBSTACLES[faults.index(True)]
            else:
                left.append((state, action))
    goals = {home[state] for state, _ in left} - set(map(home.get, starts))
    missed = goals and goals - surely_reached(home, leaving, starts, goals)
    return found | {row: OBSTACLES[3] for row in left if home[row[0]] in missed}


@functools.lru_cache(maxsize=2**16)
def scaled(texts: tuple[str, ...]) -> list[Fraction]:
    """A row's probabilities with a sum of exactly 1, or none if theirs is not near that."""
    total = sum(map(number, texts), ZERO)
    if total == 1:
        return list(map(number, texts))
    return [number(text) / total for text in texts] if abs(total - 1) <= Fraction(1, 10**5) else []


class World:
    """A model in the native format, with its states called as the certificate calls them."""

    def __init__(self, document: Document, head: Document) -> None:
        self.names = stored_names(document, head["valuations"]) if head["valuations"] else {}

        def renamed(by_state: Mapping[str, Any]) -> Document:
            return {self.names.get(state, state): value for state, value in by_state.items()}

        self.rows: Rows = {}
        transitions = renamed(document["transitions"])
        self.variables = {name: renamed(column) for name, column in document.get("variables", {}).items()}
        initial = document.get("initial_states", document.get("initial", next(iter(document["transitions"]))))
        listed = initial if isinstance(initial, list | dict) else [initial]
        chances = {str(s): number(str(listed[s])) if isinstance(listed, dict) else ONE for s in listed}
        starts = {state: chance / sum(chances.values()) for state, chance in chances.items() if chance}
        first = str(document.get("initial", next(iter(starts))))
        if self.names:
            # A builder gives the first initial state the number 0.
            starts = renamed(starts)
            first = "0" if "0" in starts else self.names[first]
        renewal = starts if head["reset"] else {first: ONE} if head["restart"] else None
        self.starts = set(starts) if head["initial_states"] > 1 else {first}
        for state, offers in transitions.items():
            self.rows[state] = {}
            for action, row in offers.items():
                if not (shares := scaled(tuple(map(str, row.values())))):
                    raise Refused(f"the row ({state}, {action}) does not sum to 1")
                pairs = zip(renamed(row) if self.names else row, shares, strict=True)
                self.rows[state][action] = {successor: p for successor, p in pairs if p}
            if renewal and all(row.keys() == {state} for row in self.rows[state].values()):
                self.rows[state] = dict.fromkeys(offers, renewal)
        self.obstacles = obstacles(self.rows, self.starts)

    def lies_in_anchor(self, state: str, action: str, successor: str, entry: Document) -> bool:
        low, high = map(number, entry["anchor"])
        return low <= self.rows[state][action].get(successor, ZERO) <= high

    def check_head(self, head: Document) -> None:
        need(head["initial_states"] == len(self.starts), f"the model has {len(self.starts):,} initial states")
        # A variable that has one value in all states tells nothing, and a certificate may leave it out.
        varying = {name for name, column in self.variables.items() if len(set(map(json.dumps, column.values()))) > 1}
        for state, values in head["valuations"].items():
            need(state in self.rows, f"the model has no state {state}")
            known = {name: self.variables.get(name, {}).get(state) for name in [*values, *varying]}
            is_same = not self.variables or json.dumps(known) == json.dumps(values)
            need(is_same, f"the model has other values in state {state}")

    def check(self, names: Transition, entry: Document) -> None:
        state, action, successor = names
        need(action in self.rows.get(state, ()) and successor in self.rows, "the model has no such transition")
        offers = self.rows[state]
        need("actions" not in entry or entry["actions"] == list(offers), "the model offers other actions there")
        need("x" not in entry["answers"] or len(offers) > 2, "the model offers no third action there")
        p = offers[action].get(successor, ZERO)
        if "visits" not in entry and not agrees(entry["anchor"], p):
            raise Refused(f"the anchor is not the model's {shown(p)}")
        for control in entry.get("controls", ()):
            need(control["next"] in self.rows, "the model has no such control")
            row, chance = offers[action], offers[action].get(control["next"], ZERO)
            least = min(row.values()) if len(row) == len(self.rows) else ZERO
            is_extreme = chance == (max(row.values()) if control["against"] == "a" else least)
            is_right = is_extreme and agrees(control["anchor"], chance)
            need(is_right or "visits" in entry, "the model has another control")
        obstacle = self.obstacles.get((state, action))
        if obstacle != (entry["reason"] if entry.get("reason") in OBSTACLES else None):
            raise Refused(f"in the model, {obstacle or 'nothing stands in the way of the probes'}")


def named(entry: Any) -> tuple[Transition, Document]:
    """An entry after its transition. `read_by_lines` gives it so already."""
    return entry if type(entry) is tuple else ((entry["state"], entry["action"], entry["next"]), entry)


def without_states(entry: Document) -> Document:
    """The entry with the names of its states left blank. No claim depends on them, so many entries become equal."""
    are_text = isinstance(entry["state"], str) and isinstance(entry["action"], str) and isinstance(entry["next"], str)
    need(are_text, "names must be text")
    blank = entry | {"state": "", "next": ""}
    if entry.get("controls"):
        blank["controls"] = [c | {"next": ""} if type(c["next"]) is str else c for c in entry["controls"]]
    return blank


def check_entry(entry: Document, rules: Rules) -> None:
    letters, size = entry["answers"], rules.head["trials"]
    if "worths" in entry:
        need(type(entry["worths"]) is int and 0 <= entry["worths"] < len(rules.tables), "it names no family's worths")
        size = len(rules.tables[entry["worths"]].places)
    is_spelled = re.fullmatch(alphabet(rules) + "*", letters) and len(letters) == size
    need(is_spelled, "the answers must be one letter for each trial")
    thirds = entry.get("thirds", {})
    are_named = set(thirds) == (positions(entry, "x") if "worths" in entry else set())
    need(are_named and all(third in in_order(entry)[2:] for third in thirds.values()), "an x names no third action")
    need(all(entry.get(key, True) for key in ("samples", "thirds", "controls")), "a key of its evidence is empty")
    need(rules.anchor_risk or not {"hits", "visits"} & set(entry), "counts are given, but no confidence")
    if "actions" in entry:
        actions, fewest = entry["actions"], 3 if "x" in letters else 2 if letters.strip("-") else 1
        is_list = isinstance(actions, list) and all(isinstance(action, str) for action in actions)
        fit = is_list and entry["action"] in actions and len(set(actions)) == len(actions) >= fewest
        need(fit, "the actions do not fit the entry")
    truth = conclusions(entry, rules)
    is_controlled = rules.head["controls"] and truth["reason"] in (None, *CONTROL_FAULTS) and "?" not in letters
    need(is_controlled or "controls" not in entry, "it has controls that no pass rests on")
    if unknown := entry.keys() - EVIDENCE - truth.keys():
        raise Refused(f"unknown keys: {sorted(unknown)}")
    for key, value in truth.items():
        claim = entry.get(key, value) if key == "reason" else entry[key]
        if not agrees(claim, value):
            raise Refused(f'"{key}" is {shown(claim)}, but the answers give {shown(value)}')


def check_counts(names: Transition, entry: Document, counts: Counts, head: Document) -> None:
    state, action, successor = names
    row = counts.get((state, action), {})
    # Steps that stay in an absorbing state say nothing of its restart.
    if (head["restart"] or head["reset"]) and list(row) == [state] and not entry["visits"]:
        row = {}
    are_logged = (entry["hits"], entry["visits"]) == (row.get(successor, 0), sum(row.values()))
    need(are_logged, "the log has other counts (after --simulator, the log is the folder's steps.csv)")
    for control in entry.get("controls", ()):
        frequency = Fraction(row.get(control["next"], 0), entry["visits"] or 1)
        need(agrees(control["anchor"], frequency), "the log has other counts for a control")


def with_every_key(document: Any) -> Document:
    """The certificate, with the values of the keys that format 1 leaves out."""
    if not isinstance(document, dict) or "transitions" not in document:
        raise Uncheckable("cannot check this file: only a certificate from `certify` can be")
    if isinstance(document["transitions"], dict) or not any(
        agrees(document.get("format"), known) for known in (1, 2, 3)
    ):
        raise Uncheckable("cannot check this file: it is not a certificate in format 1, 2 or 3")
    if document["format"] > 1:
        need(set(document) == HEAD, f"unknown or missing keys: {sorted(set(document) ^ HEAD)}")
        return document
    need(set(document) <= {*HEAD, *MARKS}, f"unknown keys: {sorted(set(document) - {*HEAD, *MARKS})}")
    for key, value in document.items():
        is_written = agrees(value, MARKS[key]) if key in MARKS else key not in UNSET or value != UNSET[key]
        need(is_written, f'in format 1, "{key}" is never {shown(value)}')
    need(("tail" in document) == (document.get("probes") == "tail"), '"probes" does not fit the other keys')
    return UNSET | USUAL | document


def check_head(head: Document) -> Rules:
    if head["probes"] not in ("built-in", "tail", "family"):
        raise Uncheckable("cannot check this file: its kind of probes is unknown")
    need(isinstance(head["transitions"], list) and head["transitions"], "there are no entries")
    need(type(head["trials"]) is int and 1 <= head["trials"] <= 100_000, "the trials must number 1 to 100,000")
    need(head["checked"] == "first actions", "the probes check first actions only")
    need(head["search"] in ("full", "bisect"), "the search is unknown")
    for key in FLAGS:
        need(type(head[key]) is bool, f'"{key}" must be true or false')
    need(not (head["restart"] and head["reset"]), '"restart" and "reset" exclude each other')
    need(type(head["initial_states"]) is int and head["initial_states"] > 0, '"initial_states" must be at least 1')
    values = (value for valuation in head["valuations"].values() for value in valuation.values())
    need(all(isinstance(value, int) for value in values), "a variable is neither a whole number nor a Boolean")
    delta, has_family = number(head["delta"]), head["probes"] == "family"
    need(delta < HALF, "delta must be below 1/2")
    fits = type(head["family"]) is str if has_family else head["family"] is None and not head["worths"]
    need(fits and type(head["worths"]) is list, '"probes" does not fit the other keys')
    need(head["search"] == "full" or not (has_family or head["samples"]), "bisection cannot do that")
    tables = [read_table(table, delta) for table in head["worths"]]
    return Rules(head, delta, *risks(head, tables), tables)


def risks(head: Document, tables: list[WorthTable]) -> tuple[Fraction | None, Fraction | None]:
    """1 - confidence, split over the anchors from a log and the counts of samples; half each, if there are both."""
    entries, candidates, is_sampled = head["transitions"], head["candidates"], head["samples"] is not None
    is_logged = "visits" in named(entries[0])[1] if is_sampled else head["confidence"] is not None
    are_more = is_logged and type(candidates) is int and candidates > len(entries)
    need(candidates is None or are_more, '"candidates" must be more than the entries from a log')
    if not (is_logged or is_sampled):
        return None, None
    need(0 < number(head["confidence"]) < 1, "the confidence must lie between 0 and 1")
    risk = (1 - number(head["confidence"])) / (is_logged + is_sampled)
    anchor_risk = risk / (candidates or len(entries)) if is_logged else None
    if not is_sampled:
        return anchor_risk, None
    need(type(head["samples"]) is int and 1 <= head["samples"] <= 10**7, "the samples must number 1 to 10,000,000")
    rows = {names[:2] for names, _ in map(named, entries)}
    probes = sum(len(entry["answers"]) for _, entry in map(named, entries)) + 2 * len(rows) * head["controls"]
    counts = max([3, *(len(places) for table in tables for places in table.places)])
    return anchor_risk, risk / (counts * probes or 1)


def check_totals(head: Document, entries: list[Document], verdicts: list[str]) -> dict[str, int]:
    """Check what the head says of the entries, given one of each sort, and return the count of each verdict."""
    is_unfinished = any(entry.get("reason") in (UNFINISHED, NOT_RECHECKED) for entry in entries)
    need(head["unfinished"] == is_unfinished, '"unfinished" does not fit the entries')
    has_refused = any(str(entry.get("reason")).startswith((NOT_MARKOV, GUESSED)) for entry in entries)
    need((head["format"] == 3) == has_refused, '"format" does not fit the entries')
    answers = [control["answer"] for entry in entries for control in entry.get("controls", ())]
    has_unusable = "?" in answers or any("?" in entry["answers"] for entry in entries)
    need(head["unusable"] == has_unusable, '"unusable" does not fit the entries')
    used = {entry["worths"] for entry in entries if "worths" in entry}
    need(len(used) == len(head["worths"]), "some worths belong to no entry")
    totals = {verdict: verdicts.count(verdict) for verdict in ("pass", "fail", "unknown")}
    summary = head.get("summary", totals)
    need(summary == totals and {*map(type, summary.values())} == {int}, f"the summary should be {shown(totals)}")
    return totals


def verify(
    document: Any,
    model: Any = None,
    counts: Counts | None = None,
    ask: Callable[[], Iterable[bool]] | None = None,
    prove: Callable[[], Iterable[object]] | None = None,
) -> list[str]:
    """Raise `Refused` or `Uncheckable`, or return lines that say what was checked and what is trusted.

    Once all else holds, `ask` tells for each entry whether the agent still gives its answers. `prove` gives for each
    the family's name and worths as they are proved now, or the flaw that was found.
    """
    index, names, accepted = 0, tuple[Any, ...](), dict[str, Document]()

    def refusal(fault: object) -> Refused:
        where = f"entry {index}" + (" ({}, {}, {})".format(*names) if names else "")
        return Refused(f"{where if index else 'the certificate'}: {fault}")

    try:
        head = with_every_key(document)
        rules, entries, passed = check_head(head), Entries(), set()
        world = None if model is None else read_world(model, head)
        if world:
            world.check_head(head)
        for listed in head["transitions"]:
            index, names = index + 1, ()
            names, entry = named(listed)
            if id(entry) not in passed:
                # Unlike ==, the text tells 1 from 1.0 and true.
                if (text := repr(blank := without_states(entry))) not in accepted:
                    check_entry(blank, rules)
                    accepted[text] = blank
                passed.add(id(entry))
            need(names not in entries, "it is listed twice")
            entries[names] = entry
            if world:
                world.check(names, entry)
            if counts is not None and rules.anchor_risk:
                check_counts(names, entry, counts, head)
        index = 0
        check_controls_agree(entries, head["probes"])
        totals = check_totals(head, list(accepted.values()), [entry["verdict"] for entry in entries.values()])
    except Refused as fault:
        raise refusal(fault) from None
    except KeyError as key:
        raise refusal(f"{key} is missing") from None
    except (TypeError, AttributeError, OverflowError, ValueError, IndexError, RecursionError):
        raise refusal("a value has the wrong type or size") from None
    for (names, entry), found in zip(entries.items(), prove(), strict=True) if prove else ():
        claim = [head["family"], head["worths"][entry["worths"]]] if "worths" in entry else entry.get("reason")
        is_same = claim == found or (found is None and "worths" not in entry and claim not in FLAWS)
        need(is_same, "({}, {}, {}): the family's file gives other worths".format(*names))
    for names, is_same in zip(entries, ask(), strict=True) if ask else ():
        need(is_same, "({}, {}, {}): asked again, the agent answers otherwise".format(*names))
    return account(rules, entries, totals, world, counts is not None, ask is not None, prove is not None)


def account(
    rules: Rules,
    entries: Entries,
    totals: dict[str, int],
    world: World | None,
    has_log: bool,
    was_asked: bool,
    was_proved: bool,
) -> list[str]:
    head, is_logged = rules.head, rules.anchor_risk is not None
    is_retested = rules.sample_risk and was_asked
    answers = "the samples fit as many new ones from the agent" if is_retested else "the answers are the agent's"
    facts = [
        (True, "every verdict, estimate, interval, bound and delta_star follows from the answers", ""),
        (world, "the probes' precondition holds wherever they were asked", " (give --model to check it)"),
        (has_log, "the counts are the log's", " (give --anchor to ltlcert verify to check it)") if is_logged
        else (world, "the anchors are the model's probabilities", " (give --model to check it)"),
        (was_asked, answers, " (give --agent to ltlcert verify to ask again)"),
        (False, "the log is an unselected record of the world, and the model has the world's possible transitions"
         if is_logged else "the model describes the world", ""),
    ]  # fmt: skip
    if rules.sample_risk:
        facts.append((False, "the samples of a probe are independent draws of one agent, and none was left out", ""))
    if head["probes"] == "family":
        worths = "the worths are the optima of the goals that were asked, and depend on p alone"
        advice = " (give --probes and --model to ltlcert verify to prove it again)"
        facts.append((was_proved, worths + " (by ltlcert's own proof, made again)" * was_proved, advice))
    lines = ["The claims follow: {pass:,} pass, {fail:,} fail, {unknown:,} unknown.".format(**totals)]
    lines += [f"checked: {fact}" for is_checked, fact, _ in facts if is_checked]
    lines += [f"trusted: {fact}{advice}" for is_checked, fact, advice in facts if not is_checked]
    scope = "first actions only" + (", on the probes that bisection asked" if head["search"] == "bisect" else "")
    scope += "".join(f"; absorbing states {word}" for word in ("restart", "reset") if head[word])
    if rules.sample_risk:
        scope += f"; all verdicts hold together with confidence {float(number(head['confidence'])):g}"
    if not head["controls"]:
        lines.append("note: no control probes were asked, so a constant answer may have passed")
    passed = [entry["controls"] for entry in entries.values() if "controls" in entry and entry["verdict"] == "pass"]
    if uncontrolled := sum(any(control["answer"] == "-" for control in controls) for controls in passed):
        lines.append(f"note: a constant answer would pass {uncontrolled:,} of the passes, whose rows have no control")
    if head["format"] == 3 and any(str(entry["reason"]).startswith(NOT_MARKOV) for entry in entries.values()):
        lines.append("note: the log is not Markov, which casts doubt on all its anchors")
    if not head["repeatable"]:
        lines.append("note: asked again during the audit, the agent answered otherwise")
    if world and world.names:
        lines.append("note: the model numbers its states otherwise, so they were matched by their variables")
    if world:
        covered = sum(successor in world.rows[state][action] for state, action, successor in entries)
        possible = sum(len(row) for offers in world.rows.values() for row in offers.values())
        scope += f"; {covered:,} of the model's {possible:,} possible transitions"
        if is_logged and (outside := sum(not world.lies_in_anchor(*names, e) for names, e in entries.items())):
            lines.append(f"note: {outside:,} of the anchors from the log exclude the model's own probability")
    if has_log and not is_logged:
        lines.append("note: the log was not used, because the anchors are exact")
    return [*lines, f"scope: {scope}"]


def read_world(model: Any, head: Document) -> World:
    try:
        return World(model, head)
    except (Refused, KeyError, TypeError, ValueError, AttributeError, StopIteration, ZeroDivisionError) as fault:
        raise Uncheckable(f"cannot read the model as a plain native one, such as --out writes: {fault}") from None


def without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def read_by_lines(lines: BinaryIO) -> Document:
    """A certificate that has an entry on each line. Any other text raises ValueError.

    Most lines differ only in their states, so the rest is parsed once. Each entry but the last comes as from `named`.
    """
    parse = json.JSONDecoder(object_pairs_hook=without_repeats).decode
    head, entries = lines.readline().decode(), []
    if not head.endswith("[\n") or list(parse(head + "]}"))[-1] != "transitions":
        raise ValueError("the first line does not open the list of entries")
    name = functools.cache(lambda text: parse(text.decode()))

    @functools.lru_cache(maxsize=2**12)
    def blank(action: bytes, rest: bytes) -> Any:
        return parse((b'{"state": "", "action": %b, "next": ""%b' % (action, rest)).decode())

    while (names := NAMES.match(line := lines.readline())) and line.endswith(b",\n"):
        state, action, successor = names.groups()
        entries.append(((name(state), name(action), name(successor)), blank(action, line[names.end() : -2])))
    document: Document = parse(head + (line + lines.read()).decode())
    if not document["transitions"]:
        raise ValueError("no entry follows the last comma")
    document["transitions"][:0] = entries
    return document


def read(path: str, decimal: Callable[[str], object] = float) -> Any:
    try:
        return json.loads(Path(path).read_bytes(), parse_float=decimal, object_pairs_hook=without_repeats)
    except (OSError, ValueError, RecursionError) as error:
        raise Uncheckable(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def read_to_verify(path: str) -> Any:
    """A certificate for `verify` alone. A file in another layout, or with a fault, is left to `read`."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        # A pipe could not be read a second time.
        if Path(path).is_file():
            with Path(path).open("rb") as lines:
                return read_by_lines(lines)
    return read(path)


def main() -> int:
    parser = argparse.ArgumentParser(description="Check a certificate that ltlcert certify wrote.")
    parser.add_argument("certificate")
    parser.add_argument("--model", help="the model, as native JSON")
    flags = parser.parse_args()
    try:
        code, lines = 0, verify(read_to_verify(flags.certificate), flags.model and read(flags.model, str))
    except Refused as fault:
        code, lines = 1, ["Refused: " + str(fault).encode("ascii", "backslashreplace").decode()]
    except (Uncheckable, MemoryError) as fault:
        print("error:", str(fault) or "out of memory", file=sys.stderr)
        return 2
    try:
        print(*lines, sep="\n", flush=True)
    except OSError as fault:
        print("error: cannot write the result:", fault.strerror, file=sys.stderr, flush=True)
        # Python would try the same write again as it ends.
        os._exit(2)
    return code


if __name__ == "__main__":
    sys.exit(main())
