"""The paper's Atari experiment: a world estimated from real steps of Ms. Pac-Man. Needs the atari extra."""

import collections
import random
import sys
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import click

sys.path.append(str(Path(__file__).resolve().parents[2]))

import ltlcert
from examples.paper import options
from examples.paper.audits import TABLE_4_DELTAS, TABLE_4_TRIALS, audit_learners
from examples.paper.output import publish

# The first five actions of the game's minimal set, and the bytes of RAM that hold Ms. Pac-Man's place.
ACTIONS = ("noop", "up", "right", "left", "down")
X_BYTE, Y_BYTE = 10, 16
FRAMES_PER_STEP = 4

Place = tuple[int, int]
Step = tuple[Place, str, Place]


def play(steps: int, rng: random.Random) -> list[Step]:
    """Uniformly random actions. A game that ends starts again, so the steps form one walk."""
    try:
        import ale_py
        import ale_py.roms
    except ImportError:
        raise click.ClickException('this experiment needs the atari extra: pip install ".[atari]"') from None
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    game = ale_py.ALEInterface()
    game.setInt("random_seed", rng.randrange(2**31))
    game.setInt("frame_skip", FRAMES_PER_STEP)
    game.loadROM(str(ale_py.roms.get_rom_path("ms_pacman")))
    buttons = dict(zip(ACTIONS, game.getMinimalActionSet(), strict=False))

    def place() -> Place:
        memory = game.getRAM()
        return int(memory[X_BYTE]), int(memory[Y_BYTE])

    walk = []
    for action in rng.choices(ACTIONS, k=steps):
        before = place()
        game.act(buttons[action])
        if game.game_over():
            game.reset_game()
        walk.append((before, action, place()))
    return walk


def world_of(walk: Sequence[Step], states: int) -> ltlcert.Model:
    """The observed frequencies. The states are the most visited places, and any other place joins the nearest."""
    visits = collections.Counter(before for before, _, _ in walk)
    names = {place: "x{}y{}".format(*place) for place, _ in visits.most_common(states)}
    state_of = {
        (x, y): names[min(names, key=lambda centre: abs(centre[0] - x) + abs(centre[1] - y))]
        for x, y in (*visits, walk[-1][2])
    }
    seen = collections.Counter((state_of[before], action, state_of[after]) for before, action, after in walk)
    tries = collections.Counter((state_of[before], action) for before, action, _ in walk)
    table: dict[str, dict[str, dict[str, Fraction]]] = {name: {} for name in names.values()}
    for (state, action, successor), count in sorted(seen.items(), key=lambda item: ACTIONS.index(item[0][1])):
        table[state].setdefault(action, {})[successor] = Fraction(count, tries[state, action])
    layout = {name: place for place, name in names.items()}
    return ltlcert.model_from_table(table, initial=state_of[walk[0][0]], layout=layout)


@click.command(help=__doc__)
@options.seed
@click.option("--states", type=options.COUNT, default=100, show_default=True, help="The number of states.")
@click.option(
    "--steps", type=options.COUNT, default=20_000, show_default=True, help="In the emulator, and in each agent's walk."
)
@options.agents
@options.out
def main(seed: int, states: int, steps: int, agents: int, out: Path) -> None:
    rng = random.Random(seed)
    world = world_of(play(steps, rng), states)
    ltlcert.save_model(world, out / "atari.model.json")
    click.echo(f"{steps:,} emulator steps give {world.state_count} states and {world.row_count} rows.\n")
    click.echo(publish(audit_learners(world, agents, steps, TABLE_4_DELTAS, TABLE_4_TRIALS, rng), out / "atari"))


if __name__ == "__main__":
    main()
