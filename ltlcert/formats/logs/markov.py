"""A test of whether a log's states are Markov: whether a row's successor also depends on what came before.

A *context* is something that was known before a step, such as the previous step. In a Markov world a row leads to a
successor t with one chance p in every context. Against that we bet on a chance for each context, drawn from Jeffreys'
prior. The ratio of the two likelihoods is a martingale, however the actions were chosen, so by Ville's inequality it
ever reaches 1/(αp) with a chance of at most αp. Those chances sum to α over the successors, whether or not the log
shows them all. Since p is unknown, a row fails only if the ratio gets there for every p.

There is one bet on all the contexts of a kind, and one on each context against the rest. The j-th row to be visited
has 1/(j(j+1)) of the risk, and so has the j-th context of a row.

For example, a row that always leads to t after one step, and never after another, fails at about 20 visits of each.

The rows that pass are then tested together, in `pooled`. If they fail, any of them may be at fault, so all rows count
as failures. Otherwise, once some row has failed, the others fail on less evidence, and so do those that were played in
few episodes: what is hidden may stay the same all through one.
"""

from array import array
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Array, Bools, marked, run_starts
from ltlcert.base.errors import warn
from ltlcert.base.numbers import shorten
from ltlcert.base.showing import counted
from ltlcert.formats.logs.pooled import Forecasts, Likelihoods, pooled_evidence

Step = tuple[str, str, str]
Failures = Mapping[tuple[str, str], str]

# Certificates store these words, and the checker knows them. The evidence follows, after a colon.
NOT_MARKOV = "the log is not Markov"
ADVICE = "name the states with a --key that shows what is hidden"

# How the evidence begins where it is not a row's own.
TOGETHER, _SELDOM = "taken together, ", "other rows show it, and this one was played in too few episodes to tell"

# The chance that any row of a Markov log ever fails, and also that the rows ever fail together.
_RISK = 1e-6
# Once one has failed, there is no false alarm left to fear.
_RISK_ONCE_FAILED = 1.0
# No row can fail with fewer visits.
_FEWEST_VISITS = 20
_FEWEST_EPISODES = 20
# Later steps are not tested, since the test takes some 150 bytes for each.
_MOST_STEPS = 4_000_000


class MarkovTest(NamedTuple):
    """The rows that fail, with the evidence; and those that fail once terminal steps lead to `end`.

    A log that `is_untested` has rows that could fail, but not the order that would show it.
    """

    failures: Failures
    failures_with_ends: Failures | None = None
    is_untested: bool = False


NO_FAILURES = MarkovTest({})


def is_markov_reason(reason: str | None) -> bool:
    return reason is not None and reason.startswith(f"{NOT_MARKOV}: ")


def markov_reason(evidence: str) -> str:
    return f"{NOT_MARKOV}: {evidence}; {ADVICE}"


def warn_of_failures(failures: Failures, consequence: str) -> None:
    """`consequence` has {} in the place of the rows."""
    if together := next((evidence for evidence in failures.values() if evidence.startswith(TOGETHER)), None):
        warn(f"the states are not Markov: {together}. {consequence.format('any row')}; {ADVICE}")
    elif own := [evidence for evidence in failures.values() if evidence != _SELDOM]:
        seldom = f", or {len(failures) - len(own):,} more that were played in few episodes" * (len(own) < len(failures))
        warn(
            f"the states are not Markov: in {counted(len(own), 'row')}, what follows depends on what came before."
            f" {own[0]}. {consequence.format('those rows' + seldom)}. The other rows may only have too few visits to"
            f" show it, so trust none of them until you {ADVICE}"
        )


class History:
    """Steps in the order listed. `cuts` has the places of an episode's last steps, and `ends` of terminal ones."""

    def __init__(self) -> None:
        self.numbers: dict[Step, int] = {}
        self.steps = array("i")
        self.episodes = array("i")
        self.cuts: list[int] = []
        self.ends: list[int] = []

    def add(self, step: Step) -> None:
        self.steps.append(self.numbers.setdefault(step, len(self.numbers)))

    def cut(self) -> None:
        """No step follows on from the last one."""
        self.cuts += [len(self.steps) - 1] if self.steps else []

    def counts(self) -> dict[Step, int]:
        return dict(zip(self.numbers, np.bincount(self.steps).tolist(), strict=True))

    def test(self, endings: Collection[str], end: str, *, may_be_sorted: bool = True) -> MarkovTest:
        """A step from one of the `endings` is a reset. `end` is where the terminal steps would lead."""
        names, count = list(self.numbers), min(len(self.steps), _MOST_STEPS)
        if count < _FEWEST_VISITS:
            return NO_FAILURES
        episodes = np.array(self.episodes[:count]) if self.episodes else np.zeros(count, np.int8)
        order = np.argsort(episodes, kind="stable")
        steps, is_cut = np.array(self.steps[:count], np.int64)[order], marked(len(self.steps), self.cuts)[order]
        is_cut[:-1] |= np.diff(episodes[order]) != 0
        state, successor = _numbered([step[part] for part in (0, 2) for step in names]).reshape(2, -1)[:, steps]
        if may_be_sorted and not _is_in_order(state, successor, is_cut):
            return self.untested()
        is_cut |= np.array([step[0] in endings for step in names])[steps]
        begins = np.append(True, is_cut[:-1] | (successor[:-1] != state[1:]))
        kinds = list(_contexts(names, steps, state, state != successor, begins))
        failures = _all_failures(names, steps, kinds, begins)
        if not self.ends:
            return MarkovTest(failures)
        ended = [*names, *((*step[:2], end) for step in names)]
        steps = _numbered(ended)[steps + len(names) * marked(len(self.steps), self.ends)[order]]
        return MarkovTest(failures, _all_failures(list(dict.fromkeys(ended)), steps, kinds, begins))

    def untested(self) -> MarkovTest:
        return MarkovTest(
            {}, None, bool(_can_fail(_numbered([x[:2] for x in self.numbers]), np.array(self.steps)).any())
        )


def _numbered(items: Sequence[object]) -> Array:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int64)


def _is_in_order(state: Array, successor: Array, is_cut: Bools) -> bool:
    """Whether the steps look played. In a log that was sorted or reversed, a step's place tells of its outcome."""
    goes_on = (state != successor)[:-1] & ~is_cut[:-1]
    follows, precedes = (successor[:-1] == state[1:])[goes_on], (state[:-1] == successor[1:])[goes_on]
    # A time limit that no column marks is a jump too.
    is_linked = 3 * follows.sum() >= 2 * len(follows) and follows.sum() >= precedes.sum()
    is_grouped = len(run_starts(successor)) == np.count_nonzero(np.bincount(successor))
    return bool(is_linked and not is_grouped)


class _Kind(NamedTuple):
    """Each step's context, as a number, and the words for the context of the step at a place."""

    context: Array
    words: Callable[[int], str]


def _contexts(names: Sequence[Step], steps: Array, state: Array, moves: Bools, begins: Bools) -> Iterator[_Kind]:
    places = np.arange(len(steps))
    first = np.maximum.accumulate(np.where(begins, places, 0))

    def text(place: int) -> str:
        return f"({shorten(names[steps[place]][0])}, {names[steps[place]][1]})"

    def last_two(last: Array, lead: str) -> Iterator[_Kind]:
        """`last` has the place of an earlier step, which counts only if it is of the same episode."""
        last = np.where(last >= first, last, -1)
        before = np.where(last >= 0, last[last], -1)
        one, other = (np.where(earlier >= 0, steps[earlier] + 1, 0) for earlier in (last, before))

        def words(*earlier: int) -> str:
            known = [text(place) for place in earlier if place >= 0]
            opening = "the episode's start and " * (len(known) < len(earlier))
            return f"{lead} {opening}{' and '.join(known)}" if known else "where the episode began"

        yield _Kind(one, lambda place: words(last[place]))
        pairs = np.unique(one * (len(names) + 1) + other, return_inverse=True)[1]
        yield _Kind(pairs, lambda place: words(before[place], last[place]))

    yield from last_two(places - 1, "right after")
    # Actions that change nothing would crowd the useful steps out.
    yield from last_two(_last_before(moves), "when reached by")
    # What is hidden often stays the same all through an episode, as the walls of a random maze do.
    again = _last_alike(rows := _numbered([step[:2] for step in names])[steps])
    is_first_play = again < 0
    again[again < first] = -1

    def outcome(earlier: Array, lead: str, otherwise: str) -> _Kind:
        def words(place: int) -> str:
            if (last := earlier[place]) < 0:
                return otherwise
            return f"after {lead}, {text(last)}, had led to {shorten(names[steps[last]][2])}"

        return _Kind(np.where(earlier >= 0, steps[earlier] + 1, 0), words)

    yield outcome(again, "its last play in that episode", "that were an episode's first")
    yield _Kind(state[first], lambda place: f"in episodes that began in {shorten(names[steps[first[place]]][0])}")
    yield _Kind(places - first, lambda place: f"at step {place - first[place] + 1:,} of an episode")
    # A cue may lie any number of sure steps back. A row counts as chance from the step that shows a second successor.
    shown, earliest = np.full((2, len(names)), len(steps))
    np.minimum.at(shown, steps, places)
    others = np.flatnonzero((shown[steps] == places) & ~is_first_play)
    np.minimum.at(earliest, rows[others], others)
    cue = _last_before(places >= earliest[rows])
    cue[cue < first] = -1
    yield outcome(cue, "the last step of chance", "before the episode's first step of chance")


def _last_before(holds: Bools) -> Array:
    """For each place, the last earlier one at which this holds, or -1."""
    return np.append(-1, np.maximum.accumulate(np.where(holds, np.arange(len(holds)), -1))[:-1])


def _last_alike(keys: Array) -> Array:
    """For each place, the last earlier one with the same key, or -1."""
    order, last = np.argsort(keys, kind="stable"), np.full(len(keys), -1)
    last[order[1:]] = np.where(np.diff(keys[order]) == 0, order[:-1], -1)
    return last


def _all_failures(names: Sequence[Step], steps: Array, kinds: Sequence[_Kind], begins: Bools) -> Failures:
    failures, rows = _failures(names, steps, kinds, _RISK), list(dict.fromkeys(step[:2] for step in names))
    row_of, episode = _numbered([step[:2] for step in names]), begins.cumsum()
    # No bet can win on a log in which each row has one successor.
    if len(rows) == len(names):
        return failures
    row, action = row_of[steps], _numbered([step[1] for step in names])[steps]
    state, successor = _numbered([step[part] for part in (0, 2) for step in names]).reshape(2, -1)[:, steps]
    move = _last_before(state != successor)
    move[episode[move] != episode] = -1
    again = _last_alike(episode * len(rows) + row)
    alike = _last_alike(np.where(move >= 0, steps[move] + 1, 0) * len(rows) + row)

    def played(place: int) -> str:
        return f'plays of "{shorten(names[steps[place]][1])}"'

    def repeating(last: Array, words: str) -> Forecasts:
        forecast = np.where(last >= 0, successor[last], -1)
        is_confirmed = forecast[last] == forecast
        return Forecasts(forecast, 2 * action + is_confirmed, lambda place: f"{played(place)} {words}")

    def undoing(place: int) -> str:
        return f'{played(place)} after "{shorten(names[steps[move[place]]][1])}" led back to the state before'

    all_forecasts = (
        Forecasts(np.where(move >= 0, state[move], -1), action[move] * (action.max() + 1) + action, undoing),
        repeating(again, "led where their row had last led in that episode"),
        repeating(alike, "led where their row had last led when it was reached in that way"),
    )
    passing = np.where(np.array([pair in failures for pair in rows])[row], -1, row)
    for forecasts in all_forecasts:
        if evidence := pooled_evidence(forecasts, passing, successor, _RISK / len(all_forecasts)):
            return dict.fromkeys(rows, f"{TOGETHER}{evidence}, which their states do not explain") | dict(failures)
    if not failures:
        return failures
    failures = {**failures, **_failures(names, steps, kinds, _RISK_ONCE_FAILED)} | dict(failures)
    episodes = np.bincount(row[again < 0], minlength=len(rows))
    seldom = np.flatnonzero(episodes < min(_FEWEST_EPISODES, episode[-1] / 2)).tolist()
    return {**failures, **{rows[index]: _SELDOM for index in seldom if rows[index] not in failures}}


def _can_fail(row_of: Array, steps: Array) -> Bools:
    """For each distinct step, whether its row has enough visits, and another successor."""
    hits = np.bincount(steps, minlength=len(row_of))
    visits = np.bincount(row_of, hits)[row_of]
    return (visits >= _FEWEST_VISITS) & (hits < visits)


def _failures(names: Sequence[Step], steps: Array, kinds: Sequence[_Kind], risk: float) -> Failures:
    """Each row's evidence is from the first kind of context in which it fails. The rows are in the log's order."""
    row_of = _numbered([step[:2] for step in names])
    # With the distinct steps numbered row by row, one sort brings together the steps of a context and a row.
    by_row = np.argsort(row_of, kind="stable")
    places = np.flatnonzero(_can_fail(row_of, steps)[steps])
    if not len(places):
        return {}
    ranks, row_of = np.argsort(by_row)[steps[places]], row_of[by_row]
    all_hits = np.bincount(ranks, minlength=len(names))
    all_visits = np.bincount(row_of, all_hits).astype(np.int64)
    rows, evidence = len(all_visits), Likelihoods(int(all_visits.max()))
    needed = np.log(2 * len(kinds) / risk * np.arange(1, rows + 1) * np.arange(2, rows + 2))
    found: dict[int, tuple[tuple[str, str], str]] = {}
    for contexts, words in kinds:
        context = contexts[places]
        cells, hits = np.unique(context * len(names) + ranks, return_counts=True)
        cell_context, rank = np.divmod(cells, len(names))
        row, groups = row_of[rank], run_starts(cell_context, row_of[rank])
        group_visits = np.add.reduceat(hits, groups)
        visits = np.repeat(group_visits, np.diff(groups, append=len(cells)))
        k, n, inside = all_hits[rank], all_visits[row], evidence.mixed(hits, visits)
        null = evidence.best(k - 1, n - 1)
        # A context that never led to the successor has no cell, so every context is first counted as such.
        never = np.bincount(row[groups], evidence.mixed(0 * group_visits, group_visits), rows)
        jointly = never[row] + np.bincount(rank, inside - evidence.mixed(0 * visits, visits))[rank] - null
        alone = inside + evidence.mixed(k - hits, n - visits) - null
        sorts = np.bincount(row[groups], minlength=rows)[row]
        failing = np.flatnonzero(np.maximum(jointly, alone - np.log(sorts * (sorts + 1.0))) > needed[row])
        failing = failing[np.lexsort([-alone[failing], row[failing]])]
        shown = [cell for cell in failing[run_starts(row[failing])].tolist() if row[cell] not in found]
        example = np.zeros(context.max() + 1, np.int64)
        example[context] = places
        for cell in shown:
            state, action, successor = names[by_row[rank[cell]]]
            there = f"{hits[cell]:,} of {counted(int(visits[cell]), 'visit')} {words(example[cell_context[cell]])}"
            elsewhere = f"{k[cell] - hits[cell]:,} of the other {n[cell] - visits[cell]:,}"
            led = f"({shorten(state)}, {action}) led to {shorten(successor)}"
            found[row[cell]] = (state, action), f"{led} in {there}, and in {elsewhere}"
    return dict(found[row] for row in sorted(found))
