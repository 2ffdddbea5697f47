"""The public names. Type checkers read this file, and so does `__init__.py`."""

from .agents.chat.options import Chat as Chat
from .agents.function import Batched as Batched
from .agents.markov.function import Markov as Markov
from .audit.behaviour.evaluation.result import Evaluation as Evaluation
from .automata.monitor.monitor import Monitor as Monitor, monitor as monitor
from .checking.shields.shield import Shield as Shield, shield as shield
from .gym.goal_wrapper import GoalWrapper as GoalWrapper
from .gym.shield_wrapper import ShieldWrapper as ShieldWrapper
from .audit.behaviour.bounded.amplification import Amplification as Amplification
from .audit.behaviour.bounded.performance import Boundedness as Boundedness
from .audit.behaviour.assured.assurance import Assurance as Assurance
from .checking.calls import (
    expected_reward as expected_reward,
    expected_steps as expected_steps,
    long_run_average as long_run_average,
    maximum as maximum,
    minimum as minimum,
    optimal_policy as optimal_policy,
    total_reward as total_reward,
    values as values,
)
from .checking.optimum import Expectation as Expectation
from .checking.optimum import Optimum as Optimum
from .audit.behaviour.rationalized.result import Rationalization as Rationalization
from .audit.certificate.certificate import Certificate as Certificate
from .audit.certificate.entry import Entry as Entry
from .audit.certificate.verification import Verification as Verification, verify_certificate as verify_certificate
from .audit.certification import certify as certify
from .audit.certification import Forecast as Forecast
from .gym.exploration import explore as explore
from .audit.certificate.pooling import Comparison as Comparison
from .audit.recovery import Recovery as Recovery, recover as recover
from .audit.values.recovery import ValueRecovery as ValueRecovery
from .base.errors import (
    AgentError as AgentError,
    InputError as InputError,
    LimitError as LimitError,
    LtlcertError as LtlcertError,
    LtlcertWarning as LtlcertWarning,
)
from .base.options import Options as Options
from .checking.formulas.result import FormulaResult as FormulaResult
from .checks.certificates import compare as compare, load_certificate as load_certificate
from .checks.diagram import Diagram as Diagram, automaton as automaton
from .checks.export import Export as Export, export as export
from .checks.outcome import CheckResult as CheckResult, ModelSize as ModelSize, Outcome as Outcome
from .checks.questions import evaluate as evaluate, query as query
from .checks.run import check as check
from .checks.single import (
    amplified as amplified,
    assured as assured,
    bounded as bounded,
    certified as certified,
    probes as probes,
    rationalized as rationalized,
    specific as specific,
)
from .formats.models import convert as convert, load_model as load_model, save_model as save_model
from .formats.logs.log import StepLog as StepLog, read_log as read_log
from .model.sources.table import model_from_table as model_from_table
from .model.sources.function import model_from_function as model_from_function
from .model.model import Model as Model, Transition as Transition
from .model.sources.networkx_graph import model_from_networkx as model_from_networkx
from .audit.parametric.curves.formula import Formula as Formula, Polynomial as Polynomial
from .audit.parametric.families.width import ProbeFamily as ProbeFamily
from .audit.parametric.specific.decision import Specificity as Specificity
from .policies.controller import Controller as Controller
from .policies.policy import Policy as Policy, load_policy as load_policy
from .report.writing import draw_map as draw_map, write_report as write_report

# With `__all__` declared here, a star import would give type checkers no names.
__version__: str
