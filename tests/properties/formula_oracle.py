"""Random state formulas on small MDPs, each with its value in every state, by brute force over policies.

It shares no code with ltlcert. A formula is a pair of its text and a list with an item for each state.
"""

import functools
import itertools
import math
import operator
from fractions import Fraction as F

RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def solve(chain, constant, is_open, factor=1):
    """x = constant + factor * chain * x in the open states, and x = constant in the others."""
    size = len(chain)
    rows = [
        [F(s == t) - (factor * chain[s].get(t, 0) if is_open[s] else 0) for t in range(size)] + [F(constant[s])]
        for s in range(size)
    ]
    for column in range(size):
        pivot = rows.pop(next(at for at in range(column, size) if rows[at][column]))
        pivot = [entry / pivot[column] for entry in pivot]
        rows = [[a - row[column] * b for a, b in zip(row, pivot, strict=True)] if row[column] else row for row in rows]
        rows.insert(column, pivot)
    return [row[-1] for row in rows]


def reachable(chain, start, through):
    seen = {start}
    for _ in chain:
        seen |= {t for s in seen if through[s] for t in chain[s]}
    return seen


def until(chain, stay, target):
    through = [a and not b for a, b in zip(stay, target, strict=True)]
    is_open = [through[s] and any(target[t] for t in reachable(chain, s, through)) for s in range(len(chain))]
    return solve(chain, target, is_open)


def reward_until(chain, earned, target):
    is_sure = [chance == 1 for chance in until(chain, [True] * len(chain), target)]
    is_open = [sure and not there for sure, there in zip(is_sure, target, strict=True)]
    values = solve(chain, list(map(operator.mul, earned, is_open)), is_open)
    return [value if sure else math.inf for value, sure in zip(values, is_sure, strict=True)]


def average(chain, earned):
    """In a recurrent state, it is the reward of one return divided by its steps."""
    states, everywhere = range(len(chain)), [True] * len(chain)
    onward = [reachable(chain, s, everywhere) for s in states]
    gains = {}
    for s in (s for s in states if all(s in onward[t] for t in onward[s])):
        back = [(amounts, reward_until(chain, amounts, [t == s for t in states])) for amounts in (earned, everywhere)]
        reward, steps = (amounts[s] + sum(p * rest[t] for t, p in chain[s].items()) for amounts, rest in back)
        gains[s] = reward / steps
    return solve(chain, [gains.get(s, 0) for s in states], [s not in gains for s in states])


def total(chain, earned):
    """No reward is negative."""
    gain, everywhere = average(chain, earned), [True] * len(chain)
    is_over = [not any(earned[t] for t in reachable(chain, s, everywhere)) for s in range(len(chain))]
    return [math.inf if grows else rest for grows, rest in zip(gain, reward_until(chain, earned, is_over), strict=True)]


class World:
    """`rows[s]` lists the distributions of state s. The reward "r" is never negative, and "n" has both signs."""

    def __init__(self, rng):
        self.rng, self.states = rng, range(rng.randint(2, 5))
        self.rows = [[self._row() for _ in range(rng.choice((1, 2, 2)))] for _ in self.states]
        amounts = {"r": (0, 0, 0, 1, 2), "n": (0, 0, -1, 1, F(-1, 2))}
        self.of_states = {name: [rng.choice(some) for _ in self.states] for name, some in amounts.items()}
        self.of_rows = {
            name: [[rng.choice(some) for _ in rows] for rows in self.rows] for name, some in amounts.items()
        }

    def _row(self):
        targets = self.rng.sample(self.states, self.rng.choice((1, 1, 2, 2)))
        chance = self.rng.choice((F(1, 2), F(1, 3), F(1, 10)))
        return dict(zip(targets, (chance, 1 - chance) if targets[1:] else (1,), strict=True))

    def text(self):
        """Every state is initial, so that all are built."""
        lines = ["mdp", "module m", f"x : [0..{self.states[-1]}];"]
        for s, rows in enumerate(self.rows):
            updates = (" + ".join(f"{p} : (x'={t})" for t, p in row.items()) for row in rows)
            lines += [f"[{'ab'[at]}] x={s} -> {update};" for at, update in enumerate(updates)]
        lines += ["endmodule", "init true endinit"]
        for name in "rn":
            lines += [f'rewards "{name}"', *(f"x={s} : {amount};" for s, amount in enumerate(self.of_states[name]))]
            for s, amounts in enumerate(self.of_rows[name]):
                lines += [f"[{'ab'[at]}] x={s} : {amount};" for at, amount in enumerate(amounts)]
            lines.append("endrewards")
        return "\n".join(lines)

    def _best(self, best, name, evaluate):
        each = []
        for policy in itertools.product(*(range(len(rows)) for rows in self.rows)):
            earned = [self.of_states[name][s] + self.of_rows[name][s][at] for s, at in enumerate(policy)]
            each.append(evaluate([self.rows[s][at] for s, at in enumerate(policy)], earned))
        return [best(values) for values in zip(*each, strict=True)]

    def _step(self, best, values, earned=lambda s, at: 0):
        return [
            best(earned(s, at) + sum(p * values[t] for t, p in row.items()) for at, row in enumerate(rows))
            for s, rows in enumerate(self.rows)
        ]

    def measure(self, depth, best):
        """The head of a P, R or S, its brackets, and its values."""
        rng, steps, name = self.rng, self.rng.randint(0, 4), self.rng.choice("rn")
        (a, stay), (b, target) = self.condition(depth - 1), self.condition(depth - 1)
        match rng.choice(("X", "U", "U", "G", "U<=", "S", "F", "C", "C<=", "I", "LRA", "discount")):
            case "X":
                return "P", f"[X {b}]", self._step(best, target)
            case "U":
                return "P", f"[{a} U {b}]", self._best(best, name, lambda chain, _: until(chain, stay, target))
            case "G":
                leaves = functools.partial(until, stay=[True] * len(stay), target=[not holds for holds in stay])
                return "P", f"[G {a}]", self._best(best, name, lambda chain, _: [1 - p for p in leaves(chain)])
            case "U<=":
                values = target
                for _ in range(steps):
                    values = [1 if target[s] else stay[s] * p for s, p in enumerate(self._step(best, values))]
                return "P", f"[{a} U<={steps} {b}]", values
            case "S":
                return "S", f"[{b}]", self._best(best, name, lambda chain, _: average(chain, target))
            case "F":
                return 'R{"r"}', f"[F {b}]", self._best(best, "r", functools.partial(reward_until, target=target))
            case "C":
                return 'R{"r"}', "[C]", self._best(best, "r", total)
            case "LRA":
                return f'R{{"{name}"}}', "[S]", self._best(best, name, average)
            case "discount":
                discounted = functools.partial(solve, is_open=[not holds for holds in target], factor=F(3, 4))
                values = self._best(
                    best, name, lambda c, e: discounted(c, [0 if target[s] else e[s] for s in self.states])
                )
                return f'R{{"{name}"}}', f"[F{{discount=0.75}} {b}]", values
            case kind:
                values = self.of_states[name] if kind == "I" else [0] * len(stay)
                for _ in range(steps):
                    values = self._step(
                        best,
                        values,
                        lambda s, at: (kind != "I") * (self.of_states[name][s] + self.of_rows[name][s][at]),
                    )
                return f'R{{"{name}"}}', f"[{'I=' if kind == 'I' else kind}{steps}]", values

    def _filter_states(self, depth):
        """Its text and its states, of which there is at least one."""
        (text, holds), extra = self.condition(depth - 1), self.rng.choice(self.states)
        return f"{text} | x={extra}", [s for s in self.states if holds[s] or s == extra]

    def number(self, depth, *, is_finite=False):
        rng, size = self.rng, len(self.states)
        match rng.choice(("measure",) * 4 + ("sum", "filter", "count", "?")) if depth > 0 else "plain":
            case "plain":
                return rng.choice([("x", list(self.states)), ("0.3", [F(3, 10)] * size), ("(1/2)", [F(1, 2)] * size)])
            case "measure":
                best = rng.choice((min, max))
                head, brackets, values = self.measure(depth, best)
                if is_finite and math.inf in values:
                    return f"min(7, {head}{best.__name__}=? {brackets})", [min(7, value) for value in values]
                return f"{head}{best.__name__}=? {brackets}", values
            case "sum":
                (a, left), (b, right) = (self.number(depth - at, is_finite=True) for at in (0, 1))
                symbol, function = rng.choice(list({"+": operator.add, "-": operator.sub, "*": operator.mul}.items()))
                if rng.random() < 0.2:
                    return f"({a} / (1 + {b} * {b}))", [F(x) / (1 + y * y) for x, y in zip(left, right, strict=True)]
                return f"({a} {symbol} {b})", list(map(function, left, right))
            case "filter":
                (a, values), (b, states) = self.number(depth, is_finite=is_finite), self._filter_states(depth)
                reductions = {"min": min, "max": max, "sum": sum, "first": operator.itemgetter(0)}
                name, reduce = rng.choice([*reductions.items(), ("avg", lambda some: sum(some) / F(len(some)))])
                return f"filter({name}, {a}, {b})", [reduce([values[s] for s in states])] * size
            case "count":
                (a, holds), (b, states) = self.condition(depth), self._filter_states(depth)
                return f"filter(count, {a}, {b})", [sum(holds[s] for s in states)] * size
        (test, holds), (a, one), (b, other) = (
            self.condition(depth),
            *(self.number(depth - 1, is_finite=is_finite) for _ in "ab"),
        )
        return f"({test} ? {a} : {b})", [one[s] if holds[s] else other[s] for s in self.states]

    def condition(self, depth):
        rng, size = self.rng, len(self.states)
        relation, is_so = rng.choice(list(RELATIONS.items()))
        match rng.choice(("bound",) * 3 + ("compare", "join", "path", "filter", "arg")) if depth > 0 else "plain":
            case "plain":
                chosen = rng.sample(self.states, rng.randint(1, size - 1))
                return f"({' | '.join(f'x={s}' for s in chosen)})", [s in chosen for s in self.states]
            case "bound":
                # The threshold is often one of the values, which no enclosure can decide.
                head, brackets, values = self.measure(depth, min if ">" in relation else max)
                threshold = rng.choice([0, 1, *(value for value in values if value != math.inf)])
                return f"{head}{relation}({F(threshold)}) {brackets}", [is_so(value, threshold) for value in values]
            case "compare":
                (a, left), (b, right) = self.number(depth), self.number(depth - 1)
                relation, is_so = rng.choice([(relation, is_so), ("=", operator.eq), ("!=", operator.ne)])
                return f"({a} {relation} {b})", list(map(is_so, left, right))
            case "join":
                (a, left), (b, right) = self.condition(depth), self.condition(depth - 1)
                symbol, join = rng.choice(list({"&": min, "|": max, "=>": operator.le, "<=>": operator.eq}.items()))
                return f"({b} {symbol} !{a})", [join(y, not x) for x, y in zip(left, right, strict=True)]
            case "path":
                return self._quantified(depth)
            case "filter":
                (a, holds), (b, states) = self.condition(depth), self._filter_states(depth)
                name, reduce = rng.choice([("forall", all), ("exists", any)])
                return f"filter({name}, {a}, {b})", [reduce(holds[s] for s in states)] * size
        (a, values), (b, states), best = self.number(depth), self._filter_states(depth), rng.choice((min, max))
        attained = [s in states and values[s] == best(values[t] for t in states) for s in self.states]
        return f"filter(arg{best.__name__}, {a}, {b})", attained

    def _quantified(self, depth):
        """CTL's until is a least fixed point, and its G a greatest."""
        (a, stay), (b, target) = self.condition(depth - 1), self.condition(depth - 1)
        (letter, quantify), is_until = self.rng.choice([("A", all), ("E", any)]), self.rng.random() < 0.5
        holds = [not is_until] * len(stay)
        for _ in range(len(stay) + 1):
            onward = [quantify(holds[t] for row in rows for t in row) for rows in self.rows]
            holds = [(is_until and target[s]) or (stay[s] and onward[s]) for s in self.states]
        return f"{letter} [{a} U {b}]" if is_until else f"{letter} [G {a}]", holds
