"""A JANI model's own properties. The model tosses a coin until it has two heads."""

import json
import math
from fractions import Fraction as F

import pytest

import ltlcert
from tests.properties.support import asked, values


def op(operator, left, right, **more):
    return {"op": operator, "left": left, "right": right, **more}


def assigned(**values):
    return [{"ref": name, "value": value} for name, value in values.items()]


def transient(name, kind="real", first=0):
    return {"name": name, "type": kind, "transient": True, "initial-value": first}


def saved(folder, *expressions, reduction="values"):
    heads = {"location": "l", "probability": {"exp": "p"}, "assignments": assigned(x=op("+", "x", 1), prize=5)}
    tails = {"location": "l", "probability": {"exp": op("-", 1, "p")}}
    toss = {"location": "l", "guard": {"exp": op("<", "x", 2)}, "destinations": [heads, tails]}
    place = {"name": "l", "transient-values": assigned(done=op("=", "x", 2), rent=op("+", "x", 1))}
    counter = {"kind": "bounded", "base": "int", "lower-bound": 0, "upper-bound": 2}
    document = {
        "jani-version": 1,
        "name": "coin",
        "type": "mdp",
        "features": ["derived-operators", "state-exit-rewards"],
        "constants": [
            {"name": "p", "type": "real"},
            {"name": "K", "type": "int", "value": 3},
            {"name": "fair", "type": "bool", "value": op("=", op("*", "p", 2), 1)},
        ],
        "variables": [
            {"name": "x", "type": counter, "initial-value": 0},
            transient("done", "bool", False),
            *map(transient, ("fee", "prize", "rent", "nothing")),
        ],
        "automata": [
            {
                "name": "coin",
                "locations": [place],
                "initial-locations": ["l"],
                "edges": [toss | {"assignments": assigned(fee=2)}],
            }
        ],
        "system": {"elements": [{"automaton": "coin"}]},
        "properties": [
            {
                "name": f"p{number}",
                "expression": {"op": "filter", "fun": reduction, "values": expression, "states": {"op": "initial"}},
            }
            for number, expression in enumerate(expressions, 1)
        ],
    }
    (folder / "coin.jani").write_text(json.dumps(document, indent=1, ensure_ascii=False), encoding="utf-8")
    return folder / "coin.jani"


def checked(path, **arguments):
    return ltlcert.check(path, constants={"p": "1/3"}, **arguments).checks


def chance(path):
    return {"op": "Pmax", "exp": path}


def reaching(**bounds):
    return chance(
        op("U", True, "done") | {"step-bounds": {key.replace("_", "-"): bound for key, bound in bounds.items()}}
    )


def expected(reward, *accumulate, reach="done"):
    return {"op": "Emin", "exp": reward, "accumulate": accumulate, "reach": reach}


def test_chances_and_their_step_bounds(tmp_path):
    path = saved(
        tmp_path,
        chance({"op": "F", "exp": {"op": "deadlock"}}),
        reaching(upper="K"),
        reaching(upper="K", upper_exclusive=True),
        chance(op("U", op("≤", "x", 0), op("=", "x", 1)) | {"step-bounds": {"lower": 1, "lower-exclusive": True}}),
        chance({"op": "G", "exp": {"op": "¬", "exp": "done"}, "step-bounds": {"upper": 2}}),
    )
    assert values(checks := checked(path)) == [1, F(7, 27), F(1, 9), F(2, 3), F(8, 9)]
    assert [check.name for check in checks] == ["p1", "p2", "p3", "p4", "p5"]
    assert all(f'"{check.name}"' in path.read_text(encoding="utf-8").splitlines()[check.line - 1] for check in checks)
    assert values(checked(path, only="p3")) == [F(1, 9)]


REWARDS = [
    (expected(1, "steps"), 6),
    (expected("fee", "steps"), 12),
    (expected("prize", "steps"), 10),
    (expected("rent", "exit"), 9),
    (expected("nothing", "steps"), 0),
    (expected(op("*", "fee", 2), "steps"), 24),
    (expected(op("+", op("*", "prize", "prize"), "x"), "steps"), 53),
    # A location gives its values to the state, and not to the step that leaves it.
    (expected("rent", "steps"), 0),
    (expected("fee", "steps", "exit", reach=op("≥", "x", 1)), 6),
    (expected("fee", "steps", reach=False), math.inf),
]


def test_rewards_on_edges_destinations_and_locations(tmp_path):
    path = saved(tmp_path, *(query for query, _ in REWARDS))
    assert values(checked(path)) == [value for _, value in REWARDS]
    assert values(checked(path, only="p9")) == [6]
    assert values(asked(tmp_path, 'R{"prize"}max=? [F "done"]', path, constants={"p": "1/3"})) == [10]


def test_goal_files_can_use_the_constants_too(tmp_path):
    model = ltlcert.load_model(saved(tmp_path), {"p": "1/2"})
    assert {name: str(value) for name, value in model.constants.items()} == {"p": "1/2", "K": "3", "fair": "True"}
    assert ltlcert.maximum(model, "Next [x = K - 2]").value == F(1, 2)


def test_comparisons(tmp_path):
    path = saved(
        tmp_path, op("≥", reaching(upper=2), op("*", "p", "p")), op(">", 6, expected(1, "steps")), reduction="∀"
    )
    assert [check.verdict for check in checked(path)] == ["pass", "fail"]


def test_payoffs(tmp_path):
    # After two tosses there are no heads with the chance 4/9, one with 4/9, and two with 1/9.
    payoffs = [
        ({"op": "Emax", "exp": "fee", "accumulate": ["steps"], "step-instant": "K"}, 2 + 2 + 2 * F(8, 9)),
        ({"op": "Emax", "exp": "rent", "accumulate": ["exit"], "step-instant": 2}, 1 + F(4, 3)),
        ({"op": "Emin", "exp": op("*", "x", "x"), "step-instant": 2}, F(4, 9) + 4 * F(1, 9)),
        ({"op": "Emin", "exp": "prize", "accumulate": ["steps"]}, 10),
        # A deadlock has no edge on which to earn.
        ({"op": "Emin", "exp": 1, "accumulate": ["steps"]}, 6),
        ({"op": "Emin", "exp": 1, "accumulate": ["exit"]}, math.inf),
        ({"op": "Smax", "exp": "done"}, 1),
        ({"op": "Smin", "exp": op("<", "x", 2)}, 0),
        ({"op": "Smin", "exp": "rent"}, 3),
        ({"op": "Smin", "exp": op("*", "x", 5)}, 10),
        ({"op": "Smin", "exp": "fee", "accumulate": ["steps"]}, 0),
    ]
    assert values(checked(saved(tmp_path, *(query for query, _ in payoffs)))) == [value for _, value in payoffs]


def test_state_formulas(tmp_path):
    def over_all(function, operand):
        return {"op": "filter", "fun": function, "values": operand, "states": True}

    eventually = {"op": "F", "exp": "done"}
    numbers = [
        op("-", 1, reaching(upper=2)),
        over_all("sum", expected(1, "steps")),
        over_all("count", op(">", reaching(upper=1), 0)),
        expected(1, "steps", reach=op(">", reaching(upper=1), 0)),
    ]
    checks = checked(saved(tmp_path, *numbers, {"op": "∀", "exp": eventually}, {"op": "∃", "exp": eventually}))
    assert values(checks[:4]) == [F(8, 9), 6 + 3, 2, 3]
    assert [check.verdict for check in checks[4:]] == ["fail", "pass"]


def test_what_is_not_covered_is_never_a_number(tmp_path):
    cost = {"exp": "fee", "accumulate": ["steps"], "bounds": {"upper": 4}}
    uncovered = [
        expected("fee", "time"),
        expected("fee", "steps") | {"step-instant": 3},
        {"op": "Emax", "exp": "rent", "reach": "done"},
        {"op": "Pmax"},
        {"op": "x-of-a-later-version"},
        chance(op("U", True, "done") | {"reward-bounds": [cost]}),
        chance(op("U", True, "done") | {"time-bounds": {"upper": 2}}),
    ]
    with pytest.warns(ltlcert.LtlcertWarning, match="not valid JANI"):
        *others, last = checked(saved(tmp_path, *uncovered, reaching(upper=2)))
    assert {check.verdict for check in others} == {"unknown"} and last.results[0].value == F(1, 9)


@pytest.mark.parametrize(
    ("expressions", "words"),
    [((), "no properties"), (({"op": "Pmax"},), "not valid JANI"), ((chance(op("U", True, "don")),), '"don"')],
)
def test_a_mistake_is_named(tmp_path, expressions, words):
    with pytest.raises(ltlcert.InputError, match=words):
        checked(saved(tmp_path, *expressions))
