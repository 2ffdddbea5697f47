"""The nondeterministic automaton of a goal: the automata of its pieces, joined by continuations and counters.

Its states are *configurations*. Each is one way in which the goal may yet be met, and has three parts:

- a state of the piece that is running, or NONE between two pieces;
- a *continuation*, which says what to do when that piece ends: `Then`, `Loop`, `Avoid`, or NONE if the goal is met;
- two counters for each loop that it is inside: the hits and the misses still to come.

A trial takes one from either counter. `at most` lets a miss use up a hit once no miss is left, and `at least` the
reverse. `exactly 1 of 3 (Next [x] else Next [y])` starts at its loop with the counters (1, 2). After one letter there
are two configurations: "x now, then the loop with (0, 2)" and "y now, then the loop with (1, 1)".

Steps overlap: a piece starts on the letter on which the one before it ends. So reading one letter may pass through many
pieces, much like an ε-closure.

`repeat` is a loop without misses. `within` is a loop that is passed once, and whose first counter falls with every
letter. `all of` is a piece whose states are made on demand.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ltlcert.automata.alphabet import Alphabet, merged
from ltlcert.automata.counting.configurations import ENDED, Configuration, Configurations, Moves, union_moves
from ltlcert.automata.counting.conjunction import Conjunction, Part, conjunction_moves
from ltlcert.automata.counting.pieces import MOST_PIECE_STEPS, PieceState, is_piece, sequence_automaton
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal

# Counters can be symbolic. POSITIVE + k stands for n + k, for an unknown n of at least 1, so a move that is worked out
# on it holds for every n. Any value above SYMBOLIC is of this kind.
POSITIVE = 1 << 40
SYMBOLIC = POSITIVE // 2

# The states of pieces and the continuations are numbered, so that a set of them has the same order in every run.
NONE = 0
_SELF = -1  # the target of a self-loop, until its state has a number
# The continuation of a part of `all of` whose later ends matter too. Reaching it only adds ENDED to what follows.
_REPORT = ENDED[1]

# "up to" is a repetition whose body can always end where it starts, so that any of its trials can be skipped.
LoopKind = tree.CountKind | Literal["up to", "within"]


class NeedsTrueCounters(Exception):
    """The move depends on more than which counters are zero."""


class Then(NamedTuple):
    """Start `goal`, and go on with `rest`."""

    goal: Goal
    rest: int


class Avoid(NamedTuple):
    """The end of an `avoiding`: go on with `rest`. A configuration inside it dies on any of the `letters`."""

    letters: int
    rest: int


@dataclass(eq=False, repr=False)
class Loop:
    """Start the next trial of a count, or go on with `rest` if none is left.

    The numbers of hits and misses are in the configuration and not here, so all the members of a family share one loop.
    """

    number: int
    kind: LoopKind
    hit: Goal
    miss: Goal
    rest: int
    trial_height: int


def initial_counters(goal: tree.Repeat | tree.Count) -> tuple[int, int] | None:
    """The hits and misses to come, or None for a count that never holds."""
    if isinstance(goal, tree.Repeat):
        return goal.times, 0
    if not goal.allowed_hits:
        return None
    hits = goal.allowed_hits[-1 if goal.kind == "at most" else 0]
    return hits, goal.trials - hits


class Nfa:
    """`start` gives a goal's first configurations, and `moves` their successors. `charge` limits the work."""

    def __init__(self, alphabet: Alphabet, charge: Callable[[int], None]) -> None:
        self._alphabet = alphabet
        self._charge = charge
        # By the number of a piece's state. An edge is its letters, whether the piece can end on them, and its target.
        self._piece_edges: list[list[tuple[int, bool, int]]] = [[]]
        self._unexpanded: dict[int, Conjunction] = {}
        self._piece_heights = [0]
        self._piece_numbers: dict[frozenset[tuple[int, tuple[bool, int]]], int] = {}
        # By the number of a continuation, starting with NONE and _REPORT.
        self._continuations: list[Then | Avoid | Loop | None] = [None, None]
        self._heights = [0, 0]
        self.loops: list[tuple[Loop, ...]] = [(), ()]  # those that it is inside, outermost first, like the counters
        self._deadlines: list[tuple[int, ...]] = [(), ()]  # which of the counters belong to a `within`
        self._avoided = [alphabet.nothing] * 2  # the letters of every `avoiding` that it is inside
        self._is_last = [True, False]  # whether the whole goal is met on reaching it
        self._avoid = functools.cache(lambda letters, rest: self._add(Avoid(letters, rest), 1))
        self._conjunction = functools.cache(self._new_conjunction)
        self._part_moves = functools.cache(self._find_part_moves)
        self._then = functools.cache(lambda goal, rest: self._add(Then(goal, rest), self._height_bound(goal)))
        self._loop = functools.cache(self._new_loop)
        self._piece_state = functools.cache(self._shared_piece_state)
        self._piece = functools.cache(self._new_piece)
        self._height_bound = functools.cache(self._find_height_bound)
        self._ends_at_once = functools.cache(self._find_ends_at_once)
        self._starts = functools.cache(self._find_starts)
        self.moves = functools.cache(self._find_moves)

    def start(self, goal: Goal) -> frozenset[Configuration]:
        return frozenset(self._starts(self._then(goal, NONE)))

    def height(self, configuration: Configuration) -> int:
        """An upper bound on the moves that the configuration can still make, not counting self-loops."""
        piece, rest, counters = configuration
        loops = self.loops[rest]
        trials = sum([loops[index // 2].trial_height * count for index, count in enumerate(counters)])
        return self._piece_heights[piece] + self._heights[rest] + trials

    def undominated(self, configurations: Configurations) -> Configurations:
        """Of configurations that differ only in how much a count or a deadline still asks for, keep the easiest.

        Unlike simulation, this holds for all values of the counters, and keeps every position at which they can end.
        """
        rivals: dict[Configuration, list[tuple[list[int], Configuration]]] = {}
        for configuration in configurations:
            piece, rest, counters = configuration
            fixed: list[int] = []
            needed: list[int] = []
            for loop, hits, misses in zip(self.loops[rest], counters[::2], counters[1::2], strict=True):
                if loop.kind == "exactly":
                    fixed += (hits, misses)
                elif loop.kind in ("up to", "within"):
                    needed.append(-hits)
                else:
                    fixed.append(hits + misses)
                    needed.append(hits if loop.kind == "at least" else misses)
            rivals.setdefault((piece, rest, tuple(fixed)), []).append((needed, configuration))
        kept: list[Configuration] = []
        for group in rivals.values():
            easiest: list[list[int]] = []
            for needed, configuration in sorted(group):
                if not any(all(map(operator.le, other, needed)) for other in easiest):
                    easiest.append(needed)
                    kept.append(configuration)
        return frozenset(kept)

    def _find_moves(self, configuration: Configuration) -> Moves:
        moves: Moves = []
        remaining = self._alphabet.everything
        while remaining:
            moves.append(self._read(configuration, remaining))
            remaining &= ~moves[-1][0]
        return moves

    def _read(self, configuration: Configuration, letters: int) -> tuple[int, frozenset[Configuration] | None]:
        """The letters in this set that act like its first, and their successors, or None if the goal is met."""
        letter = self._alphabet.first(letters)
        following: set[Configuration] = set()
        most_trials: dict[tuple[Loop, tuple[int, ...]], int] = {}
        seen, pending = {configuration}, [configuration]
        while pending:
            piece, rest, counters = pending.pop()
            if avoided := self._avoided[rest]:
                letters &= avoided if avoided & letter else ~avoided
                if avoided & letter:
                    continue
            if piece != NONE:
                for alike, ends, successor in self._piece_edges[piece] or self._expand(piece):  # noqa: B007
                    if alike & letter:
                        break
                letters &= alike
                if successor != NONE and (later := _a_step_later(counters, self._deadlines[rest])) is not None:
                    following.add((successor, rest, later))
                if not ends:
                    continue
            if rest == NONE:
                return letters, None
            ways, continuation = [(rest, counters)], self._continuations[rest]
            if continuation is None:
                following.add(ENDED)
                continue
            if isinstance(continuation, Avoid):
                ways = [(continuation.rest, counters)]
            elif isinstance(continuation, Loop):
                if continuation.kind == "up to":
                    # Trials can be skipped, so coming back here with fewer of them left adds nothing.
                    if most_trials.get((continuation, counters[:-2]), -1) >= counters[-2]:
                        continue
                    most_trials[continuation, counters[:-2]] = counters[-2]
                ways = self._trials(continuation, counters)
            for then, left in ways:
                for first, after, new_counters in self._starts(then):
                    if (new := (first, after, left + new_counters)) not in seen:
                        seen.add(new)
                        pending.append(new)
                        if len(seen) % 64 == 0:
                            self._charge(64)
        return letters, frozenset(following)

    def _trials(self, loop: Loop, counters: tuple[int, ...]) -> list[tuple[int, tuple[int, ...]]]:
        """The ways on from a loop, each as a continuation and its counters: start a hit, start a miss, or leave."""
        outer, (hits, misses) = counters[:-2], counters[-2:]
        if SYMBOLIC < hits < POSITIVE or SYMBOLIC < misses < POSITIVE:
            raise NeedsTrueCounters
        if loop.kind == "within" or (not hits and not misses):
            return [(loop.rest, outer)]
        after_hit, after_miss = (*outer, hits - 1, misses), (*outer, hits, misses - 1)
        trials = [(loop.rest, outer)] if loop.kind == "up to" else []
        if hits or loop.kind == "at least":
            trials.append((self._then(loop.hit, loop.number), after_hit if hits else after_miss))
        if misses or loop.kind == "at most":
            trials.append((self._then(loop.miss, loop.number), after_miss if misses else after_hit))
        return trials

    def _find_starts(self, continuation: int) -> list[Configuration]:
        """The configurations that a continuation begins with, each with the counters that it adds."""
        if not isinstance(then := self._continuations[continuation], Then):
            return [(NONE, continuation, ())]
        goal, rest = then.goal, then.rest
        if isinstance(goal, tree.Repeat | tree.Count):
            counters, hit, miss = initial_counters(goal), goal.children[0], goal.children[-1]
            return [(NONE, self._loop(self._loop_kind(goal), hit, miss, rest), counters)] if counters else []
        if isinstance(goal, tree.Within):
            inside = self._starts(self._then(goal.body, self._loop("within", goal.body, goal.body, rest)))
            return [(piece, after, (goal.steps, 0, *counters)) for piece, after, counters in inside]
        if isinstance(goal, tree.Avoiding):
            return self._starts(self._then(goal.body, self._avoid(self._alphabet.letters[goal.condition], rest)))
        if isinstance(goal, tree.AllOf):
            # If no goal follows, an earlier end is never worse, and so a part is done at its first.
            after = NONE if self._is_last[rest] else _REPORT
            parts = [Part(frozenset(self._starts(self._then(part, after))), False) for part in goal.parts]
            return [(self._conjunction(frozenset(parts)), rest, ())] if all(part.open for part in parts) else []
        if is_piece(goal):
            return [(self._piece(goal), rest, ())]
        if isinstance(goal, tree.Sequence):
            return self._starts(self._chain(goal, rest))
        return list(dict.fromkeys(new for option in goal.children for new in self._starts(self._then(option, rest))))

    def _loop_kind(self, goal: tree.Repeat | tree.Count) -> LoopKind:
        if isinstance(goal, tree.Count):
            return goal.kind
        return "up to" if self._ends_at_once(goal.body) == self._alphabet.everything else "exactly"

    def _chain(self, sequence: tree.Sequence, rest: int) -> int:
        """The continuation that runs the parts in turn and then `rest`. Neighbouring parts are joined into one piece
        while that stays small.
        """
        groups: list[list[Goal]] = []
        room = 0
        for part in sequence.parts:
            if not is_piece(part) or part.written_steps > room:
                groups.append([])
                room = MOST_PIECE_STEPS
            groups[-1].append(part)
            room = room - part.written_steps if is_piece(part) else 0
        for group in reversed(groups):
            rest = self._then(group[0] if len(group) == 1 else tree.Sequence(tuple(group)), rest)
        return rest

    def _new_piece(self, piece: Goal) -> int:
        if tree.Choice not in piece.forms:
            return self._piece_state(sequence_automaton(piece, self._alphabet))
        from ltlcert.automata.counting.spot import translate

        return self._piece_state(translate(piece, self._alphabet))

    def _new_loop(self, kind: LoopKind, hit: Goal, miss: Goal, rest: int) -> int:
        height = 1 if kind == "within" else 1 + max(self._height_bound(hit), self._height_bound(miss))
        return self._add(Loop(len(self._continuations), kind, hit, miss, rest, height), 1)

    def _add(self, continuation: Then | Avoid | Loop, height: int) -> int:
        """Number a new continuation, which adds `height` to that of its `rest`."""
        rest = continuation.rest
        loops, deadlines, avoided = self.loops[rest], self._deadlines[rest], self._avoided[rest]
        is_limit = isinstance(continuation, Avoid)
        if isinstance(continuation, Avoid):
            avoided |= continuation.letters
        elif isinstance(continuation, Loop):
            is_limit = continuation.kind == "within"
            loops, deadlines = (*loops, continuation), deadlines + (2 * len(loops),) * is_limit
        self._continuations.append(continuation)
        self._heights.append(height + self._heights[rest])
        self.loops.append(loops)
        self._deadlines.append(deadlines)
        self._avoided.append(avoided)
        self._is_last.append(is_limit and self._is_last[rest])
        return len(self._continuations) - 1

    def _new_conjunction(self, parts: Conjunction) -> int:
        self._unexpanded[len(self._piece_edges)] = parts
        self._piece_edges.append([])
        self._piece_heights.append(1 + sum([1 + max(map(self.height, part.open)) for part in parts]))
        return len(self._piece_edges) - 1

    def _expand(self, piece: int) -> list[tuple[int, bool, int]]:
        parts = self._unexpanded.pop(piece)
        edges = conjunction_moves(parts, self._part_moves, self._alphabet)
        self._charge(len(edges) * (1 + len(parts) // 3))
        self._piece_edges[piece] = [
            (letters, ends, self._conjunction(after) if after else NONE) for letters, ends, after in edges
        ]
        return self._piece_edges[piece]

    def _find_part_moves(self, configurations: Configurations) -> Moves:
        moves = union_moves(list(map(self.moves, configurations)), self._alphabet, lambda work: self._charge(work // 4))
        return [(letters, after and self.undominated(after)) for after, letters in moves.items()]

    def _shared_piece_state(self, state: PieceState) -> int:
        """The number of a piece's state. States with the same edges get one number, even in different pieces."""
        outcomes = [
            (ends, NONE if to is None else _SELF if to is state else self._piece_state(to))
            for _, ends, to in state.edges
        ]
        edges = list(zip(*merged((letters for letters, _, _ in state.edges), outcomes), strict=True))
        number = self._piece_numbers.setdefault(frozenset(edges), len(self._piece_edges))
        if number == len(self._piece_edges):
            self._piece_edges.append([(letters, ends, number if to == _SELF else to) for letters, (ends, to) in edges])
            self._piece_heights.append(1 + max(self._piece_heights[max(to, NONE)] for _, to in outcomes))
        return number

    def _find_height_bound(self, goal: Goal) -> int:
        """A number above the height of every configuration inside the goal."""
        if is_piece(goal):
            return 3 * goal.written_steps
        sizes = list(map(self._height_bound, goal.children))
        if isinstance(goal, tree.Repeat | tree.Count):
            return 2 + sum(initial_counters(goal) or ()) * (1 + max(sizes))
        if isinstance(goal, tree.Within | tree.Avoiding | tree.AllOf):
            return 2 + len(sizes) + sum(sizes) + (goal.steps if isinstance(goal, tree.Within) else 0)
        return sum(sizes) if isinstance(goal, tree.Sequence) else max(sizes)

    def _find_ends_at_once(self, goal: Goal) -> int:
        """A subset of the letters on which the goal can end at the position where it starts."""
        alphabet = self._alphabet
        if isinstance(goal, tree.Step) and goal.operator != "Next":
            return alphabet.letters[goal.condition]
        if isinstance(goal, tree.Step | tree.Count):
            return alphabet.nothing
        if isinstance(goal, tree.Choice):
            return functools.reduce(operator.or_, map(self._ends_at_once, goal.options))
        letters = functools.reduce(operator.and_, map(self._ends_at_once, goal.children), alphabet.everything)
        return letters & ~alphabet.letters[goal.condition] if isinstance(goal, tree.Avoiding) else letters


def _a_step_later(counters: tuple[int, ...], deadlines: tuple[int, ...]) -> tuple[int, ...] | None:
    """The counters after one more letter, or None if a deadline has passed by then."""
    for index in deadlines:
        if not counters[index]:
            return None
        counters = (*counters[:index], counters[index] - 1, *counters[index + 1 :])
    return counters
