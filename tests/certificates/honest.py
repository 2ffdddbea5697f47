"""Small certificates that between them have every kind of evidence, for tests to damage."""

import copy
import functools
from fractions import Fraction as F

import ltlcert
from ltlcert.formats.logs.log import StepLog
from tests.audit.gamblers import family, gambler
from tests.audit.worlds import ENTER, door, door_log

WORLD = door(third=True)
LOG = StepLog(door_log(4000, 10_000).counts | {("hall", "knock"): {"hall": 9}}, ("hall", "room"), WORLD.actions)
# The first needs no control. The second is sure, and passes only with the control on (room, push, room).
TWO = [ENTER, ("room", "push", "hall")]
ROW = [("room", "push", "hall"), ("room", "push", "room")]


def knocks(request):
    answer = gambler(WORLD)(request)
    return "knock" if answer == "wait" and "knock" in request["actions"] else answer


AUDITS = {
    "plain": (gambler(WORLD), {}),
    "no controls": (gambler(WORLD), {"controls": False}),
    "row": (gambler(WORLD), {"transitions": ROW}),
    "mixed": (gambler(WORLD, slips=F(1, 50), states_it=True), {}),
    "sampled": (gambler(WORLD), {"samples": 60, "delta": "0.4"}),
    "sampled often": (gambler(WORLD), {"samples": 300}),
    "logged": (gambler(WORLD), {"anchor": LOG}),
    "logged control": (WORLD, {"anchor": LOG, "transitions": [ENTER], "trials": 1, "delta": "0.45"}),
    "family": (knocks, {"probes": family("loose")}),
}


@functools.cache
def honest(name):
    """The JSON of one of the `AUDITS`. Change only copies of it."""
    agent, flags = AUDITS[name]
    return ltlcert.certify(WORLD, agent, **{"trials": 3, "delta": "0.1", "transitions": TWO} | flags).to_json()


def damaged(name, changes):
    """A copy with other values at these dotted paths, or none where the value is `...`. A number starts at an entry."""
    document = copy.deepcopy(honest(name))
    for path, value in changes.items():
        *keys, last = (f"transitions.{path}" if path[0].isdigit() else path).split(".")
        holder = document
        for key in keys:
            holder = holder[int(key) if isinstance(holder, list) else key]
        last = int(last) if isinstance(holder, list) else last
        if value is ...:
            del holder[last]
        else:
            holder[last] = value
    return document
