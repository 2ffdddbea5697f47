"""The script that builds a PRISM or JANI model with Storm, in exact arithmetic.

It runs as a process of its own, because Storm prints to standard output and can crash on a faulty model. The request
comes on standard input. The model goes to `model.drn` and the reply to `reply.json`, both in the request's folder.
"""

import json
import sys
from pathlib import Path
from typing import Any

import stormpy

_OUT_OF_BOUNDS = "out_of_bounds"
_MOST_STATES_TO_COUNT_FIRST = 10_000_000


class _Refusal(Exception):
    """Its argument is the reply."""


def _parsed(path: Path) -> tuple[Any, list[Any]]:
    if path.suffix == ".jani":
        return stormpy.parse_jani_model(path)
    return stormpy.parse_prism_program(path, prism_compatibility=True, simplify=False), []


def _constants(source: Any, given: dict[str, Any]) -> dict[str, Any]:
    wanted = {constant.name: constant.type for constant in source.constants if not constant.defined}
    for name in given:
        if name not in wanted:
            is_fixed = any(constant.name == name for constant in source.constants)
            problem = f'the model already sets the constant "{name}"' if is_fixed else f'unknown constant "{name}"'
            raise _Refusal({"error": problem, "name": name, "known": list(wanted)})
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


def _targets(properties: list[Any]) -> dict[str, Any]:
    """The target of each reachability property, by the property's name."""
    targets = {}
    for item in properties:
        formula = item.get_raw_formula()
        if formula.is_probability_operator_formula and formula.subformula.is_eventually_formula:
            target = formula.subformula.subformula
            if isinstance(target, stormpy.logic.AtomicExpressionFormula):
                targets[item.get_name()] = target
    return targets


def _has_more_states(source: Any, limit: int) -> bool:
    """Only the builder for floats can be told to stop early."""
    exploration = stormpy.developer.ExplicitModelBuilderOptions[float]()
    exploration.exploration_state_limit = limit + 1
    make_builder = stormpy.developer.make_explicit_model_builder[float]
    description = stormpy.io.SymbolicModelDescription(source)
    return make_builder(description, stormpy.BuilderOptions(), None, exploration).build().nr_states > limit


def _build(folder: Path, request: dict[str, Any]) -> dict[str, Any]:
    source, properties = _parsed(folder / request["file"])
    if source.model_type.name not in ("MDP", "DTMC"):
        raise _Refusal({"error": f"the model type must be MDP or DTMC, not {source.model_type.name}"})
    source, properties = stormpy.instantiate_constants(source, _constants(source, request["constants"]), properties)
    targets = _targets(properties)
    # Given just one formula, Storm would stop exploring at its targets.
    options = stormpy.BuilderOptions(2 * list(targets.values()))
    options.set_build_all_labels(True)
    options.set_build_choice_labels(True)
    options.set_add_out_of_bounds_state(True)
    if request["max_states"] <= _MOST_STATES_TO_COUNT_FIRST and _has_more_states(source, request["max_states"]):
        return {"too_large": True}
    model = stormpy.build_model[stormpy.Rational](source, options=options)
    if model.nr_states > request["max_states"]:
        return {"too_large": True}
    labels = sorted(model.labeling.get_labels())
    if _OUT_OF_BOUNDS in labels and list(model.labeling.get_states(_OUT_OF_BOUNDS)):
        raise _Refusal({"error": "an update takes a variable out of its range"})
    stormpy.io.export_to_drn(model, folder / "model.drn")
    # Storm labels a target with its expression. The reply maps each name to the label in the file.
    stored = {name: str(target) for name, target in targets.items() if str(target) in labels}
    hidden = {_OUT_OF_BOUNDS, *(text for text in stored.values() if not text.isidentifier())}
    return {"labels": stored | {label: label for label in labels if label not in hidden}}


def main() -> None:
    request = json.load(sys.stdin)
    folder = Path(request["folder"])
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.ERR)
    try:
        reply = _build(folder, request)
    except _Refusal as refusal:
        reply = refusal.args[0]
    except Exception as error:  # Storm raises many unrelated types for a faulty model.
        reply = {"error": f"Storm cannot build the model: {error}"}
    (folder / "reply.json").write_text(json.dumps(reply), encoding="utf-8")


if __name__ == "__main__":
    main()
