"""The script that builds a PRISM or JANI model with Storm, in exact arithmetic.

It runs as a process of its own, because Storm prints to standard output and can crash on a faulty model. The request
comes on standard input. In the request's folder, the transitions and rewards go to `model.drn`, the labels and
variables to `states.npz`, and the reply to `reply.json`.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import stormpy

_OUT_OF_BOUNDS = "out_of_bounds"
_MOST_STATES_TO_COUNT_FIRST = 10_000_000
# Freeing a model's fractions one by one takes a tenth of the time, and the process is about to end.
_never_freed: list[Any] = []


class _Refusal(Exception):
    """Its argument is the reply."""


def _parsed(path: Path, with_properties: bool) -> tuple[Any, list[Any]]:
    if path.suffix == ".jani":
        return stormpy.parse_jani_model(path, property_filter=None if with_properties else [])
    return stormpy.parse_prism_program(path, prism_compatibility=True, simplify=False), []


def _constants(source: Any, given: dict[str, Any]) -> dict[str, Any]:
    wanted = {constant.name: constant.type for constant in source.constants if not constant.defined}
    for name in given:
        if name not in wanted:
            if any(constant.name == name for constant in source.constants):
                hint = "take its value out of the model, to give it from outside"
                raise _Refusal({"error": f'the model already sets the constant "{name}"', "hint": hint})
            raise _Refusal({"error": f'unknown constant "{name}"', "name": name, "known": list(wanted)})
    if missing := [name for name in wanted if name not in given]:
        raise _Refusal({"error": f"no value is given for {', '.join(missing)}", "missing": missing[0]})
    return {name: _constant(name, given[name], kind) for name, kind in wanted.items()}


def _constant(name: str, value: bool | str, kind: Any) -> Any:
    """A number comes as the text of a fraction."""
    is_whole = isinstance(value, str) and "/" not in value and len(value) < 19
    if kind.is_boolean != isinstance(value, bool) or (kind.is_integer and not is_whole):
        wanted = "true or false" if kind.is_boolean else "a whole number" if kind.is_integer else "a number"
        raise _Refusal({"error": f'the constant "{name}" must be {wanted}'})
    return value if kind.is_boolean else int(value) if kind.is_integer else stormpy.Rational(value)


def _instantiated(path: Path, request: dict[str, Any]) -> tuple[Any, list[Any]]:
    """The model, with its own properties if it is wanted whole, and else with one whose target is where to stop."""
    source, properties = _parsed(path, request["is_whole"])
    if source.model_type.name not in ("MDP", "DTMC"):
        raise _Refusal({"error": f"the model type must be MDP or DTMC, not {source.model_type.name}"})
    if not request["is_whole"]:
        properties = stormpy.parse_properties(f"Pmax=? [F {request['stop']}]", source) if request["stop"] else []
    return stormpy.instantiate_constants(source, _constants(source, request["constants"]), properties)


def _constant_values(source: Any) -> dict[str, bool | str]:
    """Those that have an exact value."""
    values: dict[str, bool | str] = {}
    for constant in source.constants:
        with suppress(RuntimeError):
            definition = _definition(constant, source)
            if not definition.contains_variables() and "log" not in str(definition):
                values[constant.name] = (
                    definition.evaluate_as_bool()
                    if constant.type.is_boolean
                    else str(definition.evaluate_as_rational())
                )
    return values


def _definition(constant: Any, source: Any) -> Any:
    if hasattr(constant, "definition"):
        return constant.definition
    # That of a JANI constant shows only where Storm puts it into a property.
    if constant.type.is_boolean:
        (query,) = stormpy.parse_properties(f"Pmax=? [F {constant.name}]", source)
        return query.get_raw_formula().subformula.subformula.get_expression()
    (query,) = stormpy.parse_properties(f"T>={constant.name} [F true]", source)
    return query.get_raw_formula().threshold_expr


def _targets(properties: list[Any]) -> dict[str, Any]:
    """The target of each property that asks for the chance of reaching some states, by the property's name."""
    targets = {}
    for item in properties:
        formula = item.get_raw_formula()
        if formula.is_probability_operator_formula and formula.subformula.is_eventually_formula:
            target = formula.subformula.subformula
            # An operator such as Pmax inside the target would have its own formula in brackets.
            if "[" not in str(target):
                targets[item.get_name()] = target
    return targets


def _property_names(path: Path) -> list[str]:
    """From the file, because Storm drops a property that it cannot read."""
    if path.suffix != ".jani":
        return []
    return [item.get("name") for item in json.loads(path.read_text(encoding="utf-8")).get("properties", ())]


def _mask(states: Any, count: int) -> Any:
    mask = np.zeros(count, np.bool_)
    mask[np.fromiter(states, np.int64)] = True
    return mask


def _where(model: Any, target: Any) -> Any:
    return _mask(stormpy.model_checking(model, target).get_truth_values_vector(), model.nr_states)


def _declared_labels(model: Any, source: Any, targets: dict[str, Any]) -> dict[str, Any]:
    """Storm also labels each expression in a target with its text."""
    count, stored = model.nr_states, sorted(model.labeling.get_labels())
    is_declared = getattr(
        source, "has_label", lambda name: name.isidentifier() or not any(name in str(t) for t in targets.values())
    )
    kept = (name for name in stored if name in ("init", "deadlock") or (name != _OUT_OF_BOUNDS and is_declared(name)))
    return {name: _mask(model.labeling.get_states(name), count) for name in kept}


def _label_targets(labels: dict[str, Any], model: Any, targets: dict[str, Any], properties: list[str]) -> list[str]:
    """Add a label for each target, and return what to warn of."""
    unlabelled = [name for name in properties if name not in targets]
    warnings = []
    for name, target in targets.items():
        holds = _where(model, target)
        if (labels.setdefault(name, holds) != holds).any():
            warnings.append(f'the label "{name}" is the model\'s own, and not the target of the property of that name')
    if unlabelled:
        listed = ", ".join(f'"{name}"' for name in unlabelled)
        warnings.append(f"only a property of the form P(F target) becomes a label, so there is none for {listed}")
    return warnings


def _variables(model: Any) -> dict[str, Any]:
    valuations, found = model.state_valuations, {}
    for variable in valuations.get_all_variables():
        if variable.name == "_OutOfBoundsBit":
            continue
        if variable.has_boolean_type():
            found[variable.name] = _mask(valuations.get_boolean_values(variable), model.nr_states)
        elif variable.has_integer_type():
            values = np.array(valuations.get_int64_values(variable), np.int64)
            # Storm makes a variable of each JANI automaton's location.
            if values.any() or not variable.name.startswith("_loc_"):
                found[variable.name] = values
    return found


def _without_valuations(model: Any) -> Any:
    """Printing them would take Storm three times as long as the transitions do."""
    parts = stormpy.models.SparseModelComponents[stormpy.Rational](model.transition_matrix, model.labeling)
    parts.choice_labeling = model.choice_labeling
    bare = type(model)(parts)
    for name, reward in model.reward_models.items():
        bare.add_reward_model(name, reward)
    _never_freed.extend((model, parts, bare))
    return bare


def _has_more_states(source: Any, stops: list[Any], limit: int) -> bool:
    """Only the builder for floats can be told to stop early."""
    exploration = stormpy.developer.ExplicitModelBuilderOptions[float]()
    exploration.exploration_state_limit = limit + 1
    make_builder = stormpy.developer.make_explicit_model_builder[float]
    description = stormpy.io.SymbolicModelDescription(source)
    return make_builder(description, stormpy.BuilderOptions(stops), None, exploration).build().nr_states > limit


def _formulas(properties: list[Any], is_whole: bool) -> list[Any]:
    """Given just one formula, Storm stops exploring at its targets."""
    return 2 * list(_targets(properties).values()) if is_whole else [query.get_raw_formula() for query in properties]


def _built(source: Any, formulas: list[Any], with_rewards: bool) -> Any:
    options = stormpy.BuilderOptions(formulas)
    options.set_build_all_labels(True)
    options.set_build_all_reward_models(with_rewards)
    options.set_build_choice_labels(True)
    options.set_build_state_valuations(True)
    options.set_add_out_of_bounds_state(True)
    try:
        return stormpy.build_model[stormpy.Rational](source, options=options)
    except MemoryError:
        raise
    except Exception as error:
        raise _Refusal({"error": f"Storm cannot build the model: {error}", "was_building": True}) from None


def _build(folder: Path, request: dict[str, Any]) -> dict[str, Any]:
    path, limit, is_whole = folder / request["file"], request["max_states"], request["is_whole"]
    if limit <= _MOST_STATES_TO_COUNT_FIRST:
        # A parsed JANI model that has arrays can be built only once.
        source, properties = _instantiated(path, request)
        if _has_more_states(source, [] if is_whole else _formulas(properties, is_whole), limit):
            return {"too_large": True}
    source, properties = _instantiated(path, request)
    constants, targets = _constant_values(source), _targets(properties)
    model = _built(source, _formulas(properties, is_whole), request["with_rewards"])
    if model.nr_states > limit:
        return {"too_large": True}
    if _OUT_OF_BOUNDS in model.labeling.get_labels() and list(model.labeling.get_states(_OUT_OF_BOUNDS)):
        raise _Refusal({"error": "an update takes a variable out of its range"})
    labels, variables = _declared_labels(model, source, targets), _variables(model)
    warnings = _label_targets(labels, model, targets, _property_names(path)) if is_whole else []
    arrays = {f"label{index}": holds for index, holds in enumerate(labels.values())}
    arrays |= {f"variable{index}": values for index, values in enumerate(variables.values())}
    stops = [_where(model, query.get_raw_formula().subformula.subformula) for query in properties if not is_whole]
    np.savez(folder / "states.npz", **arrays, stopped=stops[0] if stops else _mask((), model.nr_states))
    stormpy.io.export_to_drn(_without_valuations(model), folder / "model.drn")
    return {"labels": list(labels), "variables": list(variables), "constants": constants, "warnings": warnings}


def main() -> None:
    request = json.load(sys.stdin)
    folder = Path(request["folder"])
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.ERR)
    try:
        reply = _build(folder, request)
    except _Refusal as refusal:
        reply = refusal.args[0]
    except MemoryError:
        raise
    except Exception as error:  # Storm raises many unrelated types for a faulty model.
        reply = {"error": f"Storm cannot build the model: {error}"}
    (folder / "reply.json").write_text(json.dumps(reply), encoding="utf-8")
    os._exit(0)


if __name__ == "__main__":
    main()
