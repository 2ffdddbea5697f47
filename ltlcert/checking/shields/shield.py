"""A shield as Python callers see it: it takes and gives names."""

import copy
import itertools
import operator
from collections.abc import Iterable
from enum import Enum
from fractions import Fraction
from typing import Any, Literal

from ltlcert.automata.building import minimal_if_small
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, nearest
from ltlcert.base.numbers import NumberLike, amount_from_float, decimal_text, exact, fraction, shorten
from ltlcert.base.options import Options
from ltlcert.checking.shields.failure import Failure
from ltlcert.checking.shields.points import FIRST_OPEN, Points
from ltlcert.checking.shields.run import BEGUN, NOWHERE, RESUMED, Rules, Run
from ltlcert.checking.shields.threshold import Threshold, largest_threshold
from ltlcert.formats.models import load_model
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.sources.python_values import name_of
from ltlcert.model.variables import StateLike
from ltlcert.product.explore import explore
from ltlcert.storage.files import PathLike

_DEFAULTS = Options()


class _Allowed(list[str]):
    """The names of actions. `in` takes an action as `played` does, so Gymnasium's 2 finds "2"."""

    def __init__(self, names: Iterable[str], actions: Names) -> None:
        super().__init__(names)
        self._actions = actions

    def __contains__(self, action: object) -> bool:
        if (index := _action_index(self._actions, action)) is not None:
            return super().__contains__(self._actions[index])
        if hasattr(action, "__index__") and not any(name.lstrip("-").isdecimal() for name in self._actions):
            raise InputError(f"the model's actions have names, so {action} is none", hint=f'give one like "{self[0]}"')
        return False


def _action_index(actions: Names, action: Any) -> int | None:
    if getattr(action, "shape", None) in ((), (1,)):
        action = action.item()
    if isinstance(action, float) and action.is_integer() and actions.find(action) is None:
        action = int(action)
    # A model that was pickled knows its author's values only by their names.
    spellings = [action, name_of(action), *([action.value] if isinstance(action, Enum) else [])]
    return next((index for x in spellings if (index := actions.find(x)) is not None), None)


class Shield:
    """The actions that are allowed at each step of a run. `ltlcert.shield` makes one.

    Every policy that plays only allowed actions meets the goal with a chance of at least `guarantee`, from every
    initial state. `optimum` is the best chance from the worst initial state. An action is allowed if it gives up at
    most `tau` of the best chance. Unless the shield `is_exact`, the two chances are proved lower bounds.
    """

    def __init__(self, goal: str, risk: Fraction, threshold: Threshold, rules: Rules) -> None:
        self.goal, self.risk, self.tau, self.is_exact = goal, risk, threshold.tau, threshold.is_exact
        self.guarantee, self.optimum = threshold.guarantee, threshold.optimum
        self._run = Run(rules, rules.root)

    def __repr__(self) -> str:
        figures = f"guarantee {decimal_text(self.guarantee)}, tau {decimal_text(self.tau)}"
        return f"<Shield for {shorten(self.goal, 60)}: {figures}, {self.status}>"

    def __copy__(self) -> "Shield":
        """A copy has a run of its own. What is large is shared."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _run=copy.copy(self._run))
        return twin

    @property
    def status(self) -> Literal["open", "met", "lost"]:
        """What the run so far has settled."""
        return self._run.status

    @property
    def memory(self) -> int:
        """All that the shield remembers of the steps played. Set it to take up a run at that point."""
        return self._run.stage

    @memory.setter
    def memory(self, memory: int) -> None:
        if not hasattr(memory, "__index__") or not 0 <= memory < self._run.rules.stage_count:
            raise InputError(f"this shield has no memory {shorten(repr(memory))}", hint="take one from shield.memory")
        self._run.restart(operator.index(memory), RESUMED)

    def reset(self) -> None:
        """Begin a new run."""
        self._run.restart(self._run.rules.root, BEGUN)

    def allowed(self, state: StateLike) -> list[str]:
        """The actions that may be played in the state that the run is now in. There is always one."""
        run = self._run
        run.state, index = NOWHERE, run.find(state)
        # A shield with one open stage remembers nothing, so before a run it can be asked about any state.
        if not (run.is_possible(index) or (run.last_row == BEGUN and run.rules.stage_count == FIRST_OPEN + 1)):
            if (twin := run.possible_twin(index)) is None:
                raise run.impossible(index)
            index = twin
        run.arrive(index)
        return self._allowed()

    def played(self, action: object, *, force: bool = False) -> None:
        """Take a step, in the state that `allowed` was last asked about.

        A forbidden action is an error. With `force` it is followed, and the guarantee no longer covers this run.
        """
        run, model = self._run, self._run.rules.model
        if run.state == NOWHERE:
            raise InputError("the shield does not know the state of this step", hint="call allowed(state) first")
        if not run.is_possible(run.state):
            raise run.impossible(run.state)
        name, index = model.states[run.state], _action_index(model.actions, action)
        if index is None or (row := model.find_row(run.state, model.actions[index])) is None:
            hint = nearest(str(action), model.actions_at(run.state))
            raise InputError(f'state "{name}" has no action "{action}"', hint=hint)
        place = row - model.rows(run.state).start
        if not (run.grades[place] or force):
            allowed = " or ".join(f'"{action}"' for action in self._allowed())
            hint = f"play {allowed}, or give up the guarantee for this run with force=True"
            raise InputError(f'the shield forbids "{model.action_of(row)}" in "{name}" here', hint=hint)
        run.play(place)

    def _allowed(self) -> list[str]:
        run, model = self._run, self._run.rules.model
        return _Allowed(itertools.compress(model.actions_at(run.state), run.grades), model.actions)


def run_of(shield: Shield) -> Run:
    """The shield's run, for a caller that knows the numbers of the states and has no time to lose."""
    return shield._run


@checked
def shield(model: Model | PathLike, goal: str, *, risk: NumberLike, options: Options = _DEFAULTS) -> Shield:
    """The shield with the largest `tau` under which no policy fails the goal with a chance above `risk`."""
    chance = fraction(amount_from_float(float(risk)) if isinstance(risk, float) else exact(risk))
    if not 0 <= chance <= 1:
        raise InputError(f"the risk must lie from 0 to 1, not {risk}")
    model = model if isinstance(model, Model) else load_model(model, max_states=options.max_states)
    if model.logged_visits:
        raise InputError("this model has the frequencies of a log, so no guarantee on it would hold in the world")
    automaton = minimal_if_small(model, [parse_goal(goal, model)], options.max_states, counts_steps=True)
    points = Points(explore(model, Failure(automaton), options.max_states, closed=True), options.max_states)
    threshold = largest_threshold(points, chance, options)
    return Shield(goal, chance, threshold, Rules.of(points, threshold))
