"""The command line. Each command has a file, is imported only when it runs, and has no logic of its own."""

import gc
import os
import sys

from ltlcert.cli import interrupts
from ltlcert.cli.supervisor import supervise


def main() -> None:
    # Our linear algebra is small or sparse, and idle BLAS threads cost start-up time and address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Imports and automata make many objects and hardly any cycles. Searching them takes a fifth of a short run.
    gc.set_threshold(200_000, 20, 100)
    # This comes before the imports, so that Ctrl-C during them is handled too.
    supervise()
    try:
        from ltlcert.cli.group import ltlcert

        ltlcert(prog_name="ltlcert")
    except SystemExit:
        interrupts.confirm_exit_code()
        raise
    finally:
        gc.freeze()
