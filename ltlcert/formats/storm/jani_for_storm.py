"""A JANI model, reworded so that Storm reads it as its author meant it.

Storm takes `sgn` of a negative number for 0, `trc` to round away from 0, and -3 % 3 for 3. It has the faults with
powers and quotients that it has in the PRISM language, and those get the same cure.
"""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

_MAY_DIFFER = re.compile(r'"(?:pow|sgn|trc|%|\\?/)"')
# Decimals travel as marked strings, so that none is rounded.
_MARK = "\0"


def jani_for_storm(text: str) -> str:
    if not _MAY_DIFFER.search(text):
        return text
    with suppress(ValueError, RecursionError, TypeError, KeyError, AttributeError):
        constants = {constant["name"] for constant in json.loads(text).get("constants", ())}
        changes = []

        def reword(node: dict[str, Any]) -> Any:
            if (reworded := _reworded(node, constants)) is not node:
                changes.append(reworded)
            return reworded

        document = json.loads(text, object_hook=reword, parse_float=lambda digits: _MARK + digits)
        if changes:
            return re.sub(r'"\\u0000([^"]*)"', r"\1", json.dumps(document, ensure_ascii=False))
    # What is malformed is left for Storm to report.
    return text


def _reworded(node: dict[str, Any], constants: Collection[str]) -> Any:
    match node:
        case {"op": "sgn", "exp": number}:
            return _ite(_binary(">", number, 0), 1, _ite(_binary("<", number, 0), -1, 0))
        case {"op": "trc", "exp": number}:
            return _ite(_binary("<", number, 0), {"op": "ceil", "exp": number}, _floor(number))
        case {"op": "%", "left": number, "right": modulus}:
            return _binary(
                "-", number, _binary("*", _floor(_reworded(_binary("/", number, modulus), constants)), modulus)
            )
        case {"op": "pow", "left": base, "right": exponent} if not re.match(r"\0?[0-9]", str(base)):
            is_odd = _binary("≠", _binary("*", _floor(_binary("/", exponent, 2)), 2), exponent)
            magnitude = _binary("pow", _binary("max", base, _binary("-", 0, base)), exponent)
            return _binary("*", _ite(_binary("∧", _binary("<", base, 0), is_odd), -1, 1), magnitude)
        case {"op": "/", "left": left, "right": right} if variable := _variable_in(node, constants):
            test = _binary("=", variable, variable)
            return _ite(test, _binary("/", _ite(test, left, 0), _ite(test, right, 0)), 0)
    return node


def _variable_in(expression: Any, constants: Collection[str]) -> Any:
    """A variable that it reads, or an item of an array or a call that stands for one."""
    match expression:
        case str():
            return None if expression in constants or expression.startswith(_MARK) else expression
        case {"op": "aa", "index": index}:
            return _variable_in(index, constants) or expression
        case {"op": "call", "args": []}:
            return expression
        case {"op": operator} if operator not in ("ac", "av"):
            parts = [
                *(expression.get(key) for key in ("if", "then", "else", "left", "right", "exp")),
                *expression.get("args", ()),
            ]
            return next(filter(None, (_variable_in(part, constants) for part in parts)), None)
    return None


def _binary(operator: str, left: Any, right: Any) -> dict[str, Any]:
    return {"op": operator, "left": left, "right": right}


def _ite(test: Any, then: Any, otherwise: Any) -> dict[str, Any]:
    return {"op": "ite", "if": test, "then": then, "else": otherwise}


def _floor(number: Any) -> dict[str, Any]:
    return {"op": "floor", "exp": number}
