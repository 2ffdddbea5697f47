"""What `explore` logs beyond its steps, and the test of a log for being Markov."""

import csv
import itertools
import json
import math
import random
import warnings
from fractions import Fraction as F

import numpy as np
import pytest

import ltlcert
from ltlcert import InputError, LtlcertWarning, certify, explore, read_log, verify_certificate
from ltlcert import verify as checker
from ltlcert.formats.logs.log import log_of
from ltlcert.formats.logs.pooled import Forecasts, pooled_evidence

gymnasium = pytest.importorskip("gymnasium")

from tests.audit.simulators import Corridor  # noqa: E402

TERMS = {"trials": 3, "delta": "0.2"}
LAKE, POND = "gym:FrozenLake-v1", {"desc": "SF HG"}
NOT_MARKOV = "the log is not Markov: "


def cells(env, observation, _):
    return {"goal": env.unwrapped.desc.flat[observation] == b"G", "=probable": False, "west": -(observation % 2)}


def bust(_, observation, __):
    return {"bust": observation[0] > 21}


def test_a_logs_model_has_its_endings_labels_and_rewards(tmp_path):
    log = explore(LAKE, 4000, tmp_path / "log.csv", labels=cells, options=POND)
    assert log.details == read_log(tmp_path / "log.csv").details
    model = ltlcert.load_model(tmp_path / "log.csv")
    assert model.to_json() == log.to_model().to_json()
    assert sorted(model.states) == ["0", "1", "2", "3"]
    assert (model.valuation("3"), model.label("=probable").any()) == ({"west": -1}, False)
    assert model.reward("reward", "1", "1") == model.probability("1", "1", "3") > 0
    assert ltlcert.maximum(model, "Eventually [goal]").value == 1
    assert ltlcert.maximum(model.starting_at("2"), "Eventually [goal]").value == 0
    assert ltlcert.maximum(model.starting_at("1"), "Next [goal]").value == pytest.approx(1 / 3, abs=0.15)


def test_a_logs_model_offers_numbered_actions_in_order():
    model = ltlcert.explore("gym:FrozenLake-v1", 3000).to_model()
    assert {model.actions_at(state) for state in range(model.state_count)} == {("0", "1", "2", "3")}


@pytest.mark.parametrize("source", ["log", "anchor", "simulator", "anchor and simulator"])
def test_every_audit_tells_the_goal_from_a_hole(tmp_path, source):
    path, out, table = tmp_path / "log.csv", tmp_path / "out", ltlcert.load_model(LAKE, POND)
    explore(LAKE, 4000, path, options=POND)
    model, flags = (table, {"anchor": path, "reset": True}) if "anchor" in source else (path, {})
    if "simulator" in source:
        flags |= {"simulator": gymnasium.make("FrozenLake-v1", desc=["SF", "HG"]), "max_steps": 500}
    certificate = certify(model, f"planner:{path}", out=out, **flags, **TERMS)
    entries = {entry.transition: entry for entry in certificate.transitions}
    world = table.resetting()
    assert len(entries) == len(world.target)
    assert all(x.anchor[0] <= world.probability(*names) <= x.anchor[1] and x.visits for names, x in entries.items())
    assert {("1", "1", "3"), ("0", "1", "2")} <= entries.keys()
    assert certificate.counts["pass"] > 4 and not certificate.counts["fail"]
    steps = out / "steps.csv" if "simulator" in source else path
    for given in ({"anchor": steps}, {"model": out / "model.json", "anchor": steps}):
        assert verify_certificate(out, **given).verdict == "pass"
    assert "anchor" in source or verify_certificate(out, model=steps).verdict == "pass"
    assert "anchor" in source or "reward" in ltlcert.load_model(out / "model.json").rewards


def test_a_model_with_one_end_takes_a_log_with_several():
    offers = {action: {"0": "1/3", "1": "1/3", "end": "1/3"} for action in "0123"}
    world = ltlcert.model_from_table({"0": offers, "1": offers, "end": {action: {"0": 1} for action in "0123"}})
    log = explore(LAKE, 500, options=POND)
    (entry,) = certify(world, world, anchor=log, transitions=[("0", "1", "end")], **TERMS).transitions
    assert entry.hits == log.counts["0", "1"]["2"]


def test_only_labels_tell_apart_endings_that_look_like_other_states(tmp_path):
    assert set(explore("gym:Blackjack-v1", 300).endings) == {"end"}
    log = explore("gym:Blackjack-v1", 300, labels=bust)
    assert set(log.endings) == {"end", "end(bust)"}
    flags = {"simulator": "gym:Blackjack-v1", "max_steps": 300, "out": tmp_path, **TERMS}
    with pytest.raises(InputError, match="--labels"):
        certify(log, log, **flags)
    grown = certify(log, log, labels=bust, **flags)
    assert certify(log, log, labels=bust, resume=True, **flags) == grown
    model = ltlcert.load_model(tmp_path / "model.json")
    assert [state for state, holds in zip(model.states, model.label("bust"), strict=True) if holds] == ["end(bust)"]


def test_a_label_that_varies_within_a_state_is_left_out():
    with pytest.warns(LtlcertWarning, match='"late" differs between visits to'):
        log = explore(Corridor(breaks_after=100), 50, labels=lambda env, x, _: {"late": env.left < 80, "cell": x})
    assert ("late" in log.to_model().labels, list(log.to_model().variables)) == (False, ["cell"])


def test_a_key_need_not_name_a_terminal_observation():
    assert "end" in explore(Corridor, 200, key=lambda env, _: "abc"[env.cell]).states


class Ring(gymnasium.Env):
    """Action 0 goes on round four cells, and 1 stays. Two of them look the same."""

    action_space = observation_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell = (self.cell + 1 - action) % 4
        return (0, 1, 2, 1)[self.cell], 0, False, False, {}


def refused(certificate):
    return {entry.transition[:2] for entry in certificate.transitions if (entry.reason or "").startswith(NOT_MARKOV)}


def test_an_aliased_row_is_refused_wherever_its_log_anchors(tmp_path, goal_file):
    path, out = tmp_path / "log.csv", tmp_path / "out"
    with pytest.warns(LtlcertWarning, match=r"not Markov: in 1 row.*\(1, 0\) led to . in (\d+) of \1 visits"):
        log = explore(Ring, 800, path)
    assert not explore(Ring, 800, key=lambda env, _: env.cell).markov.failures
    table = ltlcert.model_from_table(log.to_model().to_json()["transitions"])
    with pytest.warns(LtlcertWarning, match="not Markov"):
        assert refused(certify(table, log, anchor=path, **TERMS)) == {("1", "0")}
    certificate = certify(path, log, out=out, **TERMS)
    assert refused(certificate) == refused(certify(out / "model.json", log, **TERMS)) == {("1", "0")}
    assert certificate.counts == {"pass": 5, "fail": 0, "unknown": 2}
    assert ltlcert.load_certificate(out) == certificate
    assert verify_certificate(out, model=path, agent=log).verdict == "pass"
    document = json.loads((out / "certificate.json").read_text())
    assert checker.verify(document, json.loads((out / "model.json").read_text()))
    with pytest.raises(checker.Refused):
        checker.verify(document | {"format": 2})
    text = "check certified (1, 0, 2) trials 3 delta 0.2\ncheck assured Eventually [S = 2] trials 3 delta 0.2"
    outcome = ltlcert.check(goal_file(text, out / "model.json"), agent=log)
    certified, assured = (check.results[0] for check in outcome.checks)
    assert certified.reason.startswith(NOT_MARKOV)
    assert (assured.value, assured.optimum) == (0, 1)


def test_a_simulators_steps_are_tested_and_what_they_show_is_kept(tmp_path):
    short, flags = explore(Ring, 18), {"simulator": Ring, "max_steps": 3000, "out": tmp_path, **TERMS}
    assert refused(certify(short, short, **flags)) == {("1", "0")}
    assert refused(certify(short, short, resume=True, **flags)) == {("1", "0")}
    assert refused(certify(tmp_path / "steps.csv", short, **TERMS)) == {("1", "0")}


def rooms(seed, is_markov):
    """Each episode turns on the spot among four of 60 views. In the Markov world, they are always the same four."""
    rng, steps = random.Random(seed), []
    for _ in range(60):
        first = 4 * rng.randrange(15)
        views, facing = [*range(first, first + 4)] if is_markov else rng.sample(range(60), 4), 0
        for turn in rng.choices((1, 3), k=15):
            steps.append((str(views[facing]), str(turn), str(views[facing := (facing + turn) % 4])))
    return log_of(steps, range(14, len(steps), 15))


def test_rows_with_few_visits_fail_together():
    log = rooms(0, is_markov=False)
    assert all(evidence.startswith("taken together") for evidence in log.markov.failures.values())
    with pytest.warns(LtlcertWarning, match="not Markov: taken together"):
        assert certify(log, log, **TERMS).counts["pass"] == 0
    assert log.markov.failures.keys() == log.counts.keys()
    assert not rooms(0, is_markov=True).markov.failures


def test_the_evidence_needed_of_all_rows_is_that_of_the_likelihood_ratio():
    """In each of m rows, two forecasts of different states come true. The ratio is C(4m, 2m)/16^m against 1/4^m."""
    for m in range(3, 15):
        named, row = np.arange(2 * m) % 2, np.arange(2 * m) // 2
        found = pooled_evidence(Forecasts(named, 0 * row, str), row, named, 1e-4)
        assert bool(found) == (F(math.comb(4 * m, 2 * m), 4**m) > 2 * 10**4)


def test_a_cue_shows_through_a_corridor_and_casts_doubt_on_rare_rows():
    rng, steps = random.Random(0), []
    for cue in rng.choices("LR", k=120):
        path = ["start", cue, "c1", "c2", "c3", "c4", f"exit {cue}"]
        steps += [(state, "go", successor) for state, successor in itertools.pairwise(path)]
    log = log_of([*steps, *[("cellar", "go", "cellar")] * 50], range(5, len(steps), 6))
    assert list(log.markov.failures) == [("c4", "go"), ("cellar", "go")]


def test_resets_that_the_model_lacks_do_not_count_against_a_certificate():
    table, log = ltlcert.load_model(LAKE, POND), explore(LAKE, 300, options=POND)
    certificate = certify(table, table, anchor=log, **TERMS)
    assert verify_certificate(certificate, anchor=log).verdict == "pass"
    assert verify_certificate(certificate, anchor=explore(LAKE, 400, options=POND)).verdict == "fail"


def markov_steps(seed, count=3000):
    """A sticky world, played by a policy with memory."""
    rng, state, action, steps = random.Random(seed), 0, 0, []
    weights = [[[rng.random() ** 3 + 2 * (s == t) for t in range(4)] for _ in range(2)] for s in range(4)]
    for _ in range(count):
        (successor,) = rng.choices(range(4), weights[state][action])
        steps.append((f"s{state}", f"a{action}", f"s{successor}"))
        state, action = successor, (action + (successor > state) + (rng.random() < 0.1)) % 2
    return steps


def test_markov_logs_are_not_accused_even_at_a_high_risk(monkeypatch):
    monkeypatch.setattr("ltlcert.formats.logs.markov._RISK", 0.05)
    assert sum(bool(log_of(markov_steps(seed, 1000)).markov.failures) for seed in range(20)) == 0


def test_the_evidence_needed_is_that_of_the_likelihood_ratio():
    """x leads to b after a, and to a after b. With m visits of each, the ratio is C(2m, m)²/16^m against the best p."""

    def is_enough(m):
        ratio = F(math.comb(2 * m, m) ** 2, 16**m) / (F(m - 1, 2 * m - 1) ** (m - 1) * F(m, 2 * m - 1) ** m)
        return ratio > 2 * 8 * 2 * 3 * 10**6

    lap = [("a", "go", "x"), ("x", "go", "b"), ("b", "go", "x"), ("x", "go", "a")]
    for m in range(10, 22):
        assert log_of(lap * m).markov.failures.get(("x", "go"), "").startswith("(x, go) led") == is_enough(m)


@pytest.mark.parametrize(
    "order",
    [
        sorted,
        lambda steps: sorted(steps, key=lambda step: step[2]),
        lambda steps: [*sorted(steps[:1500]), *sorted(steps[1500:])],
        lambda steps: steps[::-1],
        lambda steps: random.Random(0).sample(steps, len(steps)),
    ],
)
def test_a_log_in_no_order_is_not_tested(order):
    log = log_of(order(markov_steps(1)))
    with pytest.warns(LtlcertWarning, match="cannot be tested"):
        assert not refused(certify(log, log, **TERMS))


@pytest.mark.parametrize("is_markov", [True, False])
def test_mixed_episodes_are_told_apart_by_their_column(tmp_path, is_markov):
    lap = [("a", "go", "x"), ("x", "go", "b"), ("b", "go", "x"), ("x", "go", "a")]
    episodes = [markov_steps(1, 1200)[start:][:400] if is_markov else lap * 100 for start in (0, 400, 800)]
    rows = [(*step, number) for steps in zip(*episodes, strict=True) for number, step in enumerate(steps)]
    with (tmp_path / "log.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("state", "action", "next", "episode"), *rows])
    with warnings.catch_warnings(action="error"):
        markov = read_log(tmp_path / "log.csv").markov
    assert (list(markov.failures), markov.is_untested) == ([] if is_markov else [("x", "go")], False)
