"""Word the syntax errors of the PRISM language."""

import re

from ltlcert.base.errors import InputError, nearest
from ltlcert.expressions.operators import FUNCTIONS
from ltlcert.expressions.syntax import SyntaxFault
from ltlcert.languages.source import unsupported_type

_OTHER_TYPE = re.compile(r"(?m)^\s*(ctmc|ctmdp|ma|pta|pomdp|popta|smg|csg|tptg)\b")
_WORDING = {
    "SEMICOLON": '";"',
    "_ARROW": '"->"',
    "COLON": '":"',
    "RPAR": '")"',
    "RSQB": '"]"',
    "RBRACE": '"}"',
    "_DOTS": '".."',
    "OPEN": '"["',
    "ASSIGNED": "an update such as (x'=1)",
    "VARIABLE_TYPE": '"bool", "int"',
    **{name: f'"{name.strip("_").lower()}"' for name in ("_ENDMODULE", "_ENDREWARDS", "_ENDINIT", "_ENDSYSTEM")},
}
_KEYWORDS = ("module", "const", "formula", "label", "global", "rewards", "init", "system", "mdp", "dtmc")


def model_mistake(fault: SyntaxFault) -> InputError:
    source, position, found, accepted = fault
    if other := _OTHER_TYPE.search(source.text):
        # Such a model has syntax of its own.
        return unsupported_type(other[1], source.place(*other.span(1)))
    if found == '"' and (fault.place.text or "").count('"') % 2:
        return InputError("this quote is never closed", fault.place)
    if "_MODULE" in accepted:
        message = f"expected a module or a declaration, but {fault.found_text}"
        return InputError(message, fault.place, fault.hint or nearest(found, _KEYWORDS))
    expected = [words for name, words in _WORDING.items() if name in accepted]
    if "NUMBER" in accepted:
        expected.append("an expression")
    elif not expected:
        expected = ["a name" if "NAME" in accepted else "a name in quotes" if "STRING" in accepted else '"="']
    before = source.text[max(0, position - 200) : position]
    if found == "(" and (called := re.search(r"[^\W\d]\w*$", before)):
        place = source.place(position - len(called[0]), position)
        return InputError(f'unknown function "{called[0]}"', place, nearest(called[0], FUNCTIONS))
    hint = fault.hint
    if found == "'":
        is_bracketed = re.search(r"\+\s*\(\s*\w+\s*$", before)
        hint = "each branch needs a probability" if is_bracketed else "an assignment goes in brackets, as in (x'=1)"
    elif "SEMICOLON" in accepted and re.search(r"\n\s*$", before):
        hint = "the statement above may lack its semicolon"
    elif "COLON" in accepted and not hint:
        hint = "a command is written as in [] x=0 -> 0.5:(x'=1) + 0.5:(x'=2);"
    return InputError(f"expected {' or '.join(expected)}, but {fault.found_text}", fault.place, hint)
