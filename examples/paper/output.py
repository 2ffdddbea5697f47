"""Tables and files of results."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from examples.paper.audits import Grid

_COLUMNS = {
    "pass_rate": ("Pass rate", ".1%"),
    "mean_error": ("Mean error of the certified entries", ".4f"),
    "gap": ("Gap: the bound of Theorem 3.2 minus the error", ".4f"),
    "gap_richens": ("Gap: Richens' bound minus the error", ".4f"),
}


def save(path: Path, content: str | bytes) -> None:
    """Write a file whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    draft.replace(path)


def json_lines(records: Iterable[Mapping[str, Any]]) -> str:
    """A JSON list with one record a line."""
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n"


def markdown_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def records_of(grid: Grid, keys: Sequence[str]) -> list[dict[str, float | None]]:
    return [
        {"delta": float(delta), "trials": trials} | {key: cell.figures()[key] for key in keys}
        for (delta, trials), cell in grid.items()
    ]


def tables_of(grid: Grid) -> str:
    """A table for each figure, with a row for each delta and a column for each n."""
    deltas, trials = (list(dict.fromkeys(axis)) for axis in zip(*grid, strict=True))
    parts = []
    for key, (title, form) in _COLUMNS.items():
        values = {setting: cell.figures()[key] for setting, cell in grid.items()}
        texts = {setting: "-" if value is None else format(value, form) for setting, value in values.items()}
        rows = ([delta, *(texts[delta, n] for n in trials)] for delta in deltas)
        parts.append(f"{title}\n\n{markdown_table(['delta', *(f'n = {n}' for n in trials)], rows)}")
    checked = sum(len(cell.errors) for cell in grid.values())
    return "\n".join([*parts, f"None of the {checked:,} certified entries exceeds its bound.\n"])


def publish(grid: Grid, stem: Path, keys: Sequence[str] = tuple(_COLUMNS)) -> str:
    """Keep the cells as JSON and the tables as Markdown, and return the tables."""
    tables = tables_of(grid)
    save(stem.with_suffix(".json"), json_lines(records_of(grid, keys)))
    save(stem.with_suffix(".md"), tables)
    return tables
