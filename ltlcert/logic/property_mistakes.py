"""Word the syntax errors of files in PRISM's property language."""

import re

from ltlcert.base.errors import InputError
from ltlcert.logic.syntax import SyntaxFault

_WORDING = {"RSQB": '"]"', "RPAR": '")"', "RBRACE": '"}"', "LSQB": '"["', "COLON": '":"', "_ASK": '"=?"'}
_HINTS = {
    r"==": 'write "=" once',
    r"&&|\|\|": "write it once",
    r"->": "implication is =>",
    r"#": "a comment starts with //",
    r"'": "labels go in double quotes",
    r"(and|or|not)\b": "write & for and, | for or, and ! for not",
}


def explained(fault: SyntaxFault) -> InputError:
    (source, position, found, accepted), place = fault, fault.place
    if found == '"' and (place.text or "").count('"') % 2:
        return InputError("this quote is never closed", place)
    if re.search(r"(?im)^\s*(check\s+(max|min)\b|model\s+\")", source.text):
        return InputError("this is a goal file, and its name says PRISM's properties", place, "end the name in .goals")
    nearby = (source.text[start:] for start in (position, max(0, position - 1)))
    hint = next((hint for text in nearby for pattern, hint in _HINTS.items() if re.match(pattern, text)), None)
    if found in ("U", "W", "R") and "RSQB" in accepted:
        hint = "put one of the two in parentheses"
    elif found == "?":
        hint = "the operators are P, Pmin, Pmax, R, Rmin, Rmax and T, as in Pmax=? [ F x=1 ]"
    closers = [words for name, words in _WORDING.items() if name in accepted]
    expected = " or ".join(closers) or ("an expression" if "NUMBER" in accepted else "")
    opening = f"expected {expected}, but" if expected else "this property is not complete:"
    return InputError(f"{opening} {fault.found_text}", place, hint)
