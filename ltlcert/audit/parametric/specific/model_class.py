"""The class of models over which a goal's optimum should depend on p alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ltlcert.audit.parametric.curves.piecewise import Piecewise
from ltlcert.audit.parametric.specific import everywhere as any_support
from ltlcert.audit.parametric.specific import same_support
from ltlcert.audit.parametric.specific.bounds import Bounds
from ltlcert.automata.building import minimal_if_small
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Starts, Transition
from ltlcert.product.explore import explore


def fixes_p(model: Model, transition: Transition, everywhere: bool = False) -> bool:
    """Whether the transition has the same probability, 0 or 1, in every model of the class."""
    return model.state_count == 1 if everywhere else model.probability(*transition) in (0, 1)


@dataclass(frozen=True)
class ModelClass:
    """The models with the possible transitions of `model`, or `everywhere` the communicating ones on its rows."""

    model: Model
    transition: Transition
    everywhere: bool
    options: Options

    @property
    def fixes_p(self) -> bool:
        return fixes_p(self.model, self.transition, self.everywhere)

    def bounds(self, goals: Sequence[Goal]) -> list[Bounds]:
        """Bounds on each goal's optimum, which hold from every initial state."""
        if not goals:
            return []
        model, most = self.model, self.options.max_states
        row, hit = model.locate(self.transition)
        product = explore(model, minimal_if_small(model, goals, most), most, anywhere=self.everywhere)
        domain = any_support if self.everywhere else same_support
        return domain.bounds_at_start(product, None if self.fixes_p else row, hit)

    def ceilings(self, goals: Sequence[Goal]) -> list[Piecewise]:
        """An upper bound on each goal's optimum, wherever play starts."""
        anywhere = self.model.with_starts(Starts(tuple(range(self.model.state_count))))
        return [bounds.upper for bounds in replace(self, model=anywhere).bounds(goals)]
