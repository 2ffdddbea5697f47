"""The product of a model and a goal's `Failure`, laid out flat, so that a shield can say something of each choice.

A *stage* is the number of a state of the automaton. A *point* is a stage and a model state that some play reaches
together, and a *choice* is a point and one of its state's rows. Each is numbered in the order of the one before.
"""

import numpy as np

from ltlcert.automata.protocol import Edges, State, Terminal, is_decided
from ltlcert.base.arrays import Ints, gather, ints, offsets
from ltlcert.base.options import too_many_states
from ltlcert.product.explore import Product

# The stages of a decided goal have no points, and are numbered by their risks.
MET, LOST, FIRST_OPEN = 0, 1, 2


class Points:
    """Point p is in the model's `state[p]`. Choice c plays `row[c]`, and the stage is then `following[c]`.

    `stages` has the automaton's state for each stage, and `moves` the edges of an open one and the stages after them.
    The product must be `closed`.
    """

    def __init__(self, product: Product, max_states: int) -> None:
        self.product, model, automaton = product, product.model, product.automaton
        visited = {stage: states for stage, states in product.visited() if not is_decided(stage)}
        sizes = [0] * FIRST_OPEN + list(map(len, visited.values()))
        if sum(sizes) > max_states:
            raise too_many_states("the product", max_states)
        self.stages: list[State] = [Terminal.LOST, Terminal.WON, *visited]
        number = {stage: index for index, stage in enumerate(self.stages)}
        self.root = number[automaton.roots[0]]
        self.first_point, self.state = offsets(sizes), np.concatenate([ints([]), *visited.values()])
        self.first_choice, self.row = gather(model.first_row, self.state)
        self.following = np.empty_like(self.row)
        self.moves: dict[int, tuple[Edges, list[int]]] = {}
        for stage in range(FIRST_OPEN, len(self.stages)):
            edges, successors = automaton.moves(self.stages[stage])
            # No choice takes an edge to a state that was not reached.
            self.moves[stage] = edges, [number.get(successor, LOST) for successor in successors]
            choices = self.choices(stage)
            self.following[choices] = ints(self.moves[stage][1])[edges.of_rows(self.row[choices])]

    def choices(self, stage: int) -> slice:
        return slice(self.first_choice[self.first_point[stage]], self.first_choice[self.first_point[stage + 1]])

    def points_of(self, choices: Ints) -> Ints:
        return ints(self.first_choice.searchsorted(choices, "right") - 1)
