"""What a Markov function is asked, and what it may answer. In the door's hall, a push works with chance 2/5."""

import itertools
import random
from fractions import Fraction as F

import numpy as np
import pytest

import ltlcert
from ltlcert import Markov
from tests.known import ROOT

DOOR = ltlcert.load_model(ROOT / "models" / "door.json")
PUSHES = "[A = push]"
OPENS = "Eventually [S = room] within 5"


def chooser(*actions):
    return ltlcert.model_from_function(0, actions, lambda *_: {0: 1})


def value(function, question=PUSHES, model=DOOR, **terms):
    return ltlcert.evaluate(model, Markov(function, **terms), question).value


class Tensor:
    """As much of torch as is used."""

    def __init__(self, values):
        self.values = np.asarray(values)

    def detach(self):
        return self

    cpu = detach

    def __array__(self, *_, **__):
        return self.values


@pytest.mark.parametrize(
    ("answer", "chance"),
    [
        (1, 1),
        ("1", 1),
        (np.int64(1), 1),
        (np.array(1), 1),
        (np.array([1]), 1),
        (Tensor(2), 0),
        ({0: F(2, 3), np.int8(1): "1/3", 7: 0.0}, F(1, 3)),
        ({0: Tensor(0.75), 1: np.float32(0.25)}, F(1, 4)),
        ([0, 1, 0], 1),
        ((0.1, 0.2, 0.7), F(1, 5)),
        (np.float32([[0.6, 0.1, 0.3]]), F(1, 10)),
        (np.float32([1, 1, 1]) / 3, F(1, 3)),
        ([0.333333] * 3, F(1, 3)),
        ([0.9 + 0.1 / 3, 0.1 / 3, 0.1 / 3], F(1, 30)),
        ([0.8765433, 0.1234567, 0], F("0.1234567")),
        ([1 - 2**-30, 2**-30, 0], F(1, 2**30)),
        ([1, 1e-30, 0], F(1, 10**30 + 1)),
    ],
)
def test_answers(answer, chance):
    model = ltlcert.model_from_table({"s": {action: {"s": 1} for action in "012"}})
    assert value(lambda _: answer, "[A = 1]", model) == chance
    assert value(lambda requests: [answer] * len(requests), "[A = 1]", model, batch=True) == chance


def test_a_softmax_gets_a_power_of_two_as_its_denominator():
    rows = np.exp(np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32))
    for row in rows / rows.sum(axis=1, keepdims=True):
        found = value(lambda requests, row=row: np.tile(row, (len(requests), 1)), "[A = a]", chooser(*"abc"), batch=9)
        assert found == pytest.approx(row[0], rel=1e-6) and 2**32 % found.denominator == 0


def test_the_models_own_actions():
    assert value(lambda _: np.array([1, 0]), '[A = "(1, 0)"]', chooser((0, 1), (1, 0))) == 1
    assert value(lambda _: {-1: 0.25, "stay": 0.75}, "[A = stay]", chooser(1, -1, "stay")) == F(3, 4)


@pytest.mark.parametrize(
    ("answer", "actions", "message"),
    [
        (0, ("push", "wait"), "the actions have names"),
        ({1: 1.0}, ("push", "wait"), "the actions have names"),
        (0, ("push", "0"), "the actions have names"),
        (True, ("0", "1"), "neither an action nor"),
        (1.0, ("0", "1"), "neither an action nor"),
        (None, ("0", "1"), "neither an action nor"),
        ((1, 0), ("0", "1"), "initial `memory`"),
        ((np.array(1), None), ("0", "1"), "neither an action nor"),
        ([1, 0], ((0, 1), (1, 1)), "neither an action nor"),
        ([0.5, 0.5], ("0", "1", "2"), "2 probabilities for 3 actions"),
        ([0.2, 0.8], ("1", "0"), "not in the order"),
        ([2.5, 1.3], ("0", "1"), "argmax"),
        ([float("nan"), 1.0], ("0", "1"), "not a probability"),
        ([-0.5, 1.5], ("0", "1"), "no distribution"),
        ([0, 0], ("0", "1"), "sum to 0"),
        ("pish", ("push", "wait"), 'did you mean "push"'),
    ],
)
def test_unusable_answers(answer, actions, message):
    with pytest.raises(ltlcert.AgentError, match=message):
        value(lambda _: answer, "[true]", chooser(*actions))


def twice(_, pushes):
    return ("push", pushes + 1) if pushes < 2 else ("wait", pushes)


def in_place(_, pushes):
    pushes += pushes < 3
    return "push" if pushes[0] < 3 else "wait", pushes


@pytest.mark.parametrize(
    ("function", "terms"),
    [
        (twice, {"memory": 0}),
        (twice, {"memory": np.int64(0)}),
        (lambda request: twice(request, request["memory"]), {"memory": 0}),
        (lambda _, seen: ("push", [*seen, {1}]) if len(seen) < 2 else ("wait", seen), {"memory": []}),
        (in_place, {"memory": np.zeros(1)}),
        (lambda *lists: list(map(twice, *lists)), {"memory": 0, "batch": 2}),
        (lambda *lists: map(np.array, zip(*map(twice, *lists), strict=True)), {"memory": 0, "batch": True}),
        (lambda requests: [twice(request, request["memory"]) for request in requests], {"memory": 0, "batch": 3}),
    ],
)
def test_the_forms_of_memory(function, terms):
    assert value(function, OPENS, **terms) == 1 - F(3, 5) ** 2


@pytest.mark.parametrize("grown", [lambda n: n + 1, lambda n: n * 2**99 + 1, lambda n: (n, 0), lambda n: f"{n}{n}"])
def test_memory_without_end(grown):
    with pytest.raises(ltlcert.LimitError, match="the agent's memory"):
        agent = Markov(lambda _, memory: ("wait", grown(memory)), memory=0)
        ltlcert.evaluate(DOOR, agent, PUSHES, options=ltlcert.Options(max_states=5000))


def test_each_reached_state_is_asked_about_in_a_batch_and_once_for_all_checks(goal_file):
    def successors(node, action):
        """A tree whose leaves lead to 4096. Only b leads to 0."""
        return {0: 1} if action == "b" or not node else {4096: 1} if node > 2047 else {2 * node: 0.5, 2 * node + 1: 0.5}

    model, batches = ltlcert.model_from_function(1, ["a", "b"], successors), []

    def act(requests):
        batches.append([request["value"] for request in requests])
        return ["a"] * len(requests)

    ltlcert.check(
        goal_file("check agent [true]\ncheck bounded Next [true] delta 0", None),
        model=model,
        agent=Markov(act, batch=500),
    )
    asked = list(itertools.chain(*batches))
    assert sorted(asked[:4096]) == list(range(1, 4097)) and len(asked) < 4096 + 1100
    assert max(map(len, batches)) == 500 and len(batches) < 30


def test_a_function_that_draws_or_counts_is_refused():
    rng, calls, drift = random.Random(1), itertools.count(), itertools.count()
    for function in (
        lambda _: rng.choice(["push", "wait"]) if rng.random() < 0.05 else "push",
        lambda _: ["push", "wait"][next(calls) % 2],
    ):
        with pytest.raises(ltlcert.AgentError, match=r"return the distribution.*`memory`"):
            value(function)
    assert value(lambda _: [0.5 + next(drift) * 1e-9, 0.5]) == F(1, 2)


def test_faults_of_the_function(tmp_path):
    with pytest.raises(ltlcert.AgentError, match=r'ZeroDivisionError.*test_function.py.*in state "hall"'):
        value(lambda _: 1 / 0)
    with pytest.raises(ltlcert.AgentError, match="2 answers to 1 requests"):
        value(lambda _: ["push"] * 2, batch=True)
    with pytest.raises(ltlcert.AgentError, match="its answer and its next memory"):
        value(lambda *_: "push", memory=0)
    (tmp_path / "bad.py").write_text("raise SystemExit(3)")
    for target, message in {"bad.py:act": "SystemExit", "none.py:act": "no file", "bad.py": "no function"}.items():
        with pytest.raises(ltlcert.LtlcertError, match=message):
            ltlcert.evaluate(DOOR, f"markov:{tmp_path}/{target}", PUSHES)


def test_the_other_checks_know_its_policy():
    agent = Markov(twice, memory=0)
    found = ltlcert.bounded(DOOR, agent, OPENS, delta=0)
    assert (found.method, found.value, found.verdict) == ("chain", F(16, 25), "fail") and found.decision
    assert ltlcert.rationalized(DOOR, Markov(lambda _: "push"), OPENS, delta=0).verdict == "pass"


def test_an_old_journal_is_not_used_for_a_function_that_may_have_been_retrained(tmp_path):
    weights, asked = ["push"], []
    agent = Markov(lambda _: asked.append(weights[0]) or weights[0])
    for weights[0] in ("push", "wait"):
        ltlcert.certify(DOOR, agent, transitions=[("hall", "push", "room")], trials=5, delta=0, out=tmp_path)
    assert set(asked) == {"push", "wait"}
