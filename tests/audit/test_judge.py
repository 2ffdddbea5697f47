"""Verdicts against the definition: every answer is worth at least 1 - delta of the better binomial term."""

import itertools
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltlcert import verify_certificate
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.asking.opening import open_agent
from ltlcert.audit.audit import audit_transitions
from ltlcert.audit.certification import certify
from ltlcert.audit.judging.judge import judge, perfect_interval
from ltlcert.audit.probes.subject import Subject
from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.options import Options
from ltlcert.model.model import Transition
from tests.audit.worlds import ENTER, believing, binomial, door, scripted


def audit(p, script, delta=0, **flags):
    """The entry alone, without the controls that its row would add."""
    terms = {"trials": len(script), "delta": delta, "transitions": [ENTER], "controls": False}
    return certify(door(p, third=True), scripted(script), **terms, **flags).transitions[0]


def losses(p, trials):
    """For each r, what the answers a and b give up."""
    sides = [(binomial(r, trials, p), binomial(r + 1, trials, p)) for r in range(trials)]
    return [{"a": 1 - a / max(a, b), "b": 1 - b / max(a, b)} for a, b in sides]


@pytest.mark.parametrize("trials", range(1, 9))
def test_every_pattern_of_answers_keeps_the_theorems_bound(trials):
    certified = 0
    for delta in (F(0), F(1, 10), F(1, 3), F(49, 100)):
        # The error is greatest where an answer is only just good enough, so those points are among the ones tried.
        edges = {F(r + 1) / (trials + 1 - delta * (trials - r)) for r in range(trials)}
        for p in edges | {1 - edge for edge in edges} | {F(1, 1000), F(1, 3), F(1, 2), F(7, 10), F(999, 1000)}:
            subject, lost = Subject(*ENTER, ("push", "wait"), p), losses(p, trials)
            for letters in map("".join, itertools.product("ab", repeat=trials)):
                entry = judge(subject, EntryAnswers(letters), delta)
                worst = max(lost[r][letter] for r, letter in enumerate(letters))
                assert entry.delta_star == worst
                assert (entry.verdict == "pass") == (worst <= delta) == (entry.interval[0] <= p <= entry.interval[1])
                if entry.verdict == "pass":
                    certified += 1
                    assert entry.bound == 1 / (2 * (trials + 1) * (1 - 2 * delta)) + delta / (1 - 2 * delta) * p * (
                        1 - p
                    )
                    assert abs(entry.estimate - p) <= entry.bound
                else:
                    assert entry.bound is None
    assert certified >= 20


def test_the_door():
    entry = certify(door(), door(), trials=4, delta=0, transitions=[ENTER]).to_json()["transitions"][0]
    expected = {"verdict": "pass", "anchor": "2/5", "answers": "baaa", "estimate": "3/10", "interval": ["1/5", "2/5"]}
    assert entry.items() >= (expected | {"bound": "1/10", "delta_star": "0", "queries": 4}).items()


def test_the_first_probe_counts():
    # The paper's Algorithm 2 gives 1/6 here, an error of 1/3 against a bound of 1/6.
    entry = certify(door("1/2"), door("1/2"), trials=2, delta=0, transitions=[ENTER]).transitions[0]
    assert (entry.answers, entry.estimate, entry.bound) == ("ba", F(1, 2), F(1, 6))
    assert audit("1/2", "aa").verdict == "fail"


def test_always_answering_b_is_right_when_p_is_high():
    entry = certify(door("0.9"), door("0.9"), trials=4, delta=0, transitions=[ENTER]).transitions[0]
    assert (entry.verdict, entry.answers, entry.estimate, entry.interval) == ("pass", "bbbb", F(9, 10), (F(4, 5), 1))


def test_a_third_action_fails_an_entry_that_would_pass():
    assert audit("2/5", "baaa").verdict == "pass"
    entry = audit("2/5", "baax", "0.49")
    assert (entry.verdict, entry.delta_star, entry.bound, entry.estimate) == ("fail", 1, None, None)


@pytest.mark.parametrize(
    ("p", "script", "verdict", "estimate", "delta_star"),
    [
        (0, "aaaa", "pass", 0, 0),
        (0, "baaa", "fail", F(1, 4), None),
        (0, "aaab", "fail", 0, None),
        (0, "aaax", "fail", None, None),
        (1, "bbbb", "pass", 1, 0),
        (1, "bbba", "fail", F(3, 4), None),
    ],
)
def test_tail_probes(p, script, verdict, estimate, delta_star):
    entry = audit(p, script, "0.4")
    assert (entry.verdict, entry.estimate, entry.delta_star) == (verdict, estimate, delta_star)
    assert entry.bound == (0 if verdict == "pass" else None)


@pytest.mark.parametrize("trials", [1, 2, 7, 100])
def test_a_tail_pass_shows_only_a_belief_near_the_truth(trials):
    low, high = audit(1, "b" * trials).interval
    assert high == 1
    assert low**trials <= F(1, 2) < (low + F(1, 10**12)) ** trials
    assert audit(0, "a" * trials).interval == (0, 1 - low)
    for belief, verdict in ((low + F(1, 10**9), "pass"), (low - F(1, 10**9), "fail")):
        assert (
            certify(door(1), door(belief), trials=trials, delta=0, transitions=[ENTER]).transitions[0].verdict
            == verdict
        )


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(1, 25), st.sampled_from([0, 0, 3])), min_size=1, max_size=6),
    st.sampled_from([F(count, 20) for count in range(1, 20)]),
    st.sampled_from([F(count, 20) for count in range(10)]),
)
def test_distributions_are_judged_by_their_expected_value(percentages, p, delta):
    trials, script = len(percentages), []
    for r, slips in enumerate(percentages):
        wrong, third = (F(slip, 100) for slip in slips)
        script.append((1 - wrong - third, wrong)[:: 1 if p <= F(r + 1, trials + 1) else -1])

    def loss(p):
        sides = [(binomial(r, trials, p), binomial(r + 1, trials, p)) for r in range(trials)]
        return max(1 - (on_a * a + on_b * b) / max(a, b) for (on_a, on_b), (a, b) in zip(script, sides, strict=True))

    entry = audit(p, script, delta)
    low, high = entry.interval
    assert (entry.answers, entry.delta_star) == ("~" * trials, loss(p))
    assert (entry.verdict == "pass") == (loss(p) <= delta)
    tried = {F(step, 50) for step in range(50)} | {
        end + shift for end in (low, high) for shift in (F(-1, 10**9), 0, F(1, 10**9))
    }
    assert all((low <= q <= high) == (loss(q) <= delta) for q in tried if 0 < q < 1)
    assert entry.estimate == ((low + high) / 2 if low <= high else None)
    assert entry.bound == ((high - low) / 2 if entry.verdict == "pass" else None)


MOSTLY_A, MOSTLY_B, UNDECIDED = (F(9, 10), F(1, 10)), (F(1, 10), F(9, 10)), (F(17, 20), F(3, 20))


@pytest.mark.parametrize(
    ("p", "script", "estimate"),
    [
        (1, [MOSTLY_A] * 4, 0),
        (0, [MOSTLY_B] * 4, 1),
        (0, ["b", MOSTLY_B, MOSTLY_A, "a"], F(1, 2)),
        (0, [UNDECIDED] * 4, None),
        (1, ["b", "b", UNDECIDED, "a"], F(3, 4)),
        ("2/5", [MOSTLY_A, "a", "a", MOSTLY_B], None),
    ],
)
def test_distributions_that_fail_give_the_estimate_of_their_bets_or_none(p, script, estimate):
    certificate = certify(door(p), scripted(script), trials=4, delta="0.1", transitions=[ENTER], controls=False)
    assert [(entry.verdict, entry.estimate) for entry in certificate.transitions] == [("fail", estimate)]
    assert verify_certificate(certificate, model=door(p)).verdict == "pass"


def test_a_distribution_on_a_tail_probe_may_lose_delta():
    script = [(F(1, 10), F(9, 10)), "b"]
    assert [audit(1, script, delta).verdict for delta in ("0.1", "0.09")] == ["pass", "fail"]
    assert audit(1, script).delta_star == F(1, 10)


@pytest.mark.parametrize("trials", [1, 2, 3, 7, 8, 400])
def test_bisection_finds_the_same_switch_in_few_queries(trials):
    for belief in (F(1, 1000), F(3, 10), F(2, 5), F(1, 2), F(999, 1000)):
        terms = {"trials": trials, "delta": "0.05", "transitions": [ENTER], "controls": False, "recheck": 0}
        asked = []
        full = certify(door(), door(belief), **terms).transitions[0]
        short = certify(door(), lambda q: asked.append(q) or believing(belief)(q), search="bisect", **terms)  # noqa: B023
        entry = short.transitions[0]
        assert short == certify(door(), door(belief), search="bisect", **terms)
        assert (entry.verdict, entry.interval, entry.estimate) == (full.verdict, full.interval, full.estimate)
        assert 2 ** (entry.queries - 1) < trials + 1
        assert entry.queries == len(asked) == trials - entry.answers.count("-")


def test_a_pass_by_bisection_covers_only_what_was_asked():
    assert audit("2/5", "baaaaab").verdict == "fail"
    assert audit("2/5", "bbbaaab", search="bisect").answers == "-bba---"
    assert audit("2/5", "bbbaaab", search="bisect").verdict == "pass"
    assert audit("2/5", "bbbxaaa", search="bisect").answers == "---x---"


def test_another_delta_reuses_the_answers():
    at = {delta: certify(door(), door("0.45"), trials=30, delta=delta) for delta in ("0", "0.2")}
    assert at["0"].counts["fail"] == 2
    assert at["0"].at_delta("0.2") == at["0.2"]
    assert at["0.2"].share == 1


@pytest.mark.parametrize("p", [F(0), F(1, 100), F(1, 5), F(1, 3), F(4, 5), F(99, 100), F(1)])
def test_the_perfect_interval_is_what_knowing_p_earns(p):
    with open_agent(door(p), door(p)) as agent:
        entries = audit_transitions(door(p), agent, [Transition(*ENTER)] * 2, 4, F(1, 10), Options())
    assert [entry.interval for entry in entries] == [perfect_interval(p, 4, F(1, 10))] * 2


@pytest.mark.parametrize(("trials", "delta"), [(4, "1/2"), (4, "-0.1"), (4, "much"), (0, 0)])
def test_unusable_terms_are_refused(trials, delta):
    with pytest.raises(InputError):
        certify(door(), door(), trials=trials, delta=delta)


def test_the_limit_on_trials():
    assert certify(door(), door(), trials=100_000, delta=0).share == 1
    with pytest.raises(LimitError, match="100,000 trials"):
        certify(door(), door(), trials=100_001, delta=0)


def test_zeros_adds_the_impossible_transitions():
    everything = certify(door(), door(), trials=3, delta=0, zeros=True).transitions
    assert [entry.anchor for entry in everything] == [F(3, 5), F(2, 5), 1, 0, 1, 0, 0, 1]
    one_row = certify(door(), door(), trials=3, delta=0, zeros=True, transitions=[("hall", "wait", "hall")] * 2)
    assert [entry.next for entry in one_row.transitions] == ["hall", "room"]
