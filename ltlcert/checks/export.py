"""Write one goal's product, or its automaton, for other tools."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ltlcert.automata import writing
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError
from ltlcert.base.files import PathLike, write_text
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import Options
from ltlcert.checks.diagram import Diagram
from ltlcert.checks.reading import read_goal_files
from ltlcert.formats import Dialect, checker_commands, save_model
from ltlcert.formats.checkers import queries
from ltlcert.formats.streams import extension, plain_path, write_pieces
from ltlcert.formats.table import write_table
from ltlcert.goals.goal_file import goals_named
from ltlcert.goals.model_statement import ModelLike
from ltlcert.goals.tree import Ltl
from ltlcert.model.names import unused_name
from ltlcert.product.explicit import ExplicitProduct

_PRODUCT_FORMATS = (".drn", ".prism", ".nm", ".jani", ".tra", ".umb", ".json", ".dot")
_COLUMNS = ("product_state", "model_state", "automaton_state", "goal", "steps_left")


@dataclass(frozen=True)
class Export:
    """The files that were written, the number of states in them, and the commands that check a product."""

    files: tuple[Path, ...]
    states: int
    commands: tuple[str, ...] = ()


@checked
def export(
    file: PathLike,
    goal: str,
    output: PathLike,
    *,
    automaton: bool = False,
    dialect: Dialect = "storm",
    model: ModelLike | None = None,
    constants: Mapping[str, NumberLike] | None = None,
    options: Options | None = None,
) -> Export:
    """Export a goal of a goal file, as `ltlcert export` does. With `automaton`, a .dot file shows that."""
    options, path, suffix = options or Options(), Path(output), extension(output)
    allowed = (".hoa", ".dot") if automaton else (*_PRODUCT_FORMATS, ".hoa")
    if suffix not in allowed:
        raise InputError(f'cannot export to "{os.fspath(output)}"', hint=f"expected {' '.join(allowed)}")
    (goal_file,) = read_goal_files((file,), model, constants or {}, options)
    if goal_file.model_path and path.exists() and path.samefile(goal_file.model_path):
        raise InputError(f"{path} is the goal file's model, and would be overwritten", hint="choose another name")
    goals = goals_named(goal, goal_file)
    if len(goals) > 1:
        raise InputError(f'"{goal}" is a family', hint=f'export one member, as in --goal "{next(iter(goals))}"')

    (chosen,), world = goals.values(), goal_file.model
    if suffix == ".hoa":
        size, lines = writing.hoa(world, chosen, goal, options.max_states)
        write_pieces(path, lines)
        return Export((path,), size)
    if automaton:
        diagram = Diagram(world, chosen, goal, options.max_states)
        write_pieces(path, [diagram.to_dot()])
        return Export((path,), diagram.states)

    product = ExplicitProduct(world, chosen, options.max_states)
    written = product.model()
    save_model(written, path, dialect=dialect)
    stem = plain_path(path)
    files = [path, stem.with_suffix(".states.csv")]
    taken = set(_COLUMNS)
    columns = [*_COLUMNS, *(unused_name(name, taken) for name in goal_file.model.variables)]
    write_table(files[-1], columns, product.origins())
    if suffix == ".tra":
        files.append(stem.with_suffix(".lab" + path.name[len(stem.name) :]))
    if suffix in (".prism", ".nm", ".tra") or isinstance(chosen, Ltl):
        files.append(stem.with_suffix(".props"))
        write_text(files[-1], "".join(f"{query};\n" for query in queries(product.formula)))
    commands = checker_commands(path, dialect=dialect, state_count=written.state_count, formula=product.formula)
    return Export(tuple(files), written.state_count, tuple(commands))
