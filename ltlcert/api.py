"""Where the public names come from. Import them from `ltlcert`."""

from ltlcert.agents.chat_options import Chat
from ltlcert.agents.function import Batched
from ltlcert.analysis.bounded.amplification import Amplification
from ltlcert.analysis.bounded.performance import Boundedness
from ltlcert.analysis.envelope.assurance import Assurance
from ltlcert.analysis.expectation import Expectation
from ltlcert.analysis.optimum import Optimum
from ltlcert.analysis.rationalized.result import Rationalization
from ltlcert.audit import Certificate, Entry, Verification, certify, verify_certificate
from ltlcert.audit.certification import Forecast
from ltlcert.audit.exploration import explore
from ltlcert.audit.pooling import Comparison
from ltlcert.audit.recovery import Recovery, recover
from ltlcert.base.errors import AgentError, InputError, LimitError, LtlcertError, LtlcertWarning
from ltlcert.base.options import Options
from ltlcert.checks.certificates import compare, load_certificate
from ltlcert.checks.diagram import Diagram, automaton
from ltlcert.checks.export import Export, export
from ltlcert.checks.outcome import CheckResult, Outcome
from ltlcert.checks.run import check
from ltlcert.checks.single import (
    amplified,
    assured,
    bounded,
    certified,
    expected_reward,
    expected_steps,
    maximum,
    minimum,
    optimal_policy,
    probes,
    rationalized,
    specific,
    values,
)
from ltlcert.formats import convert, load_model, save_model
from ltlcert.formats.log import StepLog, read_log
from ltlcert.model.build import model_from_table
from ltlcert.model.generated import model_from_function
from ltlcert.model.model import Model, Transition
from ltlcert.model.network import model_from_networkx
from ltlcert.parametric.curves.formula import Formula, Polynomial
from ltlcert.parametric.probes.width import ProbeFamily
from ltlcert.parametric.specific.decision import Specificity
from ltlcert.product.controller import Controller
from ltlcert.product.policy import Policy, load_policy
from ltlcert.report.html import draw_map, write_report
