"""What Python callers pass in."""

import inspect
import itertools
import pkgutil
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import ltlcert
from tests.known import HIT, PUSH, ROOT, door

DOOR = ltlcert.model_from_table(door())


def test_numbered_names_may_be_numbers():
    model = ltlcert.model_from_table({0: {0: {0: 0.75, 1: 0.25}}, 1: {0: {0: 1}}})
    assert model.probability(0, 0, np.int64(1)) == Fraction(1, 4)
    assert ltlcert.maximum(model.starting_at(1), "Next [S = 0]").value == 1
    assert str(ltlcert.specific(model, "Next [S = 1]", (0, 0, 1)).formula) == "p"


@pytest.mark.parametrize(
    "delta", [0.1, "1/10", "10%", Fraction(1, 10), Decimal("0.1"), np.float32(0.1), np.float64(0.1)]
)
def test_every_kind_of_number_is_read_as_written(delta):
    assert ltlcert.certify(DOOR, DOOR, trials=2, delta=delta).delta == Fraction(1, 10)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ltlcert.maximum("door.json", HIT), "load_model"),
        (lambda: ltlcert.expected_steps(DOOR, [HIT, HIT]), 'text as "goal", not a list'),
        (lambda: ltlcert.maximum(DOOR, HIT, options={"engine": "sound"}), r'Options\(engine="sound"\)'),
        (lambda: ltlcert.Options(precision="fine"), '"precision"'),
        (lambda: ltlcert.specific(DOOR, HIT, ("hall", "push")), "state, action, next"),
        (lambda: ltlcert.assured(DOOR, DOOR, HIT, trials=2.5, delta=0), "whole number"),
        (lambda: ltlcert.bounded(DOOR, DOOR, HIT, delta=None), '"delta", not None'),
        (lambda: ltlcert.optimal_policy(DOOR, HIT).act(DOOR, HIT, []), "history"),
        (lambda: ltlcert.optimal_policy(DOOR, HIT).act(DOOR, HIT, ["hall", "wait", "hall"]), 'policy plays "push"'),
    ],
)
def test_mistakes_give_our_own_errors(call, words):
    with pytest.raises(ltlcert.InputError, match=words):
        call()


JUNK = [None, 7, -1.5, float("nan"), "junk", b"junk", {"engine": "sound"}, [None], [[1, 2]], object(), np.zeros((2, 2))]
JUNK += [{1: 2}]
TERMS = {"trials": 2, "delta": 0}
FAMILY = {"model": DOOR, "family": [HIT], "transition": PUSH, "delta": 0}
CALLS = {
    "maximum": {"model": DOOR, "goal": HIT},
    "optimal_policy": {"model": DOOR, "goal": HIT},
    "specific": {"model": DOOR, "goal": HIT, "transition": PUSH},
    "probes": FAMILY,
    "certified": FAMILY | {"agent": DOOR},
    "bounded": {"model": DOOR, "agent": DOOR, "goal": HIT, "delta": 0},
    "amplified": {"model": DOOR, "agent": DOOR, "goal": HIT, "delta": 0},
    "rationalized": {"model": DOOR, "agent": DOOR, "goals": [HIT], "delta": 0},
    "assured": {"model": DOOR, "agent": DOOR, "goal": HIT, **TERMS},
    "certify": {"model": DOOR, "agent": DOOR, **TERMS},
    "verify_certificate": {"certificate": ltlcert.certify(DOOR, DOOR, **TERMS)},
    "recover": {"model": DOOR, "agent": DOOR, **TERMS},
    "explore": {"environment": "gym:FrozenLake-v1", "steps": 5},
    "load_certificate": {"source": "absent.json"},
    "Batched": {"function": list, "size": 2},
    "Chat": {"address": "chat:http://127.0.0.1/v1#m"},
    "export": {"file": "g.goals", "goal": HIT, "output": "p.drn"},
    "convert": {"source": ROOT / "models" / "door.json", "output": "m.drn"},
    "load_model": {"source": ROOT / "models" / "door.json"},
    "save_model": {"model": DOOR, "path": "m.drn"},
    "model_from_table": {"transitions": door()},
    "model_from_function": {"initial": 0, "actions": ["go"], "successors": lambda *_: {0: 1}},
    "model_from_networkx": {"graph": DOOR.to_networkx()},
    "automaton": {"model": DOOR, "goal": HIT},
    "load_policy": {"source": {"hall": "push"}},
    "read_log": {"path": "absent.csv"},
    "write_report": {"folder": "absent"},
    "Options": {},
    "check": {},
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CALLS)
def test_an_argument_of_any_wrong_type_gives_our_own_error(name, goal_file, monkeypatch):
    monkeypatch.chdir(goal_file(f"check max {HIT} check bounded {HIT} delta 0").parent)
    function, escaped = getattr(ltlcert, name), []
    files, usual = (["g.goals"], {"agent": DOOR}) if name == "check" else ([], CALLS[name])
    for parameter, junk in itertools.product(inspect.signature(function).parameters.keys() - {"files"}, JUNK):
        try:
            function(*files, **usual | {parameter: junk})
        except ltlcert.LtlcertError:
            pass
        except Exception as error:
            escaped.append(f"{parameter}={junk!r}: {error!r}")
    assert not escaped, "\n".join(escaped)


@pytest.mark.parametrize("junk", [None, [None], {"a": 1}, object()])
def test_a_models_methods_take_names_only(junk):
    for call in (DOOR.starting_at, DOOR.valuation, lambda name: DOOR.probability("hall", name, "room")):
        with pytest.raises(ltlcert.InputError):
            call(junk)


def test_every_public_name_exists():
    starred = {}
    exec("from ltlcert import *", starred)
    del starred["__builtins__"]
    assert set(starred) == set(ltlcert.__all__)
    assert all(value.__name__ == name and callable(value) for name, value in starred.items())
    assert dir(ltlcert) == sorted([*starred, "__version__"])


def test_no_submodule_can_shadow_a_public_name():
    assert {module.name for module in pkgutil.iter_modules(ltlcert.__path__)}.isdisjoint(ltlcert.__all__)
