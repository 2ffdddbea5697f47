"""Changing one field of a certificate at a time."""

import copy
import functools
import json
import operator
from fractions import Fraction as F

from ltlcert import verify as checker
from ltlcert.audit.certificate.verification import verify_certificate
from ltlcert.base.errors import InputError


def value_at(document, path):
    return functools.reduce(operator.getitem, path, document)


def fields(value, path=()):
    """The path to every value inside a document."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from fields(value[key], (*path, key))


def changed(document, path, change):
    """It shares with the document whatever lies off the path."""
    if not path:
        return change(copy.deepcopy(document))
    result = copy.copy(document)
    result[path[0]] = changed(document[path[0]], path[1:], change)
    return result


def forgeries(value):
    """Other values: plausible ones, and ones of the wrong type."""
    others = [None, True, 1.0, [], {"forged": 1}, "forged", "0", "1/2"]
    if isinstance(value, int):
        others += [value + 1, value - 1, str(value)]
    elif isinstance(value, list):
        others += [value[1:], value + value[-1:]] + [value[::-1]] * (len(value) <= 3)
    elif isinstance(value, dict):
        others += [value | {"forged": "0"}]
    elif value and value[0].isdigit():
        others += [str(F(value) + shift) for shift in (F(1, 10**6), F(-1, 10**6), F(1, 10**30))]
    elif value and set(value) <= set("abx~#?-"):
        others += [value[:r] + letter + value[r + 1 :] for r in range(len(value)) for letter in "abx~#?-"]
    elif value:
        others += ["pass", "fail", "unknown", "full", "bisect", "hall", "room", "push", "wait", *checker.OBSTACLES]
    return [other for other in others if json.dumps(other) != json.dumps(value)]


def verdict(document, path, **evidence):
    path.write_text(json.dumps(document))
    try:
        return verify_certificate(path, **evidence).verdict
    except InputError:
        return "cannot check"
