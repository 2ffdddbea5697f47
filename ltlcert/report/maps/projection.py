"""A map whose cells are the values of two variables. A cell shows the worst of the states that share it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ltlcert.audit.certificate.entry import Entry
from ltlcert.base.arrays import Ints, ints
from ltlcert.base.errors import InputError, nearest
from ltlcert.expressions.printing import valuation_text
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.variables import value_texts
from ltlcert.report.maps.terrain import Terrain, terrain_of


def projected_terrain(model: Model | None, entries: Sequence[Entry], variables: Sequence[str] | None) -> Terrain:
    """The terrain, projected onto two `variables`.

    If none are given, a model without a layout is still projected if it has just two, and they tell all states apart.
    """
    terrain = terrain_of(model, entries)
    if variables is None:
        varying = [name for name, column in model.variables.items() if column.min() < column.max()] if model else []
        if model is None or model.layout or len(varying) != 2:
            return terrain
        varying.sort(key=lambda name: (name not in ("x", "column", "col"), -len(np.unique(model.variables[name]))))
        grid = _onto(terrain, model, varying)
        return grid if grid.cell_of is None and grid.is_dense else terrain
    if isinstance(variables, str) or len(variables := list(variables)) != 2 or variables[0] == variables[1]:
        raise InputError("a projection takes the names of two different variables, the one across and the one down")
    if model is None:
        raise InputError("a projection needs the model's variables, and the folder has no copy of the model")
    for name in map(str, variables):
        if name not in model.variables:
            hint = nearest(name, model.variables) if model.variables else "the model has no variables"
            raise InputError(f'unknown variable "{name}"', hint=hint)
    return _onto(terrain, model, variables)


def _onto(terrain: Terrain, model: Model, variables: Sequence[str]) -> Terrain:
    values, ranks = zip(*(np.unique(model.variables[name], return_inverse=True) for name in variables), strict=True)
    rulers = {name: list(value_texts(ticks)) for name, ticks in zip(variables, values, strict=True)}
    places = np.column_stack(ranks)
    cells, members, inverse = np.unique(places, axis=0, return_index=True, return_inverse=True)
    if len(cells) == len(places):
        return replace(terrain, layout=places.astype(np.float64), rulers=rulers)

    cell_of, count = ints(inverse), len(cells)
    errors = np.full(count, np.nan)
    np.fmax.at(errors, cell_of, terrain.errors)
    # A state that failed without an estimate must not be hidden by one with a small error.
    errors[cell_of[terrain.unmeasured]] = np.nan

    def marked(states: Ints) -> Ints:
        """The cells of these states, or none if that is most cells, where a mark would say nothing."""
        holding = np.unique(cell_of[states])
        return holding if 2 * len(holding) <= count else holding[:0]

    names = (valuation_text({name: model.variables[name][state].item() for name in variables}) for state in members)
    return Terrain(
        states=Names(names),
        initial=tuple(marked(ints(terrain.initial)).tolist()),
        labels={label: marked(states) for label, states in terrain.labels.items()},
        layout=cells.astype(np.float64),
        moves=np.unique(cell_of[terrain.moves], axis=0),
        # One move between two cells would stand for many, of which a few always fall short.
        certified_moves=terrain.certified_moves[:0],
        failed_moves=np.unique(cell_of[terrain.failed_moves], axis=0),
        errors=errors,
        unmeasured=cell_of[terrain.unmeasured],
        mastered=np.bincount(cell_of, ~terrain.mastered, count) == 0,
        failed=np.bincount(cell_of, terrain.failed, count) > 0,
        darkest=terrain.darkest,
        rulers=rulers,
        cell_of=(terrain.states, cell_of),
    )
