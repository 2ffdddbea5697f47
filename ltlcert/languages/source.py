"""What a file of either language offers before it is built."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from ltlcert.base.errors import InputError, LimitError, Place, nearest
from ltlcert.base.recursion import room_to_recurse
from ltlcert.expressions.reading import given_constant
from ltlcert.expressions.scope import Declarations
from ltlcert.expressions.tree import Constant, Term
from ltlcert.languages.program import Placed, Program


class Source(ABC):
    """`constants` are its declarations of constants, and `rewards` the names of its rewards."""

    file: str
    constants: Declarations
    rewards: list[str]
    has_ordered_rewards = False

    @abstractmethod
    def program(self, given: Mapping[str, Constant], rewards: Collection[str]) -> Program:
        """The program with these values for its open constants, and with just these rewards."""

    def reward_for(self, term: Term, accumulated: Collection[str]) -> str:
        """The name of the reward that a property gives as an expression. Only JANI's properties do."""
        raise NotImplementedError

    def labels_for_goals(self, program: Program) -> dict[str, Placed]:
        """The labels of the whole model."""
        return declared_labels(program)

    @property
    def open_constants(self) -> list[str]:
        return [name for name, declaration in self.constants.items() if declaration.body is None]

    def given(self, values: Mapping[str, object]) -> dict[str, Constant]:
        """The values of the open constants, which must be these."""
        place, open_ones = Place(self.file), self.open_constants
        for name in values:
            if name not in self.constants:
                raise InputError(f'unknown constant "{name}"', place, nearest(name, open_ones))
            if name not in open_ones:
                hint = "take its value out of the model, to give it from outside"
                raise InputError(f'the model already sets the constant "{name}"', place, hint)
        if missing := [name for name in open_ones if name not in values]:
            hint = f'write model "…" with {missing[0]} = VALUE, or give --set or --with {missing[0]}=VALUE'
            raise InputError(f"no value is given for {', '.join(missing)}", place, hint)
        return {name: given_constant(name, value) for name, value in values.items()}


def declared_labels(program: Program) -> dict[str, Placed]:
    declarations = program.scope.declarations
    return {
        name: Placed(term, declarations[f'"{name}"'].origin) for name, term in program.scope.values("label").items()
    }


def unsupported_type(kind: str, place: Place) -> InputError:
    return InputError(f"the model type must be MDP or DTMC, not {kind.upper()}", place)


@contextmanager
def within_nesting_limit(file: os.PathLike[str] | str) -> Iterator[None]:
    """Terms are walked by recursion, and formulas can make them far deeper than their text."""
    try:
        with room_to_recurse:
            yield
    except RecursionError:
        raise LimitError("an expression is over the limit on nesting", Place(os.fspath(file))) from None
