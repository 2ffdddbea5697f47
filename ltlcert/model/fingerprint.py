"""Short digests that tell one model or file from another. Journals store them, so they must never change."""

import json
import os
from pathlib import Path

import numpy as np

from ltlcert.base.arrays import Ints, ints, owners
from ltlcert.model.model import Model
from ltlcert.storage.files import digest


def fingerprint(*parts: bytes) -> str:
    return digest(*(piece for part in parts for piece in (len(part).to_bytes(8, "little"), part)))


def model_fingerprint(model: Model) -> str:
    """A digest of the names and the transitions, however their probabilities happen to be stored."""
    texts = [str(probability) for probability in model.probabilities]
    arrays = (model.first_row, model.row_action, model.first_entry, model.target)
    return fingerprint(
        json.dumps([list(model.states), list(model.actions)]).encode(),
        *(array.astype("<i4").tobytes() for array in arrays),
        " ".join(map(texts.__getitem__, model.probability_id.tolist())).encode(),
    )


def model_digest(model: Model) -> str:
    """As `model_fingerprint`, but the same in whatever order a file lists the states, actions and successors."""
    used = np.unique(model.probability_id)
    listed = list(model.states), list(model.actions), [str(model.probabilities[index]) for index in used.tolist()]
    names, (state, action, probability) = zip(*map(_ranked, listed), strict=True)
    rows = owners(model.first_entry)
    columns = state[model.row_state[rows]], action[model.row_action[rows]], state[model.target]
    table = np.column_stack([*columns, probability[used.searchsorted(model.probability_id)]])[np.lexsort(columns)]
    return fingerprint(json.dumps(names).encode(), table.astype("<i4").tobytes())


def _ranked(texts: list[str]) -> tuple[list[str], Ints]:
    """The distinct texts in order, and the place of each text among them."""
    places = {text: place for place, text in enumerate(sorted(set(texts)))}
    return list(places), ints([places[text] for text in texts])


def file_fingerprint(path: Path) -> str:
    """The same as `fingerprint` of the file's bytes."""
    return digest((os.path.getsize(path) if os.path.exists(path) else 0).to_bytes(8, "little"), path)
