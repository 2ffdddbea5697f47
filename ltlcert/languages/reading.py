"""Read a model in the PRISM language or JANI."""

import os
from collections.abc import Mapping
from pathlib import Path

from ltlcert.base.collecting import seldom_collecting
from ltlcert.base.errors import InputError, Place
from ltlcert.languages.builder.build import build
from ltlcert.languages.program import Placed, Program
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
    with within_nesting_limit(path):
        program, labels = program_of(path, constants, offered)
        return build(program, max_states, labels).model


@seldom_collecting
def program_of(
    path: Path, constants: Mapping[str, object], offered: Mapping[str, object]
) -> tuple[Program, dict[str, Placed]]:
    """The program with all its rewards, and the labels that goals may use."""
    source = source_of(path)
    taken = {name: value for name, value in offered.items() if name in source.open_constants}
    program = source.program(source.given({**taken, **constants}), source.rewards)
    return program, source.labels_for_goals(program)
