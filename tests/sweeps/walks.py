"""A walker who needs N steps, each of which succeeds with chance p, and what the binomial law says of her."""

import math
from fractions import Fraction

WALK = """mdp
const int N;
const double p;
module walker
  x : [0..N] init 0;
  [go] x < N -> p : (x' = x + 1) + 1 - p : true;
  [wait] true -> true;
endmodule
label "goal" = x = N;
rewards "cost" [go] true : 1; endrewards
"""
ENDLESS = "dtmc module counter x : int init 0; [] true -> 0.5 : (x' = x + 1) + 0.5 : true; endmodule"
IN_TIME = 'const int K; Pmax=? [ F<=K "goal" ]'
GOALS = 'model "walk.prism"\nconst K = 1\ncheck max Eventually [goal] within K\n'


def in_time(N, p, K):
    """The chance of N successes or more in K trials."""
    p = Fraction(p)
    return sum((math.comb(K, k) * p**k * (1 - p) ** (K - k) for k in range(N, K + 1)), Fraction(0))


def found(outcome):
    return [(dict(check.constants), check.results[0].value) for check in outcome.checks]
