"""Random formulas, and what they mean by their definitions. It imports no ltlcert.

A formula is a label, or `(operator, bound, operand, …)`. The operator "window" is `a U[first,last] b` on two labels,
with that pair as its bound. A word is a list of sets of labels.
"""

import functools
from fractions import Fraction

ATOMS = ("a", "b", "c") * 5 + ("true", "false")
_ANY = (*"XXFFGG!!&|UURWM", "->", "<->", "xor", "window")
_BOOLEAN = {
    "!": lambda x: not x,
    "&": lambda x, y: x and y,
    "|": lambda x, y: x or y,
    "->": lambda x, y: y or not x,
    "<->": lambda x, y: x == y,
    "xor": lambda x, y: x != y,
}
TRUE, FALSE = frozenset({frozenset()}), frozenset()


def random_table(rng, size):
    """A sparse model, and labels of which one may hold everywhere."""
    states, table = [f"s{index}" for index in range(size)], {}
    for state in states:
        rows = [rng.sample(states, rng.choice([1, 1, 2])) for _ in range(rng.choice([1, 1, 2]))]
        table[state] = {x: dict.fromkeys(row, Fraction(1, len(row))) for x, row in zip("xy", rows, strict=False)}
    shares = {"a": 0.7, "b": 0.35, "c": 0.5}
    return table, {name: [s for s in states if rng.random() < share] or states[-1:] for name, share in shares.items()}


def letters_of(table, labels):
    return {state: {"true", *(name for name in labels if state in labels[name])} for state in table}


def random_formula(rng, depth, operators=_ANY):
    if not depth:
        return rng.choice(ATOMS)
    if (operator := rng.choice(operators)) == "window":
        first = rng.randint(1, 3)
        return operator, (first, rng.choice([None, first, first + 2])), rng.choice(["true", "a"]), rng.choice(ATOMS)
    bound = rng.choice([None, None, None, 0, 1, 3]) if operator in "FGU" else None
    depths = [rng.choice([depth - 1, depth - 1, 0]) for _ in range(1 if operator in "XFG!" else 2)]
    return operator, bound, *(random_formula(rng, inner, operators) for inner in depths)


def goal_text(formula):
    if formula[0] != "window":
        return f"ltl {{ {_text(formula)} }}"
    _, (first, last), left, right = formula
    step, rest = "Next [true]", f"Eventually [{right}]"
    if left != "true":
        step, rest = f"<[{left}], {step}>", f"{rest} avoiding [not ({left} or {right})]"
    return f"<repeat {first} ({step}), {rest}{'' if last is None else f' within {last - first}'}>"


def _text(formula):
    if isinstance(formula, str):
        return formula
    operator, bound, *operands = formula
    if operator == "window":
        return f"{{{goal_text(formula)}}}"
    *left, right = (f"({_text(operand)})" for operand in operands)
    return " ".join([*left, operator + ("" if bound is None else f"<={bound}"), right])


def holds_on_lasso(formula, word, loop_start):
    """On the word that repeats `word[loop_start:]` for ever."""

    def later(place, steps):
        place += steps
        return place if place < len(word) else loop_start + (place - loop_start) % (len(word) - loop_start)

    def until(left, right, place, first, last):
        for step in range(first + len(word) if last is None else last + 1):
            if step >= first and holds(right, later(place, step)):
                return True
            if not holds(left, later(place, step)):
                break
        return False

    @functools.cache
    def holds(formula, place):
        if isinstance(formula, str):
            return formula in word[place]
        operator, bound, *operands = formula
        if operator in _BOOLEAN:
            return _BOOLEAN[operator](*(holds(operand, place) for operand in operands))
        if operator == "X":
            return holds(operands[0], later(place, 1))
        if operator in ("U", "window"):
            return until(*operands, place, *(bound if operator == "window" else (0, bound)))
        return holds(_by_until(formula), place)

    return holds(formula, 0)


def _not(formula):
    return "!", None, formula


def _by_until(formula):
    operator, bound, left, *rest = formula
    right = rest[0] if rest else left
    return {
        "F": ("U", bound, "true", left),
        "G": _not(("U", bound, "true", _not(left))),
        "R": _not(("U", None, _not(left), _not(right))),
        "W": _not(("U", None, _not(right), ("&", None, _not(left), _not(right)))),
        "M": ("U", None, right, ("&", None, left, right)),
    }[operator]


def _both(one, other):
    return _either({x | y for x in one for y in other}, FALSE)


def _either(one, other):
    return frozenset(x for x in one | other if not any(y < x for y in one | other))


def owing(formula, holds=True):
    """A residual is a set of alternatives. Each lists formulas, with the truth that they need at the next letter."""
    return frozenset({frozenset({(formula, holds)})})


def progressed(residual, letter):
    """What is owed after a letter. It is TRUE once the prefix shows that the formula holds, however it goes on."""
    options = (functools.reduce(_both, (_progress(*owed, letter) for owed in option), TRUE) for option in residual)
    return functools.reduce(_either, options, FALSE)


def _progress(formula, holds, letter):
    if isinstance(formula, str):
        return TRUE if (formula in letter) == holds else FALSE
    operator, bound, *operands = formula
    both, either = (_both, _either) if holds else (_either, _both)
    if operator == "!":
        return _progress(operands[0], not holds, letter)
    if operator == "X":
        return owing(operands[0], holds)
    if operator in "FGRWM":
        return _progress(_by_until(formula), holds, letter)
    left, right = operands
    if operator in ("<->", "xor"):
        right = right if (operator == "<->") == holds else _not(right)
        return _progress(("|", None, ("&", None, left, right), ("&", None, _not(left), _not(right))), True, letter)
    now = _progress(left, holds != (operator == "->"), letter), _progress(right, holds, letter)
    if operator in _BOOLEAN:
        return (both if operator == "&" else either)(*now)
    first, last = bound if operator == "window" else (0, bound)
    if last == 0:
        return now[1]
    onward = both(now[0], owing(("window", (max(first - 1, 0), last and last - 1), left, right), holds))
    return onward if first else either(now[1], onward)
