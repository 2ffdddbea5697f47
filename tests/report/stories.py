"""Folders of real results, and ways to read a page without a browser."""

import base64
import json
import re
import warnings
from fractions import Fraction
from html.parser import HTMLParser
from xml.etree import ElementTree

import ltlcert

EVERY_CHECK = """
const n = 5
goal enter = <Eventually [S = hall, A = push], Next [S = room]>
goal miss  = <Eventually [S = hall, A = push], Next [S != room]>
goal bet(x, k) = <[A = x], exactly k of n (enter else miss)>
family probe(r in 0..n-1) = bet(push, r) | bet(wait, r + 1)
check max enter >= 0.4
check min probe
check specific probe to (hall, push, room)
check specific <Next [S = room], Next [S = room]> to (hall, push, room) everywhere
check probes probe for (hall, push, room) delta 0.05
check certified (hall, push, room) using probe delta 0.05
check certified (hall, push, room) trials n delta 0.05
check bounded probe delta 0.1
check rationalized probe for (hall, push, room) delta 0.05
check amplified probe(2) delta 0.9
check assured Eventually [S = hall] trials 10 delta 0.1
"""

# Markup, a way out of a script, mathtext that does not parse, a template, and what XML cannot hold.
AWKWARD = ["<img src=x onerror=alert(1)>", "</script><!--", r"$\frac{$", "_{{ 7 * 7 }}&amp;", "部屋\x0b"]


def door(p="2/5"):
    push = {"room": p, "hall": 1 - Fraction(p)}
    return ltlcert.model_from_table(
        {"hall": {"push": push, "wait": {"hall": 1}}, "room": {"push": {"hall": 1}, "wait": {"room": 1}}}
    )


def ring(names, p="1/2", actions=("go", "wait"), **extras):
    """Each state leads to the next with probability p."""
    go, wait = actions
    pairs = zip(names, [*names[1:], names[0]], strict=True)
    table = {a: {go: {b: p, a: 1 - Fraction(p)}, wait: {a: 1}} for a, b in pairs}
    return ltlcert.model_from_table(table, **extras)


def run_checks(folder, model, text, agent=None):
    folder.mkdir(exist_ok=True)
    (folder / "g.goals").write_text(text, encoding="utf-8")
    with warnings.catch_warnings(action="ignore", category=ltlcert.LtlcertWarning):
        return ltlcert.check(folder / "g.goals", model=model, agent=agent, out=folder)


def edit_json(path, change):
    document = json.loads(path.read_text(encoding="utf-8"))
    change(document)
    path.write_text(json.dumps(document), encoding="utf-8")


class Page(HTMLParser):
    """`text` is what the page says, and `pictures` has the texts inside each picture, by its title."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self._pieces = [], {}, []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = re.sub(r"\s+", " ", "".join(self._pieces))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag == "img":
            attributes = dict(attrs)
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            texts = [node.text.strip() for node in svg.findall(".//{*}text")]
            self.pictures.setdefault(attributes["alt"], []).extend(texts)

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self._pieces.append(data)
