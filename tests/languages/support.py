"""Small models in the PRISM language, and the parts of JANI documents."""

import json
from fractions import Fraction as F

COIN = """\
// Pièce “truquée”
mdp
const double p;
const int N;
const bool fair;
module coin
  heads : [0..N] init 0;
  [toss] heads<N -> (fair ? 0.5 : p) : (heads'=heads+1) + (fair ? 0.5 : 1-p) : (heads'=0);
  [] true -> (heads'=heads);
endmodule
label "done" = heads=N;
label "never" = false;
"""
CONSTANTS = {"p": F(1, 3), "N": 2, "fair": False}


def jani(variables, edges, properties=()):
    automaton = {"name": "a", "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": edges}
    document = {"jani-version": 1, "name": "m", "type": "mdp", "features": ["arrays"], "variables": variables}
    parts = {"automata": [automaton], "system": {"elements": [{"automaton": "a"}]}, "properties": list(properties)}
    return json.dumps(document | parts)


def binary(left, operator, right):
    return {"op": operator, "left": left, "right": right}


def assigning(target, value):
    return {"location": "l", "destinations": [{"location": "l", "assignments": [{"ref": target, "value": value}]}]}


def asking(name, values):
    return {"name": name, "expression": {"op": "filter", "fun": "max", "states": {"op": "initial"}, "values": values}}


SMALL = {"kind": "bounded", "base": "int", "lower-bound": -1, "upper-bound": 1}
X = {"name": "x", "type": SMALL, "initial-value": 0}
