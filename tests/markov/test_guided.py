"""Building only what a policy reaches, against a walk through the whole model."""

import json
import math
import random
import warnings
from collections import Counter
from fractions import Fraction as F
from typing import NamedTuple

import pytest

import ltlcert
from ltlcert import Markov
from ltlcert.checks.reading import read_goal_files
from tests.languages.random_models import prism_model, prism_text
from tests.languages.test_random_jani import jani_model, model_json

pytestmark = pytest.mark.filterwarnings("ignore:.*more than once")

# There are 10¹² states. A walker that stays in row 0 and stops at x=3 takes 6 steps on average.
FIELD = """mdp const double p; const int N = 3;
module field x : [0..999999]; y : [0..999999];
  [right] x < 999999 -> p : (x'=x+1) + 1-p : true;
  [up] y < 999999 -> (y'=y+1);
  [stay] true -> true;
endmodule
label "goal" = x=N; rewards "fuel" [right] true : 2; [up] true : -1; endrewards"""
SMALL = FIELD.replace("999999", "4")


def walker(request):
    return "right" if request["variables"]["x"] < 3 else "stay"


def text_of(valuation):
    return "{" + ", ".join(f"{name}={str(value).lower()}" for name, value in valuation.items()) + "}"


def arbitrary(seed, memories, is_random):
    """A policy that depends on all that it is told."""

    def act(request, memory=0):
        rng = random.Random(repr((seed, request, memory)))
        actions = rng.sample(request["actions"], min(len(request["actions"]), rng.randint(1, 3) if is_random else 1))
        return {action: F(1, len(actions)) for action in actions}, rng.randrange(memories)

    return act


def walk(model, act):
    """The chances of the actions, and the next memory, at each memory and state that is reached."""
    plays, pending = {}, [(0, state) for state in model.initial_states]
    while pending:
        if (point := pending.pop()) in plays:
            continue
        (memory, state), values = point, model.valuation(point[1])
        actions = list(model.actions_at(state))
        if len(actions) == 1 and model.successors(model.first_row[state]) == [state]:
            plays[point] = {actions[0]: 1}, memory
        else:
            plays[point] = act({"state": text_of(values), "actions": actions, "variables": values}, memory)
        rows = [model.find_row(state, action) for action in plays[point][0]]
        pending += [(plays[point][1], to) for row in rows for to in model.successors(row)]
    return plays


def described(model, state, action):
    row = model.find_row(state, action)
    entries = {text_of(model.valuation(model.states[to])): chance for to, chance in model.entries(row)}
    labels = {name: holds[state] for name, holds in model.labels.items()}
    return entries, labels, {name: reward[row] for name, reward in model.rewards.items()}


def check_guided(folder, seed):
    """Returns what the case covered."""
    tree = jani_model(seed) if seed % 3 == 0 else prism_model(seed)[0]
    path, given = folder / f"{seed}.{'prism' if seed % 3 else 'jani'}", {"K": tree.constants["K"]}
    path.write_text(prism_text(tree) if seed % 3 else json.dumps(model_json(tree)))
    try:
        whole = None if tree.is_chain else ltlcert.load_model(path, given)
    except ltlcert.InputError:
        whole = None
    if whole is None:
        return []
    memories, is_random, batch = 1 + seed % 2 * 2, seed % 4 < 2, (None, 2, 5, True)[seed // 4 % 4]
    act, answers = arbitrary(seed, memories, is_random), {}
    plays = walk(whole, act)

    def one(request, memory=0):
        key = repr((request, memory))
        answers[key] = answers.get(key) or act(request, memory)
        return answers[key] if memories > 1 else answers[key][0]

    many = (lambda *lists: list(map(one, *lists))) if batch else one
    agent = Markov(many, batch=batch, memory=0 if memories > 1 else None)
    first = max(whole.actions)
    goals = f'check agent Eventually [A = "{first}"] within 3 check agent Eventually [deadlock] within 4'
    (file := folder / "g.goals").write_text(goals)
    with warnings.catch_warnings(action="ignore"):
        guided = read_goal_files([file], path, given, ltlcert.Options(), agent=agent)[0].model
        found = ltlcert.check(file, model=path, constants=given, agent=agent).checks
        file.write_text(goals + " check max [true]")
        expected = ltlcert.check(file, model=path, constants=given, agent=agent).checks

    played = {(state, action) for (_, state), (chances, _) in plays.items() for action in chances}
    rows = {(text_of(whole.valuation(s)), x): described(whole, s, x) for s, x in played}
    listed = ((s, x) for s in range(guided.state_count) for x in guided.actions_at(s))
    assert {(guided.states[s], x): described(guided, s, x) for s, x in listed} == rows, path
    assert guided.is_guided and guided.row_count == len(rows) and len(answers) <= len(plays)
    for early, late in zip(found, expected[:2], strict=True):
        assert (early.results[0].value, early.results[0].range) == (late.results[0].value, late.results[0].range), path
    facts = {
        "smaller": guided.state_count < whole.state_count,
        "revisit": len(plays) > guided.state_count,
        "random": is_random and memories == 1 and guided.row_count > guided.state_count,
        "split": any("_" in action for _, action in played),
        "place": any(action.isdecimal() and action != "0" for _, action in played),
        "deadlock": guided.labels["deadlock"].any(),
        "several starts": guided.several_starts,
        "unplayed": first not in guided.actions,
        path.suffix: guided.state_count > 5,
    }
    return [fact for fact, holds in facts.items() if holds]


def test_a_guided_model_is_the_part_of_the_whole_one_that_is_played(tmp_path):
    covered = Counter(fact for seed in range(45) for fact in check_guided(tmp_path, seed))
    wanted = (
        "smaller",
        "revisit",
        "random",
        "split",
        "place",
        "deadlock",
        "several starts",
        "unplayed",
        ".jani",
        ".prism",
    )
    assert [fact for fact in wanted if covered[fact] < 2] == []


@pytest.fixture
def check(tmp_path, goal_file):
    """The results and the models of some checks of the field."""

    def run(text, source=FIELD, agent=walker, head="", **terms):
        (tmp_path / "m.prism").write_text(source)
        sizes, agent = [], agent if isinstance(agent, Markov | str) else Markov(agent)
        terms = {"constants": {"p": "1/2"}, "options": ltlcert.Options(max_states=10_000)} | terms
        file = goal_file(f"{head}\n{text}", "m.prism")
        outcome = ltlcert.check(file, agent=agent, on_model=sizes.append, **terms)
        return [done.results[0] for done in outcome.checks], sizes

    return run


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("check agent steps to Eventually [goal]", 6),
        ('check agent reward "fuel" to Eventually [goal] >= 12', 12),
        ("check agent Eventually [A = up]", 0),
        ("check agent Eventually [y > 0]", 0),
        ("check agent Eventually [S in {{x=1, y=1}, {y=0, x=1}}] within 1", F(1, 2)),
        ("check agent ltl { G [S != {x=7, y=7}] }", 1),
        ("start {x=N-1, y=500} check agent steps to Eventually [goal]", 2),
        ("start {x=1, y=0} check agent Eventually [init]", 0),
        ("start {x=0, y=0} check agent Eventually [init]", 1),
    ],
)
def test_a_vast_model_is_never_built(check, text, value):
    (result,), (size,) = check(text)
    assert result.value == value and size.is_guided and size.states <= 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("check agent Eventually [A = rihgt]", 'unknown action "rihgt"'),
        ("check agent Eventually [S = {x=-1, y=0}]", "no state has"),
        ("check agent Eventually [S = {z=1}]", 'unknown variable "z"'),
        ("check agent Eventually [S = hall]", 'unknown state "hall"'),
        ("check agent Eventually [S = 2]", "the whole model is needed to find the state 2"),
        ("check agent Eventually [S = {x=2}]", "the whole model is needed"),
        ("check agent Eventually [goal] check max Eventually [goal]", "over the limit"),
    ],
)
def test_what_a_guided_model_cannot_answer(check, text, message):
    with pytest.raises(ltlcert.LtlcertError, match=message):
        check(text)


def test_numbers_and_restarts_mean_what_they_do_in_the_whole_model(check):
    # State 2 is {x=0, y=1} there, and the walker's third state is {x=2, y=0}.
    (result,), (size,) = check("check agent Eventually [S = 2]", SMALL)
    assert result.value == 0 and size.states == 25
    assert check("start 2 check agent Eventually [y = 1]", SMALL)[0][0].value == 1
    # The walker's last state does not absorb, though it never leaves.
    assert check("check agent ltl { F G [goal] }", SMALL, head="restart")[0][0].value == 1


def test_a_choice_has_the_name_that_it_has_in_the_whole_model(check):
    # The second `send` of state 0 cannot be called send_2, which state 2 offers.
    source = "mdp module m x : [0..2]; [send] x=0 -> (x'=2); [send] x=0 -> (x'=1); [send_2] x=2 -> true; endmodule"
    (result,), (size,) = check("check agent Eventually [A = send_2]", source, lambda r: r["actions"][-1], constants={})
    assert result.value == 0 and not size.is_guided


def test_an_action_stands_for_all_its_choices_whichever_are_played(check):
    source = "mdp module m x : [0..2]; [send] x=0 -> (x'=2); [send] x=0 -> (x'=1); [] x=0 -> true; endmodule"
    text = "check agent [A = send] check agent [A = send_1] check agent [A = send_2] check agent [A = 2]"
    results, _ = check(text, source, lambda _: {"send_2": 0.25, 2: 0.75}, constants={})
    assert [result.value for result in results] == [F(1, 4), 0, F(1, 4), F(3, 4)]


def test_a_variable_may_outgrow_its_first_bits(check):
    source = "mdp module m x : int init 1; [grow] true -> (x'=x*1024); [stay] true -> true; endmodule"
    text = "check agent steps to Eventually [x > 1000000000000]"
    assert check(text, source, lambda r: ["stay", "grow"][r["variables"]["x"] < 2**40], constants={})[0][0].value == 4


def test_a_failure_has_its_worst_decision_if_the_whole_model_is_small(check):
    goal = "check agent Eventually [y = 1] >= 1"
    (small,), (vast,) = check(goal, SMALL)[0], check(goal)[0]
    assert small.verdict == vast.verdict == "fail"
    assert small.decision and not vast.decision and vast.trace[0] == "{x=0, y=0}"


def test_a_sweep_from_a_file_that_is_run_once(check, tmp_path, capsys):
    (tmp_path / "walk.py").write_text(
        "print('loaded')\ndef act(r): return 'right' if r['variables']['x'] < 3 else 'stay'"
    )
    text, constants = (
        "const X = 0 start {x=X, y=0} check agent steps to Eventually [goal]",
        {"p": [0.5, 1], "X": [0, 2]},
    )
    results, _ = check(text, agent=f"markov:{tmp_path}/walk.py:act", constants=constants, out=tmp_path / "out")
    assert [result.value for result in results] == [6, 2, 3, 1]
    assert capsys.readouterr() == ("", "loaded\n")
    kept = json.loads((tmp_path / "out" / "results.json").read_text())["checks"]
    assert kept[0]["agent_name"] == "markov:walk.py:act" and len({check["model_file"] for check in kept}) == 4


def test_a_function_that_expects_numbers_is_told_of_variables(check, tmp_path):
    for more in ("", " check max [true]"):
        with pytest.raises(ltlcert.AgentError, match=r'(?s)ValueError.*\{x=0, y=0\}.*request\["variables"\]'):
            check("check agent [true]" + more, SMALL, lambda request: ["stay"][int(request["state"])])
    model = ltlcert.load_model(tmp_path / "m.prism", {"p": 1})
    assert ltlcert.evaluate(model, Markov(lambda request: ["stay"][int(request["state"])]), "[true]").value == 1


def test_a_fault_of_the_model_names_its_state(check):
    with pytest.raises(ltlcert.InputError, match=r"out of its range.*x=4"):
        check("check agent [true]", SMALL.replace("x < 4", "true"), lambda _: "right")


class Cell(NamedTuple):
    x: int
    y: int


def plane(agent, calls=None):
    def successors(cell, move):
        (calls if calls is not None else []).append((cell, move))
        return [(Cell(cell.x + move[0], cell.y + move[1]), 0.5), (cell, 0.5)]

    moves = [(0, 1), (1, 0), (0, 0)]
    terms = {"labels": {"goal": lambda cell: cell.x == 3}, "rewards": {"fuel": lambda _, move: 3 * move[0]}}
    return ltlcert.model_from_function(Cell(0, 0), moves, successors, agent=agent, **terms)


def test_a_model_from_functions_is_explored_only_where_the_policy_goes(goal_file):
    agent, calls = Markov(lambda request: (int(request["value"].x < 3), request["variables"]["y"])), []
    model = plane(agent, calls)
    assert calls == [(Cell(x, 0), (int(x < 3), 0)) for x in range(4)]
    file = goal_file(
        'check agent reward "fuel" to Eventually [goal] check agent steps to Eventually [A = "(0, 1)"]', None
    )
    assert [done.results[0].value for done in ltlcert.check(file, model=model, agent=agent).checks] == [18, math.inf]
    with pytest.warns(ltlcert.LtlcertWarning, match="no state"):
        assert ltlcert.evaluate(model, agent, 'Eventually [S = "Cell(x=0, y=1)"]').value == 0


def test_such_a_model_serves_no_other_agent_or_check(goal_file):
    stop = [3]
    agent = Markov(lambda request, steps: ((int(request["value"].x < stop[0]), 0), min(steps + 1, 2)), memory=0)
    model = plane(agent)
    attempts = [
        lambda: ltlcert.maximum(model, "Eventually [goal]"),
        lambda: ltlcert.bounded(model, agent, "Eventually [goal]", delta=0),
        lambda: ltlcert.query(model, 'Pmin=? [ F "goal" ]'),
        lambda: ltlcert.evaluate(model, Markov(lambda _: (0, 0)), "Eventually [goal]"),
        lambda: ltlcert.evaluate(model.starting_at(Cell(1, 0)), agent, "Eventually [goal]"),
        lambda: ltlcert.check(goal_file("check min Eventually [goal]", None), model=model),
        model.restarting,
    ]
    for attempt in attempts:
        with pytest.raises(ltlcert.InputError, match="only what one policy reaches"):
            attempt()
    stop[0] = 2
    with pytest.raises(ltlcert.AgentError, match="then"):
        ltlcert.evaluate(model, agent, "Eventually [goal]")
