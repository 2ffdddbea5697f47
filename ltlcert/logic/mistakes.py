"""Word the syntax errors of goal files and of property files.

Many come from another language: PRISM's properties or bare LTL in a goal file, or our words in a property file.
"""

import re
from collections.abc import Mapping

from ltlcert.base.errors import InputError, nearest
from ltlcert.expressions.operators import FUNCTIONS
from ltlcert.expressions.syntax import SyntaxFault

_PROPERTY = re.compile(
    r"\bP\s*(?P<direction>max|min)?\s*(?:=\s*\?|(?P<relation>[<>]=?)\s*(?P<threshold>[\w./]+))\s*\[(?P<path>.*)\]"
)
_ONE_OPERATOR = re.compile(r"(?P<left>.*?)\b(?P<operator>[FGXU])\b\s*(?:<=\s*(?P<steps>\w+))?(?P<right>.*)")
_LABEL = re.compile(r'"[^"]*"')
# Text that has no counterpart in our conditions: a temporal operator, "=>", a function call, or nothing at all.
_NO_CONDITION = re.compile(r"\b[FGXUWRP]\b|=>|[\[\]?^]|^\s*[<>=]|\w\s*\(|^\s*$")
_AFTER_WORD = {
    "ltl": "the formula goes in braces",
    "avoiding": "a condition goes in brackets",
    "steps": "write it as in: check min steps to GOAL, or check agent steps to GOAL",
    "reward": 'its name goes in quotes, as in: check min reward "fuel" to GOAL',
    "share": "its condition goes in brackets, as in: check max share [S = room]",
    "any": 'one of several goals is written "g | h"',
}

_STEPS = ("Now", "Next", "Eventually")
_IN_WORDS = {"always": "G", "globally": "G", "never": "G !", "finally": "F", "eventually": "F", "next": "X"}
_WORDING = {
    "WORD": "a name or a number",
    "STRING": "a quoted name",
    "$END": "the end of the file",
    "_AT": '"at most", "at least"',
    "NOW": '"Now"',
    "NEXT": '"Next"',
    "EVENTUALLY": '"Eventually"',
    "_EITHER": '"|"',
    "_UNEQUAL": '"!="',
    "_ALL_OF": '"all of"',
    "_STEPS_TO": '"steps to"',
    "PER_STEP": '"per step"',
    "_LTL": '"ltl {"',
    "UNARY": '"F", "G", "X"',
    "BINARY": '"U", "R", "W", "M"',
    "IMPLIES": '"->"',
    "IFF": '"<->"',
    "_AMPERSAND": '"&"',
    "_UP_TO": '"<="',
}
_UNMENTIONED = frozenset(
    {"DECIMAL", "_OPEN", "_CLOSE", "PLUS", "MINUS", "TIMES", "FLOOR_DIVIDE", "DIVIDE", "_DOUBLE_BAR"}
    | {"POWER", "MODULO", "QMARK"}
)


_CLOSING = {"RSQB": '"]"', "RPAR": '")"', "RBRACE": '"}"', "LSQB": '"["', "COLON": '":"', "_ASK": '"=?"'}
_PROPERTY_HINTS = {"->": "implication is =>", "'": "labels go in double quotes"}


def goal_mistake(fault: SyntaxFault, literals: Mapping[str, str]) -> InputError:
    """The error for a fault in a goal file. `literals` has the text of each terminal that is a fixed string."""
    source, position, found, accepted = fault
    if spelling := our_spelling(fault.place.text or ""):
        advice = f"write: {spelling}; or keep such properties in a .props file"
        return InputError("this is a property in PRISM's language", fault.place, advice)
    if found in ('"', "“", "”", "„") and "STRING" in accepted:
        return InputError("this quote is never closed", fault.place)
    in_formula = not accepted.isdisjoint({"UNARY", "BINARY", "_UP_TO"})
    before = re.search(r"(\w+)\s*$", source.text[max(0, position - 80) : position])
    if before and (found == "[" or (not in_formula and _is_temporal(before[1]))):
        word, start = before[1], position - len(before[0])
        message = f'{"misplaced" if word in _STEPS else "unknown"} operator "{word}"'
        return InputError(message, source.place(start, start + len(word)), _operator_hint(word, in_formula))
    expected = sorted(filter(None, (_wording(name, literals) for name in accepted - _UNMENTIONED)))
    choices = " or ".join(filter(None, (", ".join(expected[:-1]), *expected[-1:])))
    hint = _hint(fault, before[1] if before else "", in_formula, expected)
    return InputError(f"expected {choices}, but {fault.found_text}", fault.place, hint)


def _wording(terminal: str, literals: Mapping[str, str]) -> str | None:
    text = literals.get(terminal, terminal.strip("_").lower())
    return _WORDING.get(terminal, f'"{text}"' if text.isascii() else None)


def _hint(fault: SyntaxFault, word_before: str, in_formula: bool, expected: list[str]) -> str | None:
    source, position, found, accepted = fault
    text_before = source.text[max(0, position - 200) : position]
    if found in ("'", "‘", "’"):
        return "quotes are double quotes"
    if in_formula or re.search(r"(?i)\bltl\s*\{[^}]*\[[\s0-9]*$", text_before):
        return _formula_hint(found, word_before, fault.place.text or "")
    if found in ("-", ".", "/", ":", "@") and text_before[-1:].isalnum():
        return "a name with such characters goes in double quotes"
    if found == "=" and text_before.endswith("="):
        return 'write "=" once'
    if word_before.lower() in _AFTER_WORD:
        return _AFTER_WORD[word_before.lower()]
    if found in ("&", "|", "!") and ("_AND" in accepted or "NOT" in accepted):
        return 'conditions are joined by "and", "or" and "not"'
    if found in ("&", "and", "!", "U") and not accepted.isdisjoint({"_WITHIN", "_LTL"}):
        return 'goals are joined by "|" and "all of (g, h)", and a formula goes in ltl { }'
    hint = nearest(found, [word.strip('"') for word in expected if word.strip('"').isalpha()])
    return hint if found.isalpha() and hint and hint.startswith("did you") else None


def our_spelling(line: str) -> str | None:
    """The `check` statement that means the same as the PRISM property in the line, or None if it has no property."""
    found = _PROPERTY.search(line[:1000].partition("#")[0])
    if found is None:
        return None
    # A bound must hold under every policy.
    direction = found["direction"] or ("min" if (found["relation"] or "").startswith(">") else "max")
    comparison = f" {found['relation']} {found['threshold']}" if found["relation"] else ""
    if goal := _goal(found["path"]):
        return f"check {direction} {goal}{comparison}"
    return f"check {direction} ltl {{ FORMULA }}{comparison}, with each test in [ ], and F (a & b) for PRISM's F a & b"


def _goal(path: str) -> str | None:
    """Our goal for a PRISM path formula, if that is one temporal operator on conditions."""
    found = _ONE_OPERATOR.fullmatch(path.strip())
    if found is None or (found["operator"] == "U") != bool(found["left"]):
        return None
    operator, steps = found["operator"], found["steps"]
    sides = [found["left"], found["right"]] if operator == "U" else [found["right"]]
    if any(side.count('"') % 2 or side.count("(") != side.count(")") or _is_no_condition(side) for side in sides):
        return None
    bound, conditions = f"<={steps}" if steps else "", [f"[{_condition(side)}]" for side in sides]
    if operator in "FX":
        return f"{'Eventually' if operator == 'F' else 'Next'} {conditions[0]}" + (f" within {steps}" if steps else "")
    return f"ltl {{ {' '.join([*conditions[:-1], operator + bound, conditions[-1]])} }}"


def _is_no_condition(side: str) -> bool:
    return bool(_NO_CONDITION.search(_LABEL.sub("1 + 1", side)))


def _condition(text: str) -> str:
    words = {"&": " and ", "|": " or ", "!": " not "}

    def reworded(match: re.Match[str]) -> str:
        name = match[0].strip('"')
        is_plain = name.isidentifier() and name.lower() not in ("s", "a", "not", "true", "false")
        return words.get(match[0]) or (name if is_plain else match[0])

    return " ".join(re.sub(rf"{_LABEL.pattern}|[&|]|!(?!=)", reworded, text).split()).replace("( ", "(")


def _is_temporal(word: str) -> bool:
    """Whether the word is an operator of LTL, and no keyword of ours."""
    return bool(re.fullmatch("[FGX]+", word)) or word.lower() in ("always", "globally", "never", "finally")


def _operator_hint(word: str, in_formula: bool) -> str | None:
    symbol = _IN_WORDS.get(word.lower())
    if in_formula:
        return f"in a formula, write {symbol}" if symbol else "the operators are ! & | -> <-> X F G U R W"
    if word in _STEPS:
        return 'a goal cannot stand here; several at once are written "all of (g, h)"'
    if _is_temporal(word):
        return f"a formula goes in braces, as in ltl {{ {symbol or word} [condition] }}"
    return nearest(word, _STEPS)


def _formula_hint(found: str, word_before: str, line: str) -> str | None:
    if re.search(r"[FGXU]\s*\[\s*[0-9]+\s*(\]|[,:.]+\s*[0-9]+\s*\])", line):
        return "a bound is written F<=k, and X skips a step: F[1,3] a is X F<=2 a"
    if re.search(r"\[\s*\]|<>", line):
        return "write G for [], and F for <>"
    if word_before.lower() in _IN_WORDS:
        return _operator_hint(word_before, in_formula=True)
    if re.fullmatch("[FGXU]+", word_before):
        return f'a bound is written {word_before}<=k, and a label of this name "{word_before}"'
    if found in ("=", "<", ">", "!", "≠", "≤", "≥", "in"):
        return "a test goes in brackets, as in F [x = 3]"
    if found in ("-", "+", "*", "/"):
        return "a bound that is worked out goes in parentheses, as in F<=(n - 1), and such a name in double quotes"
    if found.lower() in ("within", "avoiding"):
        return "a goal in a formula goes in braces, or is defined above it"
    return None


def property_mistake(fault: SyntaxFault) -> InputError:
    """The error for a fault in a property file."""
    source, position, found, accepted, place = *fault, fault.place
    if found == '"' and (place.text or "").count('"') % 2:
        return InputError("this quote is never closed", place)
    if re.search(r"(?im)^\s*(check\s+(max|min)\b|model\s+\")", source.text):
        return InputError("this is a goal file, and its name says PRISM's properties", place, "end the name in .goals")
    nearby = source.text[max(0, position - 1) : position + 2]
    hint = fault.hint or next((hint for text, hint in _PROPERTY_HINTS.items() if text in nearby), None)
    if found == "," and (call := re.search(r"(\w+)\s*\(\s*\w+\s*$", source.text[max(0, position - 80) : position])):
        hint = nearest(call[1], ("filter", *FUNCTIONS))
    elif found == "?":
        hint = "the operators are P, Pmin, Pmax, R, Rmin, Rmax and T, as in Pmax=? [ F x=1 ]"
    closers = [words for name, words in _CLOSING.items() if name in accepted]
    expected = " or ".join(closers) or ("an expression" if "NUMBER" in accepted else "")
    opening = f"expected {expected}, but" if expected else "this property is not complete:"
    return InputError(f"{opening} {fault.found_text}", place, hint)
