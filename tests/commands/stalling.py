"""The command line, but it stalls: python stalling.py WHERE HOW ARGUMENTS...

It writes its process id to `stalled`, and then stalls in `check min` or, if WHERE is `file`, in writing a file.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from ltlcert import cli
from ltlcert.cli import supervisor


def flint():
    from flint import fmpz

    # One call of hours, which holds the GIL.
    (fmpz(2) ** 1_257_787 - 1).is_probable_prime()


def lapack():
    import numpy as np

    np.linalg.svd(np.broadcast_to(np.random.default_rng(0).random((400, 400)), (20_000, 400, 400)), compute_uv=False)


def python():
    while True:
        pass


def deaf():
    while True:
        with suppress(BaseException):
            time.sleep(1)


def forked():
    if not os.fork():
        for stream in (1, 2):
            os.close(stream)
        while not Path("over").exists():
            time.sleep(0.02)
        os._exit(0)
    flint()


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def stall(*_):
    Path("pid").write_text(str(os.getpid()))
    Path("pid").rename("stalled")
    globals()[HOW]()


def supervise_and_patch():
    supervisor.supervise()
    from ltlcert.checks.kinds.optimum import MinCheck

    if WHERE == "file":
        os.fsync = stall
    else:
        MinCheck.run = stall


WHERE, HOW = sys.argv.pop(1), sys.argv.pop(1)
cli.supervise = supervise_and_patch
cli.main()
