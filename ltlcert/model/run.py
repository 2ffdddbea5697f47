"""One run of a model, as evidence for a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """`stem` and `loop` are state, action, …, state. The loop starts and ends where the stem ends, and never stops.

    After `decided` steps of the stem, no policy can change the outcome. A long search may end in a run that is not
    `likeliest`.
    """

    meets: bool
    stem: tuple[str, ...]
    loop: tuple[str, ...] | None
    decided: int | None
    likeliest: bool
