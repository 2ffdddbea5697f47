"""What every kind of check is: one subclass of `Check`, which says all that is particular to it.

An instance is a question, with the terms of its kind as fields. A goal file makes one with `read`, and the Python API
calls the constructor. Results outlive the question, since the report reads them from a folder, so class methods show
them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, Self, TypeVar

from ltlcert.base.errors import Place
from ltlcert.base.options import Options
from ltlcert.base.results import Result
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Transition

if TYPE_CHECKING:
    from ltlcert.agents.agent import Agent
    from ltlcert.audit.certificate.certificate import Certificate
    from ltlcert.display.canvas import Picture
    from ltlcert.model.run import Run
    from ltlcert.policies.policy import Policy

OwnResult = TypeVar("OwnResult", bound=Result)


class Job(NamedTuple):
    """What a check is run on. `with_policy` says that a policy would be kept."""

    model: Model
    options: Options
    opened_agent: "Agent | None" = None
    with_policy: bool = False
    certificates: "Sequence[Certificate]" = ()

    @property
    def agent(self) -> "Agent":
        assert self.opened_agent is not None, "a check that asks an agent must set needs_agent"
        return self.opened_agent


class Findings(NamedTuple, Generic[OwnResult]):
    """A result for each goal, or one for all. `policy` is called only once the results are kept and shown."""

    results: Sequence[OwnResult]
    policy: "Callable[[], Policy] | None" = None


class Terms(NamedTuple):
    """What `results.json` records of any question."""

    transition: Transition | None = None
    delta: Fraction = Fraction(0)


class Kept(NamedTuple, Generic[OwnResult]):
    """What `--out` kept of a check. `files` has those of each result, and `p` is the transition's true probability."""

    results: Sequence[OwnResult]
    files: Sequence[Sequence[Path]]
    policy_file: Path | None
    delta: Fraction
    p: float | None


class Check(ABC, Generic[OwnResult]):
    """The fields of `result_type` are a result's JSON keys, and their types read a stored result back."""

    result_type: ClassVar[type[Result]]
    needs_agent: ClassVar[bool] = False
    # Certificates can stand in for its agent.
    takes_certificates: ClassVar[bool] = False
    # It does not take the frequencies of a log for the true probabilities.
    allows_for_log: ClassVar[bool] = False
    # What the report calls its `runs`, if not by whether they meet their goals.
    run_name: ClassVar[str | None] = None

    @classmethod
    @abstractmethod
    def read(cls, clauses: Clauses) -> Self:
        """The question that a statement asks."""

    def validate(self, place: Place) -> None:
        """Refuse a statement's terms, or warn of them, before any check runs."""

    @abstractmethod
    def run(self, job: Job) -> Findings[OwnResult]: ...

    def advise(self, results: Sequence[OwnResult], job: Job, place: Place) -> None:
        """Warn of results that the statement's author will not expect."""

    def asked_goals(self) -> Iterable[Goal]:
        return getattr(self, "goals", {}).values()

    def counted_goals(self) -> Iterable[tuple[Goal, str | None]]:
        """The goals up to which it adds up a reward, each with the reward's name, or None for steps."""
        return ()

    def terms(self) -> Terms:
        return Terms()

    @classmethod
    def check_stored(cls, result: OwnResult) -> None:
        """Raise `Damaged` unless the fields of a result that was read back fit together, as the methods below need."""

    @classmethod
    @abstractmethod
    def describe(cls, result: OwnResult) -> list[str]:
        """A headline, and perhaps some lines of evidence. The caller shows the verdict, the label and the reason."""

    @classmethod
    def label(cls, result: OwnResult) -> str:
        """What tells the result from the others of its check."""
        return getattr(result, "goal", "")

    @classmethod
    def has_telling_reason(cls, result: OwnResult) -> bool:
        """Whether its reason is worth a line in a list of results."""
        return True

    @classmethod
    def pictures(cls, kept: Kept[OwnResult]) -> "Iterable[Picture | None]":
        """The report's charts. Import what draws them inside this method: matplotlib is optional, and slow to load."""
        return ()

    @classmethod
    def plans(cls, kept: Kept[OwnResult]) -> Iterable[tuple[str, Path]]:
        """The goals whose routes the report may draw, each with the file of a policy that can meet it."""
        return ()

    @classmethod
    def runs(cls, kept: Kept[OwnResult]) -> "Iterable[tuple[str, Run, bool]]":
        """The runs that the report may draw, each with its goal, and whether it is a plan or explains a failure."""
        return ()


class PropertyCheck(Check[OwnResult]):
    """A kind of check that only a property can ask for."""

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        raise AssertionError("no statement of a goal file has this kind")
