"""Exact answers to temporal goals on Markov decision processes, and certificates of what an agent knows.

The names in `__all__` are the public API. They are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from ltlcert.base.version import VERSION

__version__ = VERSION
__all__ = [
    "AgentError",
    "Amplification",
    "Assurance",
    "Boundedness",
    "Certificate",
    "CheckResult",
    "Controller",
    "Diagram",
    "Entry",
    "Export",
    "Formula",
    "InputError",
    "LimitError",
    "LtlcertError",
    "LtlcertWarning",
    "Model",
    "Optimum",
    "Options",
    "Outcome",
    "Policy",
    "Polynomial",
    "ProbeFamily",
    "Rationalization",
    "Specificity",
    "StepLog",
    "Transition",
    "Verification",
    "amplified",
    "assured",
    "automaton",
    "bounded",
    "certified",
    "certify",
    "check",
    "convert",
    "draw_map",
    "export",
    "load_model",
    "load_policy",
    "maximum",
    "minimum",
    "model_from_function",
    "model_from_networkx",
    "model_from_table",
    "optimal_policy",
    "probes",
    "rationalized",
    "read_log",
    "save_model",
    "specific",
    "verify_certificate",
    "write_report",
]

if TYPE_CHECKING:
    from ltlcert.api import (
        AgentError,
        Amplification,
        Assurance,
        Boundedness,
        Certificate,
        CheckResult,
        Controller,
        Diagram,
        Entry,
        Export,
        Formula,
        InputError,
        LimitError,
        LtlcertError,
        LtlcertWarning,
        Model,
        Optimum,
        Options,
        Outcome,
        Policy,
        Polynomial,
        ProbeFamily,
        Rationalization,
        Specificity,
        StepLog,
        Transition,
        Verification,
        amplified,
        assured,
        automaton,
        bounded,
        certified,
        certify,
        check,
        convert,
        draw_map,
        export,
        load_model,
        load_policy,
        maximum,
        minimum,
        model_from_function,
        model_from_networkx,
        model_from_table,
        optimal_policy,
        probes,
        rationalized,
        read_log,
        save_model,
        specific,
        verify_certificate,
        write_report,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'ltlcert' has no attribute {name!r}")
        return getattr(importlib.import_module("ltlcert.api"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
