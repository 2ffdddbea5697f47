"""What an exploration tells: its progress, and the faults of the model, in words that a modeller can act on."""

import os
from collections.abc import Callable, Sequence

from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.errors import InputError, LimitError, LtlcertError, Place, warn
from ltlcert.base.numbers import short_text, shorten
from ltlcert.base.options import too_many_states
from ltlcert.expressions.evaluation import Evaluation, Notes
from ltlcert.expressions.printing import valuation_text
from ltlcert.expressions.tree import Term, Value
from ltlcert.languages.builder.amounts import Amounts
from ltlcert.languages.program import Command, Placed, Program

# Entries are numbered in 31 bits. They are counted whenever their arrays double.
_MOST_ENTRIES = 2**30


class NeedsMoreBits(Exception):
    """A variable has outgrown its field, though not its range."""

    def __init__(self, magnitude: int) -> None:
        self.magnitude = magnitude


class LostReward(Exception):
    """The rest of a model is of use without a reward that fails."""

    def __init__(self, name: str, error: LtlcertError) -> None:
        self.name, self.error = name, error


class Watch:
    """`commands` and `doing` are set once there is an explorer. `doing` says where it is, as `Explorer.doing` does."""

    commands: Sequence[Command]
    doing: Callable[[], tuple[list[int], int, int]]

    def __init__(self, program: Program, amounts: Amounts, max_states: int, stop: Placed | None) -> None:
        self._stop = stop
        self._program, self._max_states, self.add, self.multiply = program, max_states, amounts.add, amounts.multiply
        self._task = f"building {os.path.basename(program.file)}"
        self._has_rescaled = self.is_over_limit = False

    def progress(self, states: int, entries: int) -> None:
        self.is_over_limit = states > self._max_states or entries >= _MOST_ENTRIES
        if states > self._max_states:
            raise too_many_states(self._program.file, self._max_states)
        if entries >= _MOST_ENTRIES:
            raise LimitError(f"{self._program.file} is over the limit of {_MOST_ENTRIES:,} transitions")
        progress.report(self._task, states)

    @property
    def reward(self) -> str | None:
        """The reward that is being worked out."""
        index = self.doing()[2]
        return None if index < 0 else list(self._program.rewards)[index]

    def _valuation(self) -> dict[Term, Value]:
        pairs = zip(self._program.variables, self.doing()[0], strict=True)
        return {variable.term: bool(value) if variable.term.type == "bool" else value for variable, value in pairs}

    def _state_text(self) -> str:
        names = (variable.term.name for variable in self._program.variables)
        return shorten(valuation_text(dict(zip(names, self._valuation().values(), strict=True))), 2_000)

    def _subject(self) -> tuple[Place, str]:
        """The place and the name of what is being worked out."""
        if (reward := self.reward) is not None:
            return self._program.rewards[reward].origin.place, f'the reward "{reward}"'
        if (index := self.doing()[1]) < 0:
            return self._stop.origin.place if self._stop else Place(self._program.file), "a property's condition"
        return self.commands[index].origin.place, self.commands[index].title

    def fault(self, error: LtlcertError) -> Exception:
        """What to raise for an error of the explorer."""
        if isinstance(error, LimitError) and self.is_over_limit:
            return error
        place, subject = self._subject()
        explained = type(error)(f"{subject}: {error.message}, in the state ({self._state_text()})", place, error.hint)
        reward = self.reward if isinstance(error, InputError) else None
        return explained if reward is None else LostReward(reward, explained)

    def out_of_range(self, branch: int, index: int) -> Exception:
        variable, command = self._program.variables[index], self.commands[self.doing()[1]]
        term = command.branches[branch].assignments[variable.term]
        value = int(Evaluation(self._valuation(), Notes()).value(term))
        if variable.allows(value) and abs(value) < 2**63:
            return NeedsMoreBits(abs(value))
        change = f"{variable.term.name} would become {short_text(value)}"
        if variable.allows(value):
            return InputError(f"{change}, and a variable has 64 bits")
        return InputError(f"{change}, which is out of its range {variable.range_text}")

    def clash(self, earlier: int, earlier_branch: int, branch: int) -> Exception:
        """The branches are numbered within their commands."""
        other, command = self.commands[earlier], self.commands[self.doing()[1]]
        written = other.branches[earlier_branch].assignments
        name = next(term.name for term in command.branches[branch].assignments if term in written)
        line = other.origin.place.line
        return InputError(f"it writes {name} in the same step as {other.title}" + f" (line {line})" * bool(line))

    def warn_of_doubles(self) -> None:
        self._program.scope.notes.warn(lambda: (self._subject()[0], self._state_text()))

    def warn_of_sum(self, total: fmpq) -> None:
        if not self._has_rescaled:
            self._has_rescaled, (place, subject) = True, self._subject()
            what = f"the probabilities sum to {short_text(total)} in the state ({self._state_text()})"
            warn(f"{subject}: {what}; this and any like it were rescaled to sum to 1", place)
