"""The charts of a certificate."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ltlcert.audit import Certificate, Entry
from ltlcert.base.arrays import Floats
from ltlcert.base.numbers import approximate
from ltlcert.display.canvas import BLUE, GREY, HALF, INK, ORANGE, Picture, picture
from ltlcert.report.html.terrain import error_of

_HEIGHT = 3.3


def uncertain(entries: Sequence[Entry]) -> list[Entry]:
    """The entries whose probability is not 0 or 1. Where there are many of the others, they hide these."""
    return [entry for entry in entries if entry.anchor not in (0, 1)]


def error_chart(certificate: Certificate) -> Picture | None:
    entries = uncertain(certificate.transitions) or certificate.transitions
    groups: dict[str, list[float]] = {"certified": [], "not certified": []}
    for entry in entries:
        if (error := error_of(entry)) is not None:
            groups["certified" if entry.verdict == "pass" else "not certified"].append(error)
    if not any(groups.values()):
        return None
    figure = Figure((HALF, _HEIGHT))
    axes = figure.subplots()
    bins = np.linspace(0, max(0.05, *(max(errors, default=0) for errors in groups.values())), 41)
    labels = [
        f"{name}: {len(errors):,}" + (f", mean {np.mean(errors):.3g}" if errors else "")
        for name, errors in groups.items()
    ]
    axes.hist(list(groups.values()), bins.tolist(), stacked=True, color=[BLUE, ORANGE], label=labels)
    truth = "true p" if not certificate.is_logged else "frequency in the log"
    axes.set(xlabel=f"|estimate − {truth}|", ylabel="entries")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper left")
    left_out = len(certificate.transitions) - len(entries)
    caption = "The bars are stacked. Only a certified entry's error has a proved bound."
    return picture(
        figure, "Errors", caption + f" Entries with p = 0 or 1 ({left_out:,}) are left out." * bool(left_out)
    )


def pass_rates(entries: Sequence[Entry], deltas: Floats) -> Floats:
    """The share of the entries that would be certified at each delta."""
    least = np.sort([approximate(entry.delta_star) for entry in entries if entry.delta_star is not None])
    return np.searchsorted(least, deltas, side="right") / len(entries)


def pass_rate_chart(certificate: Certificate) -> Picture | None:
    entries = certificate.transitions
    # A family's entries from a log have no delta_star.
    if not entries or any(entry.verdict == "pass" and entry.delta_star is None for entry in entries):
        return None
    figure = Figure((HALF, _HEIGHT))
    axes = figure.subplots()
    delta = approximate(certificate.delta)
    deltas = np.union1d(np.arange(1000) / 2000, [delta])
    axes.step(deltas, pass_rates(entries, deltas), where="post", color=BLUE, label="all entries")
    if 0 < len(some := uncertain(entries)) < len(entries):
        axes.step(deltas, pass_rates(some, deltas), "--", where="post", color=GREY, label="0 < p < 1")
    axes.plot(delta, float(certificate.share), "o", color=INK, clip_on=False, label=f"this audit, δ = {delta:.3g}")
    axes.set(xlim=(0, 0.5), ylim=(0, 1.02), xlabel="δ, the share of the optimum that may be lost", ylabel="certified")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper left", ncols=2)
    stopped = " Sampling stopped once this audit's δ was decided, so a smaller one needs more." * bool(
        certificate.samples
    )
    return picture(figure, "Pass rate as δ varies", f"The same answers, judged at each δ below ½.{stopped}")
