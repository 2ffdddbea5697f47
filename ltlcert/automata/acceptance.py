"""Emerson-Lei acceptance conditions: Boolean combinations of Inf(m) and Fin(m).

Edges carry marks, numbered from 0. A run satisfies Inf(m) if it sees mark m infinitely often, and Fin(m) if it does
not. Büchi acceptance is `Inf(0)`, and one Rabin pair is `Fin(0) & Inf(1)`. A set of marks is an int with a bit for
each.
"""

import functools
from collections.abc import Callable, Collection, Iterable
from typing import Literal, NamedTuple

MOST_MARKS = 31

Kind = Literal["Inf", "Fin", "&", "|"]
_DUAL: dict[Kind, Kind] = {"Inf": "Fin", "Fin": "Inf", "&": "|", "|": "&"}


class Acceptance(NamedTuple):
    """An atom with its `mark`, or an "and" or "or" of `operands`. Make those with `junction`, to fold constants."""

    kind: Kind
    mark: int = 0
    operands: tuple["Acceptance", ...] = ()

    @property
    def is_atom(self) -> bool:
        return self.kind in ("Inf", "Fin")

    def holds(self, seen: int) -> bool:
        """Whether it accepts a run that sees exactly the marks `seen` infinitely often."""
        if self.is_atom:
            return bool(seen >> self.mark & 1) == (self.kind == "Inf")
        return (all if self.kind == "&" else any)(operand.holds(seen) for operand in self.operands)

    def marks(self, kind: Kind | None = None) -> int:
        """The set of marks that occur in it. With a `kind`, only those under Inf, or only those under Fin."""
        if self.is_atom:
            return (kind in (None, self.kind)) << self.mark
        return functools.reduce(int.__or__, (operand.marks(kind) for operand in self.operands), 0)

    def negated(self) -> "Acceptance":
        return Acceptance(_DUAL[self.kind], self.mark, tuple([operand.negated() for operand in self.operands]))

    def rewritten(self, atom: "Callable[[Acceptance], Acceptance]") -> "Acceptance":
        return atom(self) if self.is_atom else junction(self.kind, (part.rewritten(atom) for part in self.operands))

    def with_meanings(self, meaning: "Callable[[int], Acceptance]") -> "Acceptance":
        """The condition with each Inf(m) replaced by `meaning(m)`, and each Fin(m) by the negation of that."""
        return self.rewritten(lambda atom: meaning(atom.mark) if atom.kind == "Inf" else meaning(atom.mark).negated())

    def among(self, marks: int) -> "Acceptance":
        """The condition, simplified for runs that see no marks but these."""
        return self.with_meanings(lambda mark: Acceptance("Inf", mark) if marks >> mark & 1 else NEVER)

    def on_edges(self, marks: Collection[int]) -> "Acceptance":
        """The condition for runs on edges with these sets of marks, without the marks that are on all or on none."""
        everywhere, somewhere = functools.reduce(int.__and__, marks), functools.reduce(int.__or__, marks)
        return self.among(somewhere).with_meanings(lambda m: ALWAYS if everywhere >> m & 1 else Acceptance("Inf", m))

    def text(self, atom: "Callable[[Acceptance], str]" = lambda atom: f"{atom.kind}({atom.mark})") -> str:
        """The condition in the syntax of HOA, unless `atom` spells the atoms otherwise."""
        if self.is_atom:
            return atom(self)
        operands = (part.text(atom) if part.is_atom else f"({part.text(atom)})" for part in self.operands)
        return f" {self.kind} ".join(operands) or ("t" if self.kind == "&" else "f")


ALWAYS, NEVER = Acceptance("&"), Acceptance("|")


def junction(kind: Kind, operands: Iterable[Acceptance]) -> Acceptance:
    flat = dict.fromkeys(part for term in operands for part in (term.operands if term.kind == kind else (term,)))
    if (decisive := Acceptance(_DUAL[kind])) in flat:
        return decisive
    return next(iter(flat)) if len(flat) == 1 else Acceptance(kind, 0, tuple(flat))


def listed_marks(marks: int) -> list[int]:
    return [mark for mark in range(marks.bit_length()) if marks >> mark & 1]


def marks_text(marks: int) -> str:
    """The marks as they follow an edge's label in HOA, such as " {0 2}"."""
    return f" {{{' '.join(map(str, listed_marks(marks)))}}}" if marks else ""
