"""The nondeterministic automaton of a goal: the automata of its pieces, with counters around them.

A configuration is one way in which the goal may yet be met: a state of a piece, the continuation that follows the
piece, and the counters of the counts that it is inside. Each count has two, the hits and the misses still to come, and
a trial takes one from either. `at most` lets a miss use up a hit once no miss is left, and `at least` the reverse.

`exactly 1 of 3 (Next [x] else Next [y])` starts at its loop with the counters (1, 2). After one letter there are two
configurations: "x now, then the loop with (0, 2)" and "y now, then the loop with (1, 1)".

`within` is a loop that is passed once, and whose first counter falls with every letter. `avoiding` is a continuation
that ends every configuration inside it on its letters. `all of` is a piece whose states are made on demand.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ltlcert.automata.alphabet import Alphabet, merged
from ltlcert.automata.counting.configurations import ENDED, Configuration, Configurations, Moves, union_moves
from ltlcert.automata.counting.conjunction import Conjunction, Part, conjunction_moves
from ltlcert.automata.counting.pieces import MOST_PIECE_STEPS, PieceState, has_alternatives, is_piece, written_out
from ltlcert.automata.counting.spot import translate
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal

# A counter may hold POSITIVE + k, which stands for k more than some number of at least 1. A move that is worked out
# on such counters holds for all their values.
POSITIVE = 1 << 40
SYMBOLIC = POSITIVE // 2

# Pieces' states and continuations go by number, so that a set of configurations has the same order in every run.
NONE = 0
_SELF = -1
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


class Guard(NamedTuple):
    """Go on with `rest`, provided that none of the `letters` has been read on the way here."""

    letters: int
    rest: int


@dataclass(frozen=True, eq=False)
class Loop:
    """Start the next trial of a count, or go on with `rest`. The numbers are not here, so a family shares it."""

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
    """`charge` is told of each long closure's work, and may stop it."""

    def __init__(self, alphabet: Alphabet, charge: Callable[[int], None]) -> None:
        self._alphabet = alphabet
        self._charge = charge
        self._piece_edges: list[list[tuple[int, bool, int]]] = [[]]
        self._unexpanded: dict[int, Conjunction] = {}
        self._piece_heights = [0]
        self._piece_numbers: dict[frozenset[tuple[int, tuple[bool, int]]], int] = {}
        self._continuations: list[Then | Guard | Loop | None] = [None, None]
        self._heights = [0, 0]
        # For each continuation, the counts that it is inside, outermost first, as the counters are.
        self.loops: list[tuple[Loop, ...]] = [(), ()]
        # The places of its deadlines among the counters, the letters that end it, and whether no goal follows it.
        self._deadlines: list[tuple[int, ...]] = [(), ()]
        self._avoided = [alphabet.everything & ~alphabet.everything] * 2
        self._is_last = [True, False]
        self._guard = functools.cache(lambda letters, rest: self._added(Guard(letters, rest), 1))
        self._conjunction = functools.cache(self._new_conjunction)
        self._part_moves = functools.cache(self._find_part_moves)
        self._then, self._loop = functools.cache(self._new_then), functools.cache(self._new_loop)
        self._piece_state = functools.cache(self._shared_piece_state)
        self._piece = functools.cache(self._new_piece)
        self._size, self._ends_at_once = functools.cache(self._find_size), functools.cache(self._find_ends_at_once)
        self._starts = functools.cache(self._find_starts)
        self.moves = functools.cache(self._find_moves)

    def start(self, goal: Goal) -> frozenset[Configuration]:
        return frozenset(self._starts(self._then(goal, NONE)))

    def height(self, configuration: Configuration) -> int:
        """A bound on the moves that are still to come, self-loops apart."""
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
        """Read the first of `letters`, and return those that would have done the same."""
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
            if isinstance(continuation, Guard):
                ways = [(continuation.rest, counters)]
            elif isinstance(continuation, Loop):
                if continuation.kind == "up to":
                    if most_trials.get((continuation, counters[:-2]), -1) >= counters[-2]:
                        continue
                    most_trials[continuation, counters[:-2]] = counters[-2]
                ways = self._trials(continuation, counters)
            for then, left in ways:
                for first, after, own in self._starts(then):
                    if (new := (first, after, left + own)) not in seen:
                        seen.add(new)
                        pending.append(new)
                        if len(seen) % 64 == 0:
                            self._charge(64)
        return letters, frozenset(following)

    def _trials(self, loop: Loop, counters: tuple[int, ...]) -> list[tuple[int, tuple[int, ...]]]:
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
            own = initial_counters(goal)
            return [(NONE, self._loop(self._kind(goal), goal.children[0], goal.children[-1], rest), own)] if own else []
        if isinstance(goal, tree.Within):
            inside = self._starts(self._then(goal.body, self._loop("within", goal.body, goal.body, rest)))
            return [(piece, after, (goal.steps, 0, *own)) for piece, after, own in inside]
        if isinstance(goal, tree.Avoiding):
            return self._starts(self._then(goal.body, self._guard(self._alphabet.letters[goal.condition], rest)))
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

    def _kind(self, goal: tree.Repeat | tree.Count) -> LoopKind:
        if isinstance(goal, tree.Count):
            return goal.kind
        return "up to" if self._ends_at_once(goal.body) == self._alphabet.everything else "exactly"

    def _chain(self, sequence: tree.Sequence, rest: int) -> int:
        """The parts in turn, with neighbours joined into pieces as large as Spot is given."""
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
        return self._piece_state((translate if has_alternatives(piece) else written_out)(piece, self._alphabet))

    def _new_then(self, goal: Goal, rest: int) -> int:
        return self._added(Then(goal, rest), self._size(goal))

    def _new_loop(self, kind: LoopKind, hit: Goal, miss: Goal, rest: int) -> int:
        height = 1 if kind == "within" else 1 + max(self._size(hit), self._size(miss))
        return self._added(Loop(len(self._continuations), kind, hit, miss, rest, height), 1)

    def _added(self, continuation: Then | Guard | Loop, height: int) -> int:
        rest = continuation.rest
        loops, deadlines, avoided = self.loops[rest], self._deadlines[rest], self._avoided[rest]
        is_limit = isinstance(continuation, Guard)
        if isinstance(continuation, Guard):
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
        """States with the same future get one number, whichever pieces they are in."""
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

    def _find_size(self, goal: Goal) -> int:
        """More than the height of any configuration inside the goal."""
        if is_piece(goal):
            return 3 * goal.written_steps
        sizes = list(map(self._size, goal.children))
        if isinstance(goal, tree.Repeat | tree.Count):
            return 2 + sum(initial_counters(goal) or ()) * (1 + max(sizes))
        if isinstance(goal, tree.Within | tree.Avoiding | tree.AllOf):
            return 2 + len(sizes) + sum(sizes) + (goal.steps if isinstance(goal, tree.Within) else 0)
        return sum(sizes) if isinstance(goal, tree.Sequence) else max(sizes)

    def _find_ends_at_once(self, goal: Goal) -> int:
        """Letters on which the goal can end where it starts. For a count, none is claimed."""
        everything = self._alphabet.everything
        nothing = everything & ~everything
        if isinstance(goal, tree.Step):
            return nothing if goal.operator == "Next" else self._alphabet.letters[goal.condition]
        if isinstance(goal, tree.Count):
            return nothing
        letters = nothing if isinstance(goal, tree.Choice) else everything
        for own in map(self._ends_at_once, goal.children):
            letters = letters | own if isinstance(goal, tree.Choice) else letters & own
        return letters & ~self._alphabet.letters[goal.condition] if isinstance(goal, tree.Avoiding) else letters


def _a_step_later(counters: tuple[int, ...], deadlines: tuple[int, ...]) -> tuple[int, ...] | None:
    """None if a deadline has passed by then."""
    for index in deadlines:
        if not counters[index]:
            return None
        counters = (*counters[:index], counters[index] - 1, *counters[index + 1 :])
    return counters
