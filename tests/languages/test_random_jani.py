"""Random JANI models, against a plain interpreter. A failure names the file that holds its model."""

import functools
import json
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from tests.languages.interpreter import Jani
from tests.languages.random_models import ACTIONS, Generator, compare


class Edge(NamedTuple):
    """A branch is a probability and a pair: the next location, and a list of (variable, expression, index)."""

    location: int
    action: str
    guard: object
    branches: list


class Automaton(NamedTuple):
    """A location is a list of (transient variable, expression). Locations are known by their places."""

    variables: list
    locations: list
    starts: list
    edges: list


class JaniModel(NamedTuple):
    """`transient` has initial values. A sync is a vector with an action or None for each element, and its result."""

    is_chain: bool
    constants: dict
    transient: dict
    globals: list
    automata: dict
    elements: list
    syncs: list
    initial: object


def random_automaton(make, shared, assigned_by_locations):
    # All automata call their variable x, so that ltlcert must tell them apart.
    own = [make.variable("x", has_start=make.chance(0.85) or make.is_wide)]
    make.variables, make.ints, make.bools = shared + own, ["K", "L"], ["on"]
    kinds = {"lit": make.truth, "rent": make.real, "both": make.real, "paid": make.real, "sent": make.whole}
    places = range(make.randint(1, 3))
    locations = [[(name, kinds[name](1)) for name in make.some(assigned_by_locations)] for _ in places]
    make.ints, make.bools = ["K", "L", "sent", "sent"], ["on", "lit"]

    def assignments(action, indices):
        listed = [(one.name, make.new_value(one)) for one in own * 2 + shared if make.chance(0.6)]
        listed += [(name, kinds[name](1)) for name in ("sent", "paid", "both") if make.chance(0.4)]
        listed = [(name, term) for name, term in listed if not action or name in ("x", *writes_jointly)]
        # Two writes to one variable at one index are a fault. Edges that move together mostly avoid it.
        is_free = not action or make.is_careless
        by_target = {(name, make.choice(indices if name == "x" or is_free else own_index)): t for name, t in listed}
        return [(name, term, index) for (name, index), term in by_target.items()]

    # If two automata write different variables, ltlcert must notice by itself where one reads what the other wrote.
    writes_jointly, own_index, edges = make.some(["g", "sent", "paid", "both"]), [make.randint(-2, 3)], []
    for _ in range(make.randint(3, 5) * len(places)):
        action, indices = make.choice(("", "a", "a", "b")), make.choice(([0], [-1, 0, 1, 2]))
        branches = [(share, (make.choice(places), assignments(action, indices))) for share in make.probabilities()]
        edges.append(Edge(make.choice(places), action, make.guard(), branches))
    return Automaton(own, locations, make.some(places, 1) if make.chance(0.2) else [make.choice(places)], edges)


def jani_model(seed):
    make = Generator(seed, is_jani=True)
    shared = [make.variable("g", has_start=make.chance(0.8))]
    elements = make.choice((["A"], ["A", "B"], ["B", "A"], ["A", "B"], ["B", "A", "B"]))
    # Only A is listed once, and so only its locations can assign without a clash.
    automata = {"A": random_automaton(make, shared, ["lit", "rent", "both", "sent"])}
    automata |= {"B": random_automaton(make, shared, [])} if "B" in elements else {}
    vectors = [[make.choice((None, "a", "a", "b")) for _ in elements] for _ in range(make.randint(2, 4))]
    syncs = [(vector, make.choice(("", *ACTIONS))) for vector in vectors if any(vector)]
    make.variables, make.ints, make.bools = shared, ["K", "L"], ["on"]
    initial = make.initial_condition(shared) if shared[0].start is None else True
    transient = {"lit": make.chance(0.5), "sent": make.randint(0, 2), "paid": 0, "rent": 0, "both": 0}
    return JaniModel(make.chance(0.4), make.constants, transient, shared, automata, elements, syncs, initial)


SYMBOLS = {"&": "∧", "|": "∨", "=>": "⇒", "<=>": "=", "!": "¬", "!=": "≠", "<=": "≤", ">=": "≥", "mod": "%", "^": "pow"}
TYPES = {"K": "int", "L": "int", "sent": "int", "on": "bool", "lit": "bool"}


def expression(term):
    if not isinstance(term, tuple):
        return float(term) if isinstance(term, Fraction) else term
    symbol, parts = SYMBOLS.get(term[0], term[0]), list(map(expression, term[1:]))
    if symbol == "?":
        return {"op": "ite", **dict(zip(("if", "then", "else"), parts, strict=True))}
    if symbol == "negative":
        return {"op": "-", "left": 0, "right": parts[0]}
    if len(parts) == 1:
        return {"op": symbol, "exp": parts[0]}
    return functools.reduce(lambda left, right: {"op": symbol, "left": left, "right": right}, parts)


def variable_json(variable):
    name, values, low, high, start = variable
    bounded = {"kind": "bounded", "base": "int", "lower-bound": low, "upper-bound": expression(high)}
    kind = "bool" if isinstance(values[0], bool) else "int" if low is None else bounded
    return {"name": name, "type": kind} | ({} if start is None else {"initial-value": expression(start)})


def edge_json(edge):
    destinations = [
        {
            "probability": {"exp": expression(share)},
            "location": f"l{to}",
            "assignments": [{"ref": name, "value": expression(term), "index": index} for name, term, index in listed],
        }
        for share, (to, listed) in edge.branches
    ]
    parts = {"location": f"l{edge.location}", "guard": {"exp": expression(edge.guard)}, "destinations": destinations}
    return parts | ({"action": edge.action} if edge.action else {})


def automaton_json(name, automaton):
    return {
        "name": name,
        "variables": list(map(variable_json, automaton.variables)),
        "locations": [
            {"name": f"l{place}", "transient-values": [{"ref": ref, "value": expression(term)} for ref, term in values]}
            for place, values in enumerate(automaton.locations)
        ],
        "initial-locations": [f"l{place}" for place in automaton.starts],
        "edges": list(map(edge_json, automaton.edges)),
    }


def model_json(model):
    """The constant K is left open."""
    transient = [
        {"name": name, "type": TYPES.get(name, "real"), "transient": True, "initial-value": default}
        for name, default in model.transient.items()
    ]
    return {
        "jani-version": 1,
        "name": "random",
        "type": "dtmc" if model.is_chain else "mdp",
        "features": ["derived-operators", "state-exit-rewards"],
        "actions": [{"name": action} for action in ACTIONS],
        "constants": [
            {"name": name, "type": TYPES.get(name, "real")} | ({} if name == "K" else {"value": expression(term)})
            for name, term in model.constants.items()
        ],
        "variables": [*map(variable_json, model.globals), *transient],
        "restrict-initial": {"exp": expression(model.initial)},
        "automata": [automaton_json(*named) for named in model.automata.items()],
        "system": {
            "elements": [{"automaton": name} for name in model.elements],
            "syncs": [
                {"synchronise": vector} | ({"result": result} if result else {}) for vector, result in model.syncs
            ],
        },
    }


def check_model(folder, seed):
    """Returns what the case covered. A feature counts only in a model that was built and has several states."""
    model = jani_model(seed)
    (path := folder / f"{seed}.jani").write_text(json.dumps(model_json(model)))
    covered = compare(path, Jani(model))
    facts = {"listed twice": model.elements.count("B") == 2, "several locations": model.automata["A"].locations[1:]}
    return covered | {fact for fact, holds in facts.items() if holds and "20 states" in covered}


def test_the_builder_agrees_with_the_interpreter(tmp_path):
    covered = Counter(fact for seed in range(120) for fact in check_model(tmp_path, seed))
    wanted = [
        *("chain", "mdp", "synchronisation", "listed twice", "several locations", "several starts", "index matters"),
        *("deadlock", "merged choices", "zero branch", "equal successors", "over 64 bits"),
        *("refused: range", "refused: two writes"),
    ]
    assert [fact for fact in wanted if covered[fact] < 2] == []
