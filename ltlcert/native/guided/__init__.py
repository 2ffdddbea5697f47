"""The loops that follow a policy through a model. They call the user's function, so they hold the GIL."""

import os

from ltlcert.native import WHY_INTERPRETED
from ltlcert.native._stamp import BUILT

if WHY_INTERPRETED is None:
    __path__.insert(0, os.path.join(os.path.dirname(__path__[0]), BUILT))
