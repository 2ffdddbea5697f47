"""Entries that differ only in their states share their work. The results must be those of each entry alone."""

import csv
import dataclasses
import itertools
import json
import random
from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert import verify as checker
from ltlcert.audit.certificate.reader import decode_certificate, parse_certificate
from ltlcert.audit.judging.pass_rates import pass_rates
from ltlcert.audit.probes.subject import select
from tests.audit.worlds import believing
from tests.certificates.forging import changed

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")

# Names that could be taken for a part of the file around them.
STATES = ["%s", '", "next": null', "=1", "部屋\\", '{"state": "a", "action": "b", "next": "c"', "a,b", "plain"]
GO = '"state": null %d'
TERMS = {"trials": 4, "delta": "0.1"}


def ring(chances):
    pairs = zip(STATES, [*STATES[1:], STATES[0]], itertools.cycle(map(F, chances)))
    return ltlcert.model_from_table({a: {GO: {b: p, a: 1 - p}, "next": {a: 1}} for a, b, p in pairs})


WORLD, BELIEF = ring(["1/2", "1/10"]), ring(["1/2", "1/10", "4/5"])


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alike")
    certificate = ltlcert.certify(WORLD, BELIEF, **TERMS, out=folder)
    assert len(certificate.prototypes) < len(certificate.transitions) and certificate.counts["fail"]
    return certificate, folder


@pytest.mark.parametrize("flags", [{}, {"search": "bisect"}, {"probes": "tail", "zeros": True}])
@pytest.mark.parametrize("agent", [BELIEF, believing(F(1, 2))], ids=["planner", "function"])
def test_each_entry_is_what_an_audit_of_it_alone_gives(agent, flags):
    whole = ltlcert.certify(WORLD, agent, **TERMS, **flags)
    for entry, stricter in list(zip(whole.transitions, whole.at_delta(0).transitions, strict=True))[::-2][:12]:
        alone = ltlcert.certify(WORLD, agent, **TERMS, **flags | {"zeros": False}, transitions=[entry.transition])
        assert (alone.transitions, alone.at_delta(0).transitions) == ((entry,), (stricter,))


def test_the_files_have_each_entrys_own_states(kept):
    certificate, folder = kept
    lines = (folder / "certificate.json").read_text(encoding="utf-8").splitlines()[1:-1]
    entries = certificate.transitions
    assert [line.rstrip(",") for line in lines] == [json.dumps(e.to_json(), ensure_ascii=False) for e in entries]
    with (folder / "certificate.csv").open(encoding="utf-8", newline="") as stream:
        rows = [[cell.removeprefix("'") for cell in row[:4]] for row in csv.reader(stream)][1:]
    assert rows == [[*entry.transition, entry.verdict] for entry in entries]
    assert ltlcert.certify(WORLD, f"replay:{folder / 'journal.jsonl'}", **TERMS) == certificate


def test_pass_rates_count_each_entry(kept):
    certificate = kept[0]
    apart = dataclasses.replace(certificate, transitions=tuple(map(dataclasses.replace, certificate.transitions)))
    assert pass_rates(certificate, certificate.transitions) == pass_rates(apart, apart.transitions)


def test_a_text_is_read_as_its_document_is_whatever_its_damage(kept):
    def outcome(read):
        try:
            return read()
        except (ltlcert.InputError, json.JSONDecodeError):
            return None

    certificate, rng = kept[0], random.Random(1)
    for text in (certificate.json_text, json.dumps(certificate.to_json())):
        read = parse_certificate(text, "c.json")
        assert read == certificate and len(read.prototypes) < len(read.transitions)
        for _ in range(60):
            at = rng.randrange(len(text))
            cut = text[:at] + rng.choice(["", '"', "1", "}", "\\", "\t"]) + text[at + 1 :]
            expected = outcome(lambda: decode_certificate(json.loads(cut), "c.json"))  # noqa: B023
            assert outcome(lambda: parse_certificate(cut, "c.json")) == expected  # noqa: B023
    with pytest.raises(ltlcert.InputError, match="other totals"):
        parse_certificate(certificate.json_text.replace('"unknown": 0', '"unknown": 1'), "c.json")


@pytest.mark.parametrize("forge", [float, lambda queries: queries + 1])
def test_the_checker_refuses_a_forged_entry_after_an_honest_one_like_it(kept, forge):
    document = kept[0].to_json()
    last = len(document["transitions"]) - 1
    assert kept[0].transitions[last].prototype is not kept[0].transitions[last]
    with pytest.raises(checker.Refused, match=f'entry {last + 1} .*"queries"'):
        checker.verify(changed(document, ("transitions", last, "queries"), forge))


def test_the_checker_judges_a_file_by_lines_as_it_does_the_whole(tmp_path):
    def outcome(read):
        try:
            return checker.verify(read(str(path)), model)
        except (checker.Refused, checker.Uncheckable) as fault:
            return type(fault), str(fault)

    names = ["a", "部屋\\", "%b", "d", "e"]
    pairs = zip(names, [*names[1:], "a"], itertools.cycle([F(1, 2), F(1, 10)]))
    world = ltlcert.model_from_table({a: {"go": {b: p, a: 1 - p}, "stay": {a: 1}} for a, b, p in pairs})
    text, model, path = ltlcert.certify(world, world, **TERMS).json_text, world.to_json(), tmp_path / "c.json"
    path.write_text(text, encoding="utf-8")
    entries = [checker.named(listed)[1] for listed in checker.read_to_verify(str(path))["transitions"]]
    assert len(set(map(id, entries))) < len(entries) and "15 pass" in outcome(checker.read_to_verify)[0]
    lines, rng = text.splitlines(keepends=True), random.Random(1)
    texts = ["".join(lines[:-2] + lines[-1:]), "".join(lines[:2] + lines[1:]), text.replace('"d"', '"e"', 1)]
    texts += [text.replace('"verdict"', f'"{key}": "a", "verdict"', 1) for key in ("state", "next")]
    texts.append(text.replace('"worths": [], "transitions": [', '"transitions": [], "worths": ['))
    for at in rng.sample(range(len(text)), 100):
        texts.append(text[:at] + rng.choice(["", '"', "1", "}", "\\", "\t", "\n"]) + text[at + 1 :])
    for damaged in texts:
        path.write_text(damaged, encoding="utf-8")
        assert outcome(checker.read_to_verify) == outcome(checker.read)


def surely_reaching(rows, goal):
    """By the textbook's nested fixed point."""
    safe, found = None, set(rows)
    while safe != found:
        safe, found = found, {goal}
        for _ in rows:
            found |= {s for s in rows for row in rows[s].values() if set(row) <= safe and set(row) & found}
    return safe


def test_the_checker_and_the_audit_find_the_obstacles_of_the_definition():
    seen = set()
    for seed in range(80):
        rng, rows = random.Random(seed), {}
        for state in range(9):
            ahead = [str(to) for to in range(max(0, state - rng.randint(0, 2)), 9)]
            choices = [[str(state)] if rng.random() < 0.55 else rng.sample(ahead, min(2, len(ahead))) for _ in "abc"]
            offers = zip("abc"[: rng.choice([1, 2, 3, 3])], choices, strict=False)
            rows[str(state)] = {action: dict.fromkeys(row, F(1, len(row))) for action, row in offers}
        expected = {}
        for state, offers in rows.items():
            safe = surely_reaching(rows, state)
            for action, row in offers.items():
                others = [set(other) for name, other in offers.items() if name != action]
                holds = others, set(row) <= safe, others and others[0] <= safe, "0" in safe
                expected[state, action] = next(
                    (why for why, x in zip(checker.OBSTACLES, holds, strict=True) if not x), None
                )
        assert checker.obstacles(rows, {"0"}) == {row: why for row, why in expected.items() if why}
        assert {subject[:2]: subject.obstacle for subject in select(ltlcert.model_from_table(rows), None)} == expected
        seen |= set(expected.values())
    assert seen == {None, *checker.OBSTACLES}
