"""A goal's whole automaton, to look at or to hand on."""

from ltlcert.automata.export import writing
from ltlcert.automata.export.listing import listing_of
from ltlcert.base.arguments import checked
from ltlcert.base.numbers import shorten
from ltlcert.base.options import Options
from ltlcert.base.recursion import room_to_recurse
from ltlcert.base.showing import brief, counted
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model


class Diagram:
    """The automaton on one model. Its `states` include 0, in which the goal is lost, and 1, in which it is met."""

    def __init__(self, model: Model, goal: Goal, name: str, max_states: int) -> None:
        self._model, self._goal, self._name, self._max_states = model, goal, name, max_states
        self._listing = listing_of(model, goal, max_states)
        self.states = len(self._listing.edges)
        self.acceptance = None if self._listing.acceptance is None else self._listing.acceptance.text()

    def __repr__(self) -> str:
        return f"<Diagram of {brief(self._name)}: {self._summary()}>"

    @room_to_recurse
    def to_dot(self) -> str:
        return "".join(writing.dot(self._listing))

    @room_to_recurse
    def to_hoa(self) -> str:
        """The automaton in HOA. It reads every valuation, not only the model's, so it may have more states."""
        return "".join(writing.hoa(self._model, self._goal, self._name, self._max_states)[1])

    @room_to_recurse
    def to_svg(self) -> str:
        from ltlcert.display.automaton import automaton_svg

        return automaton_svg(self._listing, shorten(self._name, 300), self._summary())

    _repr_svg_ = to_svg

    def _summary(self) -> str:
        sizes = f"{counted(self.states, 'state')}, {counted(sum(map(len, self._listing.edges)), 'edge')}"
        return f"{sizes}, accepting if {brief(self.acceptance)}" if self.acceptance else sizes


@checked
def automaton(model: Model, goal: str, *, options: Options | None = None) -> Diagram:
    """The goal's deterministic automaton, which a notebook draws."""
    return Diagram(model, parse_goal(goal, model), goal, (options or Options()).max_states)
