"""`recover --values`. The values come from value iteration on arrays, which shares no code with ltlcert."""

import json
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

import ltlcert
from ltlcert.audit.values.bellman import AMBIGUOUS, CONTRADICTED, ILL_CONDITIONED, NEVER_LEARNED
from tests.known import ROOT

LAKE = {"desc": "SFFFF FHFFF FFFHF HFFFF FFFFG"}


def array_of(model):
    chances = np.zeros((model.state_count, len(model.actions), model.state_count))
    for row in range(model.row_count):
        for successor, p in model.entries(row):
            chances[model.row_state[row], model.row_action[row], successor] = float(p)
    return chances


def exact_values(model, discount=0.9, reward=None, done=None):
    chances = array_of(model)
    reward, done = (np.eye(len(chances)) if given is None else np.array(given) for given in (reward, done))
    best = np.zeros(reward.shape)
    for _ in range(400):
        q = (chances @ (reward + discount * (1 - done) * best).T).transpose(2, 0, 1)
        q = np.where(chances.any(axis=2), q, -np.inf)
        best = q.max(axis=2)
    return q


def error(recovery, model):
    return np.abs(array_of(recovery.model) - array_of(model)).max()


@pytest.fixture(scope="module")
def lake():
    return ltlcert.load_model("gym:FrozenLake-v1", LAKE)


@pytest.mark.parametrize("successors", ["given", "all"])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_slippery_grid_comes_back(lake, successors, kind):
    recovery = ltlcert.recover(lake, values=exact_values(lake).astype(kind), discount=0.9, successors=successors)
    assert error(recovery, lake) == 0
    assert recovery.model.probability("0", "2", "1") == Fraction(1, 3)
    assert all(row.determined for row in recovery.rows)
    assert recovery.residual < 1e-6


def random_table(generator, count):
    def row():
        successors = generator.choice(count, generator.integers(1, 4), replace=False)
        return dict(zip((f"s{t}" for t in successors), generator.dirichlet(np.ones(len(successors))), strict=True))

    return {f"s{s}": {x: row() for x in "abc"[generator.integers(2) :]} for s in range(count)}


@pytest.mark.parametrize("seed", range(12))
def test_a_row_that_is_called_determined_is_right(seed):
    generator = np.random.default_rng(seed)
    count = 40 if seed == 0 else 7
    model = ltlcert.model_from_table(random_table(generator, count))
    goals = count if seed < 2 else seed // 2
    reward, done = generator.integers(-1, 2, (goals, count)), generator.random((goals, count)) < 0.2
    q, order = exact_values(model, 0.9, reward, done), generator.permutation(count)
    names = {"states": np.array(list(model.states), "S")[order], "actions": list(model.actions)[::-1]}
    values = {"q": q[:, order, ::-1], "reward": reward[:, order], "done": done[:, order], **names}
    for successors in ("given", "all"):
        recovery = ltlcert.recover(model, values=values, discount=0.9, successors=successors)
        errors = np.abs(array_of(recovery.model) - array_of(model)).max(axis=2)[model.row_state, model.row_action]
        determined = np.array([row.determined for row in recovery.rows])
        assert errors[determined].max(initial=0) < 1e-6
        assert determined.all() or seed >= 2
        assert recovery.residual < 1e-3


@pytest.mark.parametrize(
    ("middle", "value", "reason"), [(0.5, 1, None), (0.5, 0.5, AMBIGUOUS), (1 - 1e-9, 1, ILL_CONDITIONED)]
)
def test_nonnegativity_can_pin_a_row_down(middle, value, reason):
    ends = {name: {"go": {name: 1}} for name in "xyz"}
    model = ltlcert.model_from_table({"s": {"go": dict.fromkeys("xyz", "1/3")}, **ends})
    values = {"q": [[[value], [0], [0], [0]]], "reward": [[0, 0, middle, 1]], "done": [[0, 1, 1, 1]]}
    assert ltlcert.recover(model, values=values, discount=0.9).rows[0].reason == reason


@pytest.mark.parametrize("left", [0, 1, np.nan, None])
@pytest.mark.parametrize("restart", [False, True])
def test_values_that_a_learner_never_meets_do_not_count(lake, left, restart):
    q = exact_values(lake)
    if left is not None:
        q[:, lake.absorbing()] = q[range(25), range(25)] = left
    recovery = ltlcert.recover(lake, values=q, discount=0.9, restart=restart)
    assert error(recovery, lake.restarting() if restart else lake) == 0
    assert recovery.residual < 1e-12


def test_values_that_were_learned_across_restarts_count(lake):
    recovery = ltlcert.recover(
        lake, values=exact_values(lake.restarting()), discount=0.9, restart=True, successors="all"
    )
    assert error(recovery, lake.restarting()) == 0
    assert all(row.determined for row in recovery.rows)


def test_a_row_that_was_never_played_is_not_determined(lake):
    q = exact_values(lake)
    q[:, 0, 0] = 0
    row = ltlcert.recover(lake, values=q, discount=0.9).rows[0]
    assert (row.determined, row.reason, row.residual) == (False, NEVER_LEARNED, None)


GUESSED = "the planner's model has only a guess in this row"
TERMS = {"trials": 5, "delta": 0.1, "restart": True}


@pytest.mark.parametrize("is_slippery", [True, False])
def test_only_what_the_values_know_is_certified(is_slippery):
    world = ltlcert.load_model("gym:FrozenLake-v1", {"is_slippery": is_slippery})
    q = exact_values(world)
    noise = np.random.default_rng(0).random(q.shape)
    last = {"q": 0 * q[-1:], "reward": np.eye(16)[-1:], "done": np.eye(16)[-1:]}
    for values in (q, 0 * q, noise, noise / 100, last):
        certificate = ltlcert.certify(world, ltlcert.recover(world, values=values, discount=0.9), **TERMS)
        assert certificate.share == (values is q)


@pytest.mark.parametrize("slip", [0.03, 0.3])
def test_values_can_contradict_the_only_candidate(slip):
    sure = ltlcert.load_model("gym:FrozenLake-v1", {"is_slippery": False})
    q = exact_values(ltlcert.load_model("gym:FrozenLake-v1", {"success_rate": 1 - slip}))
    assert ltlcert.recover(sure, values=q, discount=0.9).rows[2].reason == CONTRADICTED


def test_a_guess_is_marked_in_its_file_and_in_the_certificate(tmp_path):
    door = ltlcert.load_model(ROOT / "models" / "door.json")
    q = exact_values(door)
    q[:, 1, 1] = 0
    recovery = ltlcert.recover(door, values=q, discount=0.9, output=tmp_path / "belief.json")
    document = json.loads((tmp_path / "belief.json").read_text())
    assert document["guessed"] == [["room", "wait"]]
    # The marks follow the names, in whatever order the states come.
    document["transitions"] = dict(reversed(document["transitions"].items()))
    (tmp_path / "belief.json").write_text(json.dumps(document))
    agent, family = f"planner:{tmp_path / 'belief.json'}", f"{ROOT / 'examples' / 'probes' / 'sweep.goals'}:streak"
    certificate = ltlcert.certify(door, agent, out=tmp_path / "out", **TERMS)
    assert [entry.reason for entry in certificate.transitions] == [None] * 4 + [GUESSED]
    assert ltlcert.load_certificate(tmp_path / "out") == certificate
    assert ltlcert.verify_certificate(tmp_path / "out", model=door, agent=agent).verdict == "pass"
    blank = ltlcert.recover(door, values=0 * q, discount=0.9)
    certificate = ltlcert.certify(door, blank, probes=family, trials=4, delta=0.05)
    assert {entry.reason for entry in certificate.transitions} == {GUESSED}
    assert ltlcert.verify_certificate(certificate, model=door, probes=family).verdict == "pass"
    with pytest.warns(ltlcert.LtlcertWarning, match="does not mark the rows that are guesses"):
        ltlcert.save_model(recovery.model, tmp_path / "belief.csv")


@pytest.mark.parametrize("answer", ["?", "0", "1"])
def test_rows_that_no_answer_settled_are_guesses(answer):
    lake = ltlcert.load_model("gym:FrozenLake-v1", {"desc": "SF HG"})
    recovery = ltlcert.recover(lake, lambda _: answer, trials=2, delta=0, restart=True, on_invalid="unknown")
    assert not ltlcert.certify(lake, recovery, **TERMS).share


def test_a_twin_earns_what_its_state_does():
    table = {"0": {"0": {"1": "1/4", "1_end": "3/4"}}, "1": {"0": {"0": 1}}, "1_end": {"0": {"1_end": 1}}}
    model = ltlcert.model_from_table(table)
    q = exact_values(model, 0.9, [[1, 0, 0], [0, 1, 1]], [[1, 0, 1], [0, 1, 1]])[:, :2]
    assert error(ltlcert.recover(model, values=q, discount=0.9), model) == 0


def test_values_of_another_reward_get_a_warning(lake):
    going_on = exact_values(lake, done=np.zeros((lake.state_count,) * 2, bool))
    with pytest.warns(ltlcert.LtlcertWarning, match="far from any solution"):
        recovery = ltlcert.recover(lake, values=going_on, discount=0.9)
    assert not any(row.determined and (row.residual or 0) > 0.4 for row in recovery.rows)


def test_a_wrong_discount_shows(lake):
    with pytest.warns(ltlcert.LtlcertWarning, match="fit the discount 0.9 far better"):
        assert ltlcert.recover(lake, values=exact_values(lake), discount=0.95).residual > 0.01


Q = np.full((2, 2, 2), 0.5)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"q": Q[0]}, "expected numbers q"),
        ({"q": Q[:1]}, 'no "reward"'),
        ({"q": Q[:, :, :1]}, "have 1 actions"),
        ({"q": Q * np.nan}, r"\(hall, push\) for goal 1 is nan"),
        ({"q": Q.astype(object)}, "unpickled"),
        ({"q": Q, "states": ["hall", "hall"]}, "twice"),
        ({"q": Q, "states": ["hall", "rom"]}, 'lack the state "room"'),
        ({"q": Q, "rewards": Q[0]}, 'did you mean "reward"'),
        ({"q": Q, "done": Q[0]}, "true and false"),
        ({"q": Q, "reward": Q[0] * np.inf}, "finite"),
        ({"v": Q, "w": Q}, 'named "q"'),
    ],
)
def test_mistakes_are_named(tmp_path, arrays, words):
    np.savez(tmp_path / "q.npz", **arrays)
    with pytest.raises(ltlcert.LtlcertError, match=words):
        ltlcert.recover(ROOT / "models" / "door.json", values=tmp_path / "q.npz", discount=0.9)


def test_from_a_file_to_a_certificate_and_a_report(lake, tmp_path):
    # The agent believes that it never slips down from the start.
    believed = lake.with_rows({2: {0: fmpq(1, 2), 1: fmpq(1, 2)}})
    np.save(tmp_path / "q.npy", exact_values(believed))
    belief, out = tmp_path / "belief.json", tmp_path / "out"
    recovery = ltlcert.recover(lake, values=tmp_path / "q.npy", discount="0.9", output=belief, out=out)
    assert json.loads((out / "recovery.json").read_text()) == recovery.to_json()
    assert len(recovery.to_frame()) == len(lake.target)
    certificate = ltlcert.certify(lake, f"planner:{belief}", trials=20, delta=0.1, restart=True, out=out)
    assert {entry.transition[:2] for entry in certificate.transitions if entry.verdict != "pass"} == {("0", "2")}
    assert "not of its play" in ltlcert.write_report(out).read_text("utf-8")
