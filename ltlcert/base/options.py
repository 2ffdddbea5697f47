"""The options that every computation takes, and the limits."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.showing import counted

Engine = Literal["exact", "sound"]

MOST_GOAL_FILE_BYTES = 10_000_000
# An agent's worst decision needs the optimum. On a larger model, that can take minutes after a check of a second.
MOST_DIAGNOSED_STATES = 50_000
MOST_JOBS = 256
MOST_NESTING = 200
MOST_MEMBERS = 100_000
MOST_TRIALS = 100_000
MOST_SAMPLES = 10_000_000
MOST_STEPS = 1_000_000
DEFAULT_MAX_STATES = 50_000_000
DEFAULT_TIMEOUT = 60.0
DEFAULT_CONFIDENCE = 0.95
DEFAULT_MAX_STEPS = 1_000_000
FINEST_PRECISION = 1e-15


@dataclass(frozen=True)
class Options:
    """How to solve. `precision` is the sound engine's relative width; the rest govern how agents are judged.

    A black-box agent is simulated at most `runs` times, and a run is cut off after `horizon` steps. Audits ask
    `controls`, and `recheck` answered requests are asked again; by default, enough for the `confidence`. With `samples`
    the agent is taken to answer at random, and a probe is asked up to that often. `repeatable` is the user's word that
    one request always gets one answer.
    """

    engine: Engine = "exact"
    precision: float = 1e-6
    max_states: int = DEFAULT_MAX_STATES
    seed: int = 0
    runs: int = 2_000
    horizon: int = 1_000
    confidence: float = DEFAULT_CONFIDENCE
    controls: bool = True
    recheck: int | None = None
    samples: int | None = None
    repeatable: bool = False

    def __post_init__(self) -> None:
        for field in fields(Options):
            check_argument(field.name, getattr(self, field.name), field.type)
        check_recheck(self.recheck)
        check_samples(self.samples, self.repeatable)
        if self.engine not in ("exact", "sound"):
            raise InputError(f'unknown engine "{self.engine}"', hint='expected "exact" or "sound"')
        if not FINEST_PRECISION <= self.precision < 1:
            raise InputError(f"the precision must be at least {FINEST_PRECISION} and below 1, not {self.precision}")
        if not 0 < self.confidence < 1:
            raise InputError(f"the confidence must lie between 0 and 1, not {self.confidence}")
        if min(self.max_states, self.runs, self.horizon) < 1:
            raise InputError("--max-states, --runs and --horizon must be at least 1")

    def declaring(self, repeatable: bool) -> "Options":
        """These options, with `repeatable` set if a public function was given that keyword."""
        return replace(self, repeatable=True) if repeatable else self


@dataclass(frozen=True)
class Reuse:
    """The flags --resume and --fresh."""

    resume: bool
    fresh: bool

    @classmethod
    def of(cls, resume: bool, fresh: bool, out: object) -> "Reuse":
        if resume and fresh:
            raise InputError("--resume uses the journal and --fresh sets it aside, so they exclude each other")
        if resume and out is None:
            raise InputError("--resume goes on from the journal in a folder", hint="name it with --out")
        return cls(bool(resume), bool(fresh))

    def uses_old(self, is_fixed: bool) -> bool:
        """Whether to use an old journal. An agent that `is_fixed` is known by its content, so its answers hold."""
        return self.resume or (is_fixed and not self.fresh)


def too_many_states(what: str, max_states: int) -> LimitError:
    limit = "50 million states" if max_states == DEFAULT_MAX_STATES else counted(max_states, "state")
    return LimitError(f"{what} is over the limit of {limit}", hint="raise it with --max-states")


class Budget:
    """What is left of the limit on states, while `what` is built."""

    def __init__(self, what: str, max_states: int) -> None:
        self._what, self._max_states, self.left = what, max_states, max_states

    def charge(self, states: int) -> None:
        self.left -= states
        if self.left < 0:
            raise too_many_states(self._what, self._max_states)


def check_recheck(count: int | None) -> None:
    check_count("--recheck", count, 0, MOST_TRIALS)


def check_samples(count: int | None, repeatable: bool) -> None:
    check_count("--samples", count, 1, MOST_SAMPLES)
    if count and repeatable:
        raise InputError("--samples says that the agent answers at random, and --repeatable that it does not")


def check_count(what: str, count: int | None, least: int, most: int | None = None) -> None:
    if count is not None and not (hasattr(count, "__index__") and least <= count <= (most or count)):
        limits = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise InputError(f"{what} must be a whole number {limits}, not {count!r}")


def check_trials(trials: int) -> None:
    if not hasattr(trials, "__index__"):
        raise InputError(f"the number of trials must be a whole number, not {trials!r}")
    if trials > MOST_TRIALS:
        raise LimitError(f"this is over the limit of {MOST_TRIALS:,} trials")
