"""Make the shipped key-door world and maze. Run `python models/generate.py` to write them again.

Only `Random.random` is used, because Python promises the same sequence from it in every version.
"""

import random
from fractions import Fraction
from pathlib import Path

from ltlcert.formats.maze import MOVES, Cell, cell_name
from ltlcert.formats.models import save_model
from ltlcert.model.model import Model
from ltlcert.model.sources.table import model_from_table

SEED = 1


def maze_text(size: int, seed: int = SEED, *, loops: float = 0.1) -> str:
    """A .maze file of size × size cells, all mutually reachable. `loops` is the share of spare walls removed."""
    if size < 3:
        raise ValueError("a maze needs at least 3 × 3 cells to hold its objects")
    rng = random.Random(seed)
    passages = _passages(size, rng, loops)
    last, middle = size - 1, size // 2
    marks = {(0, 0): "S", (middle, middle): "k", (last, last): "d", (0, last): "p", (last, 0): "a"}
    lines = [f"// A {size} x {size} maze from models/generate.py, with seed {seed}.", "format: 1"]
    lines += ["label key: k", "label door: d", "label pen: p", "label paper: a", "", "+---" * size + "+"]
    for row in range(size):
        cells = [(row, column) for column in range(size)]
        sides = (f" {marks.get(cell, ' ')} {' ' if (cell, 'right') in passages else '|'}" for cell in cells)
        lines.append("|" + "".join(sides))
        lines.append("+" + "".join("   +" if (cell, "down") in passages else "---+" for cell in cells))
    lines.append("")
    for cell in _cells(size, size):
        chances = (f"{move} {_percent(rng) / 100}" for move in MOVES if (cell, move) in passages)
        lines.append(f"success {cell_name(*cell)}: {' '.join(chances)}")
    return "\n".join(lines) + "\n"


def keydoor_model(seed: int = SEED) -> Model:
    """Four rows of five cells. A wall parts the last two columns from the rest, and the door is its one gap."""
    rng = random.Random(seed)
    cells = _cells(4, 5)
    door = (2, 3)
    table: dict[str, dict[str, dict[str, Fraction]]] = {}
    for cell in cells:
        here = cell_name(*cell)
        offers = table[here] = {move: {here: Fraction(1)} for move in (*MOVES, "stay")}
        for move in MOVES:
            beyond = _step(cell, move)
            is_walled = {cell[1], beyond[1]} == {door[1] - 1, door[1]} and cell[0] != door[0]
            if beyond in cells and not is_walled:
                chance = Fraction(_percent(rng), 100)
                offers[move] = {cell_name(*beyond): chance, here: 1 - chance}
    labels = {"key": [cell_name(3, 0)], "door": [cell_name(*door)]}
    return model_from_table(table, labels=labels, layout={cell_name(*cell): cell[::-1] for cell in cells})


def _cells(rows: int, columns: int) -> list[Cell]:
    return [(row, column) for row in range(rows) for column in range(columns)]


def _step(cell: Cell, move: str) -> Cell:
    return cell[0] + MOVES[move][0], cell[1] + MOVES[move][1]


def _percent(rng: random.Random) -> int:
    """A chance of success from 30% to 95%."""
    return 30 + int(rng.random() * 66)


def _passages(size: int, rng: random.Random, loops: float) -> set[tuple[Cell, str]]:
    """The open moves: a random spanning tree by Kruskal's algorithm, and some more."""
    parent = {cell: cell for cell in _cells(size, size)}

    def root(cell: Cell) -> Cell:
        while parent[cell] != cell:
            parent[cell] = parent[parent[cell]]
            cell = parent[cell]
        return cell

    back = {"down": "up", "right": "left"}
    walls = [(cell, move) for cell in parent for move in back if _step(cell, move) in parent]
    passages = set()
    for cell, move in sorted(walls, key=lambda _: rng.random()):
        beyond = _step(cell, move)
        if root(cell) != root(beyond) or rng.random() < loops:
            parent[root(cell)] = root(beyond)
            passages |= {(cell, move), (beyond, back[move])}
    return passages


if __name__ == "__main__":
    folder = Path(__file__).parent
    save_model(keydoor_model(), folder / "keydoor.json")
    (folder / "maze.maze").write_text(maze_text(25), encoding="utf-8", newline="\n")
