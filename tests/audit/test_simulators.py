import csv
import random
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest

import ltlcert
from ltlcert import InputError, certify, explore, model_from_table, read_log, verify_certificate

gymnasium = pytest.importorskip("gymnasium")

from tests.audit.simulators import Corridor, limited, mirrored  # noqa: E402

FILE = Path(__file__).with_name("simulators.py")
TERMS = {"trials": 4, "delta": "0.1"}


def corridor(length=3, p=F(7, 10)):
    names = [*map(str, range(length)), "end"]
    table = {name: {"0": {names[i + 1]: p, name: 1 - p}, "1": {"0": 1}} for i, name in enumerate(names[:-1])}
    return model_from_table(table | {"end": {"0": {"0": 1}, "1": {"0": 1}}})


def steps_of(log):
    return {(*row, successor) for row, seen in log.counts.items() for successor in seen}


def transitions_of(model):
    return {model.transition(row, successor) for row in range(model.row_count) for successor in model.successors(row)}


def test_a_log_has_the_worlds_transitions_and_the_same_bytes_for_a_seed(run_ltlcert, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        flags = ("--steps", 3000, "--output", f"{name}.csv", "--seed", seed, "--with", "length=2")
        assert run_ltlcert("explore", f"python:{FILE}:Corridor", *flags).stdout.startswith("wrote")
    first, same, other = ((tmp_path / f"{name}.csv").read_text() for name in "abc")
    assert first == same != other
    assert len(first.splitlines()) == 3001
    assert steps_of(read_log(tmp_path / "a.csv")) == transitions_of(corridor(2))


def test_wrappers_count_and_a_time_limit_is_no_transition():
    assert ("0", "1", "1") in steps_of(explore(mirrored, 200))
    expected = {(str(cell), *move) for cell in range(4) for move in (("0", str(cell + 1)), ("1", "0"))}
    assert steps_of(explore(limited, 2000)) == expected


def test_real_observations_need_a_key():
    with pytest.raises(InputError, match="--key"):
        explore("gym:CartPole-v1", 10)
    assert set(explore("gym:CartPole-v1", 500, key=f"{FILE}:leaning").states) == {"left", "right", "end"}
    for environment, words in (
        ("gym:Pendulum-v1", "Discrete"),
        ("gym:Blackjak-v1", "Blackjack"),
        (list, "no gymnasium.Env"),
    ):
        with pytest.raises(InputError, match=words):
            explore(environment, 10)
    with pytest.raises(InputError, match="end of an episode"):
        explore(Corridor, 10, key=lambda *_: "end")


def test_an_environment_that_breaks_loses_no_step(tmp_path):
    with pytest.raises(InputError, match="out of memory"):
        explore(Corridor(length=50, breaks_after=40), 100, tmp_path / "log.csv")
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 41


def test_blackjack_has_no_table_and_is_audited():
    log = explore("gym:Blackjack-v1", 30_000)
    # From a hard 20 only an ace does not bust.
    rows = [((f"(20, {card}, 0)", "1", "end")) for card in range(1, 11)]
    certificate = certify(
        log, log, transitions=rows, simulator="gym:Blackjack-v1", max_steps=30_000, trials=3, delta="0.2"
    )
    assert certificate.share == 1
    assert all(entry.anchor[0] < F(12, 13) < entry.anchor[1] for entry in certificate.transitions)


def test_the_simulator_is_driven_to_a_row_that_chance_never_reaches(tmp_path):
    """A random walk gets to cell 11 about once in 30,000 steps."""
    world, deep = corridor(12), [("11", "0", "end"), ("0", "0", "1")]
    flags = TERMS | {"simulator": Corridor(length=12), "transitions": deep, "out": tmp_path}
    short = certify(world, world, max_steps=40, **flags)
    assert short.counts["unknown"] == 2
    certificate = certify(world, world, max_steps=50_000, **flags)
    assert certificate.share == 1
    assert all(entry.anchor[0] < F(7, 10) < entry.anchor[1] for entry in certificate.transitions)
    steps = len((tmp_path / "steps.csv").read_text().splitlines())
    assert steps < 15_000
    assert verify_certificate(tmp_path, model=world, anchor=tmp_path / "steps.csv").verdict == "pass"
    assert certify(world, world, max_steps=50_000, **flags) == certificate
    assert len((tmp_path / "steps.csv").read_text().splitlines()) == steps


def test_no_step_counts_twice(tmp_path):
    world, flags = corridor(), TERMS | {"simulator": Corridor, "max_steps": 300, "out": tmp_path, "resume": True}
    log = explore(Corridor, 300, key=lambda _, cell: cell)
    certify(world, world, anchor=log, **flags)
    grown = read_log(tmp_path / "steps.csv")
    assert sum(sum(seen.values()) for seen in grown.counts.values()) == 600
    with pytest.raises(InputError, match="would replace this file"):
        certify(world, world, anchor=tmp_path / "steps.csv", **flags)
    with pytest.warns(ltlcert.LtlcertWarning, match="another log"):
        again = certify(world, world, anchor=grown, **flags)
    assert sum(entry.hits for entry in again.transitions) == 900


def test_a_log_as_the_model_grows_with_its_anchors(tmp_path):
    short = explore(Corridor(length=5), 12)
    assert "end" not in short.states
    certificate = certify(short, corridor(5), simulator=Corridor(length=5), out=tmp_path, **TERMS)
    model = ltlcert.load_model(tmp_path / "model.json")
    assert all(
        entry.anchor[0] <= model.probability(*entry.transition) <= entry.anchor[1] for entry in certificate.transitions
    )
    assert (
        {entry.transition for entry in certificate.transitions} == transitions_of(model) == transitions_of(corridor(5))
    )
    assert certificate.share == 1
    assert verify_certificate(certificate, model=tmp_path / "steps.csv").verdict == "pass"


@pytest.mark.parametrize("columns", [[], ["terminated"]])
def test_the_grown_log_keeps_its_starts(tmp_path, columns):
    log = tmp_path / "log.csv"
    rows = ["0,0,1,0", "1,0,2,0", "2,0,0,1", "1,1,0,0", "0,0,1,0", "1,0,1,0", "1,0,2,0", "2,1,0,0", "0,1,0,0"]
    log.write_text("\n".join([",".join(["state,action,next", *columns, "note"]), *rows]))
    certificate = certify(
        log, str, simulator=Corridor, max_steps=50, max_queries=0, reset=True, out=tmp_path / "out", **TERMS
    )
    assert certificate.initial_states == 2
    assert verify_certificate(certificate, model=tmp_path / "out/steps.csv").verdict == "pass"


def test_a_simulator_of_another_world_is_refused():
    log = explore(Corridor(p=0.9), 600)
    with pytest.raises(InputError, match="not the same world"):
        certify(log, log, simulator=Corridor(p=0.2), trials=20, delta="0.1")


def test_a_table_takes_a_simulators_and_an_explored_logs_endings():
    lake = ltlcert.load_model("gym:FrozenLake-v1")
    flags = {"trials": 3, "delta": "0.2", "restart": True}
    for source in (
        {"simulator": "gym:FrozenLake-v1", "max_steps": 20_000},
        {"anchor": explore("gym:FrozenLake-v1", 20_000)},
    ):
        entries = certify(lake, lake, **flags, **source).transitions
        assert all(
            entry.anchor[0] <= lake.restarting().probability(*entry.transition) <= entry.anchor[1] for entry in entries
        )
        assert any(entry.next == "5" and entry.verdict == "pass" for entry in entries)


def episodes(path, columns):
    """Two rooms that do not connect. `go` ends an episode half the time, in what looks like the same room."""
    rng, rows = random.Random(0), []
    for episode in range(1500):
        room = rng.choice(("blue", "red"))
        for time in range(3):
            action = rng.choice(("go", "stay"))
            ends = action == "go" and rng.random() < 0.5
            marks = {
                "terminated": ends,
                "truncated": time == 2,
                "done": int(ends or (time == 2 and "truncated" in columns)),
            }
            rows.append([room, action, room, *((marks | {"episode": episode})[column] for column in columns)])
            if ends:
                break
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([["state", "action", "next", *columns], *rows])
    return path


@pytest.mark.parametrize("columns", [["terminated"], ["terminated", "truncated", "episode"], ["done"]])
def test_reset_reads_the_episodes_of_a_log_from_elsewhere(tmp_path, columns):
    log = episodes(tmp_path / "log.csv", columns)
    with pytest.warns(ltlcert.LtlcertWarning, match=f'"{columns[0]}" is ignored.*--reset'):
        assert "from the start" in certify(log, f"planner:{log}", **TERMS).transitions[-1].reason
    certificate = certify(log, f"planner:{log}", reset=True, trials=2, delta="0.2", out=tmp_path / "out")
    assert certificate.share == 1
    rooms = ("blue", "red")
    halves = {(room, "go", to) for room in rooms for to in (room, "end")} | {
        ("end", x, room) for x in ("go", "stay") for room in rooms
    }
    assert {
        entry.transition for entry in certificate.transitions if entry.anchor[0] < F(1, 2) < entry.anchor[1]
    } == halves
    assert verify_certificate(certificate, model=log).verdict == "pass"
    assert verify_certificate(certificate, model=tmp_path / "out/model.json", anchor=log).verdict == "pass"


def test_a_time_limit_in_done_is_no_ending(tmp_path):
    log = episodes(tmp_path / "log.csv", ["done", "truncated"])
    assert ("red", "stay", "end") not in {
        entry.transition for entry in certify(log, f"planner:{log}", reset=True, **TERMS).transitions
    }


def test_episodes_that_cannot_be_told_are_an_error_only_for_reset(tmp_path):
    (tmp_path / "log.csv").write_text("state,action,next,done\na,x,b,WAHR\nb,x,a,FALSCH\n")
    (tmp_path / "mixed.csv").write_text("state,action,next,done\na,x,b,0\nc,x,d,0\ne,x,f,1\n")
    for name, words in (("log.csv", r'log.csv:2: "WAHR"'), ("mixed.csv", "not in the order played")):
        assert certify(tmp_path / name, str, **TERMS).share == 0
        with pytest.raises(InputError, match=words):
            certify(tmp_path / name, str, reset=True, **TERMS)


def test_the_simulator_never_repeats_the_draws_of_a_log(tmp_path):
    seeds = []

    class Watched(Corridor):
        def reset(self, *, seed=None, options=None):
            seeds.extend([] if seed is None else [seed])
            return super().reset(seed=seed)

    log = explore(Watched, 60)
    for steps in (20, 40):
        certify(
            corridor(), corridor(), anchor=log, simulator=Watched, max_steps=steps, out=tmp_path, resume=True, **TERMS
        )
    assert len(set(seeds)) == len(seeds) == 3


class Shortcut(Corridor):
    """A third action, which goes back too."""

    action_space = gymnasium.spaces.Discrete(3)


@pytest.mark.parametrize("samples", [None, 400])
def test_the_agent_is_asked_again_when_a_grown_log_offers_more_actions(tmp_path, samples):
    offers = []

    def agent(request):
        offers.append(len(request["actions"]))
        return (
            "2" if "2" in request["actions"] else request["probe"]["action" if request["probe"]["r"] > 2 else "other"]
        )

    short = explore(Corridor, 40)
    flags = {
        "transitions": [("0", "0", "1")],
        "samples": samples,
        "recheck": 0,
        "out": tmp_path,
        "resume": True,
        **TERMS,
    }
    (entry,) = certify(short, agent, simulator=Shortcut, **flags).transitions
    assert set(offers) == {2, 3}
    assert (entry.actions, entry.verdict) == (("0", "1", "2"), "fail")
    offers.clear()
    assert certify(short, agent, simulator=Shortcut, **flags).transitions == (entry,)
    assert not offers


@pytest.mark.parametrize("kind", [np.int64, np.float32])
def test_a_graph_names_a_state_or_asks_for_a_key(kind):
    class Graphs(Corridor):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return self.step(1)[0], {}

        def step(self, action):
            nodes = np.array([0.5 + action], kind)
            return gymnasium.spaces.GraphInstance(nodes, None, None), 0, False, False, {}

    if kind is np.int64:
        assert set(explore(Graphs, 20).states) == {"((0,), None, None)", "((1,), None, None)"}
    else:
        with pytest.raises(InputError, match="--key"):
            explore(Graphs, 20)


def test_a_log_that_was_cut_short_replaces_no_other(tmp_path):
    explore(Corridor, 100, tmp_path / "log.csv")
    whole = (tmp_path / "log.csv").read_text()
    with pytest.raises(InputError, match="out of memory"):
        explore(Corridor(length=50, breaks_after=5), 100, tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text() == whole
    assert len((tmp_path / "partial-1.log.csv").read_text().splitlines()) == 6


@pytest.mark.parametrize(("name", "mode"), [("steps.csv", "a"), ("journal.steps.jsonl", "w")])
def test_a_second_audit_replaces_no_file_of_the_users(tmp_path, name, mode):
    world, flags = corridor(), TERMS | {"simulator": Corridor, "max_steps": 300, "out": tmp_path}
    certify(world, world, **flags)
    with (tmp_path / name).open(mode) as file:
        file.write("0,1,0,\n")
    mine = (tmp_path / name).read_text()
    with pytest.raises(InputError, match=name):
        certify(world, world, **flags)
    assert (tmp_path / name).read_text() == mine
