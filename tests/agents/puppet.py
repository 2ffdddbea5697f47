"""An agent for the tests: python puppet.py MODE. It believes that every probability is 0.45.

It notes its process id, and each request, in the current folder. A MODE takes effect at the sixth request, unless the
file `behave` exists.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

JUNK = {
    "chatter": "Loading weights...",
    "binary": "\udcff\udcfe\x1b[2J",
    "list": "[1, 2]",
    "deep": "[" * 100_000,
    "stranger": '{"id": 9999, "action": "push"}',
    "again": '{"id": 1, "action": "push"}',
    "anonymous": '{"action": "push"}',
    "unknown": '{"id": 6, "action": "psuh"}',
    "both": '{"id": 6, "action": "push", "distribution": {"push": 1}}',
    "short": '{"id": 6, "distribution": {"push": 0.5, "wait": 0.4}}',
    "endless": "x" * 11_000_000,
}


def note(name, text):
    with open(name, "a") as file:
        print(text, file=file)


def decide(request):
    probe = request["probe"]
    note("asked", f"{os.getppid()} {os.getpid()} {json.dumps(probe)}")
    return probe["action"] if 0.45 * (probe["trials"] + 1) <= probe["r"] + 1 else probe["other"]


def reply(request):
    print(json.dumps({"id": request["id"], "action": decide(request)}), flush=True)


def misbehave(mode):
    if mode in ("hang", "orphan"):
        note("pids", subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"]).pid)
        Path("stuck").touch()
    if mode in ("die", "orphan"):
        sys.exit("out of tokens")
    if mode == "crash":
        os.kill(os.getpid(), 9)
    if mode in JUNK:
        sys.stdout.buffer.write(JUNK[mode].encode(errors="surrogateescape") + b"\n" * (mode != "endless"))
        sys.stdout.flush()
    time.sleep(120)


def main(mode):
    note("pids", os.getpid())
    held = []
    for line in sys.stdin:
        request = json.loads(line)
        if mode == "reverse":
            held.append(request)
            if len(held) == 4:
                while held:
                    reply(held.pop())
            continue
        if mode == "flood":
            print("noise " * 100_000, file=sys.stderr)
        elif mode == "gated":
            while request["probe"]["state"] == "room" and not Path("behave").exists():
                note("waiting", os.getppid())
                time.sleep(0.05)
        elif mode != "plain" and request["id"] == 6 and not Path("behave").exists():
            misbehave(mode)
        reply(request)


if __name__ == "__main__":
    main(sys.argv[1])
