"""`check assured`: the chance of success that can be guaranteed from an agent's certified transitions alone.

The transitions that the goal can use are audited. The certified ones give an interval MDP, which is solved in floats
for a first strategy and then exactly.
"""

import collections
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ltlcert.agents.agent import Agent
from ltlcert.agents.recheck import VARYING
from ltlcert.audit.behaviour.assured.bottlenecks import bottlenecks
from ltlcert.audit.behaviour.assured.evidence import Evidence
from ltlcert.audit.behaviour.assured.guarantee import Guarantee
from ltlcert.audit.behaviour.assured.uncertain_row import Strategy
from ltlcert.audit.behaviour.bounded.black_box import HistoryTree, unrolled_success
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.precondition import OBSTACLES
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.building import minimal_if_small
from ltlcert.base.arrays import distinct, ints
from ltlcert.base.errors import LtlcertError, warn
from ltlcert.base.numbers import approximate, exact, fraction
from ltlcert.base.options import Options
from ltlcert.base.results import NOT_IN_JSON, ONLY_IF_SET, Verdict
from ltlcert.checking.starts import FromEveryStart, deciding, placed, spread, start_name
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Transition
from ltlcert.policies.from_layers import MachineBuilder
from ltlcert.policies.induced import InducedChain
from ltlcert.policies.policy import Policy
from ltlcert.product.explore import Product, explore
from ltlcert.product.optimum import exact_values
from ltlcert.product.start_values import Value
from ltlcert.product.value_function import ValueFunction


@dataclass(frozen=True, kw_only=True)
class Assurance(FromEveryStart):
    """The result of `check assured`: `plan` achieves `value` in every model within the certified intervals.

    That is no promise about the agent. `agent_value` is what the agent itself achieves, where that is exact. `unprobed`
    counts, by reason, the transitions on which no agent can be certified. If the model was estimated from a log, the
    guarantee holds at `confidence`.
    """

    goal: str
    value: Fraction
    lower: float
    upper: float
    optimum: Fraction
    bottlenecks: tuple[Transition, ...]
    audited: int
    certified: int
    plan: Policy = field(metadata=NOT_IN_JSON)
    entries: tuple[Entry, ...] = field(metadata=NOT_IN_JSON)
    repeatable: bool | None = field(default=None, metadata=ONLY_IF_SET)
    agent_value: Fraction | None = field(default=None, metadata=ONLY_IF_SET)
    unprobed: Mapping[str, int] | None = field(default=None, metadata=ONLY_IF_SET)
    confidence: float | None = field(default=None, metadata=ONLY_IF_SET)

    def named_states(self) -> list[str]:
        return [*super().named_states(), *(state for transition in self.bottlenecks for state in transition[::2])]

    def files(self, stem: str) -> Mapping[str, Any]:
        return {f"{stem}.policy.json": self.plan.to_json()}


def check_assured(
    model: Model,
    source: Agent | Sequence[Certificate],
    goals: Mapping[str, Goal],
    comparison: Threshold | None,
    trials: int,
    delta: Fraction,
    options: Options,
) -> list[Assurance]:
    evidence = Evidence(model, source, trials, delta, options)
    # Even `Next [true]` can fail, by going to an unseen successor, so minimization must then keep such steps.
    model, limit, counts_steps = evidence.model, options.max_states, evidence.has_unseen_successors
    products = {
        name: explore(model, minimal_if_small(model, [goal], limit, counts_steps=counts_steps), limit)
        for name, goal in goals.items()
    }
    # All audits come first, since any of them may show that the agent's answers vary. They share the risk evenly.
    per_goal = dataclasses.replace(options, confidence=1 - (1 - options.confidence) / len(goals))
    for product in products.values():
        evidence.audit(_usable_entries(product), per_goal)
    return [_assurance(evidence, name, goal, products[name], comparison, options) for name, goal in goals.items()]


def _assurance(
    evidence: Evidence, name: str, goal: Goal, product: Product, comparison: Threshold | None, options: Options
) -> Assurance:
    model, usable = evidence.model, _usable_entries(product)
    entries = evidence.entries(usable)
    passes = ((key, entry.interval) for key, entry in entries.items() if entry.verdict == "pass")
    certified = {key: evidence.widened(key, interval) for key, interval in passes if interval}
    unprobed = {key: entry.reason for key, entry in entries.items() if entry.reason in OBSTACLES}
    unseen = functools.cache(evidence.unseen)
    in_floats = Guarantee(product, certified, approximate, unseen)
    guarantee = Guarantee(product, certified, exact, unseen, in_floats.strategies, in_floats.row)
    automaton = guarantee.automaton
    values = [fraction(guarantee.at(automaton.roots[0], state)) for state in model.initial_states]
    enclosures = list(map(Value.exactly, values))

    verdicts: list[Verdict] = [comparison.judge(value, value) if comparison else "pass" for value in values]
    weakest = deciding(verdicts, [1 - value for value in values])
    verdict, start = verdicts[weakest], start_name(model, weakest, verdicts[weakest])
    reason = placed(start, f"the guaranteed success is not {comparison}") if verdict == "fail" else None
    blocking = []
    if evidence.agent_varies:
        verdict, reason = "unknown", VARYING
    else:
        ideal = {key: evidence.ideal_interval(key) for key in usable if key not in certified and key not in unprobed}
        blocking = bottlenecks(in_floats, ideal, model.initial_states[weakest])
    varies = evidence.agent_varies or any(entry.repeatable is False for entry in entries.values())
    return Assurance(
        verdict=verdict,
        reason=reason,
        goal=name,
        optimum=exact_values(model, automaton, options)[0],
        bottlenecks=tuple(model.transition(*entry) for entry in blocking),
        audited=len(usable),
        certified=len(certified),
        plan=_plan(product, guarantee.strategies, {name: goal}),
        entries=tuple(entries.values()),
        repeatable=False if varies else None,
        agent_value=_agent_value(evidence, goal, automaton, options),
        unprobed=dict(collections.Counter(unprobed.values())) or None,
        confidence=options.confidence if evidence.is_from_log else None,
        start=start,
        **enclosures[0]._asdict(),
        **spread(model, enclosures),
    )


def _agent_value(evidence: Evidence, goal: Goal, automaton: GoalAutomaton, options: Options) -> Fraction | None:
    """The agent's exact success, if it is known. An agent that answers only probes gets a warning, not an error."""
    model, agent = evidence.model, evidence.agent
    if agent is None or evidence.is_from_log:
        return None
    try:
        if policy := agent.policy({"goal": goal}, options):
            return InducedChain(automaton, policy.on(model), [policy.start(goal, model)], options).success_at_starts()[
                0
            ][0]
        if options.repeatable:
            histories = HistoryTree(model, automaton, automaton.roots[0], goal, agent, model.initial, options)
            return unrolled_success(histories, ValueFunction(model, automaton, options))
    except LtlcertError as error:
        warn(f"the agent's own value is not shown: {error}")
    return None


def _usable_entries(product: Product) -> list[tuple[int, int]]:
    """The entries of the rows that play can reach, and whose outcome can still matter to the goal."""
    regions = {visit.region for visit in product.shapes}
    parts = [rows for region in regions for rows in (region.onward_rows, region.waiting_rows)]
    rows = distinct(np.concatenate([ints([]), *parts]), product.model.row_count).tolist()
    return [(row, successor) for row in rows for successor in product.model.successors(row)]


def _plan(product: Product, strategies: Sequence[Strategy], goals: Mapping[str, Goal]) -> Policy:
    model = product.model
    rows = [
        ints([strategy.get(state, model.first_row[state]) for state in visit.region.states.tolist()])
        for visit, strategy in zip(product.shapes, strategies, strict=True)
    ]
    return Policy(MachineBuilder(model, product, rows).for_goals(goals))
