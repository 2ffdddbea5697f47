"""The points that a policy reaches, breadth first. A point is a memory and a state, as `memory << 32 | state`."""

from fractions import Fraction
from typing import Any

import cython
import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.native._table import Longs, Table
from ltlcert.native._types import Flag, Int, wide, word


@cython.final
@cython.cclass
class PointSearch:
    """Point i plays the play numbered `played[i]`, and goes on with the memory `following[i]`. Most states are
    met only with their `first_memory`, so only the other points need the hash table `revisits`.

    `host` is the `Exploration` of `agents/markov/exploration.py`. It reads each answer and each memory that is new, and
    this class looks up the others.
    """

    points: Longs
    first_memory: Longs
    revisits: Table
    played: Longs
    following: Longs
    host: Any
    request: Any
    successors: Any
    call: Any
    size: Int
    is_batched: Flag
    has_memory: Flag
    memories: list[Any]
    memory_numbers: dict[Any, Any]
    mutable: set[int]
    known: dict[Any, Any]
    idle: Any

    def __init__(self, host: Any, world: Any, policy: Any, memories: Any, idle: Any) -> None:
        self.points, self.played, self.following = Longs(), Longs(), Longs()
        self.first_memory, self.revisits = Longs(), Table(1)
        self.host, self.request, self.successors, self.idle = host, world.request, world.successors, idle
        self.is_batched, self.has_memory, self.size = bool(policy.batch), policy.has_memory, policy.size
        many = policy.answers_and_memories if policy.has_memory else policy.answers
        self.call = many if policy.batch else policy.single
        self.memories, self.memory_numbers, self.mutable = memories.values, memories.numbers, memories.mutable
        self.known = {}

    def counts(self) -> tuple[int, int, int]:
        """How many points have been asked about, how many found, and how many of those are revisits."""
        return self.played.count, self.points.count, self.revisits.count

    def arrays(self) -> tuple[Array, Array, Array]:
        """The points that have been asked about, their plays, and their next memories."""
        return self.points.array()[: self.played.count], self.played.array(), self.following.array()

    @cython.ccall
    @cython.exceptval(-1)
    def add(self, memory: Int, states: list[int]) -> Int:
        state: Int
        for state in states:
            while state >= self.first_memory.count:
                self.first_memory.append(-1)
            if self.first_memory.items[state] < 0:
                self.first_memory.items[state] = memory
                self.points.append(memory << 32 | state)
            elif self.first_memory.items[state] != memory:
                known: Int = self.revisits.count
                at: Int = self.revisits.stage()
                self.revisits.words[at] = word(memory << 32 | state)
                if self.revisits.settle(at) == known:
                    self.points.append(memory << 32 | state)
        return 0

    def run(self, until: Int) -> None:
        """Go on until no point is left, or at least that many have been asked about."""
        while self.played.count < min(until, self.points.count):
            end: Int = min(self.points.count, self.played.count + (self.size if self.is_batched else 64))
            points = [wide(self.points.items[index]) for index in range(self.played.count, end)]
            found = self.ask(points)
            for index in range(len(points)):
                play, memory = found[index]
                number, places = play[0], play[1]
                self.add(memory, self.successors(self.points.items[self.played.count] & 0xFFFF_FFFF, places))
                self.played.append(number)
                self.following.append(memory)

    @cython.ccall
    def ask(self, points: list[int]) -> list[Any]:
        """The play and the next memory at each point. They must fit into one batch."""
        found: list[Any] = []
        waiting: list[Any] = []
        requests: list[Any] = []
        memories: list[Any] = []
        for point in points:
            number: Int = wide(point) >> 32
            asked = self.request(wide(point) & 0xFFFF_FFFF)
            if asked is None:
                found.append((self.idle, number))
                continue
            offer, request = asked
            memory = self._memory(number) if self.has_memory else None
            if self.is_batched:
                waiting.append((len(found), offer, request))
                requests.append(request)
                memories.append(memory)
                found.append(None)
            else:
                # It is read at once, since the function may reuse the object that it returns.
                answer, memory = self._called(request, memory)
                found.append((self._play(answer, offer, request), self._number(memory)))
        if waiting:
            answers, following = self._called(requests, memories)
            answers = answers if type(answers) is list else answers.tolist()
            if type(following) is not list:
                following = following.tolist() if following.ndim == 1 else list(following)
            for index in range(len(waiting)):
                place, offer, request = waiting[index]
                found[place] = self._play(answers[index], offer, request), self._number(following[index])
        return found

    @cython.cfunc
    def _called(self, request: Any, memory: Any) -> Any:
        try:
            return self.call(request, memory) if self.has_memory else (self.call(request), memory)
        except (Exception, SystemExit) as error:
            raise self.host.failure(error, request) from error

    @cython.cfunc
    def _memory(self, number: Int) -> Any:
        return self.host.copy(self.memories[number]) if number in self.mutable else self.memories[number]

    @cython.cfunc
    def _number(self, memory: Any) -> Any:
        if not self.has_memory:
            return 0
        try:
            number = self.memory_numbers.get(memory)
        except TypeError:
            number = None
        return self.host.memory_number(memory) if number is None else number

    @cython.cfunc
    def _play(self, answer: Any, offer: Any, request: Any) -> Any:
        key = _key(answer, offer)
        if key is None:
            answer, key = self.host.plain(answer)
            key = _key(answer, offer) if key is None else (offer, key)
        play = self.known.get(key)
        if play is None:
            play = self.host.read(answer, offer, request)
            if key is not None:
                self.known[key] = play
        return play


@cython.cfunc
def _key(answer: Any, offer: Any) -> Any:
    """What tells an answer to an offer from all others, or None unless it is made of plain Python values."""
    kind = type(answer)
    if kind is str or kind is int:
        return offer, answer
    if kind is np.ndarray:
        return _key(answer.tolist(), offer)
    if kind is not dict and kind is not list:
        return None
    key = [offer, kind]
    parts: list[Any] = [*answer, *answer.values()] if kind is dict else answer
    for part in parts:
        kind = type(part)
        if kind is float or kind is str or kind is int:
            key.append(part)
        elif kind is Fraction:
            key.append(part.as_integer_ratio())
        elif isinstance(part, np.floating):
            key.append(float(part))
        else:
            return None
    return tuple(key)
