"""Journals whose model has since been numbered otherwise.

Where a PRISM or JANI model has several initial states, Storm numbered them in an order that cannot be reproduced. A
journal names states by those numbers alone, and they are all that its agent was told. So its answers are never
translated: the run takes the model in the old numbering, which the copy of the model beside the journal gives.
"""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ltlcert.audit.certificate.folder import BELIEF_FILE, MODEL_FILE
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.formats.losses import are_numbered
from ltlcert.formats.models import load_model
from ltlcert.model.model import Model

OTHER_NUMBERS = (
    "earlier releases numbered the states of a model with several initial states otherwise, and the folder has no copy"
    " of the model that matches them"
)


def may_be_renumbered(model: Model) -> bool:
    return bool(model.several_starts and model.variables) and are_numbered(model.states)


def copies_beside(journal: Path, names: Iterable[str] = (MODEL_FILE, BELIEF_FILE)) -> Iterator[Model]:
    """The models with variables that a run kept beside its journal. They may be those of another run."""
    for path in map(journal.with_name, names):
        with contextlib.suppress(InputError):
            if path.is_file() and (copy := load_model(path)).variables:
                yield copy


def warn_of_old_numbers(journal: Path) -> None:
    message = "this journal numbers the states otherwise than the model does now, so this run keeps the journal's"
    warn(f"{message} numbers: for the agent, in flags, goals and logs, and in its results", Place(str(journal)))
