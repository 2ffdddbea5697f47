"""The inputs of `benchmarks.everything` at one size, each made when it is first needed."""

import math
import random
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import ltlcert as api
from benchmarks.worlds import NativeModel, lake

REACH = "Eventually [goal]"
# To reach the goal before a trap, which is still a risk where traps lead back to the start.
CROSS = "<Eventually [goal or trap], [goal]>"
MOVE = ("c1_0", "right", "c2_0")
_TRIAL = "<Eventually [S = c1_0, A = right], Next [S {} c2_0]>".format
COUNT = f"exactly {{}} of 10 ({_TRIAL('=')} else {_TRIAL('!=')})".format
PROBE = "<[A = right], {}> | <[A = down], {}>".format
FAMILY = [PROBE(COUNT(r), COUNT(r + 1)) for r in range(10)]


class Inputs:
    """A slippery lake with traps, of about `size` states, and what is made from it."""

    def __init__(self, size: int, folder: Path) -> None:
        self.size, self.side, self.folder = size, round(math.sqrt(size)), folder / str(size)
        self.folder.mkdir()

    def _lake(self, seed: int, slip: Fraction = Fraction(1, 10)) -> NativeModel:
        table = lake(self.side, seed, slip=slip)
        cells = {name: tuple(map(int, name[1:].split("_"))) for name in table["transitions"]}
        variables = {axis: {name: cell[i] for name, cell in cells.items()} for i, axis in enumerate("xy")}
        fuel = {name: {"up": 1, "right": 2, "down": 3, "left": 4} for name in cells}
        return table | {"layout": cells, "variables": variables, "rewards": {"fuel": fuel}}

    @cached_property
    def table(self) -> NativeModel:
        return self._lake(seed=7)

    @cached_property
    def lake(self) -> api.Model:
        return api.model_from_table(**self.table)

    @cached_property
    def mistaken(self) -> api.Model:
        """The lake with its traps elsewhere."""
        return api.model_from_table(**self._lake(seed=8))

    @cached_property
    def world(self) -> api.Model:
        """The lake in which traps and the goal lead back to the start, so that every move can be probed."""
        return self.lake.restarting()

    @cached_property
    def belief(self) -> api.Model:
        """The world, a little more slippery, and with another cell in a hundred taken for a trap."""
        slippery, rng = api.model_from_table(**self._lake(seed=7, slip=Fraction(21, 200))), random.Random(0)
        feared = rng.sample(range(3 * self.side, slippery.state_count - 3 * self.side), self.size // 100)
        one = slippery.entries(slippery.row_count - 1)[0][1]
        return slippery.with_rows({row: {s: one} for s in feared for row in slippery.rows(s)}).restarting()

    @cached_property
    def log(self) -> Path:
        """Twenty steps for each state, from rows drawn at random."""
        rng, rows = random.Random(0), self.table["transitions"]
        lines = ["state,action,next"]
        for state in rng.choices(list(rows), k=20 * self.size):
            action, row = rng.choice(list(rows[state].items()))
            lines.append(f"{state},{action},{rng.choices(list(row), list(map(float, row.values())))[0]}")
        return self.made("log.csv", lambda path: path.write_text("\n".join(lines)))

    @cached_property
    def learnt(self) -> api.StepLog:
        return api.read_log(self.log)

    @cached_property
    def policy(self) -> api.Policy:
        return api.optimal_policy(self.lake, REACH, options=api.Options(engine="sound"))

    @cached_property
    def history(self) -> list[str]:
        """`size` steps of the policy in the world."""
        rng, controller, history = random.Random(0), self.policy.controller(self.world), ["c0_0"]
        for _ in range(self.size):
            action = controller.act(history[-1])
            history += [action, rng.choice(self.world.possible(history[-1], action))]
        return history

    @cached_property
    def kept(self) -> Path:
        """The folder of a check, with its policy."""
        sound = api.Options(engine="sound")
        return self.made("kept", lambda path: api.check(self.goals(f"max {REACH}"), options=sound, out=path))

    @cached_property
    def certificate(self) -> api.Certificate:
        return api.load_certificate(self.audit("belief"))

    @cached_property
    def recovery(self) -> api.Recovery:
        return api.recover(self.world, self.belief, trials=20, delta=0)

    @cached_property
    def graph(self) -> Any:
        return self.lake.to_networkx()

    def audit(self, agent: str) -> Path:
        terms: dict[str, Any] = {"trials": 20, "delta": "0.1"}
        return self.made(
            f"{agent}-audit", lambda path: api.certify(self.world, getattr(self, agent), **terms, out=path)
        )

    def file(self, name: str) -> Path:
        """One of the models above in a format, such as "lake.drn"."""
        return self.made(name, lambda path: api.save_model(getattr(self, name.partition(".")[0]), path))

    def goals(self, check: str, model: str = "lake") -> Path:
        family = f"family probe(r in 0..9) = {PROBE(COUNT('r'), COUNT('r + 1'))}"
        path = self.folder / "job.goals"
        path.write_text(f'model "{self.file(f"{model}.json").name}" {family} check {check}')
        return path

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (path := self.folder / name).exists():
            make(path)
        return path
