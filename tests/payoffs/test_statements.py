"""Payoffs as users ask for them: in goal files and from Python, with their policies and their mistakes.

In the shop, `sell` earns 1 at once. `invest` earns nothing, and then `cash` earns 5 and leads back.
"""

import json
import math
import warnings
from fractions import Fraction

import pytest

import ltlcert

SHOP = {
    "transitions": {"shop": {"sell": {"shop": 1}, "invest": {"bank": 1}}, "bank": {"cash": {"shop": 1}}},
    "rewards": {"r": {"shop": {"sell": 1}, "bank": 5}},
}
BOTH = """mdp module m x:[0..1]; [go] true -> 0.25:(x'=1) + 0.75:(x'=0); [stay] true -> true; endmodule
rewards "both" x=1 : 8; [go] true : 1; endrewards
rewards "acts" [go] true : 1; [stay] true : 1; endrewards"""


@pytest.fixture
def shop():
    return ltlcert.model_from_table(SHOP["transitions"], rewards=SHOP["rewards"])


@pytest.fixture
def check(shop, tmp_path):
    def run(text, **keywords):
        (path := tmp_path / "shop.goals").write_text(text)
        return ltlcert.check(path, model=shop, **keywords).checks

    return run


@pytest.mark.parametrize(
    ("statement", "kind", "goal", "value"),
    [
        ('max reward "r" over n + 1 = 6', "reward", "over 3", 6),
        ('min reward "r" OVER 3 < 3', "reward", "over 3", 2),
        ('max reward "r" over 3 discounted 1/2', "reward", "over 3 discounted 0.5", Fraction(11, 4)),
        ('max reward "r" discounted 1/n', "reward", "discounted 0.5", Fraction(10, 3)),
        ('min reward "r" forever > 100', "reward", "forever", math.inf),
        ('max reward "r" per step', "reward", "per step", Fraction(5, 2)),
        ("max share [S = bank] <= 1/2", "share", "[S = bank]", Fraction(1, 2)),
        ("min share [A != invest]", "share", "[A != invest]", Fraction(1, 2)),
    ],
)
def test_each_form(check, statement, kind, goal, value):
    (done,) = check(f"const n = 2\ncheck {statement}")
    assert (done.kind, done.verdict, done.results[0].goal, done.results[0].value) == (kind, "pass", goal, value)


def test_the_new_words_are_still_names(check):
    text = """const over = 1  const forever = 3  const per = 1/2
    goal share = Next [S = bank]  goal discounted = share
    check max share >= per  check min reward "r" to discounted  check max reward "r" over forever > over"""
    assert [done.results[0].value for done in check(text)] == [1, 0, 6]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('max reward "r" discounted 1.5', "1:33: a discount must lie between 0 and 1, but it is 3/2"),
        ('max reward "r" over -1', "a number of steps cannot be negative"),
        ('max reward "r" over 2.5', "expected a whole number"),
        ('max reward "r" over 10^9', "over the limit of 1,000,000 steps for a reward"),
        ('max reward "s" forever', 'unknown reward "s"'),
        ('max reward "r"', 'expected "discounted", "forever", "over", "per step" or "to"'),
        ("max share bank", "its condition goes in brackets"),
    ],
)
def test_mistakes(check, statement, message):
    with pytest.raises(ltlcert.LtlcertError) as raised:
        check(f"check {statement}")
    assert message in str(raised.value)


def test_python_calls(shop):
    assert ltlcert.total_reward(shop, "r", over=3, maximize=True).value == 6
    assert ltlcert.total_reward(shop, "r", discount=0.5).value == 2
    assert ltlcert.long_run_average(shop, "r").value == 1
    assert ltlcert.long_run_average(shop, share="[S = bank]", maximize=True).value == Fraction(1, 2)
    for keywords in ({"over": 1.5}, {"over": -1}, {"discount": 2}, {"discount": math.nan}):
        with pytest.raises(ltlcert.InputError):
            ltlcert.total_reward(shop, "r", **keywords)
    for keywords in ({}, {"reward": "r", "share": "[true]"}, {"share": "Next [S = bank]"}):
        with pytest.raises(ltlcert.InputError):
            ltlcert.long_run_average(shop, **keywords)


def test_a_kept_policy_counts_its_steps_and_the_report_reads_it(check, shop, tmp_path):
    out = tmp_path / "out"
    check('check max reward "r" over 2  check max reward "r" forever  check max share [S = bank]', out=out)
    for name in ("1-reward.policy.json", "1-reward.policy.csv"):
        controller = ltlcert.load_policy(out / name).controller(shop)
        assert [controller.act("shop"), controller.act("bank")] == ["invest", "cash"]
    controller = ltlcert.load_policy(out / "1-reward.policy.json").controller(shop)
    assert [controller.act("shop", played="sell"), controller.act("shop")] == ["sell", "sell"]
    ltlcert.write_report(out)
    assert "inf: some policy may earn without end" in (out / "report.html").read_text(encoding="utf-8")


def test_a_policy_that_is_too_large_loses_no_value(check, tmp_path):
    text, options = 'check max reward "r" over 100  check max reward "r" over 1', ltlcert.Options(max_states=50)
    with pytest.warns(ltlcert.LtlcertWarning, match="no policy is kept"):
        check(text, out=tmp_path / "out", options=options)
    kept = json.loads((tmp_path / "out" / "results.json").read_text())["checks"]
    assert [(done["results"][0]["value"], bool(done["policy_file"])) for done in kept] == [("250", False), ("1", True)]


@pytest.mark.parametrize("suffix", ["drn", "umb", "prism"])
def test_rewards_of_states_stay_apart_in_a_file(suffix, tmp_path):
    (source := tmp_path / "source.prism").write_text(BOTH)
    with warnings.catch_warnings(action="ignore"):
        ltlcert.convert(source, path := tmp_path / f"copy.{suffix}")
    model = ltlcert.load_model(path)
    assert ltlcert.query(model, 'R{"both"}max=? [ I=1 ]').value == 2
    assert ltlcert.query(model, 'R{"both"}max=? [ C<=2 ]').value == 4
    with pytest.warns(ltlcert.LtlcertWarning, match="only the rewards of states count"):
        assert ltlcert.query(model, 'R{"acts"}max=? [ I=1 ]').value == 0


def test_rewards_of_states_are_read_from_json_and_beside_a_tra_file(shop, tmp_path):
    ltlcert.save_model(shop, tmp_path / "m.json")
    (tmp_path / "m.tra").write_text("2 3 3\n0 0 0 1\n0 1 1 1\n1 0 0 1\n")
    (tmp_path / "m.lab").write_text('0="init"\n0: 0\n')
    (tmp_path / "m.srew").write_text("2 1\n1 5\n")
    (tmp_path / "m.trew").write_text("2 3 1\n0 0 0 1\n")
    for model in map(ltlcert.load_model, (tmp_path / "m.json", tmp_path / "m.tra")):
        assert [ltlcert.query(model, f"Rmax=? [ {path} ]").value for path in ("I=0", "I=1", "C<=3")] == [0, 5, 6]
