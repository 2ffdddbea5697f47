"""Draw a goal's automaton as SVG. The states are numbered as in its DOT file, but guards and marks are simplified."""

import html
import itertools
import math
import operator
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from ltlcert.automata.acceptance import ALWAYS, NEVER, marks_text
from ltlcert.automata.alphabet import Alphabet, Cube
from ltlcert.automata.counting.minimal import LOST, WON
from ltlcert.automata.export.listing import AutomatonListing
from ltlcert.base.errors import printable
from ltlcert.base.numbers import shorten
from ltlcert.display.layers import Box, Link, arrange
from ltlcert.logic.goals.text import condition_text

_MOST_STATES, _MOST_ARROWS, _MOST_LINES, _MOST_WIDTH = 24, 48, 8, 1800
_LONGEST_CONDITION = 24
_RADIUS, _LOOP, _MARGIN = 17, 26, 12
# Of a character of the 12-pixel monospace font, and of a line.
_WIDTH, _HEIGHT = 7.3, 15
_INK, _MARK_INK = "#24292f", "#0550ae"

Point = tuple[float, float]
# A guard's text, and the marks after it.
Line = tuple[str, str]


def automaton_svg(listing: AutomatonListing, title: str, summary: str) -> str:
    """The SVG text. An automaton that is too large to read gets only its `summary`."""
    first_states = enumerate(listing.edges[: _MOST_STATES + 2])
    arrows = {(state, edge.to) for state, edges in first_states for edge in edges if edge.to != LOST}
    if len(listing.edges) <= _MOST_STATES + 1 and len(arrows) <= _MOST_ARROWS:
        guards, listing = _Guards(listing.alphabet), _without_idle_marks(listing)
        labels = guards.labels(listing)
        if all(len(lines) <= _MOST_LINES for lines in labels.values()):
            parts, width, height = _drawing(listing.root, labels)
            if width <= _MOST_WIDTH:
                return _page(title, parts, width, height, [*_key(listing, labels.values()), *guards.legend()])
    return _page(title, [], 0, 0, [f"{summary}: too large to draw. to_dot() and to_hoa() have all of it."])


def _without_idle_marks(listing: AutomatonListing) -> AutomatonListing:
    """Drop the marks that are on every arrow or on none, since they tell no infinite runs apart."""
    marks = [edge.marks for edges in listing.edges[WON + 1 :] for edge in edges if edge.to > WON]
    if listing.acceptance is None or not marks:
        return listing._replace(acceptance=None)
    acceptance = listing.acceptance.on_edges(marks)
    kept = acceptance.marks()
    edges = [[edge._replace(marks=edge.marks & kept * (edge.to > WON)) for edge in out] for out in listing.edges]
    return listing._replace(edges=edges, acceptance=None if acceptance == NEVER else acceptance)


def _key(listing: AutomatonListing, labels: Iterable[list[Line]]) -> Iterator[str]:
    """The sentences under the drawing that say how to read it."""
    if listing.root == LOST:
        yield "No run of this model can meet the goal."
        return
    targets = {edge.to for edges in listing.edges[WON + 1 :] for edge in edges} | {listing.root}
    if WON in targets:
        yield "The goal is met at the double circle."
    if listing.acceptance == ALWAYS:
        yield "A run that follows the arrows for ever meets the goal."
    elif listing.acceptance is not None:
        yield "A run that follows the arrows for ever meets the goal if"
        yield f"{listing.acceptance.text()}."
        has_fin = listing.acceptance.marks("Fin") != 0
        yield "Inf(m): it passes {m} infinitely often." + " Fin(m): it does not." * has_fin
    if any(len(lines) > 1 for lines in labels):
        yield "The lines on one arrow are alternatives."
    if LOST in targets:
        yield "A step that has no arrow loses the goal."


class _Guards:
    """The labels of the arrows. They need only be right on this model's letters, so implied conditions are left out."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self._texts = [f"[{condition_text(condition)}]" for condition in alphabet.conditions]
        self._abbreviated: dict[str, str] = {}

    def labels(self, listing: AutomatonListing) -> dict[tuple[int, int], list[Line]]:
        labels: dict[tuple[int, int], list[Line]] = {}
        for state, edges in list(enumerate(listing.edges))[WON + 1 :]:
            for cubes, edge in zip(self._alphabet.guards(tuple([edge.letters for edge in edges])), edges, strict=True):
                if edge.to != LOST:
                    texts = map(self._text, self._shortened(cubes, edge.letters))
                    labels.setdefault((state, edge.to), []).extend((text, marks_text(edge.marks)) for text in texts)
        return labels

    def legend(self) -> list[str]:
        return [f"{name} = {shorten(text, 300)}" for text, name in self._abbreviated.items()]

    def _shortened(self, cubes: list[Cube], letters: int) -> list[Cube]:
        """A cover of the same letters, without needless literals and then without needless cubes."""
        satisfying = self._alphabet.satisfying
        wide: list[Cube] = []
        for cube in cubes:
            for literal in sorted(cube, key=operator.itemgetter(1)):
                if not satisfying([rest := tuple([other for other in cube if other != literal])]) & ~letters:
                    cube = rest
            wide.append(tuple(sorted(cube, key=lambda literal: (not literal[1], literal[0]))))
        wide = list(dict.fromkeys(wide))
        for cube in sorted(wide, key=len, reverse=True):
            if satisfying(other for other in wide if other != cube) == letters:
                wide.remove(cube)
        return wide

    def _text(self, cube: Cube) -> str:
        return " & ".join("!" * (not holds) + self._condition(index) for index, holds in cube) or "true"

    def _condition(self, index: int) -> str:
        if len(text := self._texts[index]) > _LONGEST_CONDITION:
            return self._abbreviated.setdefault(text, f"c{len(self._abbreviated) + 1}")
        return text


def _drawing(root: int, labels: dict[tuple[int, int], list[Line]]) -> tuple[list[str], float, float]:
    nodes = {state: Box(_RADIUS, _RADIUS, 2 * _RADIUS) for state in (root, *itertools.chain(*labels))}
    links: list[tuple[Link, list[Line]]] = []
    for (state, to), lines in labels.items():
        width, height = _size(lines)
        if state == to:
            nodes[state].right, nodes[state].height = _RADIUS + _LOOP + width + 8, max(height, 2 * _RADIUS)
        else:
            links.append((Link(nodes[state], nodes[to], Box(width / 2 + 3, width / 2 + 3, height + 2)), lines))
    nodes[root].left += _LOOP
    rows, routes = arrange(nodes[root], [link for link, _ in links])
    reach = {box: max(other.height for other in row) / 2 for row in rows for box in row}

    parts = [_edge(route, reach) for route in routes]
    for (_, _, box), lines in links:
        area = f'x="{box.x - box.left:.1f}" y="{box.y - box.height / 2:.1f}" width="{2 * box.left:.1f}"'
        parts += [f'<rect {area} height="{box.height}" fill="white"/>', *_lines(lines, box.x, box.y, "middle")]
    for state, box in nodes.items():
        x, y = box.x, box.y
        for radius in (_RADIUS, _RADIUS - 4) if state == WON else (_RADIUS,):
            fill = "#dafbe1" if state == WON else "#ffebe9" if state == LOST else "#f6f8fa"
            parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{fill}" stroke="{_INK}"/>')
        parts += _lines([(str(state), "")], x, y, "middle")
        if (state, state) in labels:
            near, far = x + _RADIUS - 2, x + _RADIUS + _LOOP * 1.3
            parts.append(_arrow([(near, y - 8), (far, y - 22), (far, y + 22), (near, y + 8)]))
            parts += _lines(labels[state, state], x + _RADIUS + _LOOP + 4, y, "start")
    x, y = nodes[root].x - _RADIUS, nodes[root].y
    parts.append(_arrow([(x - _LOOP, y), (x - _LOOP, y), (x - 1, y), (x, y)]))
    return parts, max(row[-1].x + row[-1].right for row in rows), rows[-1][0].y + reach[rows[-1][0]]


def _edge(route: list[Box], reach: dict[Box, float]) -> str:
    """The arrow along a route of boxes. It runs straight through each row, and curves between rows."""
    way = math.copysign(1, route[1].y - route[0].y)

    def port(node: Box, bend: Box, side: float) -> tuple[Point, Point]:
        """A point on the circle, and one further out."""
        angle = 0.75 * math.atan2(bend.x - node.x, abs(bend.y - node.y) + 10)
        near, far = (
            (node.x + r * math.sin(angle), node.y + side * r * math.cos(angle)) for r in (_RADIUS, _RADIUS + 18)
        )
        return near, far

    points = list(port(route[0], route[1], way))
    for before, bend, after in zip(route, route[1:], route[2:], strict=False):
        entry, end = bend.y - way * reach[bend], bend.y + way * reach[bend]
        gaps = (entry - before.y - way * reach[before]) / 2, (after.y - way * reach[after] - end) / 2
        points += [(bend.x, y) for y in (entry - gaps[0], entry, entry, end, end, end + gaps[1])]
    return _arrow([*points, *port(route[-1], route[-2], -way)[::-1]])


def _arrow(points: Sequence[Point]) -> str:
    """Cubic curves with an arrowhead. An SVG marker would need an id, and ids are shared by a whole notebook."""
    (x, y), (back_x, back_y) = points[-1], points[-2]
    angle = math.atan2(back_y - y, back_x - x)
    head = [(x, y), *((x + 9 * math.cos(angle + turn), y + 9 * math.sin(angle + turn)) for turn in (-0.35, 0.35))]
    curve = f'<path d="M{_points(points[:1])} C{_points(points[1:])}" fill="none" stroke="#57606a"/>'
    return f'{curve}<polygon points="{_points(head)}" fill="{_INK}"/>'


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _size(lines: Sequence[Line]) -> Point:
    columns = (sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text + marks) for text, marks in lines)
    return _WIDTH * max(columns, default=0), _HEIGHT * len(lines)


def _lines(lines: Sequence[Line], x: float, middle: float, anchor: str) -> Iterator[str]:
    for number, (text, marks) in enumerate(lines):
        y = middle + _HEIGHT * (number - (len(lines) - 1) / 2) + 4
        after = f'<tspan fill="{_MARK_INK}" font-weight="bold">{marks}</tspan>' if marks else ""
        yield f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{html.escape(printable(text))}{after}</text>'


def _page(title: str, parts: list[str], width: float, height: float, notes: list[str]) -> str:
    columns = max(72, int(width / _WIDTH))
    head, foot = ([(line, "") for text in texts for line in textwrap.wrap(text, columns)] for texts in ([title], notes))
    (head_width, head_height), (foot_width, foot_height) = _size(head), _size(foot)
    top, inner = head_height + 2 * _MARGIN, max(width, head_width, foot_width)
    bottom = top + height + _MARGIN * bool(parts)
    full_width, full_height = math.ceil(inner + 2 * _MARGIN), math.ceil(bottom + foot_height + _MARGIN)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{full_width}" height="{full_height}" '
            f'viewBox="0 0 {full_width} {full_height}" font-family="monospace" font-size="12" fill="{_INK}">',
            '<rect width="100%" height="100%" fill="white"/>\n<g font-weight="bold">',
            *_lines(head, _MARGIN, _MARGIN + head_height / 2, "start"),
            f'</g>\n<g transform="translate({_MARGIN + (inner - width) / 2:.1f} {top})">',
            *parts,
            "</g>",
            *_lines(foot, _MARGIN, bottom + foot_height / 2, "start"),
            "</svg>\n",
        ]
    )
