"""The kinds of check. A new one is a rule in the grammar, a file here with its subclass of `Check`, and a line below.

A file is imported only when its kind is asked for, so that no check pays for the analyses of the others.
"""

import importlib
from typing import Any

from ltlcert.checks.check import Check

# The name of the grammar's rule, which is also the `kind` in JSON, and the file and class.
KINDS = {
    "max": "optimum.MaxCheck",
    "min": "optimum.MinCheck",
    "steps": "expectation.ExpectationCheck",
    "reward": "expectation.ExpectationCheck",
    "share": "payoff.PayoffCheck",
    "specific": "specific.SpecificCheck",
    "probes": "probes.ProbesCheck",
    "certified": "certified.CertifiedCheck",
    "bounded": "bounded.BoundedCheck",
    "amplified": "amplified.AmplifiedCheck",
    "rationalized": "rationalized.RationalizedCheck",
    "assured": "assured.AssuredCheck",
    "agent": "agent.AgentCheck",
    "formula": "formula.FormulaCheck",
    "property": "uncovered.UncoveredCheck",
}


def class_of(kind: str) -> type[Check[Any]]:
    module, name = KINDS[kind].split(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
