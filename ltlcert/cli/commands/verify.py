"""ltlcert verify"""

from typing import Any

import click

from ltlcert.audit.certificate.verification import verify_certificate
from ltlcert.cli.agent_options import agent_options
from ltlcert.cli.console import EXIT_CODES, say
from ltlcert.cli.model_options import with_option


@click.command("verify")
@click.argument("certificate")
@click.option("--model", metavar="M", help="Check the anchors and the probes' precondition against this model.")
@with_option()
@click.option("--anchor", metavar="LOG", help="Check the counts behind the anchors against this log.")
@click.option("--probes", metavar="FILE:FAMILY", help="Prove the worths of a family of your own again, in --model.")
@agent_options()
def command(certificate: str, **flags: Any) -> None:
    """Check that the claims of a CERTIFICATE follow from its answers. With --agent, ask again."""
    verification = verify_certificate(certificate, **flags)
    say("\n".join(verification.account) or f"Refused: {verification.reason}")
    raise SystemExit(EXIT_CODES[verification.verdict])
