"""Least-squares fits of how the error falls with n."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from examples.paper.audits import Floats


@dataclass(frozen=True)
class Law:
    """a / n^power, and a constant b if it has a floor."""

    power: float
    has_floor: bool

    @property
    def divisor(self) -> str:
        return "n" if self.power == 1 else "√n"

    @property
    def name(self) -> str:
        return f"a/{self.divisor}" + " + b" * self.has_floor

    def terms(self, trials: Floats) -> Floats:
        return np.column_stack([trials**-self.power, np.ones_like(trials)])[:, : 1 + self.has_floor]


# The paper fits the first two. The third gives the slower rate a second parameter too, which makes the contest fair.
LAWS = (Law(1, has_floor=True), Law(0.5, has_floor=False), Law(0.5, has_floor=True))


@dataclass(frozen=True)
class Fit:
    law: Law
    coefficients: Floats
    rmse: float

    def __call__(self, trials: Floats) -> Floats:
        return self.law.terms(trials) @ self.coefficients

    def __str__(self) -> str:
        scale, *floor = self.coefficients
        return f"{scale:.3f}/{self.law.divisor}" + "".join(f" {'−' if b < 0 else '+'} {abs(b):.4f}" for b in floor)


def fit(law: Law, trials: Sequence[int], errors: Floats) -> Fit:
    terms = law.terms(np.array(trials, float))
    coefficients = np.linalg.lstsq(terms, errors)[0].astype(float)
    return Fit(law, coefficients, float(np.sqrt(np.mean((terms @ coefficients - errors) ** 2))))


def log_log_slope(trials: Sequence[int], errors: Floats) -> float:
    return float(np.polyfit(np.log(trials), np.log(errors), 1)[0])
