"""The cost and accuracy of `recover --values`, and the Markov test's false alarms: python -m benchmarks.values"""

import bisect
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy import sparse

import ltlcert
from benchmarks import measure
from ltlcert.base.arrays import Floats
from ltlcert.formats.logs.log import log_of

DISCOUNT = 0.95
SMALL_LAKE = "SFFFF FHFFF FFFHF HFFFF FFFFG"


def matrix_of(model: ltlcert.Model) -> Any:
    return sparse.csr_array((model.chances, model.target, model.first_entry), (model.row_count, model.state_count))


def error_of(belief: ltlcert.Model, model: ltlcert.Model) -> Floats:
    """The largest error in each row."""
    return abs(matrix_of(belief) - matrix_of(model)).max(axis=1).toarray()


def exact_values(model: ltlcert.Model) -> Floats:
    count, chances = model.state_count, matrix_of(model)
    goals, best = np.eye(count, dtype=np.bool_), np.zeros((count, count))
    while True:
        q = (chances @ np.where(goals, 1, DISCOUNT * best)).reshape(count, -1, count)
        best, before = q.max(axis=1), best
        if np.abs(best - before).max() < 1e-13:
            return q.transpose(2, 0, 1)


def hindsight_values(model: ltlcert.Model, stages: list[int], seed: int) -> list[Floats]:
    """The table after each number of steps. Play is random, and every step updates every goal."""
    generator, count, actions = np.random.default_rng(seed), model.state_count, len(model.actions)
    cumulative, ends = matrix_of(model).toarray().cumsum(axis=1), model.absorbing()
    q, visits, state, tables = np.zeros((count, actions, count)), np.zeros((count, actions)), model.initial, []
    draws = zip(generator.integers(actions, size=stages[-1]), generator.random(stages[-1]), strict=True)
    for step, (action, draw) in enumerate(draws, 1):
        successor = int(cumulative[state * actions + action].searchsorted(draw))
        backup = DISCOUNT * q[successor].max(axis=0)
        backup[successor] = 1
        visits[state, action] += 1
        q[state, action] += (backup - q[state, action]) / visits[state, action] ** 0.8
        state = model.initial if ends[successor] else successor
        if step in stages:
            tables.append(q.transpose(2, 0, 1).copy())
    return tables


def speed(folder: Path) -> bool:
    table = measure.Table("world", "successors", "goals × rows", "time", "largest error", "target")
    lakes = {size: {"desc": " ".join(generate_random_map(size, 0.9, seed=size))} for size in (20, 30)}
    worlds: list[tuple[str, str, dict[str, Any], list[str]]] = [
        ("5×5 lake", "gym:FrozenLake-v1", {"desc": SMALL_LAKE}, ["given", "all"]),
        ("Taxi", "gym:Taxi-v4", {}, ["given", "all"]),
        ("20×20 lake", "gym:FrozenLake-v1", lakes[20], ["all"]),
        ("30×30 lake", "gym:FrozenLake-v1", lakes[30], ["given"]),
    ]
    for name, source, options, choices in worlds:
        model = ltlcert.load_model(source, options)
        ltlcert.save_model(model, folder / "model.json")
        np.savez(folder / "q.npz", q=exact_values(model))
        for successors in choices:
            flags = "--values", folder / "q.npz", "--discount", DISCOUNT, "--successors", successors
            run = measure.ltlcert("recover", folder / "model.json", *flags, "--output", folder / "b.json", repeats=1)
            error, most = (
                error_of(ltlcert.load_model(folder / "b.json"), model).max(),
                5 if successors == "given" else 15,
            )
            size, met = (
                f"{model.state_count} × {model.row_count:,}",
                not run.code and error < 1e-6 and run.seconds < most,
            )
            table.row(name, successors, size, run, f"{error:.1g}", f"{most} s, 1e-6", met=bool(met))
    return table.missed


def learning() -> bool:
    lake, stages = ltlcert.load_model("gym:FrozenLake-v1", {"desc": SMALL_LAKE}), [10**4, 10**5, 10**6]
    played = ~lake.absorbing()[lake.row_state]
    named = [lake.transition(row, to) for row in np.flatnonzero(played).tolist() for to in lake.successors(row)]

    def passes(agent: Any) -> int:
        certificate = ltlcert.certify(lake, agent, trials=20, delta=0.2, restart=True, transitions=named)
        return sum(entry.verdict == "pass" for entry in certificate.transitions)

    errors = "median error", "largest error", "median residual"
    table = measure.Table("steps", *errors, "rows determined", f"its planner passes, of {len(named)}", "the learner")
    for steps, q in zip(stages, hindsight_values(lake, stages, 0), strict=True):
        recovery = ltlcert.recover(lake, values=q, discount=DISCOUNT)
        error = error_of(recovery.model, lake)[played]
        rows = [row for row, is_played in zip(recovery.rows, played, strict=True) if is_played]
        residual = np.median([row.residual for row in rows if row.residual is not None])
        figures = (f"{figure:.2g}" for figure in (np.median(error), error.max(), residual))
        determined = f"{sum(row.determined for row in rows)} of {len(rows)}"
        greedy = q[-1].argmax(axis=1)
        planned, asked = passes(recovery.model), passes(lambda request, x=greedy: str(x[int(request["history"][-1])]))
        table.row(f"{steps:,}", *figures, determined, planned, asked, met=planned > asked)
    return table.missed


def false_alarms() -> bool:
    """Seeded logs of random Markov worlds, played by a policy with memory."""
    accused = 0
    for seed in range(1000):
        generator, count = np.random.default_rng(seed), 2 + seed % 9 if seed % 4 else 200
        cumulative = generator.dirichlet(np.full(count, min(0.3, 3 / count)), (count, 2)).cumsum(axis=2).tolist()
        state, action, steps = 0, 0, []
        for draw, whim in generator.random((5000, 2)).tolist():
            successor = bisect.bisect(cumulative[state][action][:-1], draw)
            steps.append((str(state), str(action), str(successor)))
            state, action = successor, (action + (successor > state) + (whim < 0.1)) % 2
        accused += bool(log_of(steps).markov.failures)
    table = measure.Table("Markov logs of 5,000 steps", "accused")
    table.row("1,000", accused, met=not accused)
    return table.missed


if __name__ == "__main__":
    warnings.simplefilter("ignore", ltlcert.LtlcertWarning)
    with tempfile.TemporaryDirectory() as scratch:
        missed = speed(Path(scratch))
    print()
    missed |= learning()
    print()
    sys.exit(false_alarms() or missed)
