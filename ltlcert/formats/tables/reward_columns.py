"""The rewards in a table of transitions. A cell is what its transition earns, and the model's row earns the mean."""

import functools
import re
from collections.abc import Mapping
from decimal import Decimal

from flint import fmpq

from ltlcert.base.arrays import owners
from ltlcert.base.errors import InputError, LtlcertError, warn, warn_ignored
from ltlcert.base.numbers import ZERO, fraction
from ltlcert.base.typography import normal
from ltlcert.formats.rewards import expectation
from ltlcert.formats.spelling import exact_text
from ltlcert.formats.tables.sheet import Sheet, spelled, tidy
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward, Rewards, reward_of

# A transition's line, and its probability followed by its rewards.
_Line = tuple[int, tuple[str, ...]]

_HEADING = re.compile(r"\W*(reward|cost)s?\s*(?::(.*)|[(\[][^()\[\]]*[)\]]|\W*)", re.IGNORECASE | re.DOTALL)
_GROUPED = re.compile(r"[+−-]?[1-9][0-9]{0,2}\.[0-9]{3}")


def heading(name: str) -> str:
    return name if name in ("reward", "cost") else f"reward:{name and spelled(name)}"


def cell(value: fmpq) -> object:
    """A number and not text, so that its minus sign gets no apostrophe."""
    text = exact_text(value)
    return text if value >= 0 else Decimal(text) if "." in text else fraction(value)


def names(sheet: Sheet) -> dict[int, str]:
    """The reward in each column that has one: `reward`, `cost (EUR)`, `reward:fuel`."""
    matches = enumerate(_HEADING.fullmatch(tidy(title)) for title in sheet.header)
    return {
        index: normal(match[1].lower() if match[2] is None else tidy(match[2])) for index, match in matches if match
    }


def read(
    sheet: Sheet, columns: Mapping[int, str], model: Model, lines: Mapping[tuple[str, str, str], _Line]
) -> Rewards:
    """The transitions are of use without a column that cannot be read, so that is only a warning."""
    if not columns:
        return {}
    found = {tuple(map(normal, step)): line for step, line in lines.items()}
    entries = [found[model.transition(*pair)] for pair in zip(owners(model.first_entry), model.target, strict=True)]
    has_commas = any("," in text for _, cells in entries for text in cells)
    rewards = {}
    for position, (index, name) in enumerate(columns.items(), 1):
        cells = [(line, texts[position]) for line, texts in entries]
        try:
            if list(columns.values()).count(name) > 1:
                raise InputError(f'another column holds the reward "{name}" too', sheet.place(sheet.header_line))
            of_entries = _parsed(sheet, index, cells, has_commas=has_commas)
            _check_blanks(sheet, model, cells, of_entries)
            rewards[name] = expectation(model, of_entries)
        except InputError as error:
            warn_ignored(f'the column "{tidy(sheet.header[index])}" is', error)
    # A property that names no reward means the first, and is given a model's only one.
    if len(rewards) == 1 and next(iter(columns.values())) not in rewards:
        warn(f'the reward "{min(rewards)}" is ignored too, since it would pass for the first', sheet.place())
        return {}
    return rewards


def _parsed(sheet: Sheet, index: int, cells: list[tuple[int, str]], *, has_commas: bool) -> Reward:
    @functools.cache
    def parse(text: str) -> fmpq:
        if has_commas and _GROUPED.fullmatch(text):
            hint = "write one of those"
            readings = f"{text.replace('.', '')} or {text.replace('.', ',')}0"
            raise InputError(f'"{text}" could be {readings}, since other numbers have commas', hint=hint)
        return sheet.amount(text) if text else ZERO

    values = []
    for line, text in cells:
        try:
            sheet.check(line, [index])
            values.append(parse(text))
        except LtlcertError as error:
            raise InputError(error.message, sheet.place(line), error.hint) from None
    return reward_of(values)


def _check_blanks(sheet: Sheet, model: Model, cells: list[tuple[int, str]], of_entries: Reward) -> None:
    """Beside a reward, a blank could mean either nothing or the same again."""
    entry_row = owners(model.first_entry)
    earning = set(entry_row[of_entries.is_earned].tolist())
    for row, (line, text) in zip(entry_row.tolist(), cells, strict=True):
        if not text and row in earning:
            hint = "write 0 if this transition earns nothing, or repeat the action's reward"
            raise InputError("it is blank here, but not on all lines of this state and action", sheet.place(line), hint)
