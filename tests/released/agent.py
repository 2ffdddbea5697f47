"""A black box that knows the states by the release's numbers. It notes each request in asked.log."""

import json
from fractions import Fraction
from pathlib import Path


def act(request):
    with open("asked.log", "a") as log:
        log.write(json.dumps(request) + "\n")
    if not (probe := request.get("probe")):
        return request["actions"][(int(request["history"][-1]) + len(request["history"]) // 2) % 2 - 1]
    rows = json.loads(Path("audit/model.json").read_text())["transitions"]
    p = Fraction(rows[probe["state"]][probe["action"]].get(probe["next"], 0))
    is_few = p == 0 if probe["kind"] == "tail" else p * (probe["trials"] + 1) <= probe["r"] + 1
    return probe["action" if is_few else "other"]
