"""Monitors against the definitions of goals and formulas, and against the model checker."""

import copy
import functools
import itertools
import os
import pickle
import random
import subprocess
import sys
from enum import IntEnum

import numpy as np
import pytest

import ltlcert
from ltlcert import InputError, LimitError, LtlcertWarning
from ltlcert.automata.monitor import automata
from ltlcert.automata.monitor.monitor import ConditionTest, Monitor
from ltlcert.automata.omega.ltl import LtlAutomaton
from ltlcert.checks.kinds.agent import AgentCheck
from ltlcert.logic.goals.without_model import Vocabulary, parse_open_goal, read_open_goal_file
from tests import oracle
from tests.random_cases import random_condition, random_goal

STATES = ("s0", "s1", "s2")
ROWS = list(itertools.product(STATES, "ab"))


@pytest.fixture(params=["listed", "lazy"])
def is_listed(request, monkeypatch):
    if request.param == "lazy":
        monkeypatch.setattr(automata, "MOST_LISTED_STATES", 0)
    return request.param == "listed"


def any_goal(rng, depth=2):
    kind = rng.choice(["plain", "within", "avoiding", "all", "seq", "or"]) if depth else "plain"
    if kind == "plain":
        return random_goal(rng, STATES, depth=rng.randint(0, 2))
    first = {"within": lambda: rng.randint(0, 4), "avoiding": lambda: random_condition(rng, STATES)}
    return kind, first.get(kind, lambda: any_goal(rng, depth - 1))(), any_goal(rng, depth - 1)


def test_a_goal_is_met_where_it_first_ends_and_never_after_it_is_lost(is_listed):
    rng, seen = random.Random(1), set()
    for _ in range(60):
        goal = any_goal(rng)
        watcher = ltlcert.monitor(oracle.text(goal), actions="ab")
        for _ in range(6):
            word = rng.choices(ROWS, k=9)
            end = min(oracle.ends(goal, word, 0), default=None)
            watcher.reset()
            for place, (state, action) in enumerate(word):
                each = {copy.copy(watcher).step({}, other, state) for other in "ab"}
                assert watcher.peek({}, state) == (each.pop() if len(each) == 1 else "open")
                status = watcher.step({}, action, state)
                assert (status == "met") == (end is not None and end <= place), (goal, word)
                assert status != "lost" or end is None
                seen.add(status)
    assert seen == {"open", "met", "lost"}


def any_formula(rng, depth):
    if not depth:
        return rng.choice(["p", "q", "[A = a]"])
    operator = rng.choice(["X", "F", "G", "F", "G", "!", "&", "|", "U", "&", "|"])
    return operator, *(any_formula(rng, rng.randint(depth // 2, depth - 1)) for _ in range(1 + (operator in "&|U")))


def written(formula):
    if isinstance(formula, str):
        return formula
    operator, *operands = formula[0], *(f"({written(operand)})" for operand in formula[1:])
    return f" {operator} ".join(operands) if operands[1:] else f"{operator} {operands[0]}"


def holds_on(formula, word, loop):
    """The truth at the start of a lasso, which goes on at `loop` after its last letter."""

    @functools.cache
    def at(formula, place):
        if isinstance(formula, str):
            return word[place][1] == "a" if "A" in formula else formula in word[place][0]
        operator, first, last = formula[0], formula[1], formula[-1]
        later = [*range(place, len(word)), *range(loop, len(word))]
        if operator == "U":
            return next((at(last, i) for i in later if at(last, i) or not at(first, i)), False)
        if operator in "FG":
            return (any if operator == "F" else all)(at(first, i) for i in later)
        if operator in "&|":
            return (any if operator == "|" else all)([at(first, place), at(last, place)])
        return at(first, later[1]) if operator == "X" else not at(first, place)

    return at(formula, 0)


LETTERS = list(itertools.product([set(), {"p"}, {"q"}, {"p", "q"}], "ab"))


@functools.cache
def some_formulas():
    rng = random.Random(2)
    formulas = [any_formula(rng, 4) for _ in range(30)]
    formulas += [(kind, ("G", ("F", "p")), ("G", ("F", "q"))) for kind in "&|"]
    # One process of Spot translates them all.
    model = ltlcert.model_from_table({"s": {"a": {"s": 1}}}, initial="s", labels={"p": ["s"], "q": ["s"]})
    goals = [parse_open_goal(f"ltl {{ {written(formula)} }}") for formula in formulas]
    LtlAutomaton(model, goals, 10**7)
    return formulas


def test_formulas_on_lassos(is_listed):
    rng = random.Random(3)
    for formula in some_formulas():
        watcher = ltlcert.monitor(f"ltl {{ {written(formula)} }}")
        tables = watcher.tables
        for _ in range(25):
            word = rng.choices(LETTERS, k=rng.randint(1, 5))
            loop = rng.randrange(len(word))
            truth = holds_on(formula, word, loop)
            watcher.reset()
            for letter in word + word[loop:] * 12:
                assert watcher.step(*letter) in ("open", "met" if truth else "lost"), (formula, word, loop)
            marks, pays = 0, False
            for labels, action in word[loop:] * 12:
                move = tables.read(labels, None)[watcher.state][tables.values.actions.of(action)]
                watcher.state, marks, pays = move.to, marks | move.marks, pays or move.is_accepting
            assert tables.automaton.acceptance(watcher.state).holds(marks) == truth
            if is_listed and watcher.status == "open":
                assert pays == (truth and tables.automaton.recurs and not tables.automaton.has_fin)

        for prefix in (rng.choices(LETTERS, k=length) for length in (0, 1, 1, 2, 3)):
            watcher.reset()
            for letter in prefix:
                watcher.step(*letter)
            labels = rng.choice(LETTERS)[0]
            tails = [
                [(labels, action) for action in tail] for n in (1, 4) for tail in itertools.product("ab", repeat=n)
            ]
            truths = {holds_on(formula, prefix + tail, len(prefix) + i) for tail in tails for i in range(len(tail))}
            expected = "open" if len(truths) == 2 else "met" if True in truths else "lost"
            assert watcher.forever(labels) == expected, (formula, prefix, labels)


def test_labels_and_numbers_mean_what_they_do_on_a_model():
    rng = random.Random(4)
    conditions = ["p", "not p", "x = 1", "x != 2", "x > 1/2", "2 >= x", "x + y < 2", "x < y", "x / 2 = 1/2", "1 < 2"]
    conditions += ["x in {0, 2}", "b", "b = false", "b != (x = y)", "y != 0 and x / y >= 1", "(b ? x : y) = -1"]
    for _ in range(60):
        one, two, three = (f"[{rng.choice(conditions)} or {rng.choice(conditions)}]" for _ in range(3))
        goal = rng.choice([f"<Eventually {one}, Next {two}> avoiding {three}", f"ltl {{ {one} U {two} | G {three} }}"])
        run = [{"b": rng.random() < 0.5, "x": rng.randint(-1, 3), "y": rng.randint(-1, 1)} for _ in range(4)]
        marked = rng.sample(range(4), 2)
        model = ltlcert.model_from_table(
            {str(i): {"go": {str(min(i + 1, 3)): 1}} for i in range(4)},
            initial="0",
            labels={"p": list(map(str, marked))},
            variables={name: {str(i): values[name] for i, values in enumerate(run)} for name in "bxy"},
        )
        watcher = ltlcert.monitor(goal)
        for place, values in enumerate(run):
            watcher.step(labels := values | {"p": place in marked})
        assert watcher.forever(labels) == ["lost", "met"][int(ltlcert.maximum(model, goal).value)], (goal, run)


@pytest.mark.parametrize(
    ("goal", "status"),
    [
        ("Eventually [x = 1, x = 2]", "lost"),
        ("Eventually [x > 1, x < 2]", "lost"),
        ("Eventually [x / 2 > 1, x / 2 < 2]", "open"),
        ("Eventually [S = 1, S = 2] | Eventually [p, p = false]", "lost"),
        ("Eventually [A not in {0, 1}]", "lost"),
        ("ltl { F p & G !p }", "lost"),
        ("ltl { GF p & FG !p }", "lost"),
        ("ltl { GF [x >= 2] | FG [x < 3] }", "met"),
        ("ltl { GF [x >= 3] | FG [x < 2] }", "open"),
    ],
)
def test_what_is_settled_from_the_start(goal, status):
    assert ltlcert.monitor(goal, actions=range(2)).status == status


def test_many_labels_and_deep_counts():
    wide = range(25)
    assert ltlcert.monitor(f"ltl {{ {' & '.join(f'G !p{i}' for i in wide)} }}").states == 3
    assert ltlcert.monitor(f"ltl {{ {' & '.join(f'GF [x = {i}]' for i in wide)} }}").states == 27
    deep = ltlcert.monitor("repeat 100000 (Next [p]) | Next [q]")
    assert deep.states is None
    assert [deep.step(labels) for labels in ({"p"}, {"p"}, {"q"})] == ["open", "open", "lost"]


def test_a_wide_all_of_makes_only_the_edges_that_are_taken(monkeypatch):
    monkeypatch.setattr(automata, "_MOST_WORK", 20_000)
    visits = f"all of ({', '.join(f'Eventually [p{i}]' for i in range(25))}) avoiding [lava]"
    watcher = ltlcert.monitor(visits)
    assert [watcher.step({f"p{i}"}) for i in range(25)] == ["open"] * 24 + ["met"]
    with pytest.raises(LimitError, match="too many edges"):
        ltlcert.monitor(f"<{visits}, Next [home]>").step(set())


def test_copies_are_independent_and_keep_their_numbers(is_listed):
    watcher = ltlcert.monitor("all of (Eventually [p], Eventually [q], Eventually [r])")
    after_q = watcher.step({"q"}) and watcher.state
    watcher.reset()
    watcher.step({"p"})
    for twin in (copy.deepcopy(watcher), pickle.loads(pickle.dumps(watcher))):
        assert (twin.state, twin.step({"q", "r"}), watcher.status) == (watcher.state, "met", "open")
        twin.reset()
        assert twin.step({"q"}) == "open"
        assert twin.state == after_q


def test_states_have_the_same_numbers_in_every_process():
    script = """import ltlcert
watcher = ltlcert.monitor("all of (Eventually [S in {v, u}], Eventually [p], <Eventually [x > 1], Next [S = w]>)")
print([watcher.step({"p": i == 3, "x": i}, state=s) and watcher.state for i, s in enumerate("wuwvw")])"""
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "7"})
    lines = []
    exec(script, {"print": lambda found: lines.append(str(found))})
    assert printed.decode().splitlines() == lines


class Turn(IntEnum):
    left = 0
    right = 1


@pytest.mark.parametrize(
    ("goal", "labels", "action"),
    [
        ("[p, not q]", {"p": 1, "q": np.int8(0), "unused": "text"}, None),
        ("[p + q = 2, x = 3]", {"p": True, "q": np.True_, "x": np.array([3.0])}, None),
        ("[a = 2, s, A = 1]", {"a": 2, "s": True}, np.array(1)),
        ("[x > 0, x + y = 50]", {"x": 20, "y": 30}, None),
        ("[A = right]", {}, Turn.right),
        ("[A = 1]", [], Turn.right),
        ("[caf\u00e9]", {"cafe\u0301": True}, None),
    ],
)
def test_labels_and_actions_as_people_give_them(goal, labels, action):
    assert ltlcert.monitor(goal).step(labels, action) == "met"


@pytest.mark.parametrize(
    ("goal", "labels", "message"),
    [
        ("[true or hol]", {"hole": False}, '"hol", which is not among the labels; did you mean "hole"'),
        ("ltl { GFhome }", {"home": False}, "write GF home"),
        ("[a = 1]", {}, "write A for the action"),
        ("[keys]", {"keys": 2}, "is 2, where true or false is wanted"),
        ("[x > 1]", {"x": 0.5}, "no Boolean or whole number"),
        ("[x > 1]", {"x"}, "must be a dict"),
        ("[p]", "p", "these are no labels"),
        ("[1 / x > 1]", {"x": 0}, "divides by zero"),
        ("[A = 1]", {}, "there is no action"),
        ("[S = 1]", {}, "there is no state"),
        ("[S = {x = 1}]", {}, "only a model"),
        ("[S]", {}, "test the state"),
    ],
)
def test_mistakes(goal, labels, message):
    with pytest.raises(InputError, match=message):
        ltlcert.monitor(goal).step(labels)


@pytest.mark.parametrize(("goal", "action"), [("[A = left]", np.int64(0)), ("[A = 1]", True)])
def test_an_action_that_the_goal_could_never_mean_is_refused(goal, action):
    with pytest.raises(InputError, match="names actions like"):
        ltlcert.monitor(goal).step({}, action)


def test_a_step_that_overlap_makes_redundant_is_warned_of():
    with pytest.warns(LtlcertWarning, match="redundant"):
        ltlcert.monitor("repeat 2 (Eventually [p])")


def test_a_goal_file_needs_no_model(tmp_path):
    (path := tmp_path / "g.goals").write_text("""const left = 0  const k = 1  set far = {2, 3}
        family reach(n in 1..2) = Eventually [row in far, A != left] within k * n
        check agent reach >= 0.5  check agent reward "any" over 10  check agent share [row > k, A = left]
        check agent ltl { GFhome }""")
    known = Vocabulary({"row": 0, "home": False})
    family, _, share, _ = (
        statement.check
        for statement in read_open_goal_file(path, AgentCheck.read, constants={"k": 2}, known=known).statements
    )
    assert family.goals["reach(2)"] is parse_open_goal("Eventually [row in {2, 3}, A != 0] within 4")
    assert Monitor(family.goals["reach(1)"]).step({"row": 3}, 1) == "met"
    test = ConditionTest(next(iter(share.questions.values())).counted)
    assert [test({"row": 3}, 0), test({"row": 3}, 1), test({"row": 2}, 0)] == [True, False, False]
    assert [test.whatever_the_action({"row": row}) for row in (2, 3)] == [False, None]
    with pytest.raises(InputError, match=r'g.goals:2:\d+: unknown label "row"(.|\n)*did you mean "rows"'):
        read_open_goal_file(path, AgentCheck.read, known=Vocabulary({"rows": 0}))
    for text in ("start 3", 'model "m.json" restart'):
        path.write_text(text)
        with pytest.raises(InputError, match="needs a model"):
            read_open_goal_file(path, AgentCheck.read)
