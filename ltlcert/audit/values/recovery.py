"""`recover --values`: the model that an agent's Q-values imply. It speaks of the values, not of the agent's play."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.values.table import ValuesLike, read_values
from ltlcert.base.errors import InputError, warn
from ltlcert.base.frames import cells_of, frame_of
from ltlcert.base.numbers import NumberLike, approximate, decimal_text, exact, fraction
from ltlcert.base.results import NOT_IN_JSON, ONLY_IF_SET, fields_to_json
from ltlcert.formats.logs.details import END
from ltlcert.formats.logs.episodes import terminal_states
from ltlcert.model.model import Model

VALUES_FORMAT = 2

_SAMPLED_ROWS = 24
# Another discount is named if it leaves less than this share of the squared errors.
_FAR_BETTER = 0.1
# Residuals as shares of the largest reward. One row is not determined past the first, and a median past the second
# suggests that the values were learned for other rewards.
_NO_FIT, _FAR_OFF = 0.4, 0.1


@dataclass(frozen=True)
class Estimate:
    next: str
    estimate: Fraction


@dataclass(frozen=True, kw_only=True)
class FittedRow:
    """`residual` is the largest error in a goal's equation, or None if the row has no values to fit."""

    state: str
    action: str
    determined: bool
    reason: str | None = field(default=None, metadata=ONLY_IF_SET)
    residual: float | None
    entries: tuple[Estimate, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class ValueRecovery:
    """The result of `recover` from values. `better_discount` is set if another discount fits them far better."""

    discount: Fraction
    successors: str
    goals: int
    residual: float
    better_discount: float | None = field(default=None, metadata=ONLY_IF_SET)
    rows: tuple[FittedRow, ...]
    model: Model = field(compare=False, metadata=NOT_IN_JSON)

    def __repr__(self) -> str:
        determined = f"{sum(row.determined for row in self.rows):,} of {len(self.rows):,} rows are determined"
        return f"<ValueRecovery: {determined}, residual {self.residual:g}>"

    def to_json(self) -> dict[str, Any]:
        return {"format": VALUES_FORMAT} | fields_to_json(self)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each successor."""
        return frame_of(cells_of(row) | cells_of(entry) for row in self.rows for entry in row.entries)


def checked_discount(discount: NumberLike | None) -> Fraction:
    if discount is None:
        raise InputError("--values needs --discount", hint="give the discount that the values were learned with")
    if not 0 <= (number := exact(discount)) <= 1:
        raise InputError(f"--discount must be from 0 to 1, not {decimal_text(number)}")
    return fraction(number)


def recover_from_values(setting: Setting, values: ValuesLike, discount: Fraction, successors: str) -> ValueRecovery:
    from ltlcert.audit.values.bellman import CONTRADICTED, NEVER_LEARNED, BellmanEquations, RowFit

    world, given = setting.world, setting.given
    endings = terminal_states(given) | ({END} if given.logged_visits else set())
    terminal = np.array([state in endings for state in given.states])
    table = read_values(values, given, terminal)

    def misfit(equations: BellmanEquations, rows: Any) -> float:
        return sum(map(equations.misfit, rows[:: max(1, len(rows) // _SAMPLED_ROWS)].tolist()))

    def equations_at(gamma: float, ending: Any) -> BellmanEquations:
        return BellmanEquations(world, table, gamma, ending, is_open=successors == "all")

    # A learner mostly stops at a terminal state, and leaves there what the table began with. But it may have gone on,
    # as after a restart. The rows that lead there show which it was.
    is_blank = (np.isnan(table.best) & ~table.done).any(axis=1)
    is_inner = ~terminal[world.row_state]
    entering = np.flatnonzero(np.logical_or.reduceat(terminal[world.target], world.first_entry[:-1]) & is_inner)
    gamma = approximate(discount)
    # A tie means that the values there are 0. That fits a state that stays put, and says nothing of one that restarts.
    choices = (is_blank, terminal) if world.absorbing()[terminal].all() else (terminal, is_blank)
    ending = min(choices, key=lambda ending: misfit(equations_at(gamma, ending), entering))
    equations = equations_at(gamma, ending)
    largest = np.abs(table.reward).max()
    fits = [
        fit._replace(reason=fit.reason or CONTRADICTED) if (fit.residual or 0) > _NO_FIT * largest else fit
        for fit in equations.fits()
    ]
    # No learner acts where its episode has ended. It knows of that ending if a determined row leads there.
    entered = {
        to for fit, inner in zip(fits, is_inner, strict=True) if inner and not fit.reason for to in fit.distribution
    }
    is_over = given.absorbing() & (ending | world.absorbing())
    for row in np.flatnonzero(is_over[world.row_state]).tolist():
        if fits[row].reason == NEVER_LEARNED and world.row_state[row] in entered:
            fits[row] = RowFit(dict(world.entries(row)), None, None)
    believed = world.with_rows({row: fit.distribution for row, fit in enumerate(fits)})
    rows = []
    for row, fit in enumerate(fits):
        state, action, _ = world.transition(row, 0)
        listed = dict.fromkeys(world.successors(row), 0) | fit.distribution
        entries = tuple(Estimate(world.states[successor], fraction(p)) for successor, p in listed.items())
        judged: dict[str, Any] = {"determined": not fit.reason, "reason": fit.reason, "residual": fit.residual}
        rows.append(FittedRow(state=state, action=action, entries=entries, **judged))
    is_off = np.array([(fit.residual or 0) > equations.precision for fit in fits])
    better = None
    if 2 * np.count_nonzero(is_off) > np.count_nonzero(is_inner):
        better = _better_discount(lambda other: misfit(equations_at(other, ending), np.flatnonzero(is_off)), gamma)
    if better is not None:
        warn(f"the values fit the discount {better:g} far better than {gamma:g}; is that what they were learned with?")
    elif np.median([fit.residual or 0 for fit in fits]) > _FAR_OFF * largest:
        hint = "see that q is [goal, state, action], and give `reward` and `done` unless entering a goal earns 1"
        warn(f"most rows are far from any solution of Bellman's equations; {hint}")
    return ValueRecovery(
        discount=discount,
        successors=successors,
        goals=table.q.shape[1],
        residual=max(fit.residual or 0.0 for fit in fits),
        better_discount=better,
        rows=tuple(rows),
        model=replace(believed, guessed=frozenset(row for row, fit in enumerate(fits) if fit.reason)),
    )


def _better_discount(misfit: Callable[[float], float], given: float) -> float | None:
    from scipy.optimize import minimize_scalar

    best = minimize_scalar(misfit, bounds=(0, 1), method="bounded", options={"xatol": 1e-5, "maxiter": 25})
    rounded = round(float(best.x), 4)
    return rounded if best.fun < _FAR_BETTER * misfit(given) and abs(rounded - given) > 1e-4 else None
