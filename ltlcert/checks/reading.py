"""Goal files, with each `check` statement read by the class of its kind."""

from collections.abc import Mapping
from typing import Any

from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, nearest
from ltlcert.base.files import PathLike
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import Options
from ltlcert.checks.check import Check
from ltlcert.checks.kinds import class_of
from ltlcert.goals import read_goal_file
from ltlcert.goals.clauses import Clauses
from ltlcert.goals.model_statement import ModelLike
from ltlcert.goals.statements import GoalFile


def read_goal_files(
    files: tuple[PathLike, ...], model: ModelLike | None, constants: Mapping[str, NumberLike], options: Options
) -> list[GoalFile[Check[Any]]]:
    for name in constants:
        check_argument("a constant's name", name, str)
    goal_files = [
        read_goal_file(file, _read_check, model=model, constants=constants, max_states=options.max_states)
        for file in files
    ]
    settable = sorted({name for goal_file in goal_files for name in goal_file.settable})
    for name in constants:
        if name not in settable:
            raise InputError(f'there is no constant "{name}" to set', hint=nearest(name, settable))
    return goal_files


def _read_check(clauses: Clauses) -> Check[Any]:
    return class_of(clauses.rule.kind).read(clauses)
