"""The first release, as a peer. It is taken from git, and pip fetches what it needs."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import LTLCERT, ROOT, Run, in_turn

RELEASE = "d11eb13"


class Release:
    """It runs on this environment's libraries, with a cache of its own."""

    def __init__(self, folder: Path) -> None:
        install = (sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder)
        subprocess.run([*install, f"git+{ROOT.as_uri()}@{RELEASE}", "numba", "llvmlite"], check=True)
        environment = (f"PYTHONPATH={folder}", f"XDG_CACHE_HOME={folder / 'cache'}")
        self.command = ("env", *environment, sys.executable, "-P", "-m", "ltlcert")

    def beside_ours(self, *arguments: object, repeats: int = 3) -> list[Run]:
        """Our run, and then its run."""
        return in_turn((*LTLCERT, *arguments), (*self.command, *arguments), repeats=repeats)
