"""The optimal policy of a solved product. Where a maximum leaves a choice, it is the quickest of them."""

from ltlcert.logic.goals.tree import Ltl
from ltlcert.model.model import Model
from ltlcert.policies.from_layers import MachineBuilder
from ltlcert.policies.policy import Policy
from ltlcert.product.quickest import quickest
from ltlcert.product.solved import Solved


class OptimalPlay:
    """`rows` has what is played in each layer. The quickest policy also has the expected `steps` of each goal."""

    def __init__(self, solved: Solved) -> None:
        self.solved, objective = solved, solved.objective
        self.optimal_rows = [layer.rows for layer in solved.layer_policies()]
        # An `ltl` goal may never end, so it has no quickest policy.
        can_end = not any(isinstance(goal, Ltl) for goal in solved.goals.values())
        if objective.maximize and not objective.reward and can_end:
            self.rows, steps = quickest(solved.product, self.optimal_rows)
            self.steps = dict(zip(solved.goals, steps, strict=True))
        else:
            self.rows, self.steps = [rows.played for rows in self.optimal_rows], {}

    def builder(self, model: Model) -> MachineBuilder:
        """`model` is the product's, or the world if that is a planner's belief."""
        return MachineBuilder(model, self.solved.product, self.rows, self.solved.objective.maximize)

    def policy(self, model: Model) -> Policy:
        built, estimates = self.builder(model), [layer.estimates for layer in self.solved.layer_policies()]
        of_memory = ((memory, estimates[source.layer], source.places) for memory, source in built.sources.items())
        values = {memory: of_layer[places] for memory, of_layer, places in of_memory if of_layer is not None}
        if self.solved.objective.is_mirrored:
            values = {memory: 0 - of_lines for memory, of_lines in values.items()}
        return Policy(built.for_goals(self.solved.goals), values=values)
