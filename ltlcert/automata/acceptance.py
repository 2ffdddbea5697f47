"""Emerson-Lei acceptance conditions: "and" and "or" of Inf(m), mark m is seen infinitely often, and Fin(m), it is not.

A set of marks is an integer with one bit for each.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

MOST_MARKS = 31

Kind = Literal["Inf", "Fin", "&", "|"]
_DUAL: dict[Kind, Kind] = {"Inf": "Fin", "Fin": "Inf", "&": "|", "|": "&"}


class Acceptance(NamedTuple):
    """Make a junction with `junction`, which leaves no constant inside one."""

    kind: Kind
    mark: int = 0
    operands: tuple["Acceptance", ...] = ()

    @property
    def is_atom(self) -> bool:
        return self.kind in ("Inf", "Fin")

    def holds(self, seen: int) -> bool:
        if self.is_atom:
            return bool(seen >> self.mark & 1) == (self.kind == "Inf")
        return (all if self.kind == "&" else any)(operand.holds(seen) for operand in self.operands)

    def marks(self, kind: Kind | None = None) -> int:
        """Those that it speaks of, or those under Inf or under Fin."""
        if self.is_atom:
            return (kind in (None, self.kind)) << self.mark
        return functools.reduce(int.__or__, (operand.marks(kind) for operand in self.operands), 0)

    def negated(self) -> "Acceptance":
        return Acceptance(_DUAL[self.kind], self.mark, tuple([operand.negated() for operand in self.operands]))

    def rewritten(self, atom: "Callable[[Acceptance], Acceptance]") -> "Acceptance":
        return atom(self) if self.is_atom else junction(self.kind, (own.rewritten(atom) for own in self.operands))

    def with_meanings(self, meaning: "Callable[[int], Acceptance]") -> "Acceptance":
        """Each Inf(m) replaced by `meaning(m)`, and each Fin(m) by its negation."""
        return self.rewritten(lambda own: meaning(own.mark) if own.kind == "Inf" else meaning(own.mark).negated())

    def among(self, marks: int) -> "Acceptance":
        """What is left of it where no other mark occurs."""
        return self.with_meanings(lambda mark: Acceptance("Inf", mark) if marks >> mark & 1 else NEVER)

    def text(self, atom: "Callable[[Acceptance], str]" = lambda own: f"{own.kind}({own.mark})") -> str:
        """By default as HOA spells it."""
        if self.is_atom:
            return atom(self)
        operands = (own.text(atom) if own.is_atom else f"({own.text(atom)})" for own in self.operands)
        return f" {self.kind} ".join(operands) or ("t" if self.kind == "&" else "f")


ALWAYS, NEVER = Acceptance("&"), Acceptance("|")


def junction(kind: Kind, operands: Iterable[Acceptance]) -> Acceptance:
    flat = dict.fromkeys(part for own in operands for part in (own.operands if own.kind == kind else (own,)))
    if (decisive := Acceptance(_DUAL[kind])) in flat:
        return decisive
    return next(iter(flat)) if len(flat) == 1 else Acceptance(kind, 0, tuple(flat))


def listed_marks(marks: int) -> list[int]:
    return [mark for mark in range(marks.bit_length()) if marks >> mark & 1]
