"""A certificate with its numbered states called as another model or certificate calls those with the same variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ltlcert.audit.asking.numbering import may_be_renumbered
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.controls import Control
from ltlcert.base.errors import InputError
from ltlcert.expressions.printing import valuation_text
from ltlcert.model.fingerprint import model_digest
from ltlcert.model.model import Model, Transition
from ltlcert.model.variables import Valuation, is_numbered
from ltlcert.policies.files.outline import Outline
from ltlcert.policies.fitting import states_by_values


def new_names(valuations: Mapping[str, Valuation], model: Model, owner: str) -> dict[str, str]:
    """The model's name for each stored state, or its values if the model lacks it. Empty if no name need change."""
    found = states_by_values(valuations, model, owner) if model.variables else {}
    if all(state == model.states.find(name) for name, state in found.items()):
        return {}
    return {name: valuation_text(valuations[name]) if at is None else model.states[at] for name, at in found.items()}


def in_model(certificate: Certificate, model: Model) -> Certificate:
    """The certificate with the model's names, also in the steps of its log that its own model ruled out."""
    valuations, origin = certificate.valuations or {}, certificate.origin
    names = new_names(valuations, model, "certificate")
    unplaced = [step for step in origin.impossible_steps if is_numbered(step.state) and step.state not in valuations]
    is_doubtful = valuations and unplaced and (names or may_be_renumbered(model))
    if is_doubtful and model_digest(model) not in origin.model_digests:
        message = f"a certificate may number the states otherwise, and lacks the variables of {unplaced[0].state}"
        hint = "audit that state too, or give the model.json beside the certificate as --model"
        raise InputError(f"{message}, where its log has a step that the model rules out", hint=hint)
    return _renamed(certificate, names)


def numbered_alike(certificates: Sequence[Certificate]) -> list[Certificate]:
    """The certificates, each with the names of those before it. One that needs no new name is the same object."""
    known: dict[str, Valuation] = {}
    alike = []
    for certificate in certificates:
        if known and certificate.valuations:
            outline = Outline(((state, "") for state in known), known).model
            certificate = _renamed(certificate, new_names(certificate.valuations, outline, "certificate"))
        known = dict(certificate.valuations or {}) | known
        alike.append(certificate)
    return alike


def _renamed(certificate: Certificate, names: Mapping[str, str]) -> Certificate:
    def name(state: str) -> str:
        # A number without variables must not pass for the state that has this number now.
        return names.get(state, f"{state} of another numbering" if is_numbered(state) else state)

    def controls(listed: Sequence[Control]) -> tuple[Control, ...]:
        return tuple(replace(control, next=name(control.next)) for control in listed)

    def renamed(entry: Entry) -> Entry:
        entry = replace(entry, state=name(entry.state), next=name(entry.next))
        return replace(
            entry, controls=entry.controls and controls(entry.controls), row_controls=controls(entry.row_controls)
        )

    if not names:
        return certificate
    steps = (Transition(name(state), action, name(to)) for state, action, to in certificate.origin.impossible_steps)
    return replace(
        certificate,
        transitions=tuple(map(renamed, certificate.transitions)),
        valuations={name(state): values for state, values in (certificate.valuations or {}).items()},
        origin=replace(certificate.origin, impossible_steps=tuple(steps)),
    )
