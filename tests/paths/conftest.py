import json

import pytest
import spot

from ltlcert.automata.omega import spot_worker, translation


@pytest.fixture
def quick_spot(monkeypatch):
    """Translate in this process. Starting one for each of many small formulas would take most of a test's time."""

    def translated(nodes):
        translator = spot_worker.Translator(spot, has_diagrams=hasattr(spot, "obligation_to_mtdswa"))
        automaton = translator.automaton(translator.formula(nodes))
        automaton.purge_unreachable_states()
        return json.loads(json.dumps(spot_worker._to_json(spot, automaton)))

    monkeypatch.setattr(translation, "_translated", lambda formulas, _: {f: translated(f) for f in formulas})
