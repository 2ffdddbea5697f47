"""Grid worlds with probes, written twice: as a model and a goal file, and as a counter model for Storm."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

MOVES = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0), "stay": (0, 0)}
SUCCESS = {"up": Fraction(3, 5), "down": Fraction(7, 10), "left": Fraction(9, 10), "right": Fraction(12, 25)}
SLIP = Fraction(1, 20)

# s is the middle cell, t its right neighbour, u its upper one, and v the one above t.
TRIALS = {
    "one step": ("<Eventually [S = s, A = right], Next [S = t]>", "<Eventually [S = s, A = right], Next [S != t]>"),
    "several steps": (
        "<Eventually [S = s, A = right], Next [S = t, A = up], Next [S = v]>",
        "<Eventually [S = s, A = right], Next [S != t] | <Next [S = t, A = up], Next [S != v]>>",
    ),
    "a disjunction": (
        "<Eventually [S = s, A in {right, up}], Next [S = t]> | <Eventually [S = s, A in {right, up}], Next [S = u]>",
        "<Eventually [S = s, A in {right, up}], Next [S not in {t, u}]>",
    ),
}


@dataclass(frozen=True)
class Grid:
    """A move succeeds or leaves the agent in place. On a slippery grid it may go any way, and some cells are traps."""

    size: int
    is_slippery: bool = False
    trials: int = 100
    trial: str = "one step"
    counts: tuple[str, str] = ("exactly", "exactly")

    def outcomes(self, action: str) -> list[tuple[Fraction, tuple[int, int]]]:
        if self.is_slippery:
            return [(1 - 4 * SLIP if move == action else SLIP, step) for move, step in MOVES.items()]
        success = SUCCESS.get(action, Fraction(1))
        return [(success, MOVES[action])] + [(1 - success, (0, 0))] * (success < 1)

    def write_goals(self, folder: Path, subject: str = "check max probe") -> Path:
        last, middle = self.size - 1, self.size // 2
        transitions: dict[str, dict[str, dict[str, str]]] = {}
        for x, y in ((x, y) for x in range(self.size) for y in range(self.size)):
            is_trap = self.is_slippery and (7 * x + 11 * y) % 29 == 5
            transitions[f"x{x}y{y}"] = rows = {}
            for action in MOVES:
                row: dict[str, Fraction] = {}
                for chance, (right, down) in [(Fraction(1), (0, 0))] if is_trap else self.outcomes(action):
                    name = f"x{min(max(x + right, 0), last)}y{min(max(y + down, 0), last)}"
                    row[name] = row.get(name, 0) + chance
                rows[action] = {name: str(chance) for name, chance in row.items()}
        (folder / "grid.json").write_text(json.dumps({"transitions": transitions}))
        cells = {"s": (0, 0), "t": (1, 0), "u": (0, -1), "v": (1, -1)}
        lines = [
            'model "grid.json"',
            f"const n = {self.trials}",
            *(f"const {name} = x{middle + x}y{middle + y}" for name, (x, y) in cells.items()),
            "goal hit = {}\ngoal miss = {}".format(*TRIALS[self.trial]),
            f"family probe(r in 0..n-1) = <[A = right], {self.counts[0]} r of n (hit else miss)>",
            f"    | <[A = down], {self.counts[1]} r + 1 of n (hit else miss)>",
            subject,
        ]
        (folder / "grid.goals").write_text("\n".join(lines))
        return folder / "grid.goals"

    def write_counter_model(self, folder: Path, r: int, places: Mapping[str, tuple[int, int]] | None = None) -> Path:
        """Member r. `h` and `m` count the hits and misses to come, and `phase` says what the next step decides.

        `places` become labels for a formula, and play then goes on freely after the last trial.
        """
        n, last, middle = self.trials, self.size - 1, self.size // 2
        probing = ("right", "up") if self.trial == "a disjunction" else ("right",)
        commands = []

        def add(guard: str, action: str, update: dict[tuple[int, int], str], otherwise: str) -> None:
            branches = (
                f"{float(chance)} : (x'=min(max(x+({right}),0),{last})) & (y'=min(max(y+({down}),0),{last}))"
                + update.get((right, down), otherwise)
                for chance, (right, down) in self.outcomes(action)
            )
            commands.append(f"[] !trap & h>=0 & m>=0 & {guard} -> {' + '.join(branches)};")

        # `spare` is 1 where a miss may use up a hit, and 2 where a hit may use up a miss.
        hit = " & (phase'=1) & (h'=(h=0 & spare=2 ? h : h-1)) & (m'=(h=0 & spare=2 ? m-1 : m))"
        miss = " & (phase'=1) & (m'=(m=0 & spare=1 ? m : m-1)) & (h'=(m=0 & spare=1 ? h-1 : h))"
        for action, kind, hits in zip(("right", "down"), self.counts, (r, r + 1), strict=True):
            spare = ("exactly", "at most", "at least").index(kind)
            add("phase=0", action, {}, f" & (phase'=1) & (h'={hits}) & (m'={n - hits}) & (spare'={spare})")
        for action in MOVES:
            at_s = f"x={middle} & y={middle}" + " & h+m>0" * bool(places)
            add(f"phase=1 & !({at_s})" if action in probing else "phase=1", action, {}, "")
            if action in probing:
                success = " & (phase'=2)" if self.trial == "several steps" else hit
                add(f"phase=1 & {at_s}", action, {MOVES[move]: success for move in probing}, miss)
        add("phase=2", "up", {MOVES["up"]: hit}, miss)
        lines = [
            "mdp",
            f"formula trap = {'mod(7*x+11*y, 29)=5' if self.is_slippery else 'false'};",
            f"module grid\nx : [0..{last}]; y : [0..{last}]; phase : [0..2]; spare : [0..2];",
            f"h : [-1..{n}] init 0; m : [-1..{n}] init 0;",
            *commands,
            'endmodule\nlabel "goal" = phase=1 & h=0 & m=0;',
            *(f'label "{name}" = x={x} & y={y};' for name, (x, y) in (places or {}).items()),
        ]
        (folder / "counter.prism").write_text("\n".join(lines))
        return folder / "counter.prism"
