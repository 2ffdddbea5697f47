"""The decision and the run that explain an agent's failure. The losses are derived from the map below."""

from fractions import Fraction

import pytest

import ltlcert

# The road takes 2 steps, and the detour 4. Half of those who swim drown.
WAYS = {
    "home": {"walk": {"fork": 1}},
    "fork": {"road": {"town": 1}, "detour": {"lane": 1}, "swim": {"town": "1/2", "sea": "1/2"}},
    "lane": {"walk": {"gate": 1}},
    "gate": {"walk": {"town": 1}},
    "town": {"stay": {"town": 1}},
    "sea": {"stay": {"sea": 1}},
}
MODEL = ltlcert.model_from_table(WAYS, rewards={"pay": {"town": {"stay": 8}}, "toll": {"lane": {"walk": -3}}})
TO_FORK, DETOUR = ("home", "walk", "fork"), ("detour", "lane", "walk", "gate", "walk", "town")


def taking(choice):
    return ltlcert.load_policy({state: next(iter(WAYS[state])) for state in WAYS} | {"fork": choice})


@pytest.mark.parametrize("engine", ["exact", "sound"])
@pytest.mark.parametrize(
    ("choice", "question", "loss", "run"),
    [
        ("swim", "Eventually [S = town] >= 0.9", "1/2", ("swim", "sea")),
        ("swim", "Eventually [S = sea] <= 0.1", "1/2", ("swim", "sea")),
        ("swim", "ltl {F G [S = sea]} <= 0.1", "1/2", ("swim", "sea")),
        ("swim", "steps to Eventually [S = town] <= 9", "1/2", ("swim", "sea")),
        ("swim", "share [S = town] = 1", "1/2", ("swim", "town")),
        ("detour", "steps to Eventually [S = town] <= 3", "2", DETOUR),
        ({"detour": "3/4", "road": "1/4"}, "steps to Eventually [S = town] <= 3", "3/2", DETOUR),
        ("detour", 'reward "toll" to Eventually [S = town] >= 0', "3", DETOUR),
        ("detour", 'reward "toll" forever >= 0', "3", DETOUR),
        ("detour", 'reward "pay" over 5 >= 20', "16", DETOUR),
        # From the fork, the road is worth 8/2 + 8/4 + … = 8, and the detour a quarter of that.
        ("detour", 'reward "pay" discounted 0.5 >= 3', "6", DETOUR),
    ],
)
def test_the_worst_decision_and_the_likely_run(engine, choice, question, loss, run):
    result = ltlcert.evaluate(MODEL, taking(choice), question, options=ltlcert.Options(engine=engine))
    decision = result.decision
    assert (result.verdict, result.trace) == ("fail", TO_FORK + run)
    assert (decision.history, decision.action, decision.at_least) == (TO_FORK, run[0], engine == "sound" or None)
    assert decision.better == "road"
    assert Fraction(loss) - Fraction(1, 10**6) * bool(decision.at_least) <= decision.loss <= Fraction(loss)


def test_an_optimal_agent_that_fails_has_a_run_and_no_bad_decision():
    result = ltlcert.evaluate(MODEL, taking("road"), "steps to Eventually [S = town] <= 1")
    assert (result.verdict, result.decision, result.trace) == ("fail", None, (*TO_FORK, "road", "town"))


def test_a_reward_beyond_floats_still_fails_with_a_run():
    model = ltlcert.model_from_table(WAYS, rewards={"toll": {"lane": {"walk": 10**400}}})
    result = ltlcert.evaluate(model, taking("detour"), 'reward "toll" forever <= 1')
    assert (result.verdict, result.value, result.trace) == ("fail", 10**400, TO_FORK + DETOUR)


@pytest.mark.parametrize("question", ["Eventually [S = town] >= 1", "Eventually [S = sea] <= 0"])
def test_a_large_model_gives_a_run_without_the_optimum(monkeypatch, question):
    monkeypatch.setattr("ltlcert.audit.behaviour.evaluation.shortfall.MOST_DIAGNOSED_STATES", 5)
    result = ltlcert.evaluate(MODEL, taking("swim"), question)
    assert (result.decision, result.trace) == (None, (*TO_FORK, "swim", "sea"))


def test_a_failure_is_shown_kept_and_reported(call_ltlcert, goal_file, tmp_path):
    (tmp_path / "p.json").write_text('{"home": "walk", "fork": "swim"}')
    checks = "family f(n in 2..4) = Eventually [S = town] within n\ncheck agent f >= 0.9\ncheck agent steps to f < 9"
    done = call_ltlcert("check", goal_file(checks, WAYS), "--agent", "policy:p.json", "--out", "out")
    assert done.returncode == 1 and "it takes swim instead of road" in done.stdout
    assert "likely failure: home -walk-> fork -swim-> sea" in done.stdout and "may miss the goal" in done.stdout
    pytest.importorskip("matplotlib")
    assert call_ltlcert("report", "out").returncode == 0
    assert "it takes swim instead of road" in (tmp_path / "out" / "report.html").read_text("utf-8")
