"""Keep a process from outliving its parent."""

import os
import signal
import sys
import time
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_POLL_SECONDS = 0.3


def die_with(parent: int) -> None:
    """Even if that is killed outright."""
    if sys.platform == "linux":
        # Under a cap too low for ctypes, the run is about to end anyway.
        with suppress(ImportError, MemoryError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            _die_once_orphaned(parent)
    else:
        import threading

        threading.Thread(target=_die_once_orphaned, args=(parent,), daemon=True).start()


def _die_once_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)
