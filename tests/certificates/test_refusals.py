"""Each check of the checker and of the reader, with damage that it must name. Without the check, its case fails."""

import json
import re

import pytest

import ltlcert
from ltlcert import verify as checker
from ltlcert.audit.certificate.reader import decode_certificate
from tests.audit.gamblers import family, gambler
from tests.audit.worlds import door
from tests.certificates.honest import AUDITS, LOG, WORLD, damaged, honest

CONTROL = "1.controls.0"
BET = "worths.0.0.bets.0"
NO_CLAIM = {"verdict": "unknown", "estimate": None, "interval": None, "bound": None, "delta_star": None}
UNASKED = {f"0.{key}": value for key, value in NO_CLAIM.items()} | {"0.answers": "---", "0.queries": 0}
RIGHT_CONTROL = {"against": "b", "next": "room", "anchor": "0", "trials": 3, "r": 2, "answer": "a"}

FALSE_HEADS = [
    ("plain", {"tail": "at any p"}, "unknown or missing keys: ['tail']"),
    ("plain", {"summary": ...}, "unknown or missing keys: ['summary']"),
    ("plain", {"transitions": []}, "there are no entries"),
    ("plain", {"trials": 0}, "the trials must number"),
    ("plain", {"checked": "whole policies"}, "first actions only"),
    ("plain", {"search": "random"}, "the search is unknown"),
    ("plain", {"controls": 1}, '"controls" must be true or false'),
    ("plain", {"restart": True, "reset": True}, "exclude each other"),
    ("plain", {"initial_states": 0}, "at least 1"),
    ("plain", {"valuations": {"hall": {"x": "1"}}}, "neither a whole number nor a Boolean"),
    ("plain", {"delta": "1/2"}, "below 1/2"),
    ("plain", {"family": "mine"}, '"probes" does not fit'),
    ("sampled", {"search": "bisect"}, "bisection cannot"),
    ("plain", {"unfinished": True}, '"unfinished" does not fit'),
    ("plain", {"unusable": True}, '"unusable" does not fit'),
]
FALSE_ANSWERS = [
    ("plain", {"0.next": 1}, "names must be text"),
    ("plain", {"1": honest("plain")["transitions"][0]}, "listed twice"),
    ("plain", {"0.note": "trust me"}, "unknown keys: ['note']"),
    ("plain", {"0.answers": "baaa"}, "one letter for each trial"),
    ("plain", {"0.answers": "ba#"}, "one letter for each trial"),
    ("plain", {"0.answers": "ba-", "0.queries": 2}, "not those of a full search"),
    ("plain", {"search": "bisect"}, "not those of a bisect search"),
    ("plain", UNASKED, "nothing was asked"),
    ("plain", {"0.actions": ["push"]}, "the actions do not fit the entry"),
    ("plain", {"0.anchor": "7/5"}, "the anchor is over 1"),
    ("plain", {"0.interval": ["3/13", "10/19", "1"]}, '"interval" must be a pair'),
    ("plain", {"0.interval.0": "1/4"}, "not the one that the answers allow"),
    ("plain", {"0.interval.1": "1/2"}, "not the one that the answers allow"),
    ("plain", {"0.thirds": {}}, "evidence is empty"),
    ("plain", {"0.distributions": {"0": {"push": "1/2", "wait": "1/2"}}}, "each ~ needs one distribution"),
    ("mixed", {"0.distributions.0.knock": "1/2"}, "r = 0 is not a distribution"),
    ("family", {"0.thirds.1": "wait"}, "names no third action"),
    ("family", {"0.worths": 1}, "names no family's worths"),
    ("family", {"0.worths": ..., "0.thirds": ...}, "the family is asked just where"),
    ("family", UNASKED | {"0.thirds": ..., "0.reason": checker.OBSTACLES[1]}, "a family that was not asked"),
    ("family", {"0.interval.1": "1/2"}, "not the one that the answers allow"),
    ("family", {"0": ...}, "some worths belong to no entry"),
    ("family", {"worths.0": []}, "has no members"),
    ("family", {f"{BET}.on": [1]}, "a member of a family is malformed"),
    ("family", {f"{BET}.on": [3]}, "an action that is not there"),
    ("family", {f"{BET}.worth.0.hits": []}, "a worth is malformed"),
    ("family", {f"{BET}.worth.0.hits": [[0, 0, "2"]]}, "no chance of hits"),
]
FALSE_CONTROLS = [
    ("plain", {"1.controls": ...}, "needs controls against the constants ['b']"),
    ("plain", {"0.controls": [RIGHT_CONTROL]}, "needs controls against the constants []"),
    ("plain", {f"{CONTROL}.r": 0}, "a control is malformed"),
    ("plain", {f"{CONTROL}.answer": "x"}, "the actions do not fit a control"),
    ("plain", {f"{CONTROL}.anchor": "1"}, "answered that the constant would pass"),
    ("plain", {f"{CONTROL}.answer": "b"}, "failed the row's control probe"),
    ("plain", {f"{CONTROL}.answer": "-"}, "control probe was not asked"),
    ("mixed", {f"{CONTROL}.distribution": {"push": "1/2", "wait": "1/2"}}, "failed the row's control probe"),
    ("sampled", {f"{CONTROL}.samples": {"push": 2}}, "control probe are too few"),
    ("sampled", {f"{CONTROL}.samples": {"wait": 60}}, "failed the row's control probe"),
    ("no controls", {"1.controls": [RIGHT_CONTROL]}, "controls that no pass rests on"),
    # The row's other entry shows a rarer successor, another probability, or another answer to the same probe.
    ("row", {"0.controls.0.next": "cellar", "0.controls.0.anchor": "1/100"}, "do not fit its entries"),
    ("row", {"1": ..., "0.controls.0.next": "hall", "0.controls.0.anchor": "1/100"}, "do not fit its entries"),
    ("row", {"0.controls.0.answer": "~", "0.controls.0.distribution": {"push": ".99", "wait": ".01"}}, "do not fit"),
    ("row", {"1": honest("row")["transitions"][0] | {"next": "den"}, "0.controls.0.next": "attic"}, "do not fit"),
]
FALSE_COUNTS = [
    ("plain", {"0.queries": 4}, '"queries" is 4, but the answers give 3'),
    ("plain", {"summary.pass": 3}, "the summary should be"),
    ("plain", {"0.hits": 2}, "counts are given, but no confidence"),
    ("logged", {"0.hits": 10_001}, "the counts are impossible"),
    ("logged", {"0.hits": 4_001}, "does not follow from the counts"),
    ("logged", {"candidates": 2}, '"candidates" must be more'),
    ("logged", {"confidence": "1"}, "between 0 and 1"),
    ("sampled", {"samples": 0}, "the samples must number"),
    ("sampled", {"0.samples.1": ...}, "each # needs its samples"),
    ("sampled", {"0.samples.1": {"push": 61}}, "samples at r = 1 are impossible"),
    ("sampled", {"0.samples.1": {"push": 21, "kick": 1}}, "samples at r = 1 are impossible"),
]


@pytest.mark.parametrize("name", AUDITS)
def test_both_accept_the_undamaged(name):
    assert checker.verify(honest(name), WORLD.to_json(), LOG.counts)[0].startswith("The claims follow")
    assert decode_certificate(honest(name), "c.json").to_json() == honest(name)


@pytest.mark.parametrize(("name", "changes", "words"), FALSE_HEADS + FALSE_ANSWERS + FALSE_CONTROLS + FALSE_COUNTS)
def test_the_checker_needs_no_evidence_to_refuse(name, changes, words):
    with pytest.raises(checker.Refused, match=re.escape(words)):
        checker.verify(damaged(name, changes))


@pytest.mark.parametrize(
    ("head", "words"),
    [
        ({"signed": True}, "unknown keys"),
        ({"controls": False}, '"controls" is never false'),
        ({"mixed_estimates": False}, '"mixed_estimates" is never false'),
        ({"tail": "at any p"}, '"probes" does not fit'),
    ],
)
def test_the_checker_knows_the_keys_of_format_1(head, words):
    old = {"format": 1, "trials": 3, "delta": "1/10", "transitions": honest("no controls")["transitions"]}
    assert checker.verify(old)
    with pytest.raises(checker.Refused, match=words):
        checker.verify(old | head)


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("plain", {"initial_states": 2}, "has 1 initial states"),
        ("plain", {"valuations": {"attic": {}}}, "no state attic"),
        ("plain", {"valuations": {"hall": {"x": 7}}}, "other values in state hall"),
        ("plain", {"0.next": "attic"}, "no such transition"),
        ("plain", {"0.actions": ["push", "wait"]}, "offers other actions"),
        ("plain", {"0.next": "hall"}, "the anchor is not the model's 3/5"),
        ("plain", UNASKED | {"0.reason": checker.OBSTACLES[1]}, "nothing stands in the way"),
        ("plain", {f"{CONTROL}.next": "attic"}, "no such control"),
        ("plain", {f"{CONTROL}.anchor": "1/100"}, "another control"),
        ("logged", {"0.next": "hall"}, "the log has other counts (after"),
        ("logged control", {"0.controls.0.anchor": "61/100"}, "other counts for a control"),
    ],
)
def test_the_checker_refuses_what_the_model_or_the_log_contradicts(name, changes, words):
    model = WORLD.to_json() | {"variables": {"x": {"hall": 0, "room": 1}}}
    with pytest.raises(checker.Refused, match=re.escape(words)):
        checker.verify(damaged(name, changes), model, LOG.counts)


def test_the_checker_refuses_a_third_action_where_the_model_has_two():
    knocking = ltlcert.certify(WORLD, lambda _: "knock", trials=2, delta=0, transitions=[("hall", "push", "room")])
    document = knocking.to_json()
    del document["transitions"][0]["actions"]
    with pytest.raises(checker.Refused, match="no third action"):
        checker.verify(document, door().to_json())


def test_the_checker_takes_no_model_whose_row_is_no_distribution():
    model = json.loads(json.dumps(WORLD.to_json()).replace('"3/5"', '"9/10"').replace('"2/5"', '"3/5"'))
    with pytest.raises(checker.Uncheckable, match="does not sum to 1"):
        checker.verify(honest("plain"), model)


def wrong_on(state, successor):
    def agent(request):
        told = request.get("probe") or request["member"]
        right = gambler(WORLD)(request)
        is_wrong = (told["state"], told["next"]) == (state, successor)
        return {"push": "wait", "wait": "push"}[right] if is_wrong else right

    return agent


@pytest.mark.parametrize(
    ("name", "agent", "entry"),
    [
        ("plain", wrong_on("hall", "room"), "(hall, push, room)"),
        ("plain", wrong_on("room", "room"), "(room, push, hall)"),
        ("sampled often", wrong_on("hall", "room"), "(hall, push, room)"),
        ("sampled often", wrong_on("room", "room"), "(room, push, hall)"),
        ("mixed", gambler(WORLD, slips=0.03125, states_it=True), "(hall, push, room)"),
    ],
)
def test_an_agent_that_now_differs_on_an_entry_or_only_on_its_control_is_refused(name, agent, entry, tmp_path):
    (file := tmp_path / "c.json").write_text(json.dumps(honest(name)))
    assert ltlcert.verify_certificate(file, agent=AUDITS[name][0]).verdict == "pass"
    assert ltlcert.verify_certificate(file, agent=agent).reason.startswith(f"{entry}: asked again")


def test_another_family_is_refused(tmp_path):
    (file := tmp_path / "c.json").write_text(json.dumps(honest("family")))
    assert "other worths" in ltlcert.verify_certificate(file, model=WORLD, probes=family("three")).reason


UNREADABLE = [
    ("plain", {"trials": 0}, 'in "trials", expected 1 to'),
    ("plain", {"delta": "1/2"}, "less than 1/2"),
    ("plain", {"restart": True, "reset": True}, "exclude each other"),
    ("plain", {"family": "mine"}, '"probes" does not fit'),
    ("plain", {"worths": 1}, 'in "worths", expected a list'),
    ("plain", {"0.anchor": "7/5"}, 'in "anchor", expected a probability'),
    ("plain", {"0.estimate": "7/5"}, 'in "estimate", expected a probability'),
    ("plain", {"0.bound": None}, "lacks its estimate or bound"),
    ("plain", {"0.interval": None}, 'in "interval", expected a value'),
    ("plain", {"0.verdict": "fail"}, 'in "reason"'),
    # Answers
    ("plain", {"0.actions": ["push"]}, "another if it was asked"),
    ("plain", {"0.answers": "baz"}, "a letter stands for no answer"),
    ("plain", {"0.answers": "ba"}, "a letter for each trial"),
    ("mixed", {"0.distributions.1": ...}, "one for each ~"),
    ("mixed", {"0.distributions.1.knock": "1/2"}, "add up to 1"),
    ("mixed", {"0.distributions.1": {"push": "1", "wait": "0"}}, "positive shares"),
    ("family", {"0.worths": 1}, "no such table"),
    ("family", {"0.answers": "axxa"}, "a letter for each member"),
    ("family", {"0.thirds.1": ...}, "one for each x"),
    ("family", {"0.thirds.1": "kick"}, "an answer is not among them"),
    ("family", {f"{BET}.worth": 3}, "a table of worths is malformed"),
    # Controls
    ("plain", {f"{CONTROL}.against": "x"}, 'in "against"'),
    ("plain", {f"{CONTROL}.anchor": "2"}, 'in "controls", in item 1, in "anchor"'),
    ("plain", {f"{CONTROL}.trials": 0, f"{CONTROL}.r": 0}, 'in "controls", in item 1, in "trials"'),
    ("plain", {f"{CONTROL}.trials": 4, f"{CONTROL}.r": 3}, "the certificate's trials"),
    ("plain", {f"{CONTROL}.r": 1}, "the first probe or the last"),
    ("plain", {f"{CONTROL}.answer": "aa"}, "expected one letter"),
    ("plain", {f"{CONTROL}.answer": "~"}, 'in "distribution", this does not fit'),
    ("mixed", {f"{CONTROL}.answer": "a"}, 'in "distribution", this does not fit'),
    ("sampled", {f"{CONTROL}.samples": ...}, 'in "samples", this does not fit'),
    # Counts
    ("plain", {"summary.pass": 3}, "other totals"),
    ("logged", {"0.hits": 10_001}, "lacks the counts"),
    ("logged", {"0.anchor": ["1/2", "1/3"]}, "the ends are reversed"),
    ("logged", {"1.anchor": "1"}, "either all come from a log"),
    ("logged", {"confidence": None}, "between 0 and 1"),
    ("sampled", {"samples": 0}, 'in "samples", expected 1 to'),
    ("sampled", {"samples": None}, "not one of samples"),
    ("sampled", {"0.samples.1": ...}, "some for each #"),
    ("sampled", {"0.samples.1": {"push": 0}}, "these counts are impossible"),
]


@pytest.mark.parametrize(("name", "changes", "words"), UNREADABLE)
def test_the_reader_refuses_fields_that_do_not_fit_together(name, changes, words):
    with pytest.raises(ltlcert.InputError, match=r"c\.json: the file is damaged.*" + re.escape(words)):
        decode_certificate(damaged(name, changes), "c.json")
