"""The readers of .npy, .npz and .umb, and the index of a .umb file that is written."""

import gzip
import io
import json
import re
import struct
import tarfile
from fractions import Fraction as F

import numpy as np
import pytest

from ltlcert.base.errors import InputError, LtlcertWarning
from ltlcert.formats.models import load_model, save_model
from ltlcert.model.sources.table import model_from_table
from tests.formats.support import assert_sound, labels_of, rewards_of, table_of

P = np.array([[[1 / 3, 2 / 3], [1, 0]], [[0, 1], [0.1, 0.9]]])
TABLE = {
    "0": {"0": {"0": F(1, 3), "1": F(2, 3)}, "1": {"0": 1}},
    "1": {"0": {"1": 1}, "1": {"0": F(1, 10), "1": F(9, 10)}},
}


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def npz(*arrays, **named):
    stream = io.BytesIO()
    np.savez_compressed(stream, *arrays, **named)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.npy", npy(P)),
        ("m.npy", npy(np.asfortranarray(P))),
        ("m.npy", npy(P.astype(">f8"))),
        ("m.npz", npz(P)),
        ("m.npz", npz(R=np.zeros(3), P=P)),
    ],
    ids=["plain", "fortran", "big-endian", "one array", "with rewards"],
)
def test_arrays(load, name, content):
    with pytest.warns(LtlcertWarning, match="cube.*pymdptoolbox"):
        model = load(name, content)
    assert_sound(model)
    assert table_of(model) == TABLE


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_the_order_of_the_axes_can_be_given(load, layout):
    assert table_of(load("m.npy", npy(layout(P)), {"order": "state, action, next"})) == TABLE
    assert table_of(load("m.npy", npy(layout(P.transpose(1, 0, 2))), {"order": "action,state,next"})) == TABLE
    three = table_of(load("m.npy", npy(layout([P[:, 0], P[:, 1], P[:, 0]])), {"order": "action,state,next"}))
    assert three == {state: offers | {"2": offers["0"]} for state, offers in TABLE.items()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_rows_that_sum_to_one_within_the_rounding_of_their_type_need_no_warning(load, kind):
    weights = np.random.default_rng(0).random((20, 3, 20)).astype(kind)
    assert_sound(load("m.npy", npy(weights / weights.sum(axis=2, keepdims=True))))


def test_a_matrix_is_a_chain(load):
    assert table_of(load("m.npy", npy(np.array([[0, 1], [0, 1]])))) == {"0": {"0": {"1": 1}}, "1": {"0": {"1": 1}}}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("m.npy", npy(P.astype(object)), "unpickled"),
        ("m.npz", npz(P=P, states=np.array([{}, {}])), "unpickled"),
        ("m.npy", npy(P)[:-8], "cut short"),
        ("m.npy", npy(P) + npy(P), "goes on"),
        ("m.npy", npy(np.ones((3, 2, 2)) / 2), "transpose(1, 0, 2)"),
        ("m.npy", npy(P * [[[1], [0]], [[1], [1]]]), 'state "0", action "1": the probabilities sum to 0'),
        ("m.npy", npy(P * np.nan), "not a finite number"),
        ("m.npy", npy(P + 0j), "complex"),
        ("m.npy", npy(np.zeros((0, 1, 0))), "no states"),
        ("m.npy", b"1,2,3", "not a NumPy array"),
        ("m.npz", npz(P, P), 'one named "P"'),
        ("m.npz", npz(P)[:-30], "not a whole"),
        ("m.npz", npz(P=P, states=["a", "a"]), "repeats a name"),
        ("m.npz", npz(P=P, initial=2), "from 0 to 1"),
        ("m.npz", npz(P=P, offered=np.eye(2, dtype=bool)), "every row that is not zero"),
    ],
    ids=range(15),
)
def test_array_mistakes_are_named(refusal, name, content, words):
    assert words in refusal(name, content)


def words_of(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def umb(system=(), files=(), **changed):
    """The model of TABLE, packed by hand. A file that is None is left out."""
    counts = {"#players": 1, "#states": 2, "#initial-states": 1, "#choices": 4, "#branches": 6, "time": "discrete"}
    counts |= {"branch-probability-type": {"type": "rational", "size": 128}, **dict(system)}
    aps = {"g": {"alias": "the goal", "applies-to": ["states"]}}
    members = {
        "index.json": json.dumps(
            {"format-version": 1, "transition-system": counts, "annotations": {"aps": aps}}
        ).encode(),
        "state-to-choices.bin": words_of(0, 2, 4),
        "choice-to-branches.bin": words_of(0, 2, 3, 4, 6),
        "branch-to-target.bin": words_of(0, 1, 0, 1, 0, 1),
        "branch-to-probability.bin": words_of(1, 3, 2, 3, 1, 1, 1, 1, 1, 10, 9, 10),
        "state-is-initial.bin": words_of(0b10),
        "annotations/aps/g/states/values.bin": words_of(0b01),
    } | {name.replace("_", "-") + ".bin": content for name, content in changed.items()}
    members = {name: content for name, content in (members | dict(files)).items() if content is not None}
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


DOUBLES = {"branch-probability-type": {"type": "double", "size": 64}}


@pytest.mark.parametrize("content", [umb(), umb(DOUBLES, branch_to_probability=P[P > 0].tobytes())], ids=range(2))
def test_umb(load, content):
    model = load("m.umb", content)
    assert_sound(model)
    assert table_of(model) == TABLE and model.initial == 1
    assert labels_of(model) == {"init": {"1"}, "the goal": {"0"}}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (umb({"#states": 10**12}), "50 million"),
        (umb({"#branches": 10**12, "#choices": 10**12}), "declares 8,000,000,000,000 bytes"),
        (umb({"#states": "2"}), '"#states"'),
        (umb({"#initial-states": 2}), "declares 2 initial states"),
        (umb({"#players": 2}), "not a game"),
        (umb({"time": "stochastic"}), "discrete"),
        (umb(state_to_choices=words_of(0, 4, 4)), "every state needs a choice"),
        (umb(choice_to_branches=words_of(0, 3, 2, 4, 6)), "must rise"),
        (umb(branch_to_target=words_of(0, 1, 0, 1, 0, 2**32 + 1)), "the successor 4294967297"),
        (umb(branch_to_probability=words_of(*[1, 3] * 6)), "sum to 2/3"),
        (umb(branch_to_probability=words_of(*[1, 0] * 6)), "denominator 0"),
        (umb()[:-5], "cut short"),
        (b"text", "not a whole UMB archive"),
    ],
    ids=range(13),
)
def test_umb_mistakes_are_named(refusal, content, words):
    assert words in refusal("m.umb", content)


def test_umb_action_numbers_without_strings(load):
    content = umb({"#choice-actions": 3}, {"actions/choices/values.bin": struct.pack("<4I", 2, 0, 0, 1)})
    assert [list(offers) for offers in table_of(load("m.umb", content)).values()] == [["2", "0"], ["0", "1"]]


def test_a_umb_label_without_values_holds_nowhere(load):
    assert labels_of(load("m.umb", umb(files={"annotations/aps/g/states/values.bin": None})))["the goal"] == set()


def test_a_umb_archive_that_ends_between_two_files_is_refused(refusal):
    whole = gzip.decompress(umb())
    assert "not a whole UMB archive" in refusal("m.umb", whole[: whole.index(b"annotations/aps/g/states")])


NAMES = ["Goal", "goal", "GOAL", "a.b", "a+b", "my fuel", "é", "日本", "../x", "Default", "x" * 150, "X" * 150]


def saved_index(model, path):
    save_model(model, path)
    with tarfile.open(path) as archive:
        assert all(re.fullmatch(r"[0-9a-z_/-]+\.(bin|json)", name) for name in archive.getnames())
        return json.load(archive.extractfile("index.json"))


def test_umb_has_the_identifiers_of_its_specification_and_names_as_aliases(tmp_path):
    table = {str(state): {"0": {str(state): 1}} for state in range(len(NAMES))}
    labels = {name: {str(state)} for state, name in enumerate(NAMES)}
    amounts = {name: amount for amount, name in enumerate([*NAMES, ""], 1)}
    model = model_from_table(table, labels=labels, rewards={name: {"0": amount} for name, amount in amounts.items()})
    annotations = saved_index(model, tmp_path / "m.umb")["annotations"]
    assert all(re.fullmatch("[0-9a-z_-]+", key) for group in annotations.values() for key in group)
    back = load_model(tmp_path / "m.umb")
    assert labels_of(back) == labels | {"init": {"0"}}
    assert rewards_of(back) == {name: {("0", "0"): amount} for name, amount in amounts.items()}
    built = pytest.importorskip("stormpy").build_model_from_umb(tmp_path / "m.umb")
    for state, name in enumerate(NAMES):
        assert list(built.labeling.get_states(name)) == [state]
        assert built.reward_models[name].state_rewards[0] == amounts[name]


def test_umb_with_a_capital_in_an_identifier_still_opens(load):
    with tarfile.open(fileobj=io.BytesIO(umb())) as archive:
        index = json.load(archive.extractfile("index.json"))
    index["annotations"]["aps"] = {"Goal": {"alias": "Goal", "applies-to": ["states"]}}
    files = {"index.json": json.dumps(index).encode(), "annotations/aps/Goal/states/values.bin": words_of(0b01)}
    assert labels_of(load("m.umb", umb(files=files)))["Goal"] == {"0"}


def test_umb_says_whether_the_variables_tell_the_states_apart(tmp_path):
    for second, is_unique in ((True, True), (False, False)):
        model = model_from_table(TABLE, variables={"x": {"0": -3, "1": -3}, "b": {"0": False, "1": second}})
        assert saved_index(model, tmp_path / "m.umb")["valuations"]["states"]["unique"] is is_unique


def test_an_unsigned_variable_does_not_wrap_around(tmp_path):
    np.savez(path := tmp_path / "m.npz", P=np.eye(1), variable_names=["x"], variables=np.array([[2**63]], np.uint64))
    with pytest.raises(InputError, match="64 bits"):
        load_model(path)
