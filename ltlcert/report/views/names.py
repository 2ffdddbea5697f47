"""What leads a section: who was asked, and about what."""

from ltlcert.base.showing import counted, listing
from ltlcert.model.model import Model


def names_of(model_name: str | None, agent_name: str | None, model: Model | None) -> dict[str, str]:
    """By their roles. Those that were not stored are left out."""
    names = {"agent": agent_name, "model": model_name}
    if model:
        names["size"] = f"{counted(model.state_count, 'state')}, {counted(len(model.actions), 'action')}"
        names |= {
            role: listing(own, len(own)) for role, own in (("variables", model.variables), ("rewards", model.rewards))
        }
    return {role: name for role, name in names.items() if name}
