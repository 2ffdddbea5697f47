"""The routes of a check: a stored policy's likeliest way to meet the goal, and the runs that explain a failure."""

import functools
import itertools
from collections.abc import Hashable, Iterable, Sequence

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import shorten
from ltlcert.checks.kinds import class_of
from ltlcert.model.model import Model
from ltlcert.model.run import Run
from ltlcert.policies.machine import MET_MEMORY
from ltlcert.policies.policy import Policy, load_policy
from ltlcert.policies.runs import Point, RunFinder, moves_until_decided
from ltlcert.report.maps.map_marks import MEETS, MISSES, PLANNED, Route, Routes
from ltlcert.report.reading.results import StoredCheck

_MOST_ROUTES = 3


def planned_routes(stored: StoredCheck) -> Routes:
    """By goal, for the first few goals that the check has a plan for."""
    if stored.model is None:
        return ()
    kind = class_of(stored.check.kind)
    plans = list(kind.plans(stored.kept))[:_MOST_ROUTES]
    policies = {path: load_policy(path) for path in dict.fromkeys(path for _, path in plans)}
    runs = [(goal, _route_of(run, is_planned, kind.run_name)) for goal, run, is_planned in kind.runs(stored.kept)]
    routes = [(goal, route) for goal, route in runs if route.role == PLANNED]
    for goal, path in plans:
        try:
            routes.append((goal, Route(likeliest_route(stored.model, policies[path], goal))))
        except InputError as error:
            raise InputError(error.message, Place(str(path)), "the file does not belong to these results") from None
    return distinct([*routes[: _MOST_ROUTES - 1], *runs, *routes])


def routes_in(model: Model | None, checks: Sequence[StoredCheck], routes: Sequence[Routes]) -> Routes:
    """Those of the checks' routes that were planned in this very model, from whatever start."""
    if model is None or not any(routes):
        return ()
    rows = model.to_json()["transitions"]
    others = dict.fromkeys(check.model for check in checks if check.model)
    alike = [other for other in others if other.to_json()["transitions"] == rows]
    return distinct(
        (f"{stored.check.kind} {goal}", route)
        for stored, planned in zip(checks, routes, strict=True)
        if stored.model in alike
        for goal, route in planned
        if route.role == PLANNED
    )


def _route_of(run: Run, is_planned: bool, name: str | None) -> Route:
    role = PLANNED if is_planned else name or (MEETS if run.meets else MISSES)
    stem, loop = run.until_decided
    return Route(stem[::2], loop[::2], role)


def distinct(routes: Iterable[tuple[str, Route]]) -> Routes:
    """The first few routes that take a step, and that would not be drawn alike. A miss is never like a success."""
    kept: dict[Hashable, tuple[str, Route]] = {}
    for name, route in routes:
        steps = frozenset(map(frozenset, itertools.pairwise(route.stem)))
        if steps or route.loop:
            kept.setdefault((steps, frozenset(route.loop), route.role == MISSES), (name, route))
    return list(kept.values())[:_MOST_ROUTES]


def likeliest_route(model: Model, policy: Policy, goal: str) -> list[str]:
    """The states up to the one in which the goal is met. There are none if the search does not get that far."""
    if goal not in (start.name for start in policy.starts):
        raise InputError(f"this is no policy for {shorten(goal, 100)}")
    finder = RunFinder(model, functools.partial(moves_until_decided, policy.on(model)))
    path = finder.path(Point(model.initial, policy.start(goal)), lambda point: point.memory == MET_MEMORY) or []
    return [model.states[point.state] for point in path[:-1]]
