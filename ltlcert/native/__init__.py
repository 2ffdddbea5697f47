"""The hot loops, in Cython's pure-Python mode: `setup.py` compiles them, and without a compiler they run as they are.

The extensions lie in `_built`, which is searched first only if they were made from exactly these sources. So an old
build never runs. `LTLCERT_INTERPRETED=1` ignores the build. `_types.py` says how to write a loop.
"""

import os

from ltlcert.base.errors import warn
from ltlcert.native._stamp import BUILT, STAMP, checksum


def _why_interpreted(folder: str) -> str | None:
    if os.environ.get("LTLCERT_INTERPRETED", "") not in ("", "0"):
        return "LTLCERT_INTERPRETED is set"
    try:
        with open(os.path.join(folder, BUILT, STAMP), "rb") as stamp:
            if stamp.read() == checksum(folder):
                return None
    except OSError:
        return "they were not compiled; install again with a C compiler"
    reason = "their source has changed; run `python setup.py build_ext --inplace`"
    warn(f"the loops are interpreted, and slow: {reason}")
    return reason


WHY_INTERPRETED = _why_interpreted(__path__[0])
if WHY_INTERPRETED is None:
    __path__.insert(0, os.path.join(__path__[0], BUILT))
