"""What simulated runs prove of a mean, in bounds that hold however often they are looked at.

A run gives an interval for its own value, which is wide if the run was cut off. The lower bound on the mean comes from
the lower ends, and the upper bound from the upper ends. Each has half of the risk `alpha`.
"""

import collections
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ltlcert.audit.anchors.confidence import Moments, confidence_set
from ltlcert.base import progress
from ltlcert.base.numbers import enclose
from ltlcert.base.results import Verdict
from ltlcert.logic.goals.statements import Threshold

End = Fraction | float
Ends = tuple[End, End]

_FIRST_BATCH, LARGEST_BATCH = 25, 200


class Sample(NamedTuple):
    """One run, whose value lies from `low` to `high`. `seen` is what it had come to when it stopped."""

    low: float
    high: float
    seen: float
    is_cut_off: bool = False


WON, LOST, OPEN = Sample(1, 1, 1), Sample(0, 0, 0), Sample(0, 1, 0, True)


def summed(total: float, size: float, steps: int, low: float, high: float, *, is_cut_off: bool) -> Sample:
    """A run that has earned `total` in floats, and has from `low` to `high` to come. `size` adds absolute values."""
    # Each step rounds a reward, a power of the discount, their product and the sum.
    error = 4 * (steps + 2) * sys.float_info.epsilon
    lower = low if math.isinf(low) else total + low - error * (size + abs(low))
    upper = high if math.isinf(high) else total + high + error * (size + abs(high))
    seen = total if is_cut_off or math.isnan(middle := (low + high) / 2) else total + middle
    return Sample(lower, upper, seen, is_cut_off)


def batches(runs: int) -> Iterator[range]:
    """The numbers of the runs between two looks at the bounds."""
    done = 0
    while done < runs:
        batch = range(done, min(runs, done + min(max(_FIRST_BATCH, done // 2), LARGEST_BATCH)))
        yield batch
        done = batch.stop


def judged(comparison: Threshold | None, lower: End, upper: End) -> Verdict:
    """The verdict on bounds that may be infinite."""
    if comparison is None:
        return "pass"
    least, most = comparison.threshold - 1, comparison.threshold + 1
    return comparison.judge(min(max(lower, least), most), min(max(upper, least), most))


class Tally(ABC):
    """The runs so far. The mean is `known` beforehand to lie between two ends."""

    def __init__(self, alpha: Fraction, known: Ends) -> None:
        self._risk, self.known = alpha / 2, known
        self.runs = self.cut_off = 0
        self._seen = 0.0

    def add(self, samples: Sequence[Sample]) -> None:
        self.runs += len(samples)
        self.cut_off += sum([sample.is_cut_off for sample in samples])
        # Sorted, so that the order in which the runs ended changes no digit.
        counted = sorted(collections.Counter(samples).items())
        self._seen += sum([sample.seen * count for sample, count in counted])
        for sample, count in counted:
            self._count(sample, count)

    def gather(self, played: Iterable[Sequence[Sample]], comparison: Threshold | None, runs: int) -> None:
        """Add batches of runs until more would be of no use. There are at most so many `runs`."""
        for samples in played:
            self.add(samples)
            progress.report("simulating runs", self.runs, runs)
            if self.known[0] == self.known[1] and math.isinf(self.known[0]):
                return
            if comparison and (judged(comparison, *self.bounds()) != "unknown" or self.is_undecidable(comparison)):
                return

    def bounds(self) -> Ends:
        least, most = self.known
        upper = max(least, min(most, self._upper(of_highs=True)))
        return min(upper, max(least, self._lower(of_highs=False))), upper

    def floats(self) -> tuple[float, float]:
        lower, upper = ((end, end) if isinstance(end, float) else enclose(end) for end in self.bounds())
        return lower[0], upper[1]

    def is_undecidable(self, comparison: Threshold) -> bool:
        """Whether the verdict is seen to depend on what the runs that were cut off would have come to."""
        return self.cut_off > 0 and self._upper(of_highs=False) < comparison.threshold <= self._lower(of_highs=True)

    @property
    def estimate(self) -> float | None:
        return None if not self.runs or math.isnan(self._seen) else self._seen / self.runs

    @abstractmethod
    def _count(self, sample: Sample, count: int) -> None: ...

    @abstractmethod
    def _lower(self, *, of_highs: bool) -> End:
        """A lower bound on the mean of the runs' upper ends, or of their lower ends."""

    @abstractmethod
    def _upper(self, *, of_highs: bool) -> End: ...


class Successes(Tally):
    """For a probability. The ends of each run are 0 or 1."""

    def __init__(self, alpha: Fraction, known: Ends = (0.0, 1.0)) -> None:
        super().__init__(alpha, known)
        self._won = self._lost = 0

    def _count(self, sample: Sample, count: int) -> None:
        self._won += count * (sample.low == 1)
        self._lost += count * (sample.high == 0)

    def _lower(self, *, of_highs: bool) -> End:
        return confidence_set(self.runs - self._lost if of_highs else self._won, self.runs, self._risk)[0]

    def _upper(self, *, of_highs: bool) -> End:
        return confidence_set(self.runs - self._lost if of_highs else self._won, self.runs, self._risk)[1]


class Means(Tally):
    """For any other mean. No run's value is outside the `limits`. An infinite one leaves that side unbounded."""

    def __init__(self, alpha: Fraction, limits: tuple[float, float], known: Ends | None = None) -> None:
        super().__init__(alpha, known or limits)
        self.limits = limits
        # For the lower ends and for the upper ends. An upper bound is a lower one of the negated values.
        self._rising = Moments(limits[0]), Moments(limits[0])
        self._falling = Moments(-limits[1]), Moments(-limits[1])

    def _count(self, sample: Sample, count: int) -> None:
        if sample.low == sample.high and math.isinf(sample.low):
            # This run had a positive probability, which is enough.
            self.known = sample.low, sample.high
        for side, end in enumerate(sample[:2]):
            end = min(max(end, self.limits[0]), self.limits[1])
            self._rising[side].add(end, count)
            self._falling[side].add(-end, count)

    def _lower(self, *, of_highs: bool) -> End:
        return self._rising[of_highs].lower_bound(self._risk)

    def _upper(self, *, of_highs: bool) -> End:
        return 0 - self._falling[of_highs].lower_bound(self._risk)
