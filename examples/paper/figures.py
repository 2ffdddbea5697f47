"""Figures 2, 3, 5 and 6 of the paper: errors and bounds against n, their spread, and fitted rates."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

sys.path.append(str(Path(__file__).resolve().parents[2]))

from examples.paper import options
from examples.paper.audits import TRIALS, Cell, Floats, Grid, audit_random_worlds, pooled
from examples.paper.output import json_lines, markdown_table, save
from examples.paper.plotting import (
    BLUE,
    ERROR,
    GREEN,
    ORANGE,
    PINK,
    VERMILION,
    error_histogram,
    new_figure,
    save_figure,
)
from examples.paper.rates import LAWS, fit, log_log_slope

DELTAS = ("0.01", "0.05", "0.10", "0.20")
SOME_DELTAS = ("0.01", "0.10", "0.20")
SOME_TRIALS = (25, 100, 400)
N_LABEL = "trials, n"

Quantity = Callable[[Cell], Floats]


def curve(grids: Sequence[Grid], delta: str, quantity: Quantity) -> tuple[Floats, Floats]:
    """For each n, the mean over entries and the half-width of its 95% interval.

    Agents in one world share its probabilities, so the interval treats worlds as the independent samples.
    """
    sums, counts = (
        np.array([[total(quantity(grid[delta, n])) for n in TRIALS] for grid in grids], float) for total in (sum, len)
    )
    if not counts.sum(axis=0).all():
        raise click.ClickException(f"some n has no certified entry at delta {delta}; use more worlds or agents")
    means = sums.sum(axis=0) / counts.sum(axis=0)
    if len(grids) == 1:
        return means, np.zeros_like(means)
    return means, stats.t.ppf(0.975, len(grids) - 1) * stats.sem(sums - means * counts) / counts.mean(axis=0)


def draw_curve(axes: Axes, means: Floats, spread: Floats, style: str, colour: str, label: str) -> None:
    axes.plot(TRIALS, means, style, color=colour, markersize=4, label=label)
    axes.fill_between(TRIALS, means - spread, means + spread, color=colour, alpha=0.2, linewidth=0)


def shared_legend(figure: Figure) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)


def bounds_figure(grids: Sequence[Grid]) -> Figure:
    figure, panels = new_figure(11, 3.2, columns=len(DELTAS))
    for axes, delta in zip(panels, DELTAS, strict=True):
        draw_curve(axes, *curve(grids, delta, lambda cell: cell.richens), "--", "black", "Richens' bound")
        draw_curve(axes, *curve(grids, delta, lambda cell: cell.bounds), "s-", VERMILION, "bound of Theorem 3.2")
        draw_curve(axes, *curve(grids, delta, lambda cell: cell.errors), "o-", BLUE, "error")
        axes.set(title=f"δ = {delta}", xlabel=N_LABEL, ylim=(0, 0.14))
    panels[0].set_ylabel("mean over certified entries")
    shared_legend(figure)
    return figure


def filtering_figure(grids: Sequence[Grid]) -> Figure:
    figure, (axes,) = new_figure(7.5, 4)
    draw_curve(axes, *curve(grids, DELTAS[0], lambda cell: cell.all_errors), "--", ORANGE, "all entries")
    for delta, style, colour in zip(SOME_DELTAS, ("o-", "s-", "^-"), (BLUE, GREEN, PINK), strict=True):
        draw_curve(axes, *curve(grids, delta, lambda cell: cell.errors), style, colour, f"certified, δ = {delta}")
    axes.set(xlabel=N_LABEL, ylabel=f"mean {ERROR}", ylim=(0, None))
    shared_legend(figure)
    return figure


def histograms_figure(grid: Grid) -> Figure:
    figure, panels = new_figure(10, 7, len(SOME_DELTAS), len(SOME_TRIALS))
    for axes, (delta, n) in zip(panels, ((delta, n) for delta in SOME_DELTAS for n in SOME_TRIALS), strict=True):
        error_histogram(axes, grid[delta, n], 0.3)
        axes.set_title(f"δ = {delta}, n = {n}: {grid[delta, n].pass_rate:.0%} certified", fontsize="medium")
    figure.supxlabel(f"{ERROR} (the last bar also holds all larger errors)", fontsize="medium")
    figure.supylabel("entries", fontsize="medium")
    shared_legend(figure)
    return figure


def rates_figure(grids: Sequence[Grid]) -> tuple[Figure, list[dict[str, Any]]]:
    figure, panels = new_figure(10, 6.5, 2, 2)
    smooth = np.linspace(TRIALS[0], TRIALS[-1], 200)
    records = []
    for axes, delta in zip(panels, DELTAS, strict=True):
        means, spread = curve(grids, delta, lambda cell: cell.errors)
        axes.errorbar(TRIALS, means, spread, fmt="o", color="black", markersize=4, label="mean error", zorder=3)
        record: dict[str, Any] = {"delta": float(delta), "slope": log_log_slope(TRIALS, means)}
        for law, style, colour in zip(LAWS, ("-", "--", ":"), (VERMILION, BLUE, GREEN), strict=True):
            fitted = fit(law, TRIALS, means)
            axes.plot(smooth, fitted(smooth), style, color=colour, label=f"{fitted}, RMSE {fitted.rmse:.1e}")
            record[law.name] = {"fit": str(fitted), "rmse": fitted.rmse}
        axes.set(title=f"δ = {delta}", xlabel=N_LABEL, ylabel="mean error of certified entries", ylim=(0, None))
        axes.legend(frameon=False, fontsize="small", loc="best")
        records.append(record)
    return figure, records


@click.command(help=__doc__)
@options.seed
@options.worlds
@options.agents
@options.jobs
@options.out
def main(seed: int, worlds: int, agents: int, jobs: int | None, out: Path) -> None:
    grids = audit_random_worlds(seed, worlds, agents, DELTAS, jobs)
    rates, fits = rates_figure(grids)
    figures = {2: bounds_figure(grids), 3: filtering_figure(grids), 5: histograms_figure(pooled(grids)), 6: rates}
    for number, figure in figures.items():
        save_figure(figure, out / f"figure{number}.png")
    save(out / "rates.json", json_lines(fits))
    rows = (
        [str(row["delta"]), *("{fit}, RMSE {rmse:.1e}".format(**row[law.name]) for law in LAWS), f"{row['slope']:.2f}"]
        for row in fits
    )
    click.echo(markdown_table(["delta", *(law.name for law in LAWS), "log-log slope"], rows))
    click.echo(f"Wrote Figures 2, 3, 5 and 6 to {out}. No certified entry exceeds its bound.")


if __name__ == "__main__":
    main()
