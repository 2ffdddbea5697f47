"""Tables 2 and 3 of the paper: pass rates, and how far each bound lies above the error."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

sys.path.append(str(Path(__file__).resolve().parents[2]))

from examples.paper import options
from examples.paper.audits import audit_random_worlds, pooled
from examples.paper.output import json_lines, publish, records_of

DELTAS = ("0.01", "0.03", "0.05", "0.08", "0.10", "0.12", "0.15")
KEYS = ("pass_rate", "gap", "gap_richens")
PUBLISHED = Path(__file__).resolve().parents[2] / "tests" / "cases" / "paper_tables.json"


def comparison(records: Sequence[Mapping[str, float | None]]) -> str:
    """The root mean square difference from the paper's cells. A gap counts where some entry is certified."""
    published = {(cell["delta"], cell["trials"]): cell for cell in json.loads(PUBLISHED.read_text(encoding="utf-8"))}

    def difference(key: str) -> float:
        pairs = ((record[key], published[record["delta"], record["trials"]][key]) for record in records)
        squares = [(ours - theirs) ** 2 for ours, theirs in pairs if ours is not None]
        return math.sqrt(sum(squares) / len(squares)) if squares else math.nan

    rate, gap, richens = map(difference, KEYS)
    return f"RMS difference from the paper: pass rate {100 * rate:.2f} points, gap {gap:.5f}, Richens' {richens:.5f}."


@click.command(help=__doc__)
@options.seed
@click.option("--json", "as_json", is_flag=True, help="Print the cells as JSON.")
@options.worlds
@options.agents
@options.jobs
@options.out
def main(seed: int, as_json: bool, worlds: int, agents: int, jobs: int | None, out: Path) -> None:
    grid = pooled(audit_random_worlds(seed, worlds, agents, DELTAS, jobs))
    tables, records = publish(grid, out / "tables", KEYS), records_of(grid, KEYS)
    click.echo(json_lines(records) if as_json else f"{tables}{comparison(records)}\n", nl=False)


if __name__ == "__main__":
    main()
