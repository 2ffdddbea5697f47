"""What is written reads back the same, and a damaged file gives a sound model or our own error."""

import dataclasses
import os
import warnings
from contextlib import suppress

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from ltlcert.base.errors import LtlcertError, LtlcertWarning
from ltlcert.formats.logs.log import estimate_model, read_log
from ltlcert.formats.models import load_model, save_model
from ltlcert.model.rewards import reward_of
from models.generate import maze_text
from tests.formats.support import MODELS, assert_sound, labels_of, models, saved, table_of

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.base.errors.LtlcertWarning")
# For a longer hunt: FUZZ_EXAMPLES=5000 pytest tests/formats/test_round_trips.py
examples = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "40")))
CUTS = st.sampled_from([0, 1, 9, "the rest", *["as much"] * 4])
SPLICES = [
    *(bytes([letter]) for letter in b"\n\0\xff\"',;:-+0129 /[]{}#@eS|"),
    *(b"", b"99999999999999999999", b"1e-999999999", b"null", b"\r", b"state 0\n", b"action\n", b"\xff" * 8),
]


@pytest.mark.parametrize("name", ["m.json", "m.csv", "m.tsv", "m.npz", "m.json.xz", "m.csv.gz"])
@examples
@given(models())
def test_formats_with_names(tmp_path, name, made):
    model, table, labels = made
    save_model(model, tmp_path / name)
    back = load_model(tmp_path / name)
    if name == "m.npz" and "a\0" in {*table, *model.actions, *labels}:
        assert back.row_count == model.row_count
        return
    assert table_of(back) == table
    assert back.states[back.initial] == model.states[model.initial]
    assert labels_of(back) == ({} if "sv" in name else labels)


@pytest.mark.parametrize("name", ["m.drn", "m.drn.gz", "m.umb", "m.umb.xz", "storm.tra", "prism.tra.gz"])
@examples
@given(models())
def test_formats_with_numbers(tmp_path, name, made):
    model, table, labels = made
    save_model(model, tmp_path / name, dialect="prism" if "prism" in name else "storm")
    back = load_model(tmp_path / name)
    assert_sound(back)
    numbers = {state: str(index) for index, state in enumerate(table)}
    found = table_of(back)
    for state, offers in table.items():
        for row, read in zip(offers.values(), found[numbers[state]].values(), strict=True):
            wanted = {numbers[to]: p for to, p in row.items()}
            assert read == (pytest.approx(wanted, rel=1e-15) if ".tra" in name else wanted)
    assert back.initial == model.initial
    kept = [states & set(numbers.values()) for states in labels_of(back).values()]
    for label, states in labels.items():
        assert {numbers[state] for state in states} in kept or (label == "deadlock" and not states)


@examples
@given(models())
def test_a_plain_array_fills_gaps_with_the_first_action(tmp_path, made):
    model, table, _ = made
    save_model(model, tmp_path / "m.npy")
    for offers, read in zip(table.values(), table_of(load_model(tmp_path / "m.npy")).values(), strict=True):
        rows = [offers.get(action, next(iter(offers.values()))) for action in model.actions]
        assert list(read.values()) == [{str(list(table).index(to)): p for to, p in row.items()} for row in rows]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("m.csv", "labels or layout"),
        ("m.drn", "state names or layout"),
        ("m.tra", "state names, action names or layout"),
        ("m.npy", "state names, action names, labels or layout"),
        ("m.npz", "keep the layout"),
    ],
)
def test_what_is_lost_is_said(tmp_path, name, words):
    with pytest.warns(LtlcertWarning, match=words):
        save_model(load_model(MODELS / "keydoor.json"), tmp_path / name)


@pytest.mark.parametrize("name", ["m.json.gz", "m.umb", "m.npz"])
def test_no_clock_reaches_a_file(tmp_path, monkeypatch, name):
    contents = []
    for now in (1e9, 2e9):
        monkeypatch.setattr("time.time", lambda now=now: now)
        save_model(load_model(MODELS / "door.json"), tmp_path / name)
        contents.append((tmp_path / name).read_bytes())
    assert contents[0] == contents[1]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    door = load_model(MODELS / "door.json")
    door = dataclasses.replace(door, rewards={"fuel": reward_of(fmpq(row - 1, 2) for row in range(door.row_count))})
    for name in ("m.json", "m.csv", "m.drn", "m.drn.xz", "storm.tra", "prism.tra", "m.umb", "m.npy", "m.npz"):
        save_model(door, folder / name, dialect="prism" if "prism" in name else "storm")
    saved(folder, "thin.maze", maze_text(3))
    saved(folder, "block.maze", "success k: up 0.5\nslip: 0.1\nlabel key: k\n#S.\n.k#\n")
    saved(folder, "log.csv", 'state;action;next\na;"b";c\nc;b;a\n')
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *("m.json", "m.csv", "m.drn", "m.drn.xz", "m.umb", "m.npy", "m.npz", "thin.maze", "block.maze", "log.csv"),
        *("storm.tra", "storm.lab", "prism.tra", "prism.lab", "storm.trew", "prism.trew"),
    ],
)
@settings(max_examples=2 * examples.max_examples)
@given(st.data())
def test_damage(samples, name, data):
    path = samples / name
    original = path.read_bytes()
    damaged = bytearray(original)
    # A tar archive is mostly padding, and it breaks at once if anything shifts.
    spots = [at for at in range(len(original)) if any(original[max(0, at - 7) : at + 1])]
    places = st.sampled_from(spots)
    splices = st.sampled_from([*SPLICES, "byte", "copy"])
    for at, splice, cut in data.draw(
        st.lists(st.tuples(places, splices, CUTS), min_size=1, max_size=3), label="damage"
    ):
        if isinstance(splice, str):
            splice = bytes([data.draw(st.integers(0, 255))]) if splice == "byte" else original[data.draw(places) :][:20]
        damaged[at : at + {"as much": len(splice), "the rest": len(original)}.get(cut, cut)] = splice
    try:
        path.write_bytes(damaged)
        with suppress(LtlcertError):
            source = path.with_suffix(".tra") if path.suffix in (".lab", ".trew") else path
            assert_sound(estimate_model(read_log(path)) if name == "log.csv" else load_model(source))
    finally:
        path.write_bytes(original)


@pytest.mark.parametrize("name", ["m.json", "m.drn", "m.drn.xz", "prism.tra", "m.umb", "m.npy", "m.npz"])
def test_a_file_that_is_cut_short_never_passes_for_another_model(samples, tmp_path, name):
    whole, expected = (samples / name).read_bytes(), table_of(load_model(samples / name))
    saved(tmp_path, "prism.lab", (samples / "prism.lab").read_bytes())
    for length in range(0, len(whole), 1 + len(whole) // 400):
        with warnings.catch_warnings(action="error", category=LtlcertWarning), suppress(LtlcertError, LtlcertWarning):
            assert table_of(load_model(saved(tmp_path, name, whole[:length]))) == expected
