"""The commands that check an exported model with Storm or PRISM."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ltlcert.formats.explicit import companions
from ltlcert.formats.models import REACH_GOAL
from ltlcert.model.model import Model
from ltlcert.storage.streams import extension, plain_path

# PRISM's exact engine takes 22 s on 1,200 states of one command each, and minutes on a few thousand.
_MOST_PRISM_EXACT_STATES = 500
# PRISM's other engines give too low an Rmin where a loop earns nothing.
_EXPLICIT = "-explicit"


class Questions(NamedTuple):
    """The chance of a path `formula`, and the expectation of each reward that is `asked`.

    On a chain, the maximum is the only value. It is still asked as one, since some formats have only MDPs.
    """

    formula: str = REACH_GOAL
    asked: Sequence[str] = ()
    is_chain: bool = False

    def queries(self, path: Path, dialect: str) -> list[str]:
        """The queries that one run can answer. Storm reads one reward beside a .tra file, and not its name."""
        named = () if extension(path) == ".tra" and dialect == "storm" else self.asked
        pairs = [_chances(self.formula), *map(_expectations, named)]
        return [query for pair in pairs for query in pair[: 1 if self.is_chain else 2]]


def _chances(formula: str) -> list[str]:
    if formula.count('"') <= 4:
        return [f"Pmax=? [{formula}]", f"Pmin=? [{formula}]"]
    # Storm fails to read its own automaton for some formulas on three labels or more: those whose acceptance comes out
    # as generalized Rabin. These say the same, and never do.
    return [f"Pmax=? [(G F true) & ({formula})]", f"Pmin=? [!((G F true) & !({formula}))]"]


def _expectations(reward: str) -> list[str]:
    operator = f'R{{"{reward}"}}' if reward else "R"
    return [f"{operator}{direction}=? [{REACH_GOAL}]" for direction in ("max", "min")]


def companions_of(path: Path, model: Model) -> list[Path]:
    """The files that are written with `path`: for a .tra file, its labels and rewards."""
    return companions.written(path, model).paths if extension(path) == ".tra" else []


def _suits_prism_exact(model: Model, questions: Questions) -> bool:
    """PRISM's exact engine has no LTL, and fails with several initial states. Rewards go to the explicit one."""
    is_reachability = questions.formula == REACH_GOAL and not questions.asked
    return is_reachability and not model.several_starts and model.state_count <= _MOST_PRISM_EXACT_STATES


def commands(path: Path, dialect: str, model: Model, questions: Questions) -> list[str]:
    plain, suffix, beside = plain_path(path), extension(path), companions_of(path, model)
    source, properties = str(plain), str(plain.with_suffix(".props"))
    asked = "; ".join(questions.queries(path, dialect))
    if suffix == ".tra":
        labels, *rewards = (str(plain_path(file)) for file in beside)
        if dialect == "prism":
            imports = [word for file in rewards for word in ("-importtransrewards", file)]
            runs = [["prism", "-importtrans", source, "-importlabels", labels, *imports, "-mdp", properties, _EXPLICIT]]
        else:
            storm, files = ["storm", "--explicit", source, labels], dict(zip(model.rewards, rewards, strict=True))
            runs = [[*storm, "--sound", "--prop", asked]]
            runs += [
                [*storm, "--transrew", files[name], "--sound", "--prop", "; ".join(_expectations(""))]
                for name in questions.asked
            ]
    elif suffix in (".prism", ".nm", ".pm"):
        runs = [
            ["storm", "--prism", source, "--exact", "--prop", asked],
            ["prism", source, properties, "-exact" if _suits_prism_exact(model, questions) else _EXPLICIT],
        ]
    else:
        inputs = {
            ".drn": ["--explicit-drn", source, "--exact"],
            ".jani": ["--jani", source, "--exact"],
            ".umb": ["--explicit-umb", source, "--sound"],
        }
        runs = [["storm", *inputs[suffix], "--prop", asked]] if suffix in inputs else []
    if runs and plain != path:
        unpacker = "gzip" if path.suffix.lower() == ".gz" else "xz"
        runs.insert(0, [unpacker, "--decompress", "--keep", *map(str, (path, *beside))])
    return [shlex.join(run) for run in runs]
