"""Mazes typed as text. A line with a colon is a setting, and the other lines are the map.

A map that starts with "+" has its walls between the cells. In any other map, each character is a cell or a wall.
docs/formats.md defines the format; what a file means today it must always mean.
"""

import functools
import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from flint import fmpq

from ltlcert.base.arrays import ints, marked, offsets
from ltlcert.base.errors import InputError, LtlcertError, Place, nearest
from ltlcert.base.numbers import ONE, parse_probability, shorten
from ltlcert.base.options import too_many_states
from ltlcert.base.typography import with_plain_typography
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.variables import compact
from ltlcert.storage.text import read_text

Cell = tuple[int, int]

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_SIDES = {"up": ("left", "right"), "down": ("left", "right"), "left": ("up", "down"), "right": ("up", "down")}
_START = "S"
_FLOOR = "."
_EVERYWHERE = ""
_SETTINGS = 'expected "success: 0.9", "slip: 0.1", "label NAME: LETTER" or "format: 1"; "//" starts a comment'


@dataclass(frozen=True)
class _Line:
    file: str
    number: int
    text: str

    def error(self, message: str, column: int | None = None, hint: str | None = None) -> InputError:
        place = Place(self.file, self.number, None if column is None else column + 1, text=self.text)
        return InputError(message, place, hint)


@dataclass
class _Map:
    """What each floor cell holds, and the walls, each as the cell above it or to its left and the cell beyond."""

    contents: dict[Cell, str] = field(default_factory=dict)
    walls: set[tuple[Cell, Cell]] = field(default_factory=set)
    start: Cell | None = None

    def add(self, cell: Cell, content: str, line: _Line, column: int) -> None:
        if content != _FLOOR and not (len(content) == 1 and content.isalnum()):
            hint = 'a cell is "." for floor, "S" for the start, or one letter or digit for an object'
            raise line.error(f"unexpected {content!r} in the map", column, hint)
        if content == _START:
            if self.start:
                raise line.error('the map has a second start "S"', column)
            self.start = cell
        self.contents[cell] = content


def cell_name(row: int, column: int) -> str:
    return f"r{row}c{column}"


def read(path: Path, max_states: int) -> Model:
    texts = with_plain_typography(read_text(path)).split("\n")
    lines = [_Line(str(path), n, text) for n, whole in enumerate(texts, 1) if (text := whole.split("//")[0].rstrip())]
    drawing = [line for line in lines if ":" not in line.text]
    if not drawing:
        raise InputError("the maze has no map", Place(str(path)))
    indent = len(drawing[0].text) - len(drawing[0].text.lstrip())
    for line in drawing:
        if line.text[:indent].strip():
            raise line.error("this row of the map starts further left than the first one")
    has_thin_walls = drawing[0].text[indent] == "+"
    if not has_thin_walls and sum(len(line.text) - indent - line.text.count("#") for line in drawing) > max_states:
        raise too_many_states(str(path), max_states)
    floor = _thin_walls(drawing) if has_thin_walls else _blocks(drawing, indent)
    if not floor.contents:
        raise drawing[0].error("the map has no floor")
    settings = _Settings(floor)
    for line in lines:
        if ":" in line.text:
            settings.add(line)
    return _model(floor, settings)


def _blocks(drawing: list[_Line], indent: int) -> _Map:
    floor = _Map()
    for row, line in enumerate(drawing):
        if len(line.text) != len(drawing[0].text):
            widths = len(line.text) - indent, len(drawing[0].text) - indent
            hint = 'rows are equally long, and a comment starts with "//"'
            raise line.error("this row of the map has {} cells, but the first has {}".format(*widths), hint=hint)
        for column, content in enumerate(line.text[indent:]):
            if content != "#":
                floor.add((row, column), content, line, indent + column)
    return floor


def _thin_walls(drawing: list[_Line]) -> _Map:
    floor = _Map()
    corners = [column for column, mark in enumerate(drawing[0].text) if mark == "+"]
    if len(drawing) % 2 == 0:
        raise drawing[-1].error('the map must end with a row of "+" and "-"')
    for index, line in enumerate(drawing):
        row, has_cells = divmod(index, 2)
        if len(line.text) > corners[-1] + 1:
            raise line.error("this row of the map is longer than the first one", corners[-1] + 1)
        text = line.text.ljust(corners[-1] + 1)
        for column, corner in enumerate(corners):
            if text[corner] not in ("| " if has_cells else "+"):
                raise line.error('expected "|" or a space here' if has_cells else 'expected "+" here', corner)
            if text[corner] == "|":
                floor.walls.add(((row, column - 1), (row, column)))
        for column, (left, right) in enumerate(pairwise(corners)):
            between = text[left + 1 : right]
            if has_cells:
                floor.add((row, column), between.strip(" ") or _FLOOR, line, left + 1)
            elif between and not between.strip("-"):
                floor.walls.add(((row - 1, column), (row, column)))
            elif not between or between.strip(" "):
                raise line.error('between two "+" there must be only "-" or only spaces', left + 1)
    return floor


class _Settings:
    def __init__(self, floor: _Map) -> None:
        self.names = [cell_name(*cell) for cell in floor.contents]
        self.objects: dict[str, list[int]] = {}
        for state, content in enumerate(floor.contents.values()):
            if content != _FLOOR:
                self.objects.setdefault(content, []).append(state)
        self.labels: dict[str, list[int]] = {}
        self.unnamed = {content: states for content, states in self.objects.items() if content != _START}
        self.success: dict[str, dict[str, str]] = {}
        self.slip: dict[str, tuple[str, _Line]] = {}
        self._index = {name: state for state, name in enumerate(self.names)}
        self._seen: dict[tuple[str, str], int] = {}

    def add(self, line: _Line) -> None:
        head, _, tail = line.text.partition(":")
        keyword, subject = (*head.split(None, 1), "", "")[:2]
        keyword, subject = keyword.lower(), subject.strip()
        try:
            earlier = self._seen.setdefault((keyword, subject), line.number)
            if earlier != line.number:
                raise InputError(f'"{head.strip()}" is already set on line {earlier}')
            if subject and keyword in ("success", "slip"):
                self._states(subject)
            if keyword == "success":
                self._add_success(subject, tail.replace(", ", " ").replace(" %", "%").split())
            elif keyword == "slip":
                self._add_slip(subject, tail.replace(" %", "%").split(), line)
            elif keyword == "label" and subject:
                self._add_label(subject.strip('"'), tail.replace(",", " ").split())
            elif keyword != "format" or subject:
                raise InputError(f'unknown setting "{shorten(head.strip())}"', hint=_SETTINGS)
            elif tail.strip() != "1":
                raise InputError("the format must be 1", hint="the file may need a newer ltlcert")
        except LtlcertError as error:
            raise error.at(Place(line.file, line.number)) from None

    def _states(self, place: str) -> list[int]:
        if place in self._index:
            return [self._index[place]]
        if place not in self.objects:
            hint = "rows and columns count from 0" if re.match(r"r\d", place) else nearest(place, self.objects)
            raise InputError(f'"{shorten(place)}" is neither an object in the map nor a floor cell', hint=hint)
        return self.objects[place]

    def _add_label(self, name: str, places: list[str]) -> None:
        if name in self.labels or (name in self.unnamed and name not in places):
            raise InputError(f'"{name}" is already the label of something else')
        self.labels[name] = [state for place in places for state in self._states(place)]
        for place in places:
            self.unnamed.pop(place, None)

    def _add_success(self, subject: str, words: list[str]) -> None:
        if len(words) == 1:
            words = [word for move in MOVES for word in (move, words[0])]
        moves = [word.lower() for word in words[::2]]
        if not words or len(words) % 2 or len(set(moves).intersection(MOVES)) != len(moves):
            raise InputError('expected one probability, or some of up, down, left and right as in "up 0.8 left 1/2"')
        self.success[subject] = dict(zip(moves, map(_checked, words[1::2]), strict=True))

    def _add_slip(self, subject: str, words: list[str], line: _Line) -> None:
        if len(words) != 1:
            raise InputError('expected one probability, as in "slip: 0.1"')
        if 2 * parse_probability(_checked(words[0])) > 1:
            raise InputError(f"a slip of {shorten(words[0])} to each of the two sides is more than 1 in all")
        self.slip[subject] = words[0], line


def _checked(probability: str) -> str:
    if not 0 <= parse_probability(probability) <= 1:
        raise InputError(f"the probability {shorten(probability)} is not between 0 and 1")
    return probability


def _outcomes(
    known: dict[fmpq, int], success: str | None, slip: str, is_open: tuple[bool, ...]
) -> list[tuple[int, int]]:
    """Each way of a move (0 ahead, 1 and 2 the sides, 3 staying) with its probability's id. Empty if they exceed 1."""
    aside = parse_probability(slip)
    ahead = 1 - 2 * aside if success is None else parse_probability(success)
    if ahead + 2 * aside > 1:
        return []
    chances = [chance * int(passes) for chance, passes in zip((ahead, aside, aside), is_open, strict=True)]
    ways = enumerate([*chances, 1 - sum(chances)])
    return [(way, known.setdefault(chance, len(known))) for way, chance in ways if chance]


def _model(floor: _Map, settings: _Settings) -> Model:
    index = {cell: state for state, cell in enumerate(floor.contents)}
    known = {ONE: 0}
    outcomes_of = functools.cache(functools.partial(_outcomes, known))
    lengths: list[int] = []
    targets: list[int] = []
    probability_ids: list[int] = []
    for (cell, state), content in zip(index.items(), floor.contents.values(), strict=True):
        success: dict[str, str] = {}
        slip, line = "0", None
        for subject in (_EVERYWHERE, content, settings.names[state]):
            success.update(settings.success.get(subject, ()))
            slip, line = settings.slip.get(subject, (slip, line))
        reached = {}
        for move, (down, right) in MOVES.items():
            beyond = (cell[0] + down, cell[1] + right)
            is_walled = ((cell, beyond) if cell < beyond else (beyond, cell)) in floor.walls
            reached[move] = state if is_walled else index.get(beyond, state)
        for move, (side, other) in _SIDES.items():
            ends = reached[move], reached[side], reached[other], state
            outcomes = outcomes_of(success.get(move), slip, (ends[0] != state, ends[1] != state, ends[2] != state))
            if line and not outcomes:
                both = f"a success of {shorten(success[move])} and a slip of {shorten(slip)} to each side"
                hint = "leave success out, and it is what the slips leave"
                raise line.error(f'{both} are more than 1 in all, for "{move}" in {settings.names[state]}', hint=hint)
            for way, probability_id in outcomes:
                targets.append(ends[way])
                probability_ids.append(probability_id)
            lengths.append(len(outcomes))
        targets.append(state)
        probability_ids.append(0)
        lengths.append(1)
    actions = [*MOVES, "stay"]
    return Model(
        offsets([len(actions)] * len(index)),
        offsets(lengths),
        ints(targets),
        ints(probability_ids),
        list(known),
        states=Names(settings.names),
        actions=Names(actions),
        row_action=ints(list(range(len(actions))) * len(index)),
        initial=index[floor.start] if floor.start else 0,
        labels={label: marked(len(index), states) for label, states in (settings.labels | settings.unnamed).items()},
        layout={name: (column, row) for name, (row, column) in zip(settings.names, index, strict=True)},
        variables=dict(zip(("row", "column"), map(compact, ints(list(index)).T), strict=True)),
    )
