"""The commands that check an exported model with Storm or PRISM."""

import shlex
from pathlib import Path

from ltlcert.formats import REACH_GOAL
from ltlcert.formats.streams import extension, plain_path

# PRISM's exact engine takes 22 s on 1,200 states of one command each, and minutes on a few thousand.
_MOST_PRISM_EXACT_STATES = 500


def queries(formula: str) -> list[str]:
    if formula.count('"') <= 4:
        return [f"Pmax=? [{formula}]", f"Pmin=? [{formula}]"]
    # Storm fails to read its own automaton for some formulas on three labels or more: those whose acceptance comes out
    # as generalized Rabin. These say the same, and never do.
    return [f"Pmax=? [(G F true) & ({formula})]", f"Pmin=? [!((G F true) & !({formula}))]"]


def commands(path: Path, dialect: str, state_count: int, formula: str) -> list[str]:
    plain = plain_path(path)
    model, labels, properties = str(plain), str(plain.with_suffix(".lab")), str(plain.with_suffix(".props"))
    exactly, soundly = ([engine, "--prop", "; ".join(queries(formula))] for engine in ("--exact", "--sound"))
    suffix = extension(path)
    if suffix == ".tra" and dialect == "prism":
        runs = [["prism", "-importtrans", model, "-importlabels", labels, "-mdp", properties]]
    elif suffix in (".prism", ".nm", ".pm"):
        # PRISM's exact engine has no LTL.
        engine = "-exact" if state_count <= _MOST_PRISM_EXACT_STATES and formula == REACH_GOAL else "-explicit"
        runs = [["storm", "--prism", model, *exactly], ["prism", model, properties, engine]]
    else:
        inputs = {
            ".drn": ["--explicit-drn", model, *exactly],
            ".jani": ["--jani", model, *exactly],
            ".tra": ["--explicit", model, labels, *soundly],
            ".umb": ["--explicit-umb", model, *soundly],
        }
        runs = [["storm", *inputs[suffix]]] if suffix in inputs else []
    if runs and plain != path:
        packed = [str(path), labels + path.suffix] if suffix == ".tra" else [str(path)]
        runs.insert(0, ["gzip" if path.suffix.lower() == ".gz" else "xz", "--decompress", "--keep", *packed])
    return [shlex.join(run) for run in runs]
