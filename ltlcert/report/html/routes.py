"""The route that a stored policy plans: its likeliest way to meet the goal."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import shorten
from ltlcert.checks.kinds import class_of
from ltlcert.model.likely import LikelyPaths
from ltlcert.model.model import Model
from ltlcert.product.policy import LOST_MEMORY, MET_MEMORY, Policy, read_policy
from ltlcert.report.html.stored import StoredCheck

_MOST_SEARCHED = 200_000
_MOST_ROUTES = 3

# A memory state of the policy, and a state of the model.
Node = tuple[int, int]


def planned_routes(stored: StoredCheck) -> dict[str, Sequence[str]]:
    """By goal, for the first few goals that the check has a plan for."""
    plans = list(class_of(stored.check.kind).plans(stored.kept))
    if stored.model is None:
        return {}
    policies = {path: read_policy(path) for path in dict.fromkeys(path for _, path in plans[:_MOST_ROUTES])}
    routes = []
    for goal, path in plans[:_MOST_ROUTES]:
        try:
            routes.append((goal, likeliest_route(stored.model, policies[path], goal)))
        except InputError as error:
            raise InputError(error.message, Place(str(path)), "the file does not belong to these results") from None
    return distinct(routes)


def distinct(routes: Iterable[tuple[str, Sequence[str]]]) -> dict[str, Sequence[str]]:
    """The first few routes that go somewhere, and that would not be drawn as the same line."""
    kept: dict[frozenset[frozenset[str]], tuple[str, Sequence[str]]] = {}
    for name, route in routes:
        if line := frozenset(frozenset(step) for step in itertools.pairwise(route) if step[0] != step[1]):
            kept.setdefault(line, (name, route))
    return dict(list(kept.values())[:_MOST_ROUTES])


def likeliest_route(model: Model, policy: Policy, goal: str) -> list[str]:
    """The states up to the one in which the goal is met. There are none if the search does not get that far."""
    if goal not in (start.name for start in policy.starts):
        raise InputError(f"this is no policy for {shorten(goal, 100)}")

    def successors(node: Node) -> Iterator[tuple[Node, float]]:
        memory, state = node
        if memory != LOST_MEMORY:
            row, following = policy.step(model, memory, state)
            if following == MET_MEMORY:
                yield (MET_MEMORY, state), 1.0
            else:
                chances = model.chances[model.first_entry[row] : model.first_entry[row + 1]].tolist()
                yield from zip(((following, target) for target in model.successors(row)), chances, strict=True)

    root = (policy.start(goal), model.initial)
    paths = LikelyPaths(root, successors, _MOST_SEARCHED, until=lambda node: node[0] == MET_MEMORY)
    return [] if paths.end is None else [model.states[state] for _, state in paths.path_to(paths.end)[:-1]]
