"""What the members of a user's family are worth, as a certificate keeps it.

A bet is a set of first actions that have the same worth, not 0, at every p. Actions are named by their places: 0 is the
audited one, 1 the other one, and the rest follow in the state's order. So similar transitions share one `Bets`.

In JSON a worth is the largest of some polynomials. Each is a sum over runs [first, last, weight] of the weight times
the chance of `first` to `last` hits in its trials. "At most 2 hits of 10" is {"trials": 10, "hits": [[0, 2, "1"]]}.
"""

import functools
import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import fmpq, fmpz, fmpz_poly

from ltlcert.audit.parametric.curves.bernstein import Bernstein, Binomial, Piece, runs
from ltlcert.audit.parametric.curves.piecewise import NEVER, Piecewise, highest
from ltlcert.base.numbers import ONE, ZERO, parse_number, whole_text

if TYPE_CHECKING:
    from ltlcert.audit.parametric.families.family import MemberCurves


class Bet(NamedTuple):
    places: tuple[int, ...]
    worth: Piecewise


@dataclass(frozen=True, eq=False)
class Bets:
    names: tuple[str, ...]
    members: tuple[tuple[Bet, ...], ...]

    @classmethod
    def of(cls, members: Sequence["MemberCurves"], actions: Sequence[str | None]) -> "Bets":
        """`actions` are in the order of their places."""

        def grouped(member: "MemberCurves") -> tuple[Bet, ...]:
            worths = [NEVER if action is None else member.values[action] for action in actions]
            distinct = (worth for place, worth in enumerate(worths) if worth != NEVER and worths.index(worth) == place)
            return tuple(Bet(tuple(at for at, same in enumerate(worths) if same == worth), worth) for worth in distinct)

        return cls(tuple(member.name for member in members), tuple(map(grouped, members)))

    @classmethod
    def from_json(cls, table: Sequence[Mapping[str, Any]]) -> "Bets":
        """From a table that the checker has accepted."""

        def bet(listed: Mapping[str, Any]) -> Bet:
            return Bet(tuple(listed["on"]), highest(Piecewise((_piece(piece),)) for piece in listed["worth"]))

        return cls(tuple(row["member"] for row in table), tuple(tuple(map(bet, row["bets"])) for row in table))

    def to_json(self) -> list[dict[str, Any]]:
        def listed(bet: Bet) -> dict[str, Any]:
            pieces = bet.worth.pieces
            distinct = (piece for index, piece in enumerate(pieces) if piece not in pieces[:index])
            return {"on": list(bet.places), "worth": list(map(_piece_json, distinct))}

        pairs = zip(self.names, self.members, strict=True)
        return [{"member": name, "bets": list(map(listed, bets))} for name, bets in pairs]

    @functools.cached_property
    def text(self) -> str:
        return json.dumps(self.to_json())

    def worths(self, r: int, p: fmpq) -> tuple[fmpq, ...]:
        return _worths(self, p)[r]


def in_places(actions: Sequence[str], audited: str) -> list[str | None]:
    """The actions by their places. Where play starts in another state, the audited one may not be on offer."""
    return [audited if audited in actions else None, *(action for action in actions if action != audited)]


@functools.lru_cache(maxsize=256)
def _worths(bets: Bets, p: fmpq) -> list[tuple[fmpq, ...]]:
    return [tuple(bet.worth(p) for bet in member) for member in bets.members]


@functools.lru_cache(maxsize=256)
def action_losses(bets: Bets, ends: tuple[fmpq, ...], count: int) -> list[fmpq]:
    """For each of `count` actions, the most that it loses at one of `ends` as the answer to every member."""
    losses = [ZERO] * count
    for p, (r, member) in itertools.product(ends, enumerate(bets.members)):
        if best := max(worths := bets.worths(r, p), default=ZERO):
            worth_of = {place: worth for bet, worth in zip(member, worths, strict=True) for place in bet.places}
            losses = [max(loss, 1 - worth_of.get(place, ZERO) / best) for place, loss in enumerate(losses)]
    return losses


def _piece_json(piece: Piece) -> dict[str, Any]:
    if isinstance(piece, Binomial):
        return {"trials": piece.trials, "hits": [[start, stop - 1, "1"] for start, stop in runs(piece.counts)]}
    terms = enumerate(piece.weights.coeffs(), piece.hits)
    shares = ((hits, fmpq(weight, fmpz.bin_uiui(piece.degree, hits))) for hits, weight in terms)
    groups = ((share, [hits for hits, _ in run]) for share, run in itertools.groupby(shares, lambda pair: pair[1]))
    return {"trials": piece.degree, "hits": [[run[0], run[-1], whole_text(share)] for share, run in groups if share]}


def _piece(listed: Mapping[str, Any]) -> Piece:
    trials = listed["trials"]
    shares = {k: parse_number(text) for first, last, text in listed["hits"] for k in range(first, last + 1)}
    if set(shares.values()) == {ONE} and (len(shares) <= trials or not trials):
        return Binomial(trials, sum(1 << hits for hits in shares))
    weights = [(shares.get(k, ZERO) * fmpz.bin_uiui(trials, k)).p for k in range(min(shares), max(shares) + 1)]
    return Bernstein(min(shares), trials, fmpz_poly(weights))
