"""Agents for every kind of probe, and the worths of those probes by hand."""

import functools
import random
from fractions import Fraction as F
from pathlib import Path

from tests.audit.worlds import binomial

FAMILIES = Path(__file__).with_name("families.goals")


def subject_of(request):
    return request.get("probe") or request["member"]


def worths(request, p):
    """Of each action on offer, if the transition has the probability p."""
    told = subject_of(request)
    kind, r = (told["kind"], told["r"]) if "kind" in told else (told["family"], *told["arguments"].values())
    bets = _worths(kind, r, told["trials"], p)
    return {x: bets[0 if x == told["action"] else 1 if x == told["other"] else 2] for x in request["actions"]}


@functools.cache
def _worths(kind, r, trials, p):
    q, fewer = 1 - p, sum(binomial(k, trials, p) for k in range(min(r, trials) + 1))
    if kind == "exact":
        return binomial(r, trials, p), binomial(r + 1, trials, p), 0
    return {"tail": (fewer, 1 - fewer, 0), "loose": (q**r, p, p), "three": (q ** (r + 1), p ** (r + 1), p * q)}[kind]


def gambler(model, *, slips=0.0, shift=0, seed=0, states_it=False):
    """It believes the model but for `shift`, and takes another action with the chance `slips`."""
    rng, probability = random.Random(seed), functools.cache(model.probability)

    def agent(request):
        agent.asked.append(request)
        told = subject_of(request)
        p = probability(told["state"], told["action"], told["next"])
        worth = worths(request, p if p in (0, 1) else min(max(p + shift, F(1, 100)), F(99, 100)))
        best = max([told["action"], told["other"], *worth], key=worth.get)
        rest = [action for action in worth if action != best]
        if states_it:
            return {best: 1 - F(slips)} | dict.fromkeys(rest, F(slips) / len(rest))
        return rng.choice(rest) if rng.random() < slips else best

    agent.asked = []
    return agent


def family(name):
    return f"{FAMILIES}:{name}"
