"""The sound engine's backward pass in a compiled loop, for goals of very many layers and few plans.

`at least 610 of 1500` has half a million layers, and each takes a few multiplications. Python builds the dozen plans
that they share, and writes each as a `Program`: its linear forms, and the patches of its problem if it has one.
"""

import copy
from collections.abc import Sequence
from typing import cast

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Floats, Ints, ints, objects
from ltlcert.native import layer_values as loops
from ltlcert.native.iteration import EPSILON
from ltlcert.product.backward import Pass, packed
from ltlcert.product.domain.arithmetic import Enclosures
from ltlcert.product.domain.numerators import Outputs
from ltlcert.product.domain.sweep import Sweep, widening
from ltlcert.product.domain.values import LayerPolicy, OptimalValues, Plan
from ltlcert.product.regions import Visit
from ltlcert.product.wiring import View
from ltlcert.solve.reduction import TOP

# A plan is left to its step in Python if few layers share it, or if it has so many results that a call costs little.
_LEAST_USES = 4
_MOST_RESULTS = 1_000


def compiled_pass(domain: OptimalValues) -> Pass[View, Outputs, LayerPolicy | None]:
    """As `backward`, but with no choices. Raises LimitError before any layer is solved, as `check_budget` does."""
    product, (first, following) = domain.product, packed(domain.product.following)
    shapes = {visit: number for number, visit in enumerate(dict.fromkeys(product.shapes))}
    visits, views, forms = list(shapes), list[View](), dict[View, int]()
    plans: list[tuple[Plan, Visit, Sequence[View]]] = []
    budget = copy.copy(product.budget)

    def new_plan(numbers: tuple[int, ...]) -> int:
        arguments = visits[numbers[0]], tuple([views[number] for number in numbers[1:]])
        plans.append((plan := domain.plan(*arguments), *arguments))
        budget.charge(plan.size)
        progress.report("preparing layers", len(plans))
        if forms.setdefault(plan.view, len(views)) == len(views):
            views.append(plan.view)
        return (len(plans) - 1) << 32 | forms[plan.view]

    plan_of = loops.plans_of(ints(list(map(shapes.__getitem__, product.shapes))), first, following, new_plan)
    uses = np.bincount(plan_of).tolist()
    budget.charge(sum([plan.size * (count - 1) for (plan, _, _), count in zip(plans, uses, strict=True)]))
    programs = [_program(domain, *plan, count) for plan, count in zip(plans, uses, strict=True)]

    def report(done: int) -> None:
        progress.report("solving layers", done, len(plan_of))

    values = loops.solve_layers(programs, plan_of, first, following, ints(product.roots), report)
    layer_views = objects([plan.view for plan, _, _ in plans])[plan_of].tolist()
    return Pass(layer_views, dict(zip(product.roots, values, strict=True)), [])


def _program(domain: OptimalValues, plan: Plan, visit: Visit, following: Sequence[View], uses: int) -> loops.Program:
    step, numbers, exits = domain.step(visit, following), cast(Enclosures, domain.numbers), plan.exits
    program = loops.Program(plan.view.size, lambda inputs: np.asarray(step(list(inputs))[1]))
    if uses < _LEAST_USES or exits.count > _MOST_RESULTS:
        return program
    forms = _forms(plan)
    size, picked = exits.inputs + len(forms[0]) - 1, plan.picked
    patches, terminals = loops.Patches(0, 0, False, 0), ints([])
    if plan.problem and plan.terminals is not None:
        extrapolation = plan.problem.extrapolation(picked, numbers.tolerance)
        if not extrapolation.is_possible:
            return program
        patches, terminals = extrapolation.patches, plan.terminals[extrapolation.terminals]
        size, picked = size + len(picked), ints(size + np.arange(len(picked)))
    known = np.concatenate([numbers.constants, np.empty((size - len(numbers.constants), 2))])
    # No tighter than the step in Python, so that a pass for a policy can prove that it reaches these bounds.
    is_swept, longest = isinstance(exits, Sweep), int(np.diff(forms[1]).max(initial=0))
    slack = widening(domain.product.model) if is_swept else (longest + 3) * EPSILON
    program.compile(
        known, forms, domain.objective.maximize, is_swept, slack, numbers.ceiling, patches, terminals, picked
    )
    return program


def _forms(plan: Plan) -> tuple[Ints, Ints, Ints, Floats]:
    """The first form of each result, the first term of each form, and each term's source and coefficient."""
    exits, first_form, first_term = plan.exits, ints([0]), ints([0])
    source, coefficient = ints([]), np.empty((0, 2))
    if exits.count:
        forms, groups = exits.linear_forms()
        first_form = np.append(groups, ints([len(forms.starts)]))
        first_term, coefficient = forms.first_term, forms.coefficient
        # A reward is the coefficient of 1, which is the number that TOP is given.
        source = ints(np.where(forms.source == exits.inputs, TOP, forms.source))
    if plan.walks is not None and plan.way_out is not None:
        # Each walk is one more result: what it earns, plus the way out.
        more, ones = 1 + np.arange(len(plan.walks)), np.ones_like(plan.walks)
        first_form = np.append(first_form, first_form[-1] + more)
        first_term = np.append(first_term, first_term[-1] + 2 * more)
        source = np.append(source, ints([TOP, plan.way_out] * len(more)))
        coefficient = np.concatenate([coefficient, np.hstack([plan.walks, ones]).reshape(-1, 2)])
    return ints(first_form), ints(first_term), ints(source), np.ascontiguousarray(coefficient)
