"""The user's function of a `markov:` agent: how it is loaded, and the ways in which it is called."""

import contextlib
import copy
import functools
import inspect
import os
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np

from ltlcert.agents.function import LARGEST_BATCH, Batched
from ltlcert.agents.markov.answers import as_numpy
from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import AgentError, InputError, LtlcertError
from ltlcert.base.numbers import shorten
from ltlcert.base.options import check_count
from ltlcert.base.user_code import describe_error, load_callable, split_callable
from ltlcert.model.guide import Guidance, World

MARKOV_FORM = "markov:file.py:name or markov:package.module:name"
_DEFAULT_BATCH = 1024

Message = dict[str, Any]
# A list, or an array with one item or one row for each request.
Column = Any


@dataclass(frozen=True, eq=False)
class Markov:
    """A policy that sees one state: `function(request)` returns an action or a distribution.

    The request is a dict with `state`, `actions` and `variables`. With an initial `memory`, `function(request, memory)`
    returns the answer and the next memory. With `batch`, which is a size or True, it takes and returns lists of these.
    """

    function: Callable[..., Any]
    _: KW_ONLY
    batch: int | bool | None = None
    memory: Any = None
    # What followed --agent, if it was loaded from that.
    spec: str | None = field(default=None, init=False, repr=False)
    is_guide: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_argument("function", self.function, Callable)
        if isinstance(self.function, Markov):
            raise InputError("the function is a Markov already")
        if isinstance(self.function, Batched):
            object.__setattr__(self, "batch", self.batch or self.function.size)
            object.__setattr__(self, "function", self.function.function)
        if not isinstance(self.batch, bool | None):
            check_argument("batch", self.batch, int)
            check_count("a batch's size", self.batch, 1, LARGEST_BATCH)

    def __call__(self, request: Message, *memory: Any) -> Any:
        """The answer to one request, or with a memory the answer and the next memory."""
        return self.single(request, *memory)

    @property
    def has_memory(self) -> bool:
        return self.memory is not None

    @property
    def size(self) -> int:
        """The most requests in one call of the function."""
        return _DEFAULT_BATCH if self.batch is True else int(self.batch or 1)

    def first_memory(self) -> Any:
        """A copy of the initial memory, which the function may change in place."""
        return copy.deepcopy(self.memory)

    @property
    def single(self) -> Callable[..., Any]:
        """The cheapest way to ask about one state. Look it up once, and call it inside `running`.

        Without memory it is `single(request) -> answer`, and with it `single(request, memory) -> (answer, memory)`.
        """
        function = self.function
        if not self.has_memory:
            return (lambda request: _column(function([request]), 1, "answers")[0]) if self.batch else function
        if self.batch:
            return lambda request, memory: tuple(column[0] for column in self._remembering([request], [memory]))
        if self._takes_memory:
            return lambda request, memory: _pair(function(request, memory))
        return lambda request, memory: _pair(function(request | {"memory": memory}))

    def answers(self, requests: list[Message]) -> Column:
        """The answers to at most `size` requests, or to any number if there is no `batch`. It has no memory."""
        if self.batch:
            count = len(requests)
            return _column(self.function(requests), count, "answers")
        return list(map(self.function, requests))

    def answers_and_memories(self, requests: list[Message], memories: list[Any]) -> tuple[Column, Column]:
        """The same for a function with memory, and the next memory after each answer."""
        if self.batch and len(requests) != 2:
            return self._remembering(requests, memories)
        # Two pairs look like a pair of two lists, so two requests are asked one by one.
        return _unzipped(map(self.single, requests, memories))

    def explore(
        self, world: World, starts: Sequence[int], max_states: int, own_actions: Mapping[Hashable, str] | None = None
    ) -> Guidance:
        """Guide the building of a model, as `model/guide.py` says."""
        from ltlcert.agents.markov.exploration import Exploration

        exploration = Exploration(self, world, max_states, {} if own_actions is None else own_actions)
        exploration.reach(starts)
        exploration.recheck()
        return Guidance(self, exploration.lines(), functools.partial(exploration.recheck, even_if_done=True))

    def _remembering(self, requests: list[Message], memories: list[Any]) -> tuple[Column, Column]:
        count = len(requests)
        if self._takes_memory:
            returned = self.function(requests, memories)
        else:
            returned = self.function([x | {"memory": memory} for x, memory in zip(requests, memories, strict=True)])
        parts = _column(returned, None, "answers and one of memories")
        if len(parts) == 2:
            # A memory that began as a tensor stays one.
            is_tensor = hasattr(self.memory, "detach") and getattr(parts[1], "ndim", 0) > 0
            memories = _column(list(parts[1]) if is_tensor else parts[1], count, "memories")
            return _column(parts[0], count, "answers"), memories
        return _unzipped(map(_pair, _column(parts, count, "answers")))

    @functools.cached_property
    def _takes_memory(self) -> bool:
        """False for a function of one parameter, which finds the memory in the request."""
        try:
            inspect.signature(self.function).bind(None, None)
        except TypeError:
            return False
        except ValueError:  # Some compiled functions have no signature.
            pass
        return True


def load_markov(target: str) -> Markov:
    """The function or Markov object that `file.py:name` or `package.module:name` names. The file is run here."""
    if not (named := split_callable(target)):
        raise InputError(f'the agent "markov:{target}" names no function', hint=f"write {MARKOV_FORM}")
    if named[0].endswith(".py") and not os.path.isfile(named[0]):
        raise InputError(f'there is no file "{named[0]}"')
    with running(f'cannot load the agent "markov:{target}": '):
        found = load_callable(*named)
    markov = copy.copy(found) if isinstance(found, Markov) else Markov(found)
    object.__setattr__(markov, "spec", f"markov:{target}")
    return markov


def is_markov(agent: object) -> bool:
    return isinstance(agent, Markov) or (isinstance(agent, str) and agent.startswith("markov:"))


def markov_of(agent: object) -> Markov | None:
    """The agent if it is a Markov, the one that a `markov:` spec loads, or else None."""
    if isinstance(agent, str) and is_markov(agent):
        return load_markov(agent.partition(":")[2])
    return agent if isinstance(agent, Markov) else None


@contextlib.contextmanager
def running(prefix: str = "the agent raised ") -> Iterator[None]:
    """In this block the user's code prints to standard error, and what it raises becomes an AgentError."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except LtlcertError:
        raise
    except (Exception, SystemExit) as error:
        raise AgentError(prefix + describe_error(error)) from error


def _column(returned: Any, count: int | None, what: str) -> Column:
    if type(returned) is not list:
        returned = as_numpy(returned)
        is_scalar = getattr(returned, "ndim", 1) == 0
        if is_scalar or isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
            raise AgentError(f"a batched agent must return a list of {what}, not {shorten(repr(returned))}")
        returned = returned if isinstance(returned, np.ndarray) else list(returned)
    if count is not None and len(returned) != count:
        raise AgentError(f"a batched agent gave {len(returned):,} {what} to {count:,} requests")
    return returned


def _pair(returned: Any) -> Any:
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        message = f"an agent with memory must return its answer and its next memory, not {shorten(repr(returned))}"
        raise AgentError(message)
    return returned


def _unzipped(pairs: Iterable[Sequence[Any]]) -> tuple[list[Any], list[Any]]:
    listed = list(pairs)
    return [pair[0] for pair in listed], [pair[1] for pair in listed]
