"""What the text of a PRISM-language model declares. Storm keeps neither its formulas nor the order of its rewards."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ltlcert.base.typography import with_plain_typography

_DECLARATION = re.compile(
    r"\b(?:(?P<kind>const|formula)\s+(?:(?:int|double|bool|rate|prob)\s+)?(?P<name>\w+)"
    r'|label\s*"(?P<label>[^"\n]*)")\s*(?:=(?P<body>[^;]*))?;'
)
_REWARDS = re.compile(r'(?<![\w"])rewards\b(?:\s*"(?P<name>[^"\n]*)")?.*?\bendrewards\b', re.DOTALL)


class Declaration(NamedTuple):
    """`kind` is const, formula or label. Its name starts at `start`, and `body` spans its expression, if any."""

    kind: str
    name: str
    start: int
    body: tuple[int, int] | None


def without_comments(text: str) -> str:
    """Lines keep their numbers."""
    return re.sub(r"//.*", "", with_plain_typography(text))


def declarations(text: str) -> list[Declaration]:
    """Of a text without comments."""
    return [
        Declaration(
            match["kind"] or "label",
            match["name"] or match["label"],
            max(match.start("name"), match.start("label")),
            match.span("body") if match["body"] else None,
        )
        for match in _DECLARATION.finditer(text)
    ]


def reward_names(text: str) -> list[str]:
    """Of a text without comments. The first structure that has no name is "", and a later one `reward_2` or so."""
    names: list[str] = []
    for number, structure in enumerate(_REWARDS.finditer(text), 1):
        names.append(structure["name"] or (f"reward_{number}" if "" in names else ""))
    return names


def with_rewards(text: str, kept: Collection[str] | None) -> str:
    """The text with only these reward structures, or with all, each under its name. Lines keep their numbers."""
    names = iter(reward_names(text))

    def rewritten(structure: re.Match[str]) -> str:
        name = next(names)
        if kept is not None and name not in kept:
            return "\n" * structure[0].count("\n")
        # Storm takes no empty structure.
        whole = (
            structure[0] if ";" in structure[0] else structure[0].removesuffix("endrewards") + " true : 0; endrewards"
        )
        return f'rewards "{name}"{whole.removeprefix("rewards")}' if name and not structure["name"] else whole

    return _REWARDS.sub(rewritten, text)
