"""A faulty model is refused with its place, its command, its variable and the state."""

import pytest

import ltlcert
from tests.languages.support import X, assigning, binary, jani


def module(*lines, head="mdp"):
    return "\n".join([head, "module m", "x : [0..2]; b : bool;", *lines, "endmodule"])


OTHER = "module n y : [0..1]; [go] true -> 0.5 : (y'=0) + 0.5 : (y'=1); endmodule"
FAULTS = {
    "range": (
        module("[] x=2 -> true;", "[] true -> (x'=x+1) & (b'=true);"),
        "m.prism:5:1: command 2 of module m: x would become 3, which is out of its range [0..2], "
        "in the state (x=2, b=true)",
    ),
    "range in a copy": (
        module("[] true -> (x'=min(x+1, K));", head="const K=2; const L=3;")
        + " module n = m [x=y, b=c, K=L] endmodule",
        "m.prism:4:1: command 1 of module n: y would become 3",
    ),
    "sums that make up for each other": (
        module("[go] true -> 2 : true;", head=OTHER.replace("0.5", "0.25")),
        "m.prism:1:22: command 1 of module n: the probabilities sum to 1/2",
    ),
    "a negative chance that merging hides": (
        module("[] true -> -0.5 : true + 1.5 : true;"),
        "m.prism:4:1: command 1 of module m: the probability -1/2",
    ),
    "two writes": (
        "global g : bool;\nmodule m [go] true -> (g'=true); endmodule\nmodule n [go] true -> (g'=true); endmodule",
        "m.prism:3:10: command 1 of module n: it writes g in the same step as command 1 of module m (line 2)",
    ),
    "a guard": (module("[] mod(1, x)=0 -> true;"), "command 1 of module m: mod(1, x) needs a positive divisor"),
    "a label": (module() + '\nlabel "l" = floor(1/x)=0;', "m.prism:5:7: floor(1 / x) has no value"),
    "64 bits": ("module m z : int init 1; [] true -> (z'=z*3); endmodule", "and a variable has 64 bits"),
    "a real for an int": (module("[] true -> (x'=x/2);"), "m.prism:4:16: this is a real number"),
    "a misspelt name": (module("[] bb -> true;"), 'm.prism:4:4: unknown variable, constant or formula "bb"'),
    "another module's variable": (module("[] true -> (y'=0);", head=OTHER), "y belongs to another module"),
    "an unknown function": (module("[] abs(x)=1 -> true;"), 'm.prism:4:4: unknown function "abs"'),
    "a forgotten prime": (module("[] true -> (x=1);"), "a command is written as in"),
    "a forgotten probability": (module("[] true -> 0.5:(x'=1) + (x'=2);"), "each branch needs a probability"),
    "a cycle": (module(head="formula f = g; formula g = f;"), "in terms of itself"),
    "a variable not renamed": (module() + " module n = m [x=y] endmodule", "must rename the variable b"),
    "a module left out": (module(head=OTHER) + " system m endsystem", "leaves out the module n"),
    "no start": (module() + " init x > 2 endinit", "no state meets the initial condition"),
    "an interval": (module("[] true -> [0.4,0.6] : true + [0.4,0.6] : (x'=1);"), "a model of intervals"),
    "a huge number": (module(head="const K = 9^9^9;"), "over the limit"),
    "a huge start": (
        "module m x : [0..10^5000] init 10^5001; endmodule",
        "outside its range [0..100000…0000[5001 digits]]",
    ),
    "deep nesting": (module(f"[] {'!(' * 5000}b{')' * 5000} -> true;"), "nesting"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_in_the_prism_language(refusal, fault):
    text, words = FAULTS[fault]
    assert words in refusal("m.prism", text)


def test_in_jani(refusal):
    message = refusal("m.jani", jani([X], [assigning("x", binary("x", "+", 1))]))
    assert "edge 1 of" in message and "x would become 2, which is out of its range [-1..1]" in message
    assert "in the state (x=1)" in message


@pytest.mark.parametrize(
    "text",
    [
        "module m x : int; [] true -> (x'=x+1); endmodule",
        "module m x : int; endmodule init x > 0 endinit",
        "".join(f"module m{n} x{n} : bool; [a] true -> 0.5 : (x{n}'=true) + 0.5 : true; endmodule " for n in range(60)),
    ],
    ids=["endless", "endless starts", "one huge row"],
)
def test_the_limit_on_states_stops_a_build_as_it_goes(load, text):
    with pytest.raises(ltlcert.LimitError, match="--max-states"):
        load("m.prism", text, max_states=1000)


def test_a_search_for_initial_states_that_finds_nothing_gives_up(load, monkeypatch):
    def starting(condition):
        return load("m.prism", f"module m x : [0..10^9]; y : [0..10^9]; endmodule init {condition} endinit")

    monkeypatch.setattr("ltlcert.languages.builder.starts._MOST_TRIED", 4)
    monkeypatch.setattr("ltlcert.languages.builder.starts._MOST_EMPTY", 200)
    with pytest.raises(ltlcert.LimitError, match="search for initial states"):
        starting("mod(x + y, 2) = mod(x - y + 1, 2)")
    assert starting("x * x = 10^16 & y - x = 1").valuation(0) == {"x": 10**8, "y": 10**8 + 1}
    # Far more than 200 tries fail here, but not in a row.
    assert starting("y = 0 & x < 3000 & mod(x, 100) = 0").state_count == 30


def test_a_model_at_the_limit_is_built(load, refusal):
    text = "module m x : [1..5000]; [] x < 5000 -> (x'=x+1); endmodule"
    assert load("m.prism", text, max_states=5000).state_count == 5000
    assert "--max-states" in refusal("m.prism", text, max_states=4999)
