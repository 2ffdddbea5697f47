"""The parts from which the experiments are built."""

import dataclasses
import math
import random
from fractions import Fraction

import numpy as np
import pytest

import ltlcert
from examples.paper.audits import audit, error_of
from examples.paper.rates import LAWS, fit
from examples.paper.tasks import Task, perform
from examples.paper.worlds import nontrivial, random_walk, random_world


@pytest.fixture(scope="module")
def world():
    return random_world(random.Random(0))


def test_a_long_walk_sees_the_true_probabilities(world):
    counts = random_walk(world, 200_000, random.Random(0)).counts
    assert sum(sum(row.values()) for row in counts.values()) == 200_000
    for state, action, successor in nontrivial(world):
        visits = sum(counts[state, action].values())
        # Five standard deviations at the worst p.
        margin = 2.5 / math.sqrt(visits)
        assert abs(counts[state, action][successor] / visits - world.probability(state, action, successor)) < margin


def test_the_grid_agrees_with_a_fresh_audit_at_each_setting(world):
    log, transitions = random_walk(world, 2000, random.Random(0)), nontrivial(world)
    for (delta, n), cell in audit(world, log, transitions, ["0.02", "0.2", "0.1"], [5, 30]).items():
        certificate = ltlcert.certify(world, log, trials=n, delta=delta, transitions=transitions, controls=False)
        assert cell.pass_rate == float(certificate.share)
        assert cell.bounds.tolist() == [float(entry.bound) for entry in certificate.transitions if entry.bound]


def test_an_entry_beyond_its_bound_stops_the_run(world):
    (entry,) = ltlcert.certify(world, world, trials=9, delta=0, transitions=nontrivial(world)[:1]).transitions
    at_bound = dataclasses.replace(entry, estimate=entry.anchor + entry.bound)
    assert error_of(at_bound) == 1 / 20
    with pytest.raises(SystemExit, match="exceeds its bound"):
        error_of(dataclasses.replace(at_bound, estimate=at_bound.estimate + Fraction(1, 10**30)))


def test_a_fit_finds_the_law_that_made_the_data():
    trials = np.array([4, 16, 100])
    made = 2 / trials + 0.5, 3 / trials**0.5, 1 / trials**0.5 - 0.05
    found = [str(fit(law, trials, errors)) for law, errors in zip(LAWS, made, strict=True)]
    assert found == ["2.000/n + 0.5000", "3.000/√n", "1.000/√n − 0.0500"]


@pytest.fixture
def corridor(tmp_path):
    (tmp_path / "m.maze").write_text("S...\nsuccess: 1/2\nsuccess r0c1: 1/4\n")
    maze = ltlcert.load_model(tmp_path / "m.maze")
    rows = maze.to_json()["transitions"]
    counts = {
        (state, action): {successor: int(4 * Fraction(p)) for successor, p in row.items()}
        for state in rows
        for action, row in rows[state].items()
    }
    return maze, ltlcert.StepLog(counts, tuple(maze.states), tuple(maze.actions))


def test_an_agent_that_knows_the_corridor_walks_straight(corridor):
    run = perform(*corridor, Task(0, {"key": 3, "door": 2}), 20, "0.1")
    assert (run.success, run.assured, run.fewest_expected_steps) == (1, 1, 2 + 4 + 2 + 2)
    assert run.expected_steps == pytest.approx(10)
    assert run.route == ["r0c0", "r0c1", "r0c2", "r0c3", "r0c2"]


def test_an_agent_is_stuck_at_a_wall_that_it_never_tried(corridor):
    maze, log = corridor
    del log.counts["r0c1", "up"]
    run = perform(maze, log, Task(0, {"key": 3, "door": 2}), 20, "0.1")
    assert (run.success, run.expected_steps, run.route[-1]) == (0, math.inf, "r0c1")
