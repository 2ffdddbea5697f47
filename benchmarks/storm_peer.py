"""Storm's side of a benchmark: build or read one model, and print the optimum of a path formula."""

import sys

import stormpy


def main(path: str, direction: str, engine: str, formula: str = 'F "goal"', operator: str = "P") -> None:
    query = f"{operator}{direction}=? [{formula}]"
    if path.endswith(".drn"):
        read = stormpy.build_model_from_drn[stormpy.Rational] if engine == "exact" else stormpy.build_model_from_drn
        model, properties = read(path), stormpy.parse_properties(query)
    else:
        program = stormpy.parse_prism_program(path)
        properties = stormpy.parse_properties(query, program)
        model = (stormpy.build_model[stormpy.Rational] if engine == "exact" else stormpy.build_model)(
            program, properties
        )
    print(stormpy.model_checking(model, properties[0]).get_value(model.initial_states[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
