"""PRISM-language text, reworded so that Storm reads it as its author meant it. Lines keep their numbers.

    as written        Storm would read            so it is given
    a => b => c       (a => b) => c               (a) => ((b) => (c))
    a => b | c        (a => b) | c                (a) => (b | c)
    a <=> b           an error                    (a) = (b)
    !x = 1            an error                    !(x = 1)
    pow(-1, k)        -(1^k)                      the power of the base's magnitude, times its sign
    mod(x, n)         an error in a probability   x - floor(x / n) * n
    x % n             n for x = -n                the same
    x * 7 / 10        x * 0.7, in doubles         (x=x ? (x=x ? x * 7 : 0) / (x=x ? 10 : 0) : 0)
    func(max, x, y)   an error                    max(x, y)
    no model type     an error                    mdp

Storm merges the constants around a division, so floor(x * 7 / 10) is 62 at x = 90. It cannot see through a test.

Only operators and brackets matter for this, so the text is not parsed. What is malformed is left for Storm to report.
"""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from ltlcert.formats.storm.declarations import declarations, without_comments

_MODEL_TYPES = {"nondeterministic": "mdp", "probabilistic": "dtmc", "stochastic": "ctmc"}
_MODEL_TYPE = re.compile(
    r'(?<![\w"])(mdp|dtmc|ctmc|ctmdp|pta|pomdp|popta|smg|nondeterministic|probabilistic|stochastic|ma)(?![\w"])'
)
_MAY_DIFFER = re.compile(r"=>|[!^%](?!=)|\b(?:pow|mod|func)\b")
_TOKEN = re.compile(r"""\s*(?:"[^"\n]*"|[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?\b|\w+|<=>|=>|->|\.\.|'\s*=|[<>!]=|\S)""")
_NUMBER = re.compile(r"\s*[0-9.][0-9.eE+-]*\s*")
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_VARIABLE = re.compile(r"(\w+)\s*:\s*(?:\[|bool\b|int\b)")
_RENAMING = re.compile(r"\bmodule\s+\w+\s*=\s*\w+\s*\[([^\]]*)\]")
_DECLARATIONS = ("const", "formula", "label")
_BOUNDARIES = frozenset({*"?:,;[]", "->", "..", "'=", "init", "endinit"})
_OPERATORS = frozenset({*"+-*/%=<>!&|", "<=", ">=", "!=", "=>", "<=>"})


class _Token(NamedTuple):
    """`text` starts with the space before it. A whole bracket or call is one token, of the kind "("."""

    kind: str
    text: str


def prism_for_storm(text: str) -> str:
    # Storm's parser takes ASCII only, even in comments.
    text = without_comments(text)
    kind = "mdp"
    if found := _MODEL_TYPE.search(text):
        kind, text = _MODEL_TYPES.get(found[1], found[1]), text[: found.start()] + text[found.end() :]
    statements = (_statement(part) if _MAY_DIFFER.search(part) else part for part in text.split(";"))
    variable_in = _variables_in_names(text)
    statements = (_with_quotients_apart(part, variable_in) if "/" in part else part for part in statements)
    return f"{kind} {';'.join(statements)}\n"


def _variables_in_names(text: str) -> dict[str, str]:
    """For each variable, and each formula that depends on the state, a variable that it reads."""
    variables = set(_VARIABLE.findall(text))
    for renaming in _RENAMING.findall(text):
        variables |= {new for old, new in re.findall(r"(\w+)\s*=\s*(\w+)", renaming) if old in variables}
    found = {name: name for name in variables}
    formulas = {
        item.name: _WORD.findall(text, *item.body)
        for item in declarations(text)
        if item.kind == "formula" and item.body
    }
    while more := {name: found[word] for name in formulas.keys() - found for word in formulas[name] if word in found}:
        found |= more
    return found


def _with_quotients_apart(text: str, variable_in: dict[str, str]) -> str:
    tokens = _TOKEN.findall(text)
    kinds, before, after = [*(token.strip() for token in tokens), ""], [""] * len(tokens), [""] * len(tokens)
    partner, openers = {}, []
    for index, kind in enumerate(kinds):
        if kind == "(":
            openers.append(index)
        elif kind == ")" and openers:
            partner[index], partner[openers[-1]] = openers[-1], index
            openers.pop()
    for slash in (index for index in range(1, len(tokens) - 1) if kinds[index] == "/"):
        first, last = _dividend_start(kinds, partner, slash), slash + 1
        while kinds[last] == "-" or kinds[last] in _FUNCTIONS:
            last += 1
        last = min(partner.get(last, last), len(tokens) - 1)
        if variable := next((variable_in[kind] for kind in kinds[first : last + 1] if kind in variable_in), None):
            for start, end in ((first, slash - 1), (slash + 1, last), (first, last)):
                before[start] += f" ({variable}={variable} ?"
                after[end] += " : 0)"
    return "".join(map("".join, zip(before, tokens, after, strict=True))) + text[len(text.rstrip()) :]


def _dividend_start(kinds: list[str], partner: dict[int, int], operator: int) -> int:
    """Where the run of products and quotients before this operator starts."""
    while True:
        start = partner.get(operator - 1, operator - 1)
        start -= kinds[start - 1] in _FUNCTIONS
        operator = start - 1
        while kinds[operator] == "-":
            operator -= 1
        if operator < 1 or kinds[operator] not in ("*", "/"):
            return start


def _statement(text: str) -> str:
    levels: list[list[_Token]] = [[]]
    openers: list[str] = []
    is_declaring = False
    for written in _TOKEN.findall(text):
        kind = "".join(written.split())
        if kind == "(":
            levels.append([])
            openers.append(written)
        elif kind == ")" and openers:
            inner = levels.pop()
            name = levels[-1].pop() if levels[-1] and levels[-1][-1].kind in _FUNCTIONS else None
            levels[-1].append(_Token("(", _bracket(name, openers.pop(), inner) + written))
        else:
            # The "=" of a declaration is no operator.
            levels[-1].append(_Token(";" if is_declaring and kind == "=" else kind, written))
            is_declaring = kind in _DECLARATIONS or (is_declaring and kind != "=")
    return text if openers else _expressions(levels[0]) + text[len(text.rstrip()) :]


def _bracket(name: _Token | None, opener: str, inner: list[_Token]) -> str:
    """A bracket or a call, but for the closing parenthesis."""
    arguments = [_expressions(part) for part in _split(inner, ",")]
    if name is None:
        return opener + ",".join(arguments)
    function = arguments.pop(0).strip() if name.kind == "func" else name.kind
    reworded = (
        _REWORDED[function](*map(_one_line, arguments)) if function in _REWORDED and len(arguments) == 2 else None
    )
    if reworded is None and name.kind != "func":
        return name.text + opener + ",".join(arguments)
    written = "".join([name.text, opener, *(token.text for token in inner)])
    return _line_ends(written) + (f" ({reworded}" if reworded else f" {function}({_one_line(','.join(arguments))}")


def _expressions(tokens: list[_Token]) -> str:
    """Expressions, and the punctuation between them."""
    pieces, start = [], 0
    for index, token in enumerate(tokens):
        if token.kind in _BOUNDARIES:
            pieces += [_implication(tokens[start:index]), token.text]
            start = index + 1
    return "".join(pieces) + _implication(tokens[start:])


def _implication(tokens: list[_Token]) -> str:
    lead, tokens = _lead(tokens)
    *premises, text = map(_equivalence, _split(tokens, "=>"))
    for premise in reversed(premises):
        text = f" ({premise}) => ({text})"
    return lead + text


def _lead(tokens: list[_Token]) -> tuple[str, list[_Token]]:
    """What stands before an expression with nothing to mark its start, as `rewards "time"` does."""
    kinds = [token.kind for token in tokens]
    end = len(kinds) - kinds[::-1].index("rewards") if "rewards" in kinds else 0
    end += bool(end and kinds[end : end + 1] and kinds[end].startswith('"'))
    return "".join(token.text for token in tokens[:end]), tokens[end:]


def _equivalence(tokens: list[_Token]) -> str:
    text, *others = map(_junction, _split(tokens, "<=>"))
    for other in others:
        text = f" (({text}) = ({other}))"
    return text


def _junction(tokens: list[_Token]) -> str:
    return " |".join(" &".join(map(_negation, _split(part, "&"))) for part in _split(tokens, "|"))


def _negation(tokens: list[_Token]) -> str:
    if len(tokens) > 2 and tokens[0].kind == "!":
        return f"{tokens[0].text}({_negation(tokens[1:])})"
    done: list[_Token] = []
    rest = iter(tokens)
    for token in rest:
        done.append(_caret(done, token, rest) if token.kind in ("^", "%") and done else token)
    return "".join(token.text for token in done)


def _caret(done: list[_Token], caret: _Token, rest: Iterator[_Token]) -> _Token:
    """Take the left operand of `^` or `%` off `done`, and the right one off `rest`. A unary minus binds tighter."""
    base = done.pop().text
    while done and done[-1].kind == "-" and (len(done) == 1 or done[-2].kind in _OPERATORS):
        base = done.pop().text + base
    exponent = ""
    for token in rest:
        exponent += token.text
        if token.kind != "-":
            break
    plain = _one_line(base), _one_line(exponent)
    reworded = _remainder(*plain) if caret.kind == "%" else _power(*plain) or "pow({},{})".format(*plain)
    return _Token("(", f"{_line_ends(base + caret.text + exponent)} ({reworded})")


def _power(base: str, exponent: str) -> str | None:
    if _NUMBER.fullmatch(base):
        return None
    is_odd = f"floor(({exponent}) / 2) * 2 != ({exponent})"
    return f"(({base}) < 0 & {is_odd} ? -1 : 1) * pow(max(({base}), -({base})), {exponent})"


def _remainder(number: str, modulus: str) -> str:
    return f"({number}) - floor(({number}) / ({modulus})) * ({modulus})"


_REWORDED: dict[str, Callable[[str, str], str | None]] = {"pow": _power, "mod": _remainder}
_FUNCTIONS: Collection[str] = {"func", "min", "max", "floor", "ceil", "round", "log", *_REWORDED}


def _split(tokens: list[_Token], kind: str) -> list[list[_Token]]:
    """The parts between the tokens of this kind. A line end before such a token goes to the part after it."""
    parts: list[list[_Token]] = [[]]
    carried = ""
    for token in tokens:
        if token.kind == kind:
            parts.append([])
            carried += _line_ends(token.text)
        else:
            parts[-1].append(_Token(token.kind, carried + token.text))
            carried = ""
    return parts


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")


def _one_line(text: str) -> str:
    return text.replace("\n", " ")
