from fractions import Fraction as F

import numpy as np
import pytest

from ltlcert import model_from_table, verify_certificate
from ltlcert.audit.anchors.confidence import confidence_set, discovered_set
from ltlcert.audit.certification import certify
from ltlcert.base.errors import InputError, LtlcertWarning
from ltlcert.formats.logs.log import StepLog
from tests.audit.worlds import ENTER, believing, binomial, door, door_log

STEP = F(1, 10**6)


def audit(log, belief="1/2", **flags):
    return certify(door(), door(belief), trials=4, delta=0, transitions=[ENTER], anchor=log, **flags).transitions[0]


@pytest.mark.parametrize(
    ("hits", "visits"), [(0, 0), (0, 1), (1, 1), (0, 50), (1, 50), (20, 50), (50, 50), (700, 2000)]
)
@pytest.mark.parametrize("alpha", [F(1, 20), F(1, 2), F(1, 10**9)])
def test_the_set_is_rounded_outward_and_no_further(hits, visits, alpha):
    def is_inside(p):
        return (visits + 1) * binomial(hits, visits, p) > alpha

    low, high = confidence_set(hits, visits, alpha)
    assert low == 0 if hits == 0 else not is_inside(low)
    assert high == 1 if hits == visits else not is_inside(high)
    assert is_inside(low + STEP)
    assert is_inside(high - STEP)


def test_an_end_that_falls_on_the_grid_is_settled_exactly():
    # 2p > 1/20 just when p > 1/40.
    assert confidence_set(1, 1, F(1, 20)) == (F(1, 40), 1)


def test_the_three_verdicts():
    # A belief of 1/2 allows [2/5, 3/5].
    assert [audit(door_log(*counts)).verdict for counts in ((500, 1000), (200, 1000), (5, 10))] == [
        "pass",
        "fail",
        "unknown",
    ]


def test_the_bound_and_delta_star_take_the_worst_p_in_the_set():
    entry = certify(
        door(), door("0.3"), trials=4, delta="0.1", transitions=[ENTER], anchor=door_log(300, 1000)
    ).transitions[0]
    high = entry.anchor[1]
    assert entry.bound == 1 / (10 * F(4, 5)) + high * (1 - high) / 8
    longer = certify(door(), door("1/2"), trials=4, delta=0, transitions=[ENTER], anchor=door_log(100, 200))
    needed = longer.transitions[0].delta_star
    assert [longer.at_delta(delta).transitions[0].verdict for delta in (needed, needed - STEP)] == ["pass", "unknown"]


@pytest.mark.parametrize(("hits", "verdict"), [(50, "pass"), (45, "pass"), (30, "fail")])
def test_the_visits_still_needed_are_about_right(hits, verdict):
    growth = 1 + audit(door_log(hits, 100)).visits_needed / 100
    assert audit(door_log(round(hits * growth * 1.5), round(100 * growth * 1.5))).verdict == verdict
    assert audit(door_log(round(hits * growth / 1.5), round(100 * growth / 1.5))).verdict == "unknown"


def test_the_risk_is_split_over_the_entries():
    log = door_log(40, 100)
    anchor = certify(door(), door(), trials=4, delta=0, anchor=log, confidence="0.9").transitions[0].anchor
    assert anchor == audit(log, confidence="0.98").anchor != audit(log, confidence="0.9").anchor


def test_a_log_as_the_model_is_its_own_anchor_and_gets_exact_probes():
    kinds = set()
    certificate = certify(door_log(40, 100), lambda q: kinds.add(q["probe"]["kind"]) or "push", trials=3, delta=0)
    assert kinds == {"exact"}
    assert [(entry.hits, entry.visits) for entry in certificate.transitions] == [(40, 100), (60, 100), *[(9, 9)] * 3]


def test_a_log_that_does_not_fit_the_model_is_pointed_out():
    with pytest.warns(LtlcertWarning) as caught:
        entry = audit(StepLog({("Hall", "push"): {"room": 5}}, ("Hall", "room"), ("push",)))
    assert (entry.verdict, entry.anchor, len(caught)) == ("unknown", (0, 1), 2)
    with pytest.raises(InputError, match="confidence"):
        audit(door_log(1, 2), confidence="95")


def test_looking_again_and_again_keeps_false_certificates_rare():
    # The truth lies just outside what the answers allow, [2/5, 3/5], so every pass is false.
    truth, risk, runs, length = 0.399, 0.5, 400, 1500
    world, agent = door(), believing(F(1, 2))
    looks = [*range(10, 200, 5), *range(200, length + 1, 50)]
    rng = np.random.default_rng(0)
    hits = (rng.random((runs, length)) < truth).cumsum(axis=1)

    def passes(count, visits):
        terms = {"trials": 4, "delta": 0, "transitions": [ENTER], "confidence": 1 - risk}
        return certify(world, agent, anchor=door_log(count, visits), **terms).share == 1

    seen = {(int(count), visits) for visits in looks for count in hits[:, visits - 1]}
    passing = {look for look in seen if passes(*look)}
    fooled = sum(any((run[visits - 1], visits) in passing for visits in looks) for run in hits)
    assert 0 < fooled < risk * runs


def test_the_truth_seldom_leaves_the_set_at_any_step():
    truth, alpha, runs, length = F(3, 10), F(1, 10), 1000, 150
    hits = (np.random.default_rng(1).random((runs, length)) < truth).cumsum(axis=1)
    missed = np.zeros(runs, bool)
    for visits in range(1, length + 1):
        for count in np.unique(hits[:, visits - 1]).tolist():
            low, high = confidence_set(count, visits, alpha)
            missed |= (hits[:, visits - 1] == count) & (not low <= truth <= high)
    assert 0 < missed.mean() < alpha


def test_the_set_of_a_discovered_successor_is_that_of_its_definition():
    alpha = F(1, 50)
    for hits, visits in ((1, 1), (1, 30), (2, 30), (17, 30), (30, 30)):
        low, high = discovered_set(hits, visits, alpha)
        inside = [(visits + 1) * binomial(hits, visits, p) > alpha * p for p in (low, low + STEP, high - STEP, high)]
        assert inside == [False, True, True, hits == visits] and (low == 0) == (hits == 1)


@pytest.mark.parametrize("is_model", [False, True])
def test_steps_that_stay_in_an_absorbing_state_say_nothing_of_its_restart(is_model):
    actions = ("go", "run")
    world = model_from_table({"a": {x: {"done": 1} for x in actions}, "done": {x: {"done": 1} for x in actions}})
    log = StepLog({(state, x): {"done": 900} for state in ("a", "done") for x in actions}, ("a", "done"), actions)
    sources = {"model": log} if is_model else {"model": world, "anchor": log}
    certificate = certify(**sources, agent=world, restart=True, trials=4, delta="0.2")
    assert [entry.verdict for entry in certificate.transitions] == ["pass", "pass", "unknown", "unknown"]
    assert all(verify_certificate(certificate, **given).verdict == "pass" for given in (sources, {"anchor": log}))
