"""Storm's side of a case study: build the model once from its source, and print the value of each named property."""

import json
import sys

import stormpy


def main(engine: str, constants: str, names: list[str], files: list[str]) -> None:
    if files[0].endswith(".jani"):
        source, properties = stormpy.parse_jani_model(files[0], property_filter=names)
    else:
        source = stormpy.parse_prism_program(files[0])
        properties = [query for query in stormpy.parse_properties(files[1], source) if query.get_name() in names]
    source, properties = stormpy.instantiate_constants(source, constants, properties)
    model = (stormpy.build_model[stormpy.Rational] if engine == "exact" else stormpy.build_model)(source, properties)
    # By default it is sound in floats, and exact in fractions.
    for query in properties:
        result = stormpy.model_checking(model, query, only_initial_states=True)
        print(query.get_name(), result[model.initial_states[0]])


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
