"""The names at the top of a section: of the agent that was asked, and of the model."""

from ltlcert.base.showing import counted, listing
from ltlcert.model.model import Model


def names_of(model_name: str | None, agent_name: str | None, model: Model | None) -> dict[str, str]:
    """The names by their captions. Those that were not stored are left out."""
    names = {"agent": agent_name, "model": model_name}
    if model:
        names["size"] = f"{counted(model.state_count, 'state')}, {counted(len(model.actions), 'action')}"
        names["variables"] = listing(model.variables, len(model.variables))
        names["rewards"] = listing(model.rewards, len(model.rewards))
    return {role: name for role, name in names.items() if name}
