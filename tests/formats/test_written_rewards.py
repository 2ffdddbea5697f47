"""Rewards that are written read back the same, and mean the same to Storm."""

import json
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltlcert.base.errors import LtlcertWarning
from ltlcert.formats.models import load_model, save_model
from ltlcert.model.sources.table import model_from_table
from tests.formats.support import ODD_NAMES, models, rewards_of, saved

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.base.errors.LtlcertWarning")
DECIMALS = [0, 1, -3, F(5, 2), F(-1, 10**7), F("1234567.891"), 10**15 + 1]
LONG = F(10**30 + 1, 3**50)


def errand(rewards, fast="fast", slow="slow"):
    """`fast` arrives one time in four, and `slow` always does, by way of the middle."""
    table = {
        "0": {fast: {"2": F(1, 4), "0": F(3, 4)}, slow: {"1": 1}},
        "1": {fast: {"2": 1}},
        "2": {fast: {"2": 1}},
    }
    return model_from_table(table, labels={"goal": ["2"], "never": []}, rewards=rewards)


@pytest.mark.parametrize("name", ["m.json", "m.csv", "m.tsv", "m.npz", "m.drn", "m.umb", "storm.tra", "prism.tra.gz"])
@settings(max_examples=40)
@given(models(), st.data())
def test_round_trip(tmp_path_factory, name, made, data):
    _, table, labels = made
    exotic = [] if ".tra" in name else [F(-2, 3)] if name == "m.npz" else [F(-2, 3), -LONG, -(2**63), 2**63]
    pairs = [(state, action) for state, offers in table.items() for action in offers]
    columns = st.lists(st.sampled_from(DECIMALS + exotic), min_size=len(pairs), max_size=len(pairs))
    names = st.sampled_from([*ODD_NAMES, "reward", "cost", "default", "probability"])
    drawn = data.draw(st.dictionaries(names, columns, min_size=1, max_size=3))
    earned = {key: dict(zip(pairs, column, strict=True)) for key, column in drawn.items()}
    rewards = {key: {s: {a: amounts[s, a] for a in table[s]} for s in table} for key, amounts in earned.items()}
    model = model_from_table(table, initial=list(table)[-1], labels=labels, rewards=rewards)
    path = tmp_path_factory.mktemp("trip") / name
    save_model(model, path, dialect="prism" if "prism" in name else "storm")
    back = load_model(path)
    if name in ("m.json", "m.csv", "m.tsv"):
        assert rewards_of(back) == {
            key: {pair: r for pair, r in amounts.items() if r} for key, amounts in earned.items()
        }
        return
    for (key, column), (read_key, reward) in zip(drawn.items(), back.rewards.items(), strict=True):
        assert read_key == key or (read_key.startswith("reward_") and key not in ("", "NA", "cost"))
        if name == "m.npz":
            # An array has each state's rows in the order of the actions.
            column = [earned[key][s, a] for s in table for a in model.actions if a in table[s]]
        assert [F(str(reward[row])) for row in range(back.row_count)] == column + [0] * (back.row_count - len(pairs))


def storm_minimum(path, name):
    stormpy = pytest.importorskip("stormpy")
    query = f'R{{"{name}"}}min=? [F "goal"]' if name else 'Rmin=? [F "goal"]'
    if path.suffix in (".prism", ".jani"):
        source = stormpy.parse_prism_program(path) if path.suffix == ".prism" else stormpy.parse_jani_model(path)[0]
        built = stormpy.build_model[stormpy.Rational](source, options=stormpy.BuilderOptions(build_full=True))
    elif path.suffix == ".tra":
        beside = path.with_suffix(".lab"), path.with_suffix(".trew")
        built = stormpy.build_model_from_explicit(path, beside[0], transition_rewards=beside[1])
        query = 'Rmin=? [F "goal"]'
    elif path.suffix == ".umb":
        built = stormpy.build_model_from_umb(path)
    else:
        built = stormpy.build_model_from_drn[stormpy.Rational](path)
    result = stormpy.model_checking(built, stormpy.parse_properties(query)[0])
    return F(str(result.get_value(built.initial_states[0])))


@pytest.mark.parametrize("suffix", [".drn", ".prism", ".jani", ".umb", ".tra"])
@pytest.mark.parametrize("actions", [("fast", "slow"), ("0", "1")], ids=["named", "numbered"])
def test_storm_finds_the_least_expected_reward(tmp_path, suffix, actions):
    fast, slow = actions
    cases = {
        "fuel": ({"0": {fast: F(2, 3), slow: 2}, "1": 1}, 4 * F(2, 3)),
        "toll": ({"0": {fast: 1, slow: F(1, 10)}, "1": LONG / 10**7}, F(1, 10) + LONG / 10**7),
        "steps": ({"0": 1, "1": 1, "2": 9}, 2),
        "late": ({"0": {fast: 5}, "1": 3}, 3),
    }
    # Storm refuses a reward of a DRN file that is 0 everywhere, even of its own.
    cases |= {} if suffix == ".drn" else {"free": ({}, 0)}
    for name, (earnings, least) in cases.items():
        rewards = {name: earnings} if suffix == ".tra" else {key: amounts for key, (amounts, _) in cases.items()}
        save_model(errand(rewards, fast, slow), tmp_path / f"m{suffix}")
        is_exact = suffix != ".tra"
        assert storm_minimum(tmp_path / f"m{suffix}", name) == (least if is_exact else pytest.approx(least, rel=1e-5))


@pytest.mark.parametrize("suffix", [".drn", ".prism", ".jani", ".umb", ".tra"])
def test_storm_takes_an_unnamed_reward_for_the_only_one(tmp_path, suffix):
    save_model(errand({"": {"0": 1, "1": 2}}), tmp_path / f"m{suffix}")
    assert storm_minimum(tmp_path / f"m{suffix}", "") == pytest.approx(3)


@pytest.mark.parametrize("suffix", [".drn", ".prism", ".jani", ".umb"])
def test_storm_reads_negative_rewards(tmp_path, suffix):
    stormpy, path = pytest.importorskip("stormpy"), tmp_path / f"m{suffix}"
    save_model(errand({"goal": {"0": {"slow": -LONG}}}), path)
    if suffix in (".prism", ".jani"):
        source = stormpy.parse_prism_program(path) if suffix == ".prism" else stormpy.parse_jani_model(path)[0]
        built = stormpy.build_model(source, options=stormpy.BuilderOptions(build_full=True))
    else:
        built = getattr(stormpy, f"build_model_from_{suffix[1:]}")(path)
    (reward,) = built.reward_models.values()
    assert sorted(F(str(value)) for value in reward.state_action_rewards)[:2] == pytest.approx([-float(LONG), 0])


def test_janis_rewards_are_on_destinations_and_those_on_edges_still_load(tmp_path):
    save_model(errand({"fuel": {"0": {"fast": 1, "slow": 9}}}), tmp_path / "m.jani")
    document = json.loads((tmp_path / "m.jani").read_text(encoding="utf-8"))
    edges = document["automata"][0]["edges"]
    assert all(set(edge) == {"location", "action", "guard", "destinations"} for edge in edges)
    assert [branch["assignments"][-1] for branch in edges[0]["destinations"]] == [{"ref": "fuel", "value": 1}] * 2
    for edge in edges[:2]:
        edge["assignments"] = [branch["assignments"].pop() for branch in edge["destinations"]][:1]
    for path in (tmp_path / "m.jani", saved(tmp_path, "edges.jani", json.dumps(document))):
        assert rewards_of(load_model(path)) == {"fuel": {("0", "fast"): 1, ("0", "slow"): 9}}


def test_prisms_dialect_lists_each_transition_that_earns(tmp_path):
    save_model(errand({"fuel": {"0": {"fast": 2.5}}, "": {}}), tmp_path / "m.tra", dialect="prism")
    assert (tmp_path / "m1.trew").read_text() == (
        '# Reward structure "fuel"\n# Transition rewards\n3 4 2\n0 0 0 2.5\n0 0 2 2.5\n'
    )
    assert (tmp_path / "m2.trew").read_text() == "# Reward structure\n# Transition rewards\n3 4 0\n"


@pytest.mark.parametrize(
    ("name", "amount", "words"),
    [
        ("m.npy", 1, "labels or rewards"),
        ("m.tra", F(1, 3), "rewards such as 1/3 are rounded"),
        ("m.npz", 10**400, "are rounded"),
        ("m.umb", F(1, 7**200), "are rounded"),
        ("m.drn", 1, '"my fuel" as reward_my_fuel'),
    ],
    ids=range(5),
)
def test_what_is_lost_is_said(tmp_path, name, amount, words):
    with pytest.warns(LtlcertWarning, match=words):
        save_model(errand({"my fuel": {"0": amount}}), tmp_path / name)


def test_a_spreadsheet_gets_numbers_and_a_picture_shows_them(tmp_path):
    for name in ("m.csv", "m.dot"):
        save_model(errand({"fuel": {"1": -2.5}}), tmp_path / name)
    assert "1,fast,2,1,-2.5\n" in (tmp_path / "m.csv").read_text()
    assert '1 -> 2 [label="fast\\nfuel: -5/2"]' in (tmp_path / "m.dot").read_text()
