"""Write one goal's product, its automaton, or an agent's chain, for other tools."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltlcert.automata.export import writing
from ltlcert.base.arguments import checked, takes_guided
from ltlcert.base.errors import InputError, LtlcertError, Place, nearest, warn
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import Options
from ltlcert.checking.cosafe import until_good_prefix
from ltlcert.checking.optimum import counted_reward
from ltlcert.checks.check import Check
from ltlcert.checks.diagram import Diagram
from ltlcert.checks.kinds.uncovered import UncoveredCheck
from ltlcert.checks.reading import read_goal_files
from ltlcert.formats.explicit.companions import files_of
from ltlcert.formats.export.checkers import Questions, commands, companions_of
from ltlcert.formats.export.sidecars import Properties, StateTable
from ltlcert.formats.models import Dialect, check_output, save_model, source_kind
from ltlcert.formats.spelling import IDENTIFIERS, rewards_for
from ltlcert.logic.goals.goal_file import GoalText, goals_named
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.statements import GoalFile
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.guide import NeedsWholeModel
from ltlcert.model.model import Model
from ltlcert.model.names import unused_name
from ltlcert.model.rewards import Rewards
from ltlcert.product.explicit import ExplicitProduct
from ltlcert.storage.files import PathLike, is_one_of
from ltlcert.storage.streams import extension, write_pieces

if TYPE_CHECKING:
    from ltlcert.audit.asking.opening import AgentLike
    from ltlcert.policies.explicit import ExplicitChain

_PRODUCT_FORMATS = (".drn", ".prism", ".nm", ".jani", ".tra", ".umb", ".json", ".dot")


@dataclass(frozen=True)
class Export:
    """The files that were written, the number of states in them, and the commands that check a product."""

    files: tuple[Path, ...]
    states: int
    commands: tuple[str, ...] = ()


@checked
@takes_guided
def export(
    file: PathLike,
    goal: str | None,
    output: PathLike,
    *,
    agent: "AgentLike | None" = None,
    automaton: bool = False,
    dialect: Dialect = "storm",
    steps: bool = False,
    reward: str | None = None,
    model: ModelLike | None = None,
    constants: Mapping[str, NumberLike] | None = None,
    options: Options | None = None,
) -> Export:
    """Export a goal of a goal file, as `ltlcert export` does. With `automaton`, a .dot file shows that.

    The commands ask for the expected `steps`, and for that `reward`, also if the file has no such check of the goal.
    With an `agent`, it writes the chain that its policy induces, and needs no goal.
    """
    options, path, suffix = options or Options(), Path(output), extension(output)
    allowed = (".hoa", ".dot") if automaton else (*_PRODUCT_FORMATS, ".hoa")
    if suffix not in allowed:
        raise InputError(f'cannot export to "{os.fspath(output)}"', hint=f"expected {' '.join(allowed)}")
    if agent is not None and (automaton or suffix == ".hoa"):
        raise InputError("a goal's automaton does not depend on an agent", hint="leave out --agent")
    if goal is None and (agent is None or steps or reward is not None):
        raise InputError("there is no goal to export", hint="name one with --goal")
    if agent is not None:
        from ltlcert.agents.markov.function import markov_of
        from ltlcert.audit.asking.opening import agent_file

        agent = markov_of(agent) or agent
    if model is None and source_kind(file) and extension(file) != ".jani":
        file, model = GoalText("", os.fspath(file)), file
    (goal_file,) = read_goal_files((file,), model, constants or {}, options, agent=agent)
    try:
        chosen = None if goal is None else _goal(goal, goal_file)
    except NeedsWholeModel:
        if not (goal and goal_file.whole):
            raise
        chosen = _goal(goal, goal_file := goal_file.whole(options.max_states))
    inputs = files_of([file, goal_file.model_path, agent is not None and agent_file(agent)])
    if is_one_of(path, inputs):
        raise InputError(f"{path} is an input of this export, and would be overwritten", hint="choose another name")
    world = goal_file.model
    if world.is_guided and agent is None:
        raise NeedsWholeModel.to("export anything but that agent's chain")
    if goal is None or chosen is None:
        assert agent is not None
        check_output(path, *inputs, dialect=dialect)
        table, chain = StateTable(path, inputs), _chain(goal_file, agent, None, options, world.rewards)
        save_model(written := chain.model(), path, dialect=dialect)
        table.write(chain.variables, chain.origins())
        return Export((path, table.path, *companions_of(path, written)), written.state_count)
    if suffix == ".hoa":
        size, lines = writing.hoa(world, chosen, goal, options.max_states)
        write_pieces(path, lines)
        return Export((path,), size)
    if automaton:
        diagram = Diagram(world, chosen, goal, options.max_states)
        write_pieces(path, [diagram.to_dot()])
        return Export((path,), diagram.states)

    check_output(path, *inputs, dialect=dialect)
    table = StateTable(path, inputs)
    wished: list[str | None] = [None] if steps else []
    wished += [] if reward is None else [reward]
    chosen = _as_counted(goal_file, chosen, is_wished=bool(wished))
    rewards, counted = _rewards(goal_file, chosen, wished)
    product: ExplicitProduct | ExplicitChain = (
        ExplicitProduct(world, chosen, options.max_states, rewards)
        if agent is None
        else _chain(goal_file, agent, chosen, options, rewards)
    )
    written, asked = _for_checkers(product.model(), counted, path)
    for name in (name for name, earned in rewards.items() if name in counted and earned.is_negative.any()):
        message = f'the reward "{name}" is negative somewhere, so ltlcert ranges over the policies that surely arrive'
        warn(f"{message}; PRISM refuses it, and Storm may give another value", Place(str(path)))
    questions = Questions(product.formula, asked, written.is_chain)
    has_properties = suffix in (".prism", ".nm", ".tra") or isinstance(chosen, Ltl)
    properties = Properties(path, inputs, questions.queries(path, dialect)) if has_properties else None
    save_model(written, path, dialect=dialect)
    table.write(product.variables, product.origins())
    files = [path, table.path, *companions_of(path, written)]
    if properties:
        properties.write()
        files.append(properties.path)
    return Export(tuple(files), written.state_count, tuple(commands(path, dialect, written, questions)))


def _chain(
    goal_file: GoalFile[Check[Any]], agent: "AgentLike", goal: Goal | None, options: Options, rewards: Rewards
) -> "ExplicitChain":
    from ltlcert.agents.planner.agent import Planner
    from ltlcert.audit.asking.opening import open_agent
    from ltlcert.policies.explicit import ExplicitChain

    with open_agent(agent, goal_file.model, renewal=goal_file.renewal, options=options) as opened:
        if goal is None and isinstance(opened, Planner):
            raise InputError("a planner has a policy only for a goal", hint="name one with --goal")
        policy = opened.policy({} if goal is None else {"goal": goal}, options)
    if policy is None:
        hint = "a function of the state alone can be given as markov:file.py:name"
        raise InputError("a black box has no chain to export, since its policy is not known", hint=hint)
    return ExplicitChain(goal_file.model, policy, goal, options, rewards)


def _counting(goal_file: GoalFile[Check[Any]]) -> Iterator[tuple[Goal, str | None]]:
    """Each goal up to which the file checks a reward, with its name, or None for steps."""
    for statement in goal_file.statements:
        yield from statement.check.counted_goals()


def _goal(name: str, goal_file: GoalFile[Check[Any]]) -> Goal:
    """The goal that --goal names. In a property file, that is a property's name or number."""
    properties = {
        str(number): statement for number, statement in enumerate(goal_file.statements, 1) if statement.is_property
    }
    if named := next((statement for statement in properties.values() if statement.name == name), properties.get(name)):
        if isinstance(named.check, UncoveredCheck):
            cause = named.check.cause
            raise (
                cause if isinstance(cause, LtlcertError) else InputError(f"ltlcert does not cover {cause}", named.place)
            )
        if not (goals := getattr(named.check, "goals", {})):
            takes = "export takes one P, R or T of a path formula, with no other operator inside"
            raise InputError("this property has no goal to export", named.place, takes)
    elif properties and re.fullmatch(r"\w+", name):
        hint = nearest(name, [statement.name or number for number, statement in properties.items()])
        raise InputError(f'there is no property "{name}"', hint=hint)
    else:
        goals = goals_named(name, goal_file)
    if len(goals) > 1:
        raise InputError(f'"{name}" is a family', hint=f'export one member, as in --goal "{next(iter(goals))}"')
    return next(iter(goals.values()))


def _as_counted(goal_file: GoalFile[Check[Any]], goal: Goal, *, is_wished: bool) -> Goal:
    """A co-safe formula in the form that counts its steps, if those are wished or the file checks them."""
    checked = {one for one, _ in _counting(goal_file)}
    try:
        counted = goal if goal in checked else until_good_prefix(goal)
    except InputError:
        if is_wished:
            raise
        return goal
    return counted if is_wished or counted in checked else goal


def _rewards(goal_file: GoalFile[Check[Any]], goal: Goal, wished: list[str | None]) -> tuple[Rewards, list[str]]:
    """The product's rewards, and the names of those that are `wished` or that the file checks. None means steps."""
    model = goal_file.model
    wished = wished + [reward for one, reward in _counting(goal_file) if one is goal]
    if isinstance(goal, Ltl) and not wished:
        return {}, []
    rewards, steps = dict(model.rewards), unused_name("steps", set(model.rewards))
    counted = [counted_reward(model, name) for name in wished]
    if None in wished:
        rewards[steps] = counted[wished.index(None)]
    return rewards, [name for name, reward in rewards.items() if reward in counted]


def _for_checkers(product: Model, asked: list[str], path: Path) -> tuple[Model, list[str]]:
    """The product with its rewards renamed to what the format can hold, and the new names of the `asked` rewards."""
    if extension(path) in (".json", ".dot"):
        return product, []
    taken = {"s", "goal"} if extension(path) == ".jani" else set()
    needs_name = taken or len(product.rewards) > 1
    rewards = rewards_for(product, path, IDENTIFIERS, taken | {""} if needs_name else ())
    names = [new for old, new in zip(product.rewards, rewards, strict=True) if old in asked]
    refused = [name for name in names if extension(path) == ".drn" and not rewards[name].is_earned.any()]
    for name in refused:
        message = f'the reward "{name}" is 0 all over the product, and Storm refuses such a reward of a DRN file'
        warn(f"{message}; export to .prism or .jani", Place(str(path)))
    return dataclasses.replace(product, rewards=rewards), [name for name in names if name not in refused]
