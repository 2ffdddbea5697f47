"""`ltlcert verify`: check a certificate."""

from typing import Any

import click

from ltlcert.audit.certificate.verification import verify_certificate
from ltlcert.cli.console import EXIT_CODES, say
from ltlcert.cli.flags import (
    WITH,
    agent_flags,
    flag,
    with_chat,
)

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["certificate"]),
    flag("--model M", "Check the anchors and the probes' precondition against this model."),
    WITH,
    flag("--anchor LOG", "Check the counts behind the anchors against this log."),
    flag("--probes FILE:FAMILY", "Prove the worths of a family of your own again, in --model."),
    *agent_flags(),
]


@click.command("verify", params=_PARAMETERS)
def command(certificate: str, **flags: Any) -> None:
    """Check that the claims of a CERTIFICATE follow from its answers. With --agent, ask again."""
    verification = verify_certificate(certificate, **with_chat(flags))
    say("\n".join(verification.account) or f"Refused: {verification.reason}")
    raise SystemExit(EXIT_CODES[verification.verdict])
