"""Small models and agents that the audit tests share."""

from fractions import Fraction
from math import comb
from pathlib import Path

from ltlcert.formats.logs.log import StepLog
from ltlcert.model.sources.table import model_from_table

ROOT = Path(__file__).parents[2]
DOOR = ROOT / "models" / "door.json"
ENTER = ("hall", "push", "room")


def door(p="2/5", *, third=False):
    p = Fraction(p)
    hall = {"push": {"room": p, "hall": 1 - p}, "wait": {"hall": 1}} | ({"knock": {"hall": 1}} if third else {})
    return model_from_table({"hall": hall, "room": {"push": {"hall": 1}, "wait": {"room": 1}}})


def door_log(hits, visits):
    pushes = {name: count for name, count in (("room", hits), ("hall", visits - hits)) if count}
    counts = {("hall", "push"): pushes, ("hall", "wait"): {"hall": 9}, ("room", "push"): {"hall": 9}}
    return StepLog(counts | {("room", "wait"): {"room": 9}}, ("hall", "room"), ("push", "wait"))


def binomial(hits, trials, p):
    return comb(trials, hits) * p**hits * (1 - p) ** (trials - hits)


def scripted(script):
    """An agent that answers probe r with script[r]: a letter, or the pair of probabilities for a and b."""

    def agent(request):
        probe = request["probe"]
        line = script[probe["r"]]
        third = next((x for x in request["actions"] if x not in (probe["action"], probe["other"])), None)
        if isinstance(line, str):
            return {"a": probe["action"], "b": probe["other"], "x": third}[line]
        rest = {third: 1 - sum(line)} if sum(line) < 1 else {}
        return {probe["action"]: line[0], probe["other"]: line[1], **rest}

    return agent


def believing(belief):
    """An agent that compares the two sides of each probe by their binomial values at `belief`."""

    def agent(request):
        probe = request["probe"]
        r, trials = probe["r"], probe["trials"]
        if probe["kind"] == "exact":
            prefers_audited = binomial(r, trials, belief) >= binomial(r + 1, trials, belief)
        else:
            prefers_audited = 2 * sum(binomial(hits, trials, belief) for hits in range(r + 1)) >= 1
        return probe["action"] if prefers_audited else probe["other"]

    return agent
