"""PRISM's property files on PRISM models: names, rewards, bounds, filters and mistakes."""

import itertools
import json
import math
from fractions import Fraction as F

import pytest

import ltlcert
from tests.properties.support import WALK, asked, storms_values, values, walk

SOUND = ltlcert.Options(engine="sound")
N = {"N": 4}
COIN = ltlcert.model_from_table(
    {"s": {"toss": {"s": "2/3", "t": "1/3"}}, "t": {"stay": {"t": 1}}}, labels={"t": ["t"]}, rewards={"r": {"s": 2}}
)
QUERIES = [
    'Pmax=? [F "home"]',
    'Pmin=? [F "home"]',
    "Pmax=? [!tired U<=N+1 x=N]",
    "Pmin=? [F[2,3] left<=2]",
    'Pmin=? [G !"home"]',
    'Pmax=? [F "deadlock" & !tired]',
    'Pmax=? [X (X "init")]',
    "Pmax=? [F x/N=0.75]",
    "Pmax=? [F 2*x%3=4]",
    "Pmax=? [F mod(x, 3)=2 & max(x, 1)*2-1=pow(3, 1)]",
    "Pmax=? [F (tired ? 0 : floor(x/2))=1]",
    'R{"effort"}min=? [F "over"]',
    'R{"effort"}max=? [F "over"]',
    'R{"effort"}min=? [F "home"]',
    'R{"effort"}max=? [F x=1]',
    'Tmin=? [F "over"]',
    'Tmax=? [F "over"]',
]


def test_a_file_agrees_with_storm_under_both_engines(tmp_path):
    expected = storms_values(model := walk(tmp_path), "N=4", QUERIES)
    assert expected[:2] == [F(2, 5), F(2, 15)] and expected[13] == math.inf
    assert values(asked(tmp_path, QUERIES, model, constants=N)) == expected
    for check, value in zip(asked(tmp_path, QUERIES, model, constants=N, options=SOUND), expected, strict=True):
        (result,) = check.results
        assert result.value == value if value == math.inf else result.lower <= value <= result.upper


@pytest.mark.parametrize(
    "queries",
    [
        ["Pmax=? [F x=2]"],
        ["Pmin=? [x>0 U<=3 left=1]"],
        ["Pmax=? [F[3,5] x=2]"],
        ["Pmax=? [F x=2]", "Pmax=? [F x=3]"],
        ['R{"effort"}min=? [F x!=1]', 'Pmax=? [F x=2 & !"init"]'],
        ['Tmax=? [F "deadlock"]'],
        ["Pmax=? [F x/3=1]"],
    ],
    ids=" ".join,
)
def test_a_build_that_stops_at_the_targets_changes_no_value(tmp_path, queries):
    expected = storms_values(model := walk(tmp_path), "N=4", [*queries, "Pmax=? [G x>0]"])[:-1]
    assert values(asked(tmp_path, queries, model, constants=N)) == expected


def test_states_past_the_targets_are_never_built(tmp_path):
    limits = {"constants": {"N": 10**9}, "options": ltlcert.Options(max_states=100)}
    assert values(asked(tmp_path, "Pmin=? [F x=0 | x>=3]", walk(tmp_path), **limits)) == [1]
    (check,) = asked(tmp_path, 'Pmax=? [F "home" || F "over"]', walk(tmp_path), **limits)
    assert check.verdict == "unknown"


def test_rewards_are_numbered_in_the_models_order(tmp_path):
    # The second is earned in state 1, which a fair walk from there visits 3/2 times.
    queries = ['Rmax=? [F "over"]', 'R{1}max=? [F "over"]', 'R{2}max=? [F "over"]', 'R{2}min=? [F "over"]']
    (effort,) = storms_values(model := walk(tmp_path), "N=4", ['R{"effort"}max=? [F "over"]'])
    assert values(asked(tmp_path, queries, model, constants=N)) == [effort, effort, F(3, 4), F(1, 2)]


@pytest.mark.parametrize("amount", ["mod(3, 2 - x)", "1 / (2 - x)"])
def test_a_reward_without_a_value_spoils_no_other(tmp_path, amount):
    (model := walk(tmp_path)).write_text(f'{WALK} rewards "odd" true : {amount}; endrewards rewards "none" endrewards')
    queries = [f'R{{{name}}}min=? [F "over"]' for name in ('"odd"', '"effort"', 2, '"none"')]
    with pytest.warns(ltlcert.LtlcertWarning, match='rewards "odd" are ignored'):
        assert values(asked(tmp_path, queries, model, constants=N)) == [None, 5, F(1, 2), 0]


def test_the_model_has_its_rewards_for_goal_files_too(tmp_path):
    model = ltlcert.load_model(walk(tmp_path), N)
    assert list(model.rewards) == ["effort", ""]
    assert ltlcert.expected_reward(model, "effort", "Eventually [over]").value == 5


def test_names_come_from_both_files_and_the_command_line(tmp_path, run_ltlcert):
    (tmp_path / "p.pctl").write_text("""// A deadline is often called T.
        const int T; const double most = (2 * risk - 1) * 2/3;
        formula near = left <= 1; label "close" = near & !tired;
        "soon": Pmax=? [ F<=T "close" ]
        Pmin<=most [ F "home" ];  /* holds exactly */
        "late" : Pmax=? [ F<=(T-1) "close" ]""")
    command = ["check", "p.pctl", "--model", walk(tmp_path), "--set", "N=4", "--set", "T=2", "--json"]
    done = run_ltlcert(*command)
    assert done.returncode == 0
    assert [
        (c["name"], c["line"], c["verdict"], c["results"][0]["value"]) for c in json.loads(done.stdout)["checks"]
    ] == [
        ("soon", 4, "pass", "1/4"),
        (None, 5, "pass", "2/15"),
        ("late", 6, "pass", "0"),
    ]
    picked = json.loads(run_ltlcert(*command, "--only", "late", "--only", "2").stdout)["checks"]
    assert [check["name"] for check in picked] == [None, "late"]
    assert 'did you mean "soon"' in run_ltlcert(*command, "--only", "son").stderr
    assert "--set T=VALUE" in run_ltlcert(*command[:6]).stderr
    assert "--set N=VALUE" in run_ltlcert(*command[:4]).stderr
    assert run_ltlcert(*command[:4], "--set", "N=4,T=2", "--json").stdout == done.stdout
    assert 'already sets the constant "risk"' in run_ltlcert(*command, "--set", "risk=0.5").stderr
    assert 'no constant "M"' in run_ltlcert(*command, "--set", "M=1").stderr


@pytest.mark.parametrize("options", [ltlcert.Options(), SOUND], ids=["exact", "sound"])
def test_a_bound_must_hold_under_every_policy(tmp_path, options):
    verdicts = {
        'P>=2/15 [F "home"]': "pass",
        'P>2/15 [F "home"]': "fail",
        'P<=0.4 [F "home"]': "pass",
        'P<0.4 [F "home"]': "fail",
        'Pmax>0.3 [F "home"]': "pass",
        'P>=1 [F "over"]': "pass",
        'T<=3 [F "over"]': "pass",
        'T>1 [F "over"]': "fail",
        'R{"effort"}<=1000 [F "home"]': "fail",
        'R{"effort"}>=1000 [F "home"]': "pass",
        '0.3 < Pmax=? [F "home"]': "pass",
    }
    checks = asked(tmp_path, list(verdicts), walk(tmp_path), constants=N, options=options)
    assert [check.verdict for check in checks] == list(verdicts.values())


def test_a_filter_ranges_over_the_initial_states(tmp_path):
    (model := walk(tmp_path)).write_text(WALK.replace(" init 1", "") + "init x > 0 & x < N & tired endinit")
    queries = [
        'filter(min, Pmax=? [F "home"], "init")',
        'filter(max, Pmax=? [F "home"], "init")',
        'Pmax=? [F "home" {"init"}{max}]',
        'filter(max, Tmin=? [F "over"], "init")',
        'filter(max, Tmin=? [F x<3 | x=N], "init")',
        'filter(min, Tmin=? [F x=2], "init")',
        'filter(max, Tmin=? [F x=2], "init")',
        'P>=0.25 [F "home"]',
        'filter(forall, P>0.25 [F "home"], "init")',
    ]
    checks = asked(tmp_path, queries, model, constants=N)
    assert values(checks[:7]) == [F(1, 4), F(3, 4), F(3, 4), 4, 1, 0, math.inf]
    assert [check.verdict for check in checks[7:]] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("query", "feature"),
    [
        ('Pmax=? [F{"r"}<=5 "t"]', "bounds on a reward"),
        ('Pmax=? [F^{rew{"r"}<=5} "t"]', "bounds on a reward"),
        ('R=? [C{"r"}<=5]', "bounds on a reward"),
        ('multi(Pmax=? [F "t"], R{"r"}<=5 [C])', "multi-objective"),
        ('<<*>> (P>0 [F "t"] & P<1 [X "t"])', "multi-objective"),
        ('P=? [F "t" || F "t"]', "conditional"),
        ('filter(max, 1 - Pmaxmin=? [F "t"])', "intervals"),
    ],
)
def test_what_is_not_covered_is_named_and_the_rest_runs(tmp_path, query, feature):
    uncovered, other = asked(tmp_path, [query, '"other": R=? [F "t"]'], COIN)
    assert (uncovered.verdict, other.results[0].value) == ("unknown", 6)
    assert feature in uncovered.results[0].reason and uncovered.results[0].value is None


def test_a_model_with_choices_has_no_one_chance(tmp_path):
    (check,) = asked(tmp_path, 'P=? [F "home"]', walk(tmp_path), constants=N)
    assert check.verdict == "unknown" and "Pmin or Pmax" in check.results[0].reason


def test_a_test_that_rounding_decides_is_exact_and_said(tmp_path):
    with pytest.warns(ltlcert.LtlcertWarning, match="rounding decides"):
        assert values(asked(tmp_path, "Pmax=? [F x*0.1=0.3]", walk(tmp_path), constants=N)) == [F(1, 3)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no properties"),
        ('P=? [F "t"', r'expected .*"\]"'),
        ('P=? [F "t]', "never closed"),
        ('P=? [F "tt"]', 'unknown label "tt"'),
        ("P=? [F t]", "a label goes in quotes"),
        ("P=? [F 1==1]", '"=" once'),
        ("P=? [F 1+1]", "where a condition must stand"),
        ('P=? [F<=2.5 "t"]', "whole number"),
        ('P=? [F<=1/0 "t"]', "divides by zero"),
        ('P>=2 [F "t"]', "from 0 to 1"),
        ('R{"q"}=? [F "t"]', 'unknown reward "q"'),
        ('R{2}=? [F "t"]', "no reward 2"),
        ('F "t"', "needs an operator"),
        ('fiter(forall, "t")', 'did you mean "filter"'),
        ('label "t" = true; P=? [F "t"]', "already defines"),
        ('const a = 1; const a = 2; P=? [F "t"]', "twice"),
        ("formula f = !f; P=? [F f]", "in terms of itself"),
        ('const int k = 3/2; P=? [F<=2*k "t"]', "not whole"),
        ("check max Eventually [t]", "goal file"),
        (f'P=? [F {"!" * 5000}"t"]', "nesting"),
        ('filter(mean, P=? [F "t"])', 'unknown filter "mean"'),
        ('filter(count, P=? [F "t"])', "where a condition must stand"),
        ('filter(max, "t")', "where a number must stand"),
        ("filter(forall, true, false)", "filter is empty"),
        ('P=? [F "t" {true}]', "must have one state, and it has 2"),
        ('filter(range, P=? [X "t"]) > 0.5', "a range is two numbers"),
        ('P=? [F P>=2 [X "t"]]', "from 0 to 1"),
        ('P=? [F P=? [X "t"]]', "where a condition must stand"),
        ('S=? [(F "t")]', "no path formula"),
        ('R=? [G "t"]', "co-safe"),
        ('R=? [F{discount=0.5} X "t"]', "discount is for F of a condition"),
        ('P=? [F{discount=0.5} "t"]', "outermost F of an R"),
        ("R=? [Cdiscount=1.5]", "from 0 to 1"),
        ("R=? [C>=2]", "first step"),
        ("T=? [C<=2]", "only an R"),
        ('"a": "b"; "b": !"a"', "in terms of itself"),
        ('const k = filter(count, "t"); P=? [F<=k "t"]', "must be a constant"),
        ('P>0 [F "t"] and P>0 [X "t"]', "write & for and"),
    ],
    ids=itertools.count(),
)
def test_a_mistake_is_named(tmp_path, text, words):
    with pytest.raises(ltlcert.LtlcertError, match=words):
        asked(tmp_path, text, COIN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(tmp_path, encoding):
    (tmp_path / "P.PROPS").write_bytes('// déjà vu\r\n“a”:\tP=?\u00a0[ F<=1 “t” ]\r\nT=? [F "t"]'.encode(encoding))
    assert values(ltlcert.check(tmp_path / "P.PROPS", model=COIN).checks) == [F(1, 3), 3]


def test_results_are_kept_and_reported(tmp_path, run_ltlcert):
    queries = ['"<b>win": Pmax=? [F x*2=8]', 'multi(P>0 [F "home"])', 'Tmin=? [F "home"]', 'P>=1 [G F "over"]']
    checks = asked(tmp_path, queries, walk(tmp_path), constants=N, out=tmp_path / "out")
    assert values(checks) == [F(2, 5), None, math.inf, 1] and checks[0].results[0].steps == 1
    assert run_ltlcert("report", "out").returncode == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;win" in page and "multi-objective" in page
    model = ltlcert.load_model(tmp_path / "walk.prism", N)
    controller = ltlcert.load_policy(tmp_path / "out" / "1-max.policy.json").controller(model)
    assert controller.act(model.states[model.initial]) == "leap"
