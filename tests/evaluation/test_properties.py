"""With an agent, an operator without min or max speaks of it. The values are derived from the rules below."""

from fractions import Fraction

import pytest

import ltlcert

# A bold step gains 2 or falls, and a timid one gains 1 half of the time.
CLIMB = """mdp
const int N;
module climber
  x : [0..N+1]; fell : bool;
  [bold] x<N & !fell -> 3/4 : (x'=x+2) + 1/4 : (fell'=true);
  [timid] x<N & !fell -> 1/2 : (x'=x+1) + 1/2 : true;
  [rest] x>=N | fell -> true;
endmodule
label "top" = x>=N;
rewards "effort" [bold] true : 3; x=0 : 1; endrewards
"""
BOLD = ltlcert.Markov(lambda request: request["actions"][0])
# One timid step, and bold ones after it.
WARMING = ltlcert.Markov(lambda request, is_warm: (request["actions"][0 if is_warm else -1], True), memory=False)


@pytest.fixture
def climb(tmp_path):
    (tmp_path / "climb.prism").write_text(CLIMB)
    return tmp_path / "climb.prism"


def answer(climb, text, agent=BOLD, size=4, **more):
    sizes = []
    done = ltlcert.check(climb, properties=text, agent=agent, constants={"N": size}, on_model=sizes.append, **more)
    return done.checks[0].results[0], sizes[0].states


@pytest.mark.parametrize("engine", ["exact", "sound"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('P=? [ F "top" ]', "9/16"),
        ("P=? [ F<=1 fell ]", "1/4"),
        ('T=? [ F "top" | fell ]', "7/4"),
        ('R=? [ F "top" | fell ]', "25/4"),
        ("R=? [ C<=1 ]", "4"),
        ("R=? [ I=1 ]", "1/4"),
        ("S=? [ fell ]", "7/16"),
        ('Pmax=? [ F "top" ] - P=? [ F "top" ]', "7/16"),
        # It never comes to x=1, and from there it would need two bold steps too.
        ('filter(min, P=? [ F "top" ], x=1 & !fell)', "9/16"),
        ('P=? [ F !"top" & P>0.7 [ F "top" ] ]', "3/4"),
        ('Pmax=? [ F x=3 & P>=0.75 [ X "top" ] ]', "1"),
        ('P=? [ X Pmax>=1 [ F "top" ] ]', "3/4"),
        ("filter(count, P>=1 [ G !fell ])", "2"),
    ],
)
def test_an_operator_without_a_direction_is_the_agents(climb, engine, text, value):
    result, _ = answer(climb, text, options=ltlcert.Options(engine=engine))
    assert result.value == Fraction(value) or (engine == "sound" and result.lower <= Fraction(value) <= result.upper)
    assert result.upper - result.lower < 1e-5


def test_a_bound_is_the_agents_and_its_failure_is_explained(climb):
    assert answer(climb, 'P>=0.5 [ F "top" ]')[0].verdict == "pass"
    assert answer(climb, 'P>=0.5 [ F "top" ]', agent=None)[0].verdict == "pass"
    assert answer(climb, "P>=0.4 [ F fell ]")[0].verdict == "pass"
    assert answer(climb, "P>=0.4 [ F fell ]", agent=None)[0].verdict == "fail"
    decision = answer(climb, 'P>=0.9 [ F "top" ]')[0].decision
    assert (decision.action, decision.better, decision.loss) == ("bold", "timid", Fraction(1, 4))


def test_a_bound_for_some_or_all_policies_is_not_the_agents(climb):
    assert answer(climb, '<<*>> P>=0.9 [ F "top" ]')[0].verdict == "pass"
    assert answer(climb, "[[*]] P>=0.4 [ F fell ]")[0].verdict == "fail"


def test_a_reason_does_not_call_the_agents_value_an_optimum(climb):
    result, _ = answer(climb, "P>=0.5 [ F fell ] & P>0 [ X fell ]")
    assert result.reason.startswith("P=? [ F fell ] is 7/16")


def test_only_what_the_agent_reaches_is_built_and_only_as_far_as_needed(climb):
    assert answer(climb, 'P=? [ F "top" ]', size=100)[1] == 101
    result, states = answer(climb, "P=? [ F<=3 fell ]", WARMING, size=10**12)
    assert (result.value, states < 20) == (Fraction(7, 16), True)
    assert answer(climb, 'P=? [ F "top" ] / Pmax=? [ F "top" ]', size=100)[1] == 202


def test_a_sweep_asks_the_agent_in_each_combination(climb):
    done = ltlcert.check(climb, properties='P=? [ F "top" ]', agent=BOLD, constants={"N": "2:2:6"}, jobs=2)
    assert [check.results[0].value for check in done.checks] == [Fraction(3, 4) ** steps for steps in (1, 2, 3)]


def test_a_planner_plans_for_each_operator(climb):
    world = ltlcert.load_model(climb, {"N": 4})
    assert ltlcert.query(world, "filter(min, P=? [ F x*x>=16 ], !fell)", agent=world).value == 1
    # One timid step costs 1, and a bold one 4.
    assert ltlcert.query(world, "R<=1 [ C<=1 ] & R>=4 [ C<=1 ]", agent=world).verdict == "pass"
    with pytest.warns(ltlcert.LtlcertWarning, match="tries to meet the goal"):
        assert ltlcert.query(world, "P<=0.1 [ F fell ]", agent=world).verdict == "fail"


def test_what_cannot_be_known_of_an_agent_is_unknown(climb):
    result, _ = answer(climb, 'P=? [ X P>0.5 [ F "top" ] ]', WARMING)
    assert result.verdict == "unknown" and "memory" in result.reason
    result, _ = answer(climb, '1 - P=? [ F "top" ]', lambda request: request["actions"][0])
    assert result.verdict == "unknown" and "black box" in result.reason


def test_a_mistake_in_one_property_stops_no_other(climb):
    done = ltlcert.check(climb, properties=['P=? [ F "tpo" ]', "P=? [ X fell ]"], agent=BOLD, constants={"N": 4})
    assert [check.results[0].value for check in done.checks] == [None, Fraction(1, 4)]


def test_the_chain_of_a_large_model_is_exported(climb, goal_file, tmp_path):
    file = goal_file("check agent Eventually [x = 4]", climb)
    agent = ltlcert.Markov(lambda request: request["actions"][0 if request["variables"]["x"] < 4 else -1])
    ltlcert.export(file, None, tmp_path / "chain.json", agent=agent, constants={"N": 7})
    chain = ltlcert.load_model(tmp_path / "chain.json")
    assert (chain.state_count, chain.row_count) == (8, 8)
    assert ltlcert.maximum(chain, "Eventually [top]").value == Fraction(9, 16)
    with pytest.raises(ltlcert.InputError, match="black box has no chain"):
        ltlcert.export(file, None, tmp_path / "chain.json", agent=lambda _: "bold", constants={"N": 7})


def test_a_step_bound_counts_the_shortest_way_to_a_state(tmp_path):
    """A batch holds x=6, one step from the start, and x=3, two steps from it. Both lead to x=4."""
    (tmp_path / "m.prism").write_text("""mdp module m x : [0..6];
      [a] x=0 -> 1/3 : (x'=1) + 1/3 : (x'=2) + 1/3 : (x'=6);
      [a] x=1 -> (x'=3); [a] x=3 | x=6 -> (x'=4); [a] x=4 -> (x'=5); [b] x=1 | x=6 -> true;
    endmodule""")
    agent = ltlcert.Markov(lambda requests: ["a"] * len(requests), batch=2)
    assert ltlcert.query(tmp_path / "m.prism", "P=? [ F<=3 x=5 ]", agent=agent).value == Fraction(1, 3)
