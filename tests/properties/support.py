"""A small PRISM model, and a way to ask it properties."""

import math
from fractions import Fraction

import pytest

import ltlcert

# From 1, `walk` is a fair step and `leap` ends at once. 0 and N have no commands, so they are deadlocks.
WALK = """mdp
const int N;
const double risk = 0.6;
formula left = N - x;
module walker
  x : [0..N] init 1;
  tired : bool;
  [walk] x > 0 & x < N -> 0.5 : (x'=x-1) + 0.5 : (x'=x+1);
  [leap] x > 0 & x < N & !tired -> risk : (x'=0) & (tired'=true) + 1 - risk : (x'=N) & (tired'=true);
endmodule
label "home" = x = N;
label "over" = x = 0 | left = 0;
rewards "effort" [walk] true : x; [leap] true : 10; endrewards
rewards x = 1 : 1/2; x = 0 : 7; endrewards
"""


def walk(folder):
    (folder / "walk.prism").write_text(WALK)
    return folder / "walk.prism"


def asked(folder, properties, model, **arguments):
    (folder / "p.props").write_text(properties if isinstance(properties, str) else ";\n".join(properties))
    return ltlcert.check(folder / "p.props", model=model, **arguments).checks


def values(checks):
    return [check.results[0].value for check in checks]


def storms_values(path, constants, properties):
    """Exact, on the whole model, from its first initial state."""
    storm = pytest.importorskip("stormpy")
    program = storm.parse_prism_program(str(path), simplify=False)
    program, parsed = storm.instantiate_constants(
        program, constants, storm.parse_properties(";".join(properties), program)
    )
    model = storm.build_model[storm.Rational](program, parsed)
    texts = [str(storm.model_checking(model, formula).get_value(model.initial_states[0])) for formula in parsed]
    return [math.inf if text == "inf" else Fraction(text) for text in texts]
