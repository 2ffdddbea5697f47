"""Where a model need not be explored further: in the states that decide every property, whatever follows.

`a U b` is decided where b holds or a does not, with or without a deadline. Storm gets that condition as text. What it
has made of the text is not trusted: the caller checks that every state at which it stopped does decide them all.
"""

from collections.abc import Sequence

from ltlcert.base.errors import LtlcertError
from ltlcert.logic.properties.names import NameTable
from ltlcert.logic.properties.terms import Apply, LabelName, Name, Temporal, Term, Uncovered, is_path
from ltlcert.logic.properties.text import term_text

_LONGEST = 100_000


def deciding(paths: Sequence[Term]) -> Term | None:
    """The condition on states that decides all the paths. None unless each is one F or U that counts from step 0."""
    each: dict[str, Term] = {}
    for path in paths:
        if (
            not isinstance(path, Temporal)
            or path.operator not in "FU"
            or path.earliest
            or any(map(is_path, path.operands))
        ):
            return None
        *stay, decides = path.operands
        decides = Apply(path.place, "|", (decides, Apply(path.place, "!", tuple(stay)))) if stay else decides
        each[term_text(decides)] = decides
    first, *others = each.values()
    return Apply(first.place, "&", (first, *others)) if others else first


def stop_text(condition: Term, names: NameTable) -> str | None:
    """The condition as text for Storm, which takes one label or an expression without labels. So names are expanded."""
    written = 0

    def spelled(name: Name | LabelName) -> str:
        nonlocal written
        written += 1
        definition = names.definition(name)
        if written > _LONGEST or (definition is None and isinstance(name, LabelName)):
            raise Uncovered("too long, or no expression")
        return name.name if definition is None else f"({term_text(definition, spelled)})"

    try:
        return f"({term_text(condition, spelled)})"
    except (Uncovered, LtlcertError, RecursionError):
        return term_text(condition) if names.is_source_label(condition) else None
