"""The charts of certificates."""

import itertools
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry, map_alike
from ltlcert.audit.judging.pass_rates import has_pass_rates, pass_rates
from ltlcert.base.numbers import approximate, whole_text
from ltlcert.base.showing import counted
from ltlcert.display.canvas import BLUE, HALF, INK, ORANGE, SERIES, Picture, add_legend, picture, plain
from ltlcert.report.maps.terrain import error_of
from ltlcert.report.views.entry_data import float_of

_HEIGHT = 3.3
_DASHES = ("-", "--", "-.", ":")

# The "name" of a group of entries, their "total" number, and their pass "rates", in the form that the script reads.
Curve = dict[str, Any]


class PassRateChart(NamedTuple):
    """The picture, and the curves from which the script reads the rate at any δ. It starts with `delta`."""

    picture: Picture
    curves: Sequence[Curve]
    delta: str


def curves_of(certificate: Certificate, groups: Mapping[str, Sequence[Entry]]) -> list[Curve]:
    curves = []
    for name, entries in groups.items() if has_pass_rates(certificate) else ():
        rates = [(float_of(delta), *counts) for delta, *counts in pass_rates(certificate, entries)]
        curves.append({"name": name, "total": len(entries), "rates": rates})
    return curves


def audit_curves(certificate: Certificate) -> list[Curve]:
    """A curve for all entries, and one for those with 0 < p < 1, which the others would hide."""
    entries = certificate.transitions
    uncertain = list(itertools.compress(entries, map_alike(lambda entry: entry.anchor not in (0, 1), entries)))
    is_mixed = 0 < len(uncertain) < len(entries)
    return curves_of(certificate, {"all entries": entries} | ({"0 < p < 1": uncertain} if is_mixed else {}))


def error_chart(certificate: Certificate) -> Picture | None:
    """Histograms of the errors. Certified entries get a separate one, so that they do not hide a few failures."""
    passes = [entry for entry in certificate.transitions if entry.verdict == "pass"]
    is_uncertain = map_alike(lambda entry: entry.anchor not in (0, 1) or error_of(entry), passes)
    uncertain = list(itertools.compress(passes, is_uncertain)) or passes
    others = [entry for entry in certificate.transitions if entry.verdict != "pass"]
    errors = [[error for error in map_alike(error_of, group) if error is not None] for group in (uncertain, others)]
    unmeasured = sum(map_alike(lambda entry: entry.verdict == "fail" and error_of(entry) is None, others))
    panels = [("certified", errors[0], 0, BLUE), ("not certified", errors[1], unmeasured, ORANGE)]
    if not (panels := [panel for panel in panels if panel[1] or panel[2]]):
        return None
    figure = Figure((HALF, _HEIGHT))
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    top = max(0.05, *errors[0], *errors[1], 0)
    for axes, panel in zip(column, panels, strict=True):
        _histogram(axes, top, *panel)
    column[-1].set_xlabel(f"|estimate − {'frequency in the log' if certificate.is_logged else 'true p'}|")
    ticks = [tick for tick in column[-1].get_xticks() if 0 <= tick <= top]
    labels = {tick: f"{tick:g}" for tick in ticks} | ({1.2 * top: "none"} if unmeasured else {})
    column[-1].set_xticks(list(labels), list(labels.values()))
    caption = "Only a certified entry's error has a proved bound."
    if left_out := len(passes) - len(uncertain):
        caption += f" Certified entries whose p and estimate are both 0 or both 1 ({left_out:,}) are left out."
    return picture(figure, "Errors", caption)


def _histogram(axes: Axes, top: float, name: str, errors: Sequence[float], unmeasured: int, colour: str) -> None:
    title = f"{name}: {len(errors):,}, mean {np.mean(errors):.3g}" if errors else name
    axes.hist(np.array(errors), np.linspace(0, top, 41).tolist(), color=colour)
    if unmeasured:
        axes.bar(1.2 * top, unmeasured, top / 20, facecolor="white", edgecolor=colour, hatch="////")
        title += f"\n{counted(unmeasured, 'failure')} without an estimate"
    axes.set_title(title, loc="left", fontsize="medium")
    axes.set_ylabel("entries")
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))


def pass_rate_view(curves: Sequence[Curve], certificates: Sequence[Certificate]) -> PassRateChart | None:
    if not curves:
        return None
    figure = Figure((HALF, _HEIGHT - 0.4))
    axes = figure.subplots()
    audited = [(approximate(certificate.delta), float(certificate.share)) for certificate in certificates]
    deltas = np.union1d(np.arange(1000) / 2000, [delta for delta, _ in audited])
    legend: dict[str, Artist] = {}
    is_open = False
    for place, curve in enumerate(curves):
        colour, dashes = SERIES[place % len(SERIES)], _DASHES[place % len(_DASHES)]
        starts, sure, possible = np.array(curve["rates"]).T
        at = np.searchsorted(starts, deltas, side="right") - 1
        least, most = sure[at] / curve["total"], possible[at] / curve["total"]
        legend[plain(curve["name"], 40)] = axes.step(deltas, least, linestyle=dashes, where="post", color=colour)[0]
        axes.fill_between(deltas, least, most, step="post", color=colour, alpha=0.2, linewidth=0)
        is_open |= bool((least < most).any())
    label = f"this audit, δ = {audited[0][0]:.3g}" if len(audited) == 1 else "as audited"
    legend[label] = axes.plot(*zip(*audited, strict=True), "o", color=INK, clip_on=False)[0]
    axes.set(xlim=(0, 0.5), ylim=(0, 1.02), xlabel="δ, the share of the optimum that may be lost", ylabel="certified")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, legend)
    caption = "The same answers, judged at each δ below ½."
    caption += " In the shade are entries that would need a control which the certificate does not keep." * is_open
    if any(certificate.samples for certificate in certificates):
        caption += " Sampling stopped once the audit's own δ was decided, so another may need more."
    delta = certificates[0].delta
    typed = f"{float(delta):g}" if Fraction(f"{float(delta):g}") == delta else whole_text(delta)
    return PassRateChart(picture(figure, "Pass rate as δ varies", caption), curves, typed)
