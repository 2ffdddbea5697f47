"""Mazes of any size, each with an agent that has walked about in it."""

import random
from pathlib import Path

import ltlcert
from examples.paper.output import save
from examples.paper.worlds import random_walk
from models.generate import maze_text

# The paper's 30,000 steps in 625 cells.
STEPS_PER_CELL = 48
DELTA = "0.1"
TRIALS = 100


def explored_maze(size: int, seed: int, folder: Path) -> tuple[ltlcert.Model, ltlcert.StepLog]:
    """The maze is kept in `folder`. At size 25 it is models/maze.maze; the seed changes only the walk."""
    save(folder / "world.maze", maze_text(size))
    maze = ltlcert.load_model(folder / "world.maze")
    return maze, random_walk(maze, STEPS_PER_CELL * size**2, random.Random(seed))
