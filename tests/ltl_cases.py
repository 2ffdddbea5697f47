"""Random formulas from Spot's `randltl` on random labelled models, and Storm's exact values for them."""

import itertools
import random
from fractions import Fraction

import pytest
import spot

from benchmarks.worlds import drn
from tests.random_cases import random_model, random_row

LABELS = ("a", "b", "c")


def random_cases(seed, count):
    """Triples of a table, its labels and a formula. Half the models lead into parts that cannot be left."""
    rng = random.Random(seed)
    for formula in itertools.islice(spot.randltl(list(LABELS), seed=seed, tree_size=(6, 16), simplify=0), count):
        table = random_model(rng, 4, traps=0.1)
        for part in "tu"[: rng.choice([0, 2])]:
            inner = [f"{part}{index}" for index in range(rng.randint(1, 3))]
            for rows in (rng.choice(list(table.values())), table["s0"]):
                action = rng.choice(list(rows))
                rows[action] = random_row(rng, [*rows[action], inner[0]])
            table |= {
                s: {a: random_row(rng, rng.sample(inner, rng.randint(1, len(inner)))) for a in "ab"} for s in inner
            }
        labels = {name: [state for state in table if rng.random() < 0.5] or ["s0"] for name in LABELS}
        yield table, labels, formula.to_str(parenth=True)


def for_storm(formula):
    """With only the operators that PRISM and Storm share, and every operand in brackets."""
    formula = spot.formula(formula).unabbreviate("eiRWM^") if isinstance(formula, str) else formula
    operands = [f"({for_storm(operand)})" for operand in formula]
    if not operands:
        return {"ap": f'"{formula}"', "tt": "true", "ff": "false"}[formula.kindstr()]
    symbol = {"Not": "!", "And": "&", "Or": "|"}.get(formula.kindstr(), formula.kindstr())
    return f" {symbol} ".join(operands) if operands[1:] else f"{symbol} {operands[0]}"


def storms_value(folder, table, labels, formula, direction, *, as_written=False):
    """The formula is in Spot's syntax, or `as_written` for Storm."""
    storm = pytest.importorskip("stormpy")
    # Storm needs every label to occur, and a path formula to have a temporal operator. Hence two more states.
    start = {} if as_written else {"start": {"go": {next(iter(table)): 1}}}
    table = start | table | {"unused": {"go": {"unused": 1}}}
    labels = {name: [*states, "unused"] for name, states in labels.items()}
    (folder / "peer.drn").write_text(drn({"initial": next(iter(table)), "labels": labels, "transitions": table}))
    model = storm.build_model_from_drn[storm.Rational](str(folder / "peer.drn"))
    (query,) = storm.parse_properties(f"P{direction}=? [{formula if as_written else f'X ({for_storm(formula)})'}]")
    return Fraction(str(storm.model_checking(model, query).get_value(model.initial_states[0])))
