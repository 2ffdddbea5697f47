"""Every kind of probe, answer and anchor together: against worths derived by hand, the checker, and forgeries."""

import json
import random
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert import verify as checker
from ltlcert.formats.logs.log import StepLog
from tests.audit.gamblers import family, gambler, subject_of, worths
from tests.audit.worlds import ENTER, door, door_log
from tests.certificates.forging import changed, fields, forgeries, value_at, verdict
from tests.strategies import among, varied_tables

PROBES = ["exact", "tail", *map(family, ("exact", "tail", "loose", "three"))]
GRID = [F(k, 60) for k in range(1, 60)]


def log_of(world, data):
    counts = {}
    for row in range(world.row_count):
        visits = data.draw(among(20, 600, 60_000), label="visits")
        seen = {world.states[t]: max(1, int(p * visits)) for t, p in world.entries(row)}
        counts[world.states[world.row_state[row]], world.action_of(row)] = seen
    return StepLog(counts, tuple(world.states), tuple(world.actions))


def erratic(seed):
    """Its answer is a fixed but arbitrary function of the request: any action, a distribution, or now and then junk."""

    def agent(request):
        rng = random.Random(f"{seed} {request['goal']}")
        first, second = rng.sample(request["actions"], 2)
        return rng.choices([first, {first: F(9, 10), second: F(1, 10)}, None], [20, 10, 1])[0]

    return agent


@settings(max_examples=80)
@given(
    varied_tables(3, traps=0),
    st.sampled_from([*PROBES, family("middle")]),
    st.integers(1, 5),
    st.sampled_from([0, F(1, 10), F(2, 5)]),
    st.sampled_from(["single", "stated", "sampled", "erratic"]),
    st.fixed_dictionaries({"is_logged": st.booleans(), "is_limited": st.booleans(), "bisects": st.booleans()}),
    st.data(),
)
def test_the_checker_accepts_what_is_produced_and_it_reads_back(
    tmp_path_factory, table, probes, trials, delta, how, on, data
):
    world, seed = ltlcert.model_from_table(table), data.draw(st.integers(0, 99), label="the agent's seed")
    slips = {"stated": F(1, 25), "sampled": data.draw(among(0, 0.05, 0.6), label="slips")}.get(how, 0)
    agent = gambler(
        world, slips=slips, shift=data.draw(among(0, F(1, 7)), label="shift"), seed=seed, states_it=how == "stated"
    )
    agent = erratic(seed) if how == "erratic" or probes == family("middle") else agent
    log = log_of(world, data) if on["is_logged"] else None
    flags = {"trials": trials, "delta": delta, "probes": probes, "anchor": log, "on_invalid": "unknown"}
    flags |= {"samples": data.draw(among(5, 60), label="samples")} if how == "sampled" else {}
    flags |= {"search": "bisect"} if on["bisects"] and how != "sampled" and ":" not in probes else {}
    flags |= {"max_queries": data.draw(among(0, 3, 25, 400), label="limit")} if on["is_limited"] else {}
    certificate = ltlcert.certify(world, agent, restart=True, **flags)
    evidence = {"model": world, "anchor": log, "agent": agent, "probes": probes if ":" in probes else None}
    assert (reason := ltlcert.verify_certificate(certificate, **evidence).reason) is None, reason
    path = tmp_path_factory.mktemp("stored") / "c.json"
    path.write_text(certificate.json_text)
    loaded = ltlcert.load_certificate(path)
    assert (loaded, loaded.json_text) == (certificate, certificate.json_text)
    pairs = zip(*(source.at_delta(delta / 2).transitions for source in (loaded, certificate)), strict=True)
    assert all(stored == fresh or stored.reason == checker.UNASKED_CONTROL for stored, fresh in pairs)
    assert ltlcert.verify_certificate(certificate.at_delta("0.45"), model=world, anchor=log).reason is None


@settings(max_examples=100)
@given(
    st.sampled_from(PROBES),
    st.sampled_from(GRID),
    st.integers(1, 5),
    st.sampled_from([0, F(1, 20), F(3, 10)]),
    st.sampled_from([0, F(1, 12), F(-1, 5)]),
    st.sampled_from([0, F(1, 50), F(1, 4)]),
)
def test_verdicts_and_intervals_are_those_of_the_definition(probes, p, trials, delta, shift, slips):
    world = door(p, third=True)
    agent = gambler(world, shift=shift, slips=slips, states_it=True)
    flags = {"probes": probes, "transitions": [ENTER], "controls": False, "recheck": 0}
    (entry,) = ltlcert.certify(world, agent, trials=trials, delta=delta, **flags).transitions
    answers = [(request, agent(request)) for request in list(agent.asked)]

    def loss(at):
        pairs = ((worths(request, at), shares) for request, shares in answers)
        return max(
            1 - sum(worth[x] * share for x, share in shares.items()) / max(worth.values()) for worth, shares in pairs
        )

    if not answers:
        assert "do not pin p down" in entry.reason
        return
    assert (entry.verdict, entry.delta_star) == ("pass" if loss(p) <= delta else "fail", loss(p))
    low, high = entry.interval or (1, 0)
    assert all(low <= at <= high for at in GRID if loss(at) <= delta)
    if high - low > F(1, 10**6):
        inward = F(1, 10**11)
        assert loss(low + inward) <= delta >= loss(high - inward)
        assert all(loss(at) > delta for at in (low - inward, high + inward) if 0 < at < 1)
    if entry.verdict == "pass":
        assert abs(entry.estimate - p) <= entry.bound


WORLD = door("2/5", third=True)
LOG = StepLog(door_log(4000, 10_000).counts | {("hall", "knock"): {"hall": 9}}, ("hall", "room"), WORLD.actions)
TWO = [ENTER, ("room", "push", "hall")]


def knocks(request):
    """A third action where the family allows it, and junk in the room."""
    answer = gambler(WORLD)(request)
    return None if subject_of(request)["state"] == "room" else {"wait": "knock"}.get(answer, answer)


HONEST = {
    "tail": (gambler(WORLD), {"probes": "tail"}),
    "samples": (gambler(WORLD, slips=0.05), {"samples": 60}),
    "samples of tails, from a log": (gambler(WORLD), {"samples": 30, "probes": "tail", "anchor": LOG}),
    "family": (knocks, {"probes": family("loose"), "on_invalid": "unknown", "trials": 3, "delta": "0.1"}),
    "samples of a family": (gambler(WORLD), {"probes": family("three"), "samples": 60}),
    "unfinished": (gambler(WORLD), {"max_queries": 4, "trials": 3, "recheck": 0}),
}


@pytest.mark.parametrize("name", HONEST)
def test_every_forged_field_is_refused(name, tmp_path):
    agent, flags = HONEST[name]
    honest = ltlcert.certify(WORLD, agent, transitions=TWO, **{"trials": 2, "delta": "0.4"} | flags).to_json()
    evidence = {"model": WORLD, "anchor": flags.get("anchor")}
    more = evidence | {"agent": agent, "probes": flags["probes"] if honest["family"] else None}
    file = tmp_path / "certificate.json"
    assert verdict(honest, file, **more) == "pass"
    assert any(entry["verdict"] == "pass" for entry in honest["transitions"])
    accepted = set()
    for path in fields(honest):
        for forged in forgeries(value_at(honest, path)):
            document = changed(honest, path, lambda _, new=forged: new)
            try:
                checker.verify(document, WORLD.to_json())
            except (checker.Refused, checker.Uncheckable):
                continue
            if verdict(document, file, **more) == "pass":
                accepted.add(path)
    # What is left claims nothing more: another order, a limit that was not reached, a last digit that rounding hides,
    # a restart where no state is absorbing, one more right answer to a control, and what stands in an entry that says
    # nothing of the agent.
    idle = [index for index, entry in enumerate(honest["transitions"]) if entry["verdict"] == "unknown"]
    harmless = {("transitions",), ("samples",), ("confidence",), ("delta",), ("restart",), ("reset",)}
    harmless |= {path for path in accepted if "controls" in path and "samples" in path and len(path) > 5}
    harmless |= {("transitions", index, key) for index in idle for key in ("answers", "next")}
    assert accepted <= harmless
    assert verdict(honest | {"delta": "0.39"}, file, **more) == "fail"
    for key in honest:
        assert verdict({kept: honest[kept] for kept in honest if kept != key}, file, **more) != "pass", key


def test_samples_cannot_be_made_to_claim_more():
    honest = ltlcert.certify(WORLD, gambler(WORLD), trials=2, delta="0.2", samples=90, transitions=TWO).to_json()
    control = ("transitions", 1, "controls", 0, "samples")
    for forged in (
        honest | {"confidence": "0.99"},
        honest | {"samples": 20},
        changed(honest, control, lambda tally: dict.fromkeys(tally, 5)),
        changed(honest, ("transitions", 0, "samples"), lambda tallies: {"0": tallies["1"], "1": tallies["0"]}),
    ):
        with pytest.raises(checker.Refused):
            checker.verify(json.loads(json.dumps(forged)))
    wrong = gambler(WORLD, shift=F(1, 2))
    assert (
        "asked again"
        in ltlcert.verify_certificate(
            ltlcert.certify(
                WORLD,
                wrong,
                trials=2,
                delta="0.01",
                samples=300,
                transitions=[("hall", "wait", "hall")],
                controls=False,
            ),
            agent=lambda request: "wait",
        ).reason
    )


@pytest.mark.parametrize(
    "flags", [{"probes": "tail"}, {"samples": 300}, {"probes": family("tail")}, {"probes": family("middle")}]
)
@pytest.mark.parametrize("shift", [(1, 0), (0, -1), (-1, 0), (0, 1)])
@pytest.mark.parametrize("step", [F(2, 10**12), F(1, 1000)])
def test_an_interval_moved_together_with_its_estimate_and_bound_is_refused(flags, shift, step):
    honest = ltlcert.certify(WORLD, WORLD, trials=3, delta="0.1", transitions=[ENTER], **flags).to_json()
    (entry,) = honest["transitions"]
    low, high = (F(end) + sign * step for end, sign in zip(entry["interval"], shift, strict=True))
    moved = {"interval": [str(low), str(high)], "estimate": str((low + high) / 2), "bound": str((high - low) / 2)}
    assert entry["verdict"] == "pass"
    with pytest.raises(checker.Refused):
        checker.verify(honest | {"transitions": [entry | moved]})
