"""Read a model in the PRISM language or JANI."""

import os
from collections.abc import Mapping
from pathlib import Path

from ltlcert.base.collecting import seldom_collecting
from ltlcert.base.errors import InputError, Place
from ltlcert.languages.builder.build import build
from ltlcert.languages.source import Source, within_nesting_limit
from ltlcert.model.model import Model
from ltlcert.storage.streams import extension
from ltlcert.storage.text import read_text


@seldom_collecting
def source_of(path: Path) -> Source:
    text, file = read_text(path), os.fspath(path)
    if not text.strip():
        raise InputError("the file is empty", Place(file))
    with within_nesting_limit(file):
        if extension(file) == ".jani":
            from ltlcert.languages.jani.source import JaniSource

            return JaniSource(text, file)
        from ltlcert.languages.prism.source import PrismSource

        return PrismSource(text, file)


@seldom_collecting
def read(path: Path, constants: Mapping[str, object], max_states: int, offered: Mapping[str, object]) -> Model:
    """The whole model. An open constant that is not among the `constants` takes the value that is `offered`."""
    source = source_of(path)
    taken = {name: value for name, value in offered.items() if name in source.open_constants}
    with within_nesting_limit(path):
        program = source.program(source.given({**taken, **constants}), source.rewards)
        return build(program, max_states, source.labels_for_goals(program)).model
