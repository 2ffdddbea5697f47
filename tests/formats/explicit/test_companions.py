"""Writing a .tra file among other files: it reads back as it was written, and nobody else's file changes."""

import gzip
import lzma

import pytest

import ltlcert
from ltlcert.base.errors import InputError
from ltlcert.formats.models import convert, load_model, save_model
from ltlcert.model.sources.table import model_from_table
from tests.formats.support import contents, labels_of, rewards_of, saved

TABLE = {"0": {"0": {"1": 1}}, "1": {"0": {"1": 1}}}
TRA, LAB = "mdp\n0 0 1 1\n1 0 1 1\n", "#DECLARATION\ninit old\n#END\n0 init\n1 old\n"
TEXTS = {"tra": TRA, "lab": LAB, "sta": "(x)\n0:(0)\n1:(1)\n", "srew": "0 5\n", "state": "0 5\n"}
REWARDS = [{}, {"cost": 7}, {"cost": 7, "time": 3}]


def step(rewards):
    """One step to the goal, which earns each of these amounts."""
    return model_from_table(
        TABLE, labels={"goal": ["1"]}, rewards={name: {"0": amount} for name, amount in rewards.items()}
    )


def put(folder, names):
    """Files of an older model, whose step costs 5."""
    for name in names.split():
        text = TEXTS.get(name.lower().split(".")[1], "0 0 1 5\n").encode()
        saved(folder, name, {"gz": gzip.compress, "xz": lzma.compress}.get(name[-2:], bytes)(text))


def assert_reads_as(path, rewards):
    model = load_model(path)
    assert rewards_of(model) == {name: {("0", "0"): amount} for name, amount in rewards.items()}
    assert labels_of(model) == {"init": {"0"}, "goal": {"1"}} and not model.variables


@pytest.mark.parametrize("output", ["m.tra", "m.tra.gz"])
@pytest.mark.parametrize(
    "older",
    [
        "m.lab m.sta m.trew",
        "m.lab m.srew m.trew",
        "m.state.rew m.trans.rew",
        "m1.srew m1.trew m2.srew m3.trew",
        "m.lab.xz m.sta.gz m.srew.gz m1.trew.xz",
        "m.LAB m.STA m.TREW",
    ],
)
def test_an_older_models_files_go_with_it(tmp_path_factory, output, older):
    for rewards in REWARDS:
        folder = tmp_path_factory.mktemp("older")
        put(folder, f"{output} {older}")
        save_model(step(rewards), folder / output)
        assert_reads_as(folder / output, rewards)
        assert len(contents(folder)) == 2 + len(rewards)


def test_the_next_check_finds_the_new_cost(run_ltlcert, tmp_path):
    put(tmp_path, "m.tra m.lab m.sta m.trew m1.tra m1.trew")
    save_model(step({"cost": 7}), tmp_path / "new.json")
    saved(tmp_path, "m.srew", "0 5\n")
    assert run_ltlcert("convert", "new.json", "m.tra").returncode == 0
    properties = saved(tmp_path, "m.props", 'R{"cost"}min=? [F "goal"]')
    assert ltlcert.check(properties, model=tmp_path / "m.tra").checks[0].results[0].value == 7
    assert rewards_of(load_model(tmp_path / "m1.tra")) == {"": {("0", "0"): 5}}


@pytest.mark.parametrize(
    ("present", "output", "count", "words"),
    [
        *((name, "m.tra", 1, name) for name in ("m.lab", "m.sta", "m.trew", "m.srew.gz", "m.state.rew", "m1.srew")),
        ("m.tra m1.trew m2.trew", "m2.tra", 1, "m2.trew"),
        ("m.tra m2.tra m2.trew", "m.tra", 2, "m2.trew would be overwritten"),
        ("m.tra m.trew m.trans.rew", "m.tra", 0, "m.trans.rew would be taken for a part"),
        ("m.tra m.trew m1.trew", "m.tra", 2, "m1.trew would be overwritten"),
        ("m.tra m.tra.gz m.lab", "m.tra", 0, "m.lab would be overwritten"),
        ("m.tra m.lab m.srew", "m.tra.gz", 0, "m.srew would be taken for a part"),
        ("m.tra m.lab", "m.tra.gz", 1, "m.trew.gz would be taken for that of m.tra"),
    ],
)
def test_nothing_is_written_if_another_file_is_in_the_way(tmp_path, present, output, count, words):
    put(tmp_path, present)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=words):
        save_model(step(REWARDS[count]), tmp_path / output)
    assert contents(tmp_path) == before


def test_a_numbered_neighbour_gets_no_reward_file(tmp_path):
    put(tmp_path, "m2.tra")
    with pytest.raises(InputError, match=r"m2\.trew would be taken for that of m2\.tra"):
        save_model(step(REWARDS[2]), tmp_path / "m.tra")
    assert list(contents(tmp_path)) == ["m2.tra"]


def test_a_packed_copy_and_its_original_each_keep_their_own_files(tmp_path):
    put(tmp_path, "m.tra m.lab m.trew")
    convert(tmp_path / "m.tra", tmp_path / "m.tra.gz")
    save_model(step({"cost": 7}), tmp_path / "m.tra.gz")
    assert_reads_as(tmp_path / "m.tra.gz", {"cost": 7})
    assert rewards_of(load_model(tmp_path / "m.tra")) == {"": {("0", "0"): 5}}
    with pytest.raises(InputError, match=r"m\.trew would be taken"):
        save_model(step({}), tmp_path / "m.tra.gz")


def test_a_file_of_the_input_is_never_replaced(tmp_path):
    put(tmp_path, "m.tra m.lab input.tra")
    (tmp_path / "input.lab").symlink_to("m.lab")
    with pytest.raises(InputError, match=r"m\.lab, which is an input"):
        convert(tmp_path / "input.tra", tmp_path / "m.tra")


def test_a_failure_leaves_the_older_model_whole(tmp_path, monkeypatch):
    put(tmp_path, "m.tra m.lab m.srew")
    before = contents(tmp_path)

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("ltlcert.formats.explicit.rew.exact_text", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_model(step({"cost": 7}), tmp_path / "m.tra")
    assert contents(tmp_path) == before


def test_recover_refuses_before_it_asks_and_replaces_an_older_model_whole(tmp_path):
    put(tmp_path, "m.trew")
    model, terms = step({}), {"trials": 2, "delta": 0, "output": tmp_path / "m.tra"}
    with pytest.raises(InputError, match=r"m\.trew"):
        ltlcert.recover(model, model, out=tmp_path / "journal", **terms)
    assert list(contents(tmp_path)) == ["m.trew"]
    put(tmp_path, "m.tra")
    ltlcert.recover(model, model, **terms)
    assert_reads_as(tmp_path / "m.tra", {})


def test_a_reward_with_only_one_file_hides_no_later_one(tmp_path):
    put(tmp_path, "m.tra m.lab m1.srew m2.srew m2.trew")
    assert rewards_of(load_model(tmp_path / "m.tra")) == {"1": {("0", "0"): 5}, "2": {("0", "0"): 5 + 5}}


def test_the_files_that_go_with_the_older_model_are_named(tmp_path):
    put(tmp_path, "m.tra m.lab m.sta m.trew")
    with pytest.warns(ltlcert.LtlcertWarning, match=r"m\.sta, m\.trew, now removed"):
        save_model(step({}), tmp_path / "m.tra")
