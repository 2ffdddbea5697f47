"""A program as the tables and the bytecode that `native/explorer.py` reads. Code that is not needed is -1."""

from collections.abc import Iterable, Sequence

import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.expressions.bytecode import Bytecode
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.tree import FALSE, TRUE, ZERO, Constant, Term, variable
from ltlcert.languages.builder.amounts import AmountCode, Amounts
from ltlcert.languages.builder.index import indexed
from ltlcert.languages.builder.layout import Layout
from ltlcert.languages.builder.watch import Watch
from ltlcert.languages.program import Command, Program, Synchronisation

# The fewest steps from an initial state. A condition on where to stop may read it.
DEPTH = variable("the depth", "int")


class Tables:
    """Each table has a row for each of its things. Where rows own a stretch of another table, there is one row more.

    | table | a row |
    |---|---|
    | `fields` | a variable's word, shift, mask, least and greatest value |
    | `synchronisations` | the action's index in `actions`, the count of parts, and whether two may write one variable |
    | `commands` | its synchronisation and part, the code of its guard and of its probabilities, and its first branch |
    | `branches` | the register of its chance, and its first assignment |
    | `assignments` | the variable, and the code of its value. Those of constants are not listed |
    | `written`, `constants` | the words of a branch: the fields that it assigns, and the constants that it puts there |
    | `reward_code` | a command's code for each reward. The last row is that of a state |
    """

    def __init__(self, program: Program, layout: Layout, stop: Term, amounts: Amounts, watch: Watch) -> None:
        self._layout, self.width = layout, layout.width
        ranges = {name: (field.low, field.high) for name, field in layout.fields.items()} | {DEPTH: (0, 2**31)}
        self._code = code = Bytecode(ranges, program.scope.notes, watch.warn_of_doubles)  # type: ignore[arg-type]
        self._amounts = AmountCode(code, amounts, watch.warn_of_sum)
        # In a signed word, the mask of all 64 bits is -1.
        self.fields = _table(
            ((f.word, f.shift, f.mask if f.bits < 64 else -1, *f[3:]) for f in layout.fields.values()), 5
        )
        possible = list(filter(None, map(_possible, program.synchronisations)))
        self.actions = {action: index for index, action in enumerate(dict.fromkeys(["", *(a for a, _ in possible)]))}
        rows = ((self.actions[action], len(parts), _may_clash(parts)) for action, parts in possible)
        self.synchronisations = _table(rows, 3)
        placed = [(n, p, one) for n, (_, parts) in enumerate(possible) for p, part in enumerate(parts) for one in part]
        self.listed = [command for *_, command in placed]
        self.index, guards = indexed([command.guard for command in self.listed], layout.fields)
        self._add_commands(placed, guards)
        earnings = [command.rewards for command in self.listed] + [{k: v.term for k, v in program.rewards.items()}]
        entries = [[self._amounts.reward(earned.get(name, ZERO)) for name in program.rewards] for earned in earnings]
        self.reward_code = np.array(entries, np.int64)
        # What is rounded in deciding where to stop is no part of the model.
        code.notes = Notes()
        self.stop_code, self.depth_register = -1 if stop is FALSE else code.entry(stop), code.register(DEPTH)
        self.code = code.finished()

    def _add_commands(self, placed: Sequence[tuple[int, int, Command]], guards: Sequence[Term]) -> None:
        fields, numbers = self._layout.fields, {name: number for number, name in enumerate(self._layout.fields)}
        branches: list[tuple[int, int]] = []
        assignments: list[tuple[int, int]] = []
        commands, written, constants = [], [], []
        for (synchronisation, part, command), guard in zip(placed, guards, strict=True):
            chances, registers = self._amounts.distribution(command)
            commands.append(
                (synchronisation, part, -1 if guard is TRUE else self._code.entry(guard), chances, len(branches))
            )
            for branch, register in zip(command.branches, registers, strict=True):
                branches.append((register, len(assignments)))
                mask = bits = 0
                for name, value in branch.assignments.items():
                    word, shift, size, low, high = fields[name]
                    mask |= (1 << size) - 1 << 64 * word + shift
                    if isinstance(value, Constant) and low <= value.value <= high:
                        bits |= int(value.value) - low << 64 * word + shift
                    else:
                        assignments.append((numbers[name], self._code.entry(value)))
                written.append(mask)
                constants.append(bits)
        self.commands = _table([*commands, (-1, -1, -1, -1, len(branches))], 5)
        self.branches, self.assignments = _table([*branches, (-1, len(assignments))], 2), _table(assignments, 2)
        self.written, self.constants = self._layout.split(written), self._layout.split(constants)


def _table(rows: Iterable[Sequence[int]], columns: int) -> Array:
    return np.array(list(rows), np.int64).reshape(-1, columns)


def _possible(synchronisation: Synchronisation) -> Synchronisation | None:
    """Without the commands that the constants rule out, or None if that leaves a part empty."""
    parts = [[command for command in part if command.guard is not FALSE] for part in synchronisation.parts]
    return Synchronisation(synchronisation.action, parts) if all(parts) else None


def _may_clash(parts: Sequence[Sequence[Command]]) -> bool:
    if len(parts) == 1:
        return False
    written = [{name for one in part for branch in one.branches for name in branch.assignments} for part in parts]
    return len(set().union(*written)) < sum(map(len, written))
