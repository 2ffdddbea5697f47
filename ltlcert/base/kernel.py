"""Loops that run as plain Python on small inputs, and through numba on large ones.

Loading numba takes longer than a whole small check, so it waits until the interpreter would cost about as much.
A kernel must mean the same both ways: it takes numpy arrays and scalars, and may call kernels of its own file only,
because numba's cache does not notice a change in another one. A kernel that is called by another cannot allocate.
"""

import functools
import time
import types
from collections.abc import Callable
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

import numpy as np

from ltlcert.base import progress

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_LARGE_BYTES = 250_000
_PATIENCE_SECONDS = 0.3


class Kernel(Generic[Arguments, Returned]):
    interpreted_seconds: ClassVar[float] = 0.0

    def __init__(self, function: Callable[Arguments, Returned]) -> None:
        self._function: Any = function

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Returned:
        if is_compiling() or any(isinstance(item, np.ndarray) and item.nbytes > _LARGE_BYTES for item in arguments):
            Kernel.interpreted_seconds = float("inf")
            return self.compiled(*arguments, **named)
        started = time.perf_counter()
        with np.errstate(over="ignore"):
            result = self.interpreted(*arguments, **named)
        Kernel.interpreted_seconds += time.perf_counter() - started
        return result

    @functools.cached_property
    def interpreted(self) -> Callable[Arguments, Returned]:
        return self._linked("interpreted")

    @functools.cached_property
    def compiled(self) -> Callable[Arguments, Returned]:
        progress.report("loading compiled loops, which is slow the first time only")
        import numba

        function = self._linked("callee")
        try:
            return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
        except RuntimeError:  # No folder can hold the cache.
            return numba.njit(nogil=True, error_model="numpy")(function)

    @functools.cached_property
    def callee(self) -> Callable[Arguments, Returned]:
        """For calls from other kernels. Counting references to the arrays would cost more than most such calls do."""
        import numba

        return numba.njit(error_model="numpy", forceinline=True, _nrt=False)(self._linked("callee"))

    def _linked(self, flavour: str) -> Any:
        """A copy of the function whose calls to other kernels go straight to their given flavour."""
        function = self._function
        scope = dict(function.__globals__)
        for name in function.__code__.co_names:
            if isinstance(scope.get(name), Kernel):
                scope[name] = getattr(scope[name], flavour)
        return types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__)


def kernel(function: Callable[Arguments, Returned]) -> Kernel[Arguments, Returned]:
    return Kernel(function)


def is_compiling() -> bool:
    """Whether this process has gone over to compiled kernels."""
    return Kernel.interpreted_seconds > _PATIENCE_SECONDS
