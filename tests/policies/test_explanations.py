"""The run that explains a failed bound is a run of the model, has the outcome that it claims, and is the likeliest.

It ends where that outcome is settled, and its text leaves no step out.
"""

import functools
import json
import math
import random
import re
from fractions import Fraction

import pytest
import spot
from hypothesis import given

import ltlcert
from benchmarks.worlds import lake
from ltlcert.display.phrases import history_text
from ltlcert.formats.json_model import model_from_json
from ltlcert.policies import runs
from tests import oracle
from tests.ltl_cases import LABELS, formulas, labelled_tables, storms_value
from tests.strategies import among, examples, goals, problems, tables

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")

# A bound that fails unless the value is 0 or 1, and whether its run meets the goal.
BOUNDS = (("<= 0", True), (">= 1", False))


def chance(table, history):
    return math.prod(table[s][a][t] for s, a, t in zip(history[::2], history[1::2], history[2::2], strict=False))


def result_of(goal_file, model, check, **options):
    return ltlcert.check(goal_file(f"check {check}", None), model=model, **options).checks[0].results[0]


def after_history(table, labels, history):
    """A model that plays just this history, and is the given one from its last state on."""
    states = history[::2]
    names = [*(f"h{step}" for step in range(len(states) - 1)), states[-1]]
    copies = dict(zip(names[:-1], states, strict=False))
    forced = {name: {action: {to: 1}} for name, action, to in zip(names, history[1::2], names[1:], strict=False)}
    labels = {
        label: [*states, *(name for name in copies if copies[name] in states)] for label, states in labels.items()
    }
    return {names[0]: None} | table | forced, labels


@examples(40)
@given(labelled_tables(), formulas(), among("exact", "sound"))
def test_a_run_of_a_formula_is_a_true_lasso_or_ends_where_storm_finds_it_settled(
    goal_file, tmp_path, labelled, formula, engine
):
    table, labels = labelled
    model = ltlcert.model_from_table(table, labels=labels)
    options = ltlcert.Options(engine=engine)

    def letters(history):
        return ";".join("&".join("!" * (s not in labels[x]) + x for x in LABELS) for s in history[:-1:2])

    @functools.cache
    def is_settled(history, meets):
        return (
            storms_value(tmp_path, *after_history(table, labels, history), formula, "min" if meets else "max") == meets
        )

    for direction in ("max", "min"):
        for bound, meets in BOUNDS:
            result = result_of(goal_file, model, f"{direction} ltl {{ {formula} }} {bound}", options=options)
            assert (result.run is None) == (result.verdict == "pass")
            if not (run := result.run):
                continue
            assert run.stem[0] == "s0" and chance(table, run.stem) and run.meets == meets
            if run.loop:
                assert run.stem[-1] == run.loop[0] == run.loop[-1] and len(run.loop) > 1 and chance(table, run.loop)
                word = spot.parse_word(";".join(filter(None, [letters(run.stem), f"cycle{{{letters(run.loop)}}}"])))
                plain = spot.ltl_to_tgba_fm(spot.formula(formula), word.get_dict())
                assert plain.intersects(word.as_automaton()) == meets
            else:
                assert run.decided == len(run.stem) // 2 and is_settled(run.stem, meets)
            # Only the best policy's run that meets the goal goes on to show how.
            if (direction, meets) != ("max", True) and (open_part := run.stem if run.loop else run.stem[:-2]):
                assert not is_settled(open_part, meets)


@examples(60)
@given(problems(), among("exact", "sound"))
def test_a_run_ends_at_the_first_step_after_which_the_oracle_finds_no_policy_that_helps(goal_file, problem, engine):
    table, goal = problem
    model, root = ltlcert.model_from_table(table), (oracle.sequences(goal), "s0")
    graph = oracle.explore(root, lambda node: [oracle._row(table, *node, action) for action in table[node[1]]])
    values = {meets: oracle.graph_values(graph, maximize=not meets) for meets in (False, True)}
    for check, meets in (("max {} >= 1", False), ("min {} >= 1", False), ("min {} <= 0", True)):
        result = result_of(goal_file, model, check.format(oracle.text(goal)), options=ltlcert.Options(engine=engine))
        if run := result.run:
            left, worths = root[0], [values[meets][root]]
            for state, action, to in zip(run.stem[::2], run.stem[1::2], run.stem[2::2], strict=False):
                left = oracle.advance(left, state, action)
                worths.append(1 if left == oracle.WON else values[meets][left, to] if left else 0)
            assert [worth == meets for worth in worths] == [False] * (len(run.stem) // 2) + [not run.loop]
            assert run.decided == (None if run.loop else len(run.stem) // 2) and chance(table, run.stem)


@examples(60)
@given(tables(), goals)
def test_a_run_that_meets_a_goal_is_the_likeliest_of_the_stored_policy(goal_file, tmp_path, table, goal):
    model, goal = ltlcert.model_from_table(table), ("within", 4, goal)
    result = result_of(goal_file, model, f"max {oracle.text(goal)} <= 0", out=tmp_path)
    if result.verdict == "pass":
        return
    policy = json.loads((tmp_path / "1-max.policy.json").read_text())
    chain, pairs = oracle.chain_of(table, "s0", *oracle.stored_policy(policy, table))

    def likeliest(path):
        if oracle.ends(goal, [pairs[node] for node in path], 0):
            return 1
        (row,) = chain[path[-1]].values()
        return max(p * likeliest([*path, to]) for to, p in row.items()) if len(path) <= 4 else 0

    stem = result.run.stem
    # A goal that is met whatever follows is shown up to there, and one that an action meets is shown past it.
    assert chance(table, stem) >= likeliest([0]) or chance(table, stem[:-2]) >= likeliest([0])
    assert chance(table, stem) and result.run.meets and result.run.likeliest


RIVER = {
    "bank": {"wade": {"far": "3/5", "weir": "3/10", "mud": "1/10"}},
    "weir": {"drift": {"sea": "1/2", "weir": "1/2"}},
    "mud": {"drift": {"mud": 1}},
    "sea": {"drift": {"sea": 1}},
    "far": {"rest": {"far": 1}},
}


@pytest.mark.parametrize(
    ("check", "meets", "stem", "loop"),
    [
        ("max Eventually [S = far] >= 0.9", False, "bank wade weir", None),
        ("max Eventually [S = far] within 500 = 1", False, "bank wade weir", None),
        ("max Eventually [S = far] = 0.5", True, "bank wade far", None),
        ("min Eventually [S = far] > 0.6", False, "bank wade weir", None),
        ("max ltl { F [S = far] } >= 0.9", False, "bank wade weir", None),
        ("max ltl { G [S != mud] } >= 1", False, "bank wade mud", None),
        ("min ltl { F [S = sea] } <= 0.1", True, "bank wade weir", None),
        ("max ltl { F [S = sea] } <= 0.1", True, "bank wade weir drift sea", None),
        ("max Next [S = sea] > 0", False, "bank", None),
        ("max ltl { FG [A = drift] } < 0.1", True, "bank wade weir drift sea", "sea drift sea"),
    ],
)
def test_runs_by_hand(goal_file, check, meets, stem, loop):
    run = result_of(goal_file, ltlcert.model_from_table(RIVER), check).run
    assert (run.meets, " ".join(run.stem), run.loop and " ".join(run.loop)) == (meets, stem, loop)


@pytest.mark.parametrize("check", ["max ltl { GF [S = t] } < 1", "min ltl { FG [S = s] } > 0"])
def test_a_loop_shows_the_rare_step_that_decides(goal_file, check):
    table = {"s": {"go": {"s": "9/10", "t": "1/10"}, "wait": {"s": 1}}, "t": {"go": {"s": 1}}}
    assert result_of(goal_file, ltlcert.model_from_table(table), check).run.loop == ("s", "go", "t", "go", "s")


def written_out(text):
    """The history that a text with counts stands for."""
    innermost = r"(?:\(([^()]*)\)|(-\w+-> \w+)) \((\d+) times\)"
    while (longer := re.sub(innermost, lambda found: " ".join([found[1] or found[2]] * int(found[3])), text)) != text:
        text = longer
    return [word.strip("->") for word in text.split()]


@pytest.mark.parametrize("seed", range(5))
def test_the_text_of_a_history_counts_repeats_and_leaves_no_step_out(seed):
    rng = random.Random(seed)

    def steps(depth):
        parts = [steps(depth - 1) for _ in range(3)] if depth else [[rng.choice("xy"), rng.choice("abc")]]
        return [word for part in parts for word in part * rng.randint(1, 4)]

    history = ["a", *steps(2), *steps(2)]
    assert written_out(history_text(history)) == history


def test_texts_of_histories_by_hand():
    assert history_text(["a", *["x", "b"] * 14, "y", "c"]) == "a -x-> b -x-> b (13 times) -y-> c"
    assert history_text(["a", *["x", "b", "y", "a"] * 2000]) == "a (-x-> b -y-> a) (2,000 times)"
    corridor = [word for step in range(5001) for word in ("on", f"c{step}")][1:]
    assert history_text(corridor) == "5,000 steps from c0 to c5000, which the JSON lists"


def test_a_bound_that_no_run_explains_has_none(goal_file):
    result = result_of(goal_file, ltlcert.model_from_table(RIVER), "max Eventually [S != bank] > 1")
    assert result.verdict == "fail" and "run" not in result.to_json()


def test_a_search_that_grows_too_long_still_gives_a_run_and_does_not_call_it_the_likeliest(goal_file, monkeypatch):
    monkeypatch.setattr(runs, "_MOST_POINTS", 12)
    world = lake(8, 1)
    run = result_of(goal_file, model_from_json(world), "max Eventually [goal] within 40 <= 0.1").run
    assert not run.likeliest and run.stem[-1] == "c7_7" and chance(world["transitions"], run.stem) > Fraction(0)


def test_a_run_is_shown_with_its_variables_and_kept_for_the_report(goal_file, run_ltlcert):
    pytest.importorskip("gymnasium")
    done = run_ltlcert("check", goal_file("check min ltl { G !hole } >= 0.5", "gym:FrozenLake-v1"), "--out", "kept")
    assert "run of the worst policy that misses it: 0 -" in done.stdout and "state 5: row=1, column=1" in done.stdout
    pytest.importorskip("matplotlib")
    assert run_ltlcert("report", "kept").returncode == 0
