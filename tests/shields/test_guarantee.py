"""A shield's threshold and guarantee, against brute force and Storm. Only the public API is driven."""

import copy
import random
from fractions import Fraction
from typing import NamedTuple

import pytest

import ltlcert
from benchmarks.worlds import lake
from tests import oracle
from tests.ltl_cases import storms_value
from tests.random_cases import random_condition, random_goal, random_model, random_row

MET, LOST = "met", "lost"
SOUND = ltlcert.Options(engine="sound")


class Task(NamedTuple):
    """`after(memory, state, action)` is the next memory, MET or LOST. A run that is never settled `is_safe` or not."""

    text: str
    memory: object
    after: object
    is_safe: bool


def random_task(rng, table):
    a, b = (random_condition(rng, table) for _ in "ab")
    bad, steps = ("S", "pit"), rng.randint(1, 4)
    x, y = (f"[{oracle.condition_text(condition)}]" for condition in (a, b))
    holds = oracle.holds

    def response(owes, *row):
        return LOST if holds(bad, *row) or (owes and not holds(b, *row)) else holds(a, *row)

    def weak_until(_, *row):
        return MET if holds(a, *row) else LOST if holds(bad, *row) else None

    def for_a_while(left, *row):
        return LOST if holds(bad, *row) else left - 1 if left else MET

    def safe_and_in_time(left, *row):
        if holds(bad, *row):
            return LOST
        return None if left is None or holds(a, *row) else left - 1 if left else LOST

    def by_history(word, *row):
        return MET if oracle.ends(goal, (*word, row), 0) else LOST if len(word) == 2 else (*word, row)

    goal = random_goal(rng, table, 1)
    return rng.choice(
        [
            Task("ltl {G ![S = pit]}", None, lambda _, *row: LOST if holds(bad, *row) else None, True),
            Task(f"ltl {{G (![S = pit] & ({x} -> X {y}))}}", False, response, True),
            Task(f"ltl {{![S = pit] W {x}}}", None, weak_until, True),
            Task(f"ltl {{![S = pit] U {x}}}", None, weak_until, False),
            Task(f"ltl {{G<={steps} ![S = pit]}}", steps, for_a_while, True),
            Task(f"ltl {{G ![S = pit] & F<={steps} {x}}}", steps, safe_and_in_time, True),
            Task(f"({oracle.text(goal)}) within 2", (), by_history, False),
        ]
    )


def perilous_table(rng):
    """Most runs end in a pit or at home, by rows of many different risks."""
    table = random_model(rng, 4, traps=0)
    for offers in table.values():
        for action, row in offers.items():
            offers[action] = random_row(rng, [*row, *(end for end in ("pit", "home") if rng.random() < 0.5)])
    return table | {end: {"a": {end: Fraction(1)}} for end in ("pit", "home")}


class BruteForce:
    """Policy iteration on the product with the task's own memory."""

    def __init__(self, table, starts, task):
        self.table, self.task, self.roots, self.graph = table, task, [(task.memory, start) for start in starts], {}
        for root in self.roots:
            self.graph |= oracle.explore(root, lambda node: [self.row(node, action) for action in table[node[1]]])
        best = self.chances(self.graph, is_best=True)
        self.optimum = min(best[root] for root in self.roots)
        self.gaps = {
            node: {action: best[node] - self.worth(row, best) for action, row in zip(table[node[1]], rows, strict=True)}
            for node, rows in self.graph.items()
        }
        self.taus = sorted({gap for gaps in self.gaps.values() for gap in gaps.values()})

    def row(self, node, action, *more):
        """The oracle's WON is the end that a run cannot put off: for a safety formula, that is losing."""
        after = self.task.after(*node[:2], action)
        if after in (MET, LOST):
            return {oracle.WON: Fraction(1)} if (after == LOST) == self.task.is_safe else {}
        return {(after, state, *more): chance for state, chance in self.table[node[1]][action].items()}

    def chances(self, graph, is_best):
        values = oracle.graph_values(graph, is_best != self.task.is_safe)
        return {node: 1 - value for node, value in values.items()} if self.task.is_safe else values

    def worth(self, row, chances):
        return sum(p * chances[node] for node, p in row.items()) if row else Fraction(self.task.is_safe)

    def allowed(self, node, tau):
        return [action for action, gap in self.gaps[node].items() if gap <= tau]

    def guarantee(self, tau):
        graph = {node: [self.row(node, action) for action in self.allowed(node, tau)] for node in self.graph}
        return min(map(self.chances(graph, is_best=False).get, self.roots))

    def worst_under(self, shield):
        """The worst chance of any policy that obeys this shield, and what it allows at each node."""
        graph, offered, roots = {}, {}, [(*root, shield.memory) for root in self.roots]
        pending = [(root, copy.copy(shield)) for root in roots]
        while pending:
            node, before = pending.pop()
            if node != oracle.WON and node not in graph:
                offered[node], graph[node] = before.allowed(node[1]), []
                for action in offered[node]:
                    after = copy.copy(before)
                    after.played(action)
                    graph[node].append(self.row(node, action, after.memory))
                    pending += [(successor, copy.copy(after)) for successor in graph[node][-1]]
        return min(map(self.chances(graph, is_best=False).get, roots)), offered


def compare(seed):
    """Returns what kind of case it was."""
    rng = random.Random(seed)
    table = perilous_table(rng)
    starts, task = ["s0", "s1"][: rng.randint(1, 2)], random_task(rng, table)
    model = ltlcert.model_from_table(table, initial=starts)
    brute = BruteForce(table, starts, task)
    # A risk on the very edge of some threshold, or a little to either side.
    risk = 1 - brute.guarantee(rng.choice(brute.taus)) + rng.choice([0, 0, 1, -1]) * Fraction(1, 10**30)
    risk = min(1, max(0, risk))
    if brute.guarantee(0) < 1 - risk:
        reason = "deadline" if brute.optimum >= 1 - risk else f"least possible risk is {1 - brute.optimum}"
        with pytest.raises(ltlcert.InputError, match=reason):
            ltlcert.shield(model, task.text, risk=risk)
        return reason.split()[0]
    shield = ltlcert.shield(model, task.text, risk=risk)
    worst, offered = brute.worst_under(shield)
    assert shield.guarantee == worst >= 1 - risk
    assert shield.optimum == brute.optimum
    assert all(actions == brute.allowed(node[:2], shield.tau) for node, actions in offered.items())
    larger = [tau for tau in brute.taus if tau > shield.tau]
    assert shield.tau in brute.taus
    assert not larger or brute.guarantee(larger[0]) < 1 - risk

    sound = ltlcert.shield(model, task.text, risk=risk, options=SOUND)
    assert 1 - risk <= sound.guarantee <= brute.worst_under(sound)[0] <= sound.guarantee + Fraction(1, 10**6)
    assert sound.guarantee <= sound.optimum <= brute.optimum
    return "between" if larger and shield.tau else "extreme"


def test_the_guarantee_is_the_worst_allowed_policys_and_the_next_tau_breaks_it():
    kinds = [compare(seed) for seed in range(40)]
    assert kinds.count("between") >= 6
    assert "least" in kinds


@pytest.mark.parametrize("formula", ["G !pit", "G (!pit & (b -> X !b))", "G !pit & GF a", "FG !a | F pit"])
def test_storm_finds_the_guarantee_as_the_minimum_of_the_shielded_model(formula, tmp_path):
    table = perilous_table(random.Random(11))
    labels = {"pit": ["pit"], "a": ["s1", "home"], "b": ["s0"]}
    model = ltlcert.model_from_table(table, labels=labels)
    ends = [optimum(model, f"ltl {{{formula}}}").value for optimum in (ltlcert.minimum, ltlcert.maximum)]
    assert ends[0] < ends[1]
    shield = ltlcert.shield(model, f"ltl {{{formula}}}", risk=1 - sum(ends) / 2)
    shielded, pending = {}, [("s0", shield.memory)]
    for state, memory in pending:
        if (name := f"{state} {memory}") not in shielded:
            shield.memory, shielded[name] = memory, {}
            for action in shield.allowed(state):
                after = copy.copy(shield)
                after.played(action)
                shielded[name][action] = {f"{to} {after.memory}": p for to, p in table[state][action].items()}
                pending += [(to, after.memory) for to in table[state][action]]
    labels = {label: [name for name in shielded if name.split()[0] in states] for label, states in labels.items()}
    assert storms_value(tmp_path, shielded, labels, formula, "min") == shield.guarantee


@pytest.mark.parametrize("unit", [Fraction(1, 10**30), Fraction(1, 10**400)])
@pytest.mark.parametrize("base", [0, Fraction(1, 3)])
def test_gaps_that_no_float_tells_apart_are_kept_apart(base, unit):
    risks = {"safe": 0} | {f"a{n}": base + n * unit for n in range(1, 6)}
    table = {"s": {action: {"pit": risk, "home": 1 - risk} for action, risk in risks.items()}}
    model = ltlcert.model_from_table(table | {end: {"stay": {end: 1}} for end in ("pit", "home")})
    for count, risk in enumerate(risks.values(), 1):
        shield = ltlcert.shield(model, "ltl {G ![S = pit]}", risk=risk + unit / 2)
        assert (shield.tau, shield.guarantee, shield.allowed("s")) == (risk, 1 - risk, list(risks)[:count])
        assert ltlcert.shield(model, "ltl {G ![S = pit]}", risk=risk, options=SOUND).guarantee >= 1 - risk


@pytest.mark.parametrize("formula", ["G ![S = pit]", "G (![S = pit] & ([A = linger] -> X [A != stay]))"])
def test_the_sound_engine_forbids_a_leak_that_floats_cannot_see(formula):
    leak = Fraction(1, 10**30)
    offers = {"linger": {"s": 1 - leak, "pit": leak}, "walk": {"s": 1 - 10 * leak, "pit": leak, "home": 9 * leak}}
    model = ltlcert.model_from_table({"s": offers} | {end: {"stay": {end: 1}} for end in ("pit", "home")})
    shield = ltlcert.shield(model, f"ltl {{{formula}}}", risk=0.2, options=SOUND)
    assert (shield.is_exact, shield.allowed("s")) == (False, ["walk"])


def test_a_deadline_on_a_lake_agrees_with_backward_induction():
    """The lake is large enough for the compiled sweeps."""
    world, deadline, risk = lake(8, 1, 0.15), 22, Fraction(1, 2)
    table, (goal,) = world["transitions"], world["labels"]["goal"]

    def worth(values):
        return {s: {a: sum(p * values[t] for t, p in row.items()) for a, row in table[s].items()} for s in table}

    model = ltlcert.model_from_table(table, labels=world["labels"])
    shield = ltlcert.shield(model, f"Eventually [goal] within {deadline}", risk=risk)
    best = at_tau = above_tau = {state: Fraction(state == goal) for state in table}
    steps = []
    for _ in range(deadline):
        chances = worth(best)
        best = {state: max(chances[state].values()) for state in table}
        steps.append({s: {a: best[s] - q for a, q in chances[s].items()} for s in table})
    reached, taus = {"c0_0"}, set()
    for gaps in reversed(steps):
        taus |= {gap for state in reached for gap in gaps[state].values()}
        reached = {to for state in reached for row in table[state].values() for to in row}
    larger = min(tau for tau in taus if tau > shield.tau)
    for gaps in steps:
        at_tau, above_tau = (
            {s: min(q for a, q in offers.items() if gaps[s][a] <= tau) for s, offers in worth(values).items()}
            for values, tau in ((at_tau, shield.tau), (above_tau, larger))
        )
    assert shield.tau in taus
    assert best["c0_0"] == shield.optimum > shield.guarantee == at_tau["c0_0"] >= 1 - risk > above_tau["c0_0"]
