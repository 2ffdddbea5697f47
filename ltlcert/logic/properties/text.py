"""Print terms in PRISM's language."""

from collections.abc import Callable

from ltlcert.base.numbers import whole_text
from ltlcert.logic.properties.terms import Apply, Constant, Filter, LabelName, Limit, Measure, Name, Temporal, Term

# An operand needs no brackets if its level is higher. Tools differ on the operators that share one.
_LEVELS = {
    **dict.fromkeys(("?", "=>", "<=>"), 0),
    **dict.fromkeys("|&", 1),
    "!": 2,
    **dict.fromkeys(("=", "!=", "<", "<=", ">", ">="), 2),
    **dict.fromkeys("+-", 3),
    **dict.fromkeys("*/", 4),
}
_TIGHTEST = 5

Speller = Callable[[Name | LabelName], str]


def as_written(name: Name | LabelName) -> str:
    return name.name if isinstance(name, Name) else f'"{name.name}"'


def term_text(term: Term, spelled: Speller = as_written, level: int = -1) -> str:
    """The text of a term inside an operator of the given `level`. A `Foreign` term is printed as "…"."""

    def text(part: Term, around: int = -1) -> str:
        return term_text(part, spelled, around)

    match term:
        case Constant(value=value):
            if isinstance(value, bool):
                return str(value).lower()
            return whole_text(value) if value.denominator == 1 and value >= 0 else f"({whole_text(value)})"
        case Name() | LabelName():
            return spelled(term)
        case Apply(operator=operator, operands=operands) if operator in _LEVELS:
            binding = _LEVELS[operator]
            parts = [text(part, binding if operands[1:] else _TIGHTEST) for part in operands]
            if operator == "?":
                whole = "{} ? {} : {}".format(*parts)
            else:
                whole = (f" {operator} " if binding < 2 else operator).join(parts) if parts[1:] else operator + parts[0]
            is_signed = operator == "-" and not parts[1:]
            return f"({whole})" if binding <= level or is_signed else whole
        case Apply(operator=function, operands=operands):
            return f"{function}({', '.join(map(text, operands))})"
        case Temporal(operator=operator, operands=operands):
            *before, last = (text(part, 0) for part in operands)
            whole = " ".join([*before, operator + _window_text(term.earliest, term.latest), last])
            return f"({whole})" if level >= 0 else whole
        case Measure(letter=letter, direction=direction, path=path, structure=structure):
            named = f'{{"{structure}"}}' if isinstance(structure, str) else ""
            return f"{letter}{named}{direction or ''}=? [ {text(path)} ]"
        case Filter(reduction=reduction, operand=operand, states=states):
            return f"filter({reduction}, {text(operand)}{f', {text(states)}' if states else ''})"
    return "…"


def _window_text(earliest: Limit | None, latest: Limit | None) -> str:
    if earliest and latest:
        first, last = (term_text(limit.steps, level=3) for limit in (earliest, latest))
        return f"[{first}{'+1' * earliest.is_strict},{last}{'-1' * latest.is_strict}]"
    if limit := earliest or latest:
        return (">" if earliest else "<") + "=" * (not limit.is_strict) + term_text(limit.steps, level=_TIGHTEST)
    return ""
