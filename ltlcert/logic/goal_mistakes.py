"""Hints for syntax errors that come from another language: PRISM's properties, and LTL outside `ltl { }`."""

import re

from ltlcert.base.errors import nearest

_PROPERTY = re.compile(
    r"\bP\s*(?P<direction>max|min)?\s*(?:=\s*\?|(?P<relation>[<>]=?)\s*(?P<threshold>[\w./]+))\s*\[(?P<path>.*)\]"
)
_ONE_OPERATOR = re.compile(r"(?P<left>.*?)\b(?P<operator>[FGXU])\b\s*(?:<=\s*(?P<steps>\w+))?(?P<right>.*)")
_LABEL = re.compile(r'"[^"]*"')
# What a condition of ours would not read as PRISM does.
_NO_CONDITION = re.compile(r"\b[FGXUWRP]\b|=>|[\[\]?^]|^\s*[<>=]|\w\s*\(|^\s*$")
AFTER_WORD = {
    "ltl": "the formula goes in braces",
    "avoiding": "a condition goes in brackets",
    "steps": "write it as in: check min steps to GOAL",
    "reward": 'its name goes in quotes, as in: check min reward "fuel" to GOAL',
    "any": 'one of several goals is written "g | h"',
}

_STEPS = ("Now", "Next", "Eventually")
_IN_WORDS = {"always": "G", "globally": "G", "never": "G !", "finally": "F", "eventually": "F", "next": "X"}


def our_spelling(line: str) -> str | None:
    """The check that asks what a PRISM property in the line does."""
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
    """Only for one temporal operator on conditions."""
    found = _ONE_OPERATOR.fullmatch(path.strip())
    if found is None or (found["operator"] == "U") != bool(found["left"]):
        return None
    operator, steps = found["operator"], found["steps"]
    sides = [found["left"], found["right"]] if operator == "U" else [found["right"]]
    if any(side.count('"') % 2 or side.count("(") != side.count(")") or _is_more(side) for side in sides):
        return None
    bound, conditions = f"<={steps}" if steps else "", [f"[{_condition(side)}]" for side in sides]
    if operator in "FX":
        return f"{'Eventually' if operator == 'F' else 'Next'} {conditions[0]}" + (f" within {steps}" if steps else "")
    return f"ltl {{ {' '.join([*conditions[:-1], operator + bound, conditions[-1]])} }}"


def _is_more(side: str) -> bool:
    return bool(_NO_CONDITION.search(_LABEL.sub("1 + 1", side)))


def _condition(text: str) -> str:
    words = {"&": " and ", "|": " or ", "!": " not "}

    def reworded(match: re.Match[str]) -> str:
        name = match[0].strip('"')
        is_plain = name.isidentifier() and name.lower() not in ("s", "a", "not", "true", "false")
        return words.get(match[0]) or (name if is_plain else match[0])

    return " ".join(re.sub(rf"{_LABEL.pattern}|[&|]|!(?!=)", reworded, text).split()).replace("( ", "(")


def is_temporal(word: str) -> bool:
    """Whether the word is an operator of LTL, and no keyword of ours."""
    return bool(re.fullmatch("[FGX]+", word)) or word.lower() in ("always", "globally", "never", "finally")


def operator_hint(word: str, in_formula: bool) -> str | None:
    symbol = _IN_WORDS.get(word.lower())
    if in_formula:
        return f"in a formula, write {symbol}" if symbol else "the operators are ! & | -> <-> X F G U R W"
    if word in _STEPS:
        return 'a goal cannot stand here; several at once are written "all of (g, h)"'
    if is_temporal(word):
        return f"a formula goes in braces, as in ltl {{ {symbol or word} [condition] }}"
    return nearest(word, _STEPS)


def formula_hint(found: str, word_before: str, line: str) -> str | None:
    if re.search(r"[FGXU]\s*\[\s*[0-9]+\s*(\]|[,:.]+\s*[0-9]+\s*\])", line):
        return "a bound is written F<=k, and X skips a step: F[1,3] a is X F<=2 a"
    if re.search(r"\[\s*\]|<>", line):
        return "write G for [], and F for <>"
    if word_before.lower() in _IN_WORDS:
        return operator_hint(word_before, in_formula=True)
    if re.fullmatch("[FGXU]+", word_before):
        return f'a bound is written {word_before}<=k, and a label of this name "{word_before}"'
    if found in ("=", "<", ">", "!", "≠", "≤", "≥", "in"):
        return "a test goes in brackets, as in F [x = 3]"
    if found in ("-", "+", "*", "/"):
        return "a bound that is worked out goes in parentheses, as in F<=(n - 1), and such a name in double quotes"
    if found.lower() in ("within", "avoiding"):
        return "a goal in a formula goes in braces, or is defined above it"
    return None
