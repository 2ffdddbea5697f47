"""Every command and public function at two sizes: python -m benchmarks.everything [WORD] [--small]

Only the rows whose name has WORD are run, and with --small only at the first size. Times are CPU seconds. A function's
leave out the imports and the making of its input, and a command's are those of the whole process. A time may grow 2.5
times as much as the input does, or as one exact solve of the same lake does if the job needs those.
"""

import gc
import inspect
import math
import multiprocessing
import re
import resource
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import ltlcert as api
from benchmarks.inputs import COUNT, CROSS, FAMILY, MOVE, REACH, Inputs
from benchmarks.measure import Table, ltlcert
from ltlcert.checks.kinds import KINDS
from ltlcert.cli.group import COMMANDS

LIMIT = 120
# A time below this says nothing of growth.
NOISE = 0.02
SOUND = api.Options(engine="sound")
ERRAND = f"<Eventually [S = c1_1], {REACH}>"
SHORTER, SOLVED, READ = (300, 3000), (1000, 10_000), (10_000, 100_000)
# Makes its input, and returns the work to be timed. That returns something false if it did not do its job.
Job = Callable[[Inputs], Callable[[], object]]


@dataclass(frozen=True)
class Row:
    """`name` has in backticks what it covers. If `is_exact`, it needs exact solves, whose digits grow with the size."""

    name: str
    job: Job
    sizes: tuple[int, int] = SOLVED
    is_exact: bool = False
    unit: str = "states"


def varied(
    name: str, words: str, job: Callable[[str, Inputs], Callable[[], object]], sizes: tuple[int, int] = SOLVED
) -> Iterator[Row]:
    return (Row(name.format(word), partial(job, word), sizes) for word in words.split())


def call(function: Callable[..., Any], *arguments: object, **keywords: object) -> Callable[[], object]:
    """A result must have a verdict that is not `unknown`."""
    return lambda: str(getattr(function(*arguments, **keywords), "verdict", None)) != "unknown"


def each(function: Callable[[Any], object], items: Sequence[object]) -> Callable[[], object]:
    return lambda: list(map(function, items))


def command(*words: object) -> Callable[[], object]:
    return lambda: ltlcert(*words, repeats=1, limit=LIMIT - 5).code in (0, 1)


def check(statement: str, model: str = "lake", agent: str | None = None) -> Job:
    def job(x: Inputs) -> Callable[[], object]:
        planner = ("--agent", f"planner:{x.log if agent == 'learnt' else x.file(f'{agent}.json')}") if agent else ()
        return command("check", x.goals(statement, model), *planner)

    return job


def properties(x: Inputs) -> Callable[[], object]:
    (path := x.folder / "job.props").write_text('Pmax=? [!"trap" U "goal"]')
    return command("check", path, "--model", x.file("lake.drn"))


def commands() -> Iterator[Row]:
    move, terms = "({}, {}, {})".format(*MOVE), ("--trials", 20, "--delta", 0.1)
    yield Row("`check max`", check(f"max {REACH}"), is_exact=True)
    yield Row("`check min`", check(f"min {CROSS}", "world"), is_exact=True)
    yield Row("`check steps`", check(f"min steps to {REACH}", "world"), is_exact=True)
    yield Row("`check reward`", check(f'min reward "fuel" to {REACH}', "world"), is_exact=True)
    yield Row("`check share`", check("max share [goal]"), is_exact=True)
    yield Row("`check agent`", check(f"agent {REACH} >= 0.9", "lake", "learnt"), SHORTER, is_exact=True)
    yield Row("`check specific`", check(f"specific {COUNT(4)} to {move}", "world"))
    yield Row("`check probes`", check(f"probes probe for {move} delta 0.05", "world"))
    yield Row("`check certified`", check(f"certified {move} using probe delta 0.05", "world", "belief"))
    yield Row("`check bounded`", check(f"bounded {REACH} delta 0.1", "lake", "learnt"), SHORTER, is_exact=True)
    yield Row("`check amplified`", check(f"amplified {CROSS} delta 0.999", "world", "learnt"), SHORTER, is_exact=True)
    yield Row("`check rationalized`", check(f"rationalized probe for {move} delta 0.01", "world", "belief"))
    yield Row("`check assured`", check(f"assured {CROSS} trials 50 delta 0.1", "world", "belief"), SHORTER, True)
    yield Row("`check property`, of PRISM's language", properties, SHORTER, is_exact=True)
    nested = ("--property", 'filter(avg, Pmax=? [F P<0.5 [F<=9 "trap"]])', "--engine", "sound")
    yield Row("`check formula`", lambda x: command("check", x.file("lake.drn"), *nested), is_exact=True)
    yield Row(
        "`ltlcert check` with --out",
        lambda x: command("check", x.goals(f"max {ERRAND}"), "--engine", "sound", "--out", x.folder / "out"),
    )

    def asking(name: str, x: Inputs, *flags: object) -> Callable[[], object]:
        return command(name, x.file("world.json"), "--agent", f"planner:{x.file('belief.json')}", *terms, *flags)

    yield Row("`ltlcert certify`", partial(asking, "certify"))
    yield Row("`ltlcert recover`", lambda x: asking("recover", x, "--output", x.folder / "recovered.json"))
    yield Row("`ltlcert verify`", lambda x: command("verify", x.audit("belief"), "--model", x.file("world.json")))
    yield Row("`ltlcert compare`", lambda x: command("compare", x.audit("belief"), x.audit("world")))
    yield Row("`ltlcert report`", lambda x: command("report", x.audit("belief")))
    yield Row(
        "`ltlcert explore`",
        lambda x: command("explore", "gym:Taxi-v4", "--steps", x.size, "--output", x.folder / "taxi.csv"),
        READ,
        unit="steps",
    )
    yield Row(
        "`ltlcert export`",
        lambda x: command("export", x.goals(f"max {REACH}"), "--goal", ERRAND, "--output", x.folder / "product.drn"),
    )
    yield Row("`ltlcert convert`", lambda x: command("convert", x.file("lake.drn"), x.folder / "new.umb"), READ)


def solving() -> Iterator[Row]:
    exact = partial(Row, is_exact=True)
    yield Row("`maximum`, sound", lambda x: call(api.maximum, x.lake, REACH, options=SOUND), is_exact=True)
    yield exact("`minimum`", lambda x: call(api.minimum, x.lake, "ltl { G !goal }"))
    yield exact("`values`", lambda x: call(api.values, x.lake, REACH))
    yield exact("`expected_steps`", lambda x: call(api.expected_steps, x.world, REACH))
    yield exact("`expected_reward`", lambda x: call(api.expected_reward, x.lake, "fuel", "Eventually [goal or trap]"))
    yield Row("`total_reward` over 200 steps", lambda x: call(api.total_reward, x.lake, "fuel", over=200))
    yield exact("`total_reward`, discounted", lambda x: call(api.total_reward, x.lake, "fuel", discount=0.9))
    yield exact("`long_run_average`", lambda x: call(api.long_run_average, x.lake, "fuel"))
    yield exact("`optimal_policy`", lambda x: call(api.optimal_policy, x.lake, REACH))
    yield exact("`optimal_policy` of a log", lambda x: call(api.optimal_policy, x.lake, REACH, belief=x.learnt))
    yield exact("`check`", lambda x: call(api.check, x.goals(f"max {REACH} >= 1")), SHORTER)
    yield exact("`query`", lambda x: call(api.query, x.lake, 'Pmax=? [ F "goal" ]'), SHORTER)
    yield Row(
        "`query` with a range",
        lambda x: call(api.query, x.lake, 'const K; Pmax=? [ F<=K "goal" ]', constants={"K": "1:20"}, options=SOUND),
    )
    yield exact("`bounded`, other traps", lambda x: call(api.bounded, x.lake, x.mistaken, REACH, delta=0.1), SHORTER)
    yield exact("`bounded`, a log", lambda x: call(api.bounded, x.lake, x.learnt, REACH, delta=0.1))
    yield exact("`bounded`, a policy", lambda x: call(api.bounded, x.lake, x.policy, REACH, delta=0.1), SHORTER)
    yield exact(
        "`bounded`, a function", lambda x: call(api.bounded, x.lake, lambda _: "right", REACH, delta=0.1), SHORTER
    )
    yield exact("`amplified`", lambda x: call(api.amplified, x.world, x.learnt, CROSS, delta=0.999))
    yield exact(
        "`assured`, a deadline",
        lambda x: call(api.assured, x.world, x.belief, f"{REACH} within {3 * x.side}", trials=50, delta=0.1),
        SHORTER,
    )
    yield exact("`assured`", lambda x: call(api.assured, x.world, x.belief, CROSS, trials=50, delta=0.1))
    yield exact(
        "`rationalized`, a whole policy",
        lambda x: call(api.rationalized, x.lake, x.mistaken, REACH, delta=0.1),
        (100, 900),
    )
    yield Row("`specific`", lambda x: call(api.specific, x.world, COUNT(4), MOVE))
    yield Row("`probes`", lambda x: call(api.probes, x.world, FAMILY, MOVE, delta=0.05))
    yield Row("`certified`", lambda x: call(api.certified, x.world, x.belief, FAMILY, MOVE, delta=0.05))
    yield Row(
        "`automaton`, `Diagram.to_dot`, `Diagram.to_hoa`",
        lambda x: partial(drawings, x.lake, f"{ERRAND} within {x.size // 10}"),
        unit="states, and a tenth as many steps",
    )


def training() -> Iterator[Row]:
    coin, steps = api.Markov(lambda _: {"right": 0.5, "down": 0.5}), "steps"
    for question in (f"{REACH} >= 0.9", 'reward "fuel" discounted 0.9', "share [A = down]"):
        yield Row(f"`evaluate` {question}", partial(evaluating, coin, question), is_exact=True)
    yield Row("`evaluate` in a simulator", simulating, unit="runs")
    yield Row(
        "`export` of a chain",
        lambda x: call(api.export, x.goals(f"max {REACH}"), ERRAND, x.folder / "c.drn", agent=coin),
    )
    yield Row("`shield`", lambda x: call(api.shield, x.lake, "ltl { G<=20 !trap }", risk=0.5), SHORTER, is_exact=True)
    yield Row("`monitor`", lambda x: each(api.monitor("ltl { GF a }").step, [{"a"}, set()] * x.size), READ, unit=steps)


def evaluating(agent: api.Markov, question: str, x: Inputs) -> Callable[[], object]:
    return call(api.evaluate, x.lake, agent, question)


def simulating(x: Inputs) -> Callable[[], object]:
    import gymnasium

    agent, options = api.Markov(lambda _: 1), api.Options(runs=x.size)
    return call(api.evaluate, gymnasium.make("FrozenLake-v1"), agent, "Eventually [S = 15]", options=options)


def drawings(model: api.Model, goal: str) -> object:
    diagram = api.automaton(model, goal)
    return diagram.to_dot() and diagram.to_hoa()


def audits() -> Iterator[Row]:
    yield Row("`certify`", lambda x: call(api.certify, x.world, x.belief, trials=20, delta=0.1))
    yield Row("`recover`", lambda x: call(api.recover, x.world, x.belief, trials=20, delta=0))
    yield Row("`verify_certificate`", lambda x: call(api.verify_certificate, x.certificate, model=x.world))
    yield Row("`load_certificate`", lambda x: call(api.load_certificate, x.audit("belief")))
    yield Row("`compare`", lambda x: call(api.compare, x.audit("belief"), x.audit("world")))
    yield Row("`write_report`", lambda x: call(api.write_report, x.kept))
    yield Row("`draw_map`", lambda x: call(api.draw_map, axes(), x.world, x.certificate.transitions))
    yield Row("`Certificate.at_delta`", lambda x: call(x.certificate.at_delta, "0.2"))
    yield from varied("`Certificate.{}`", "to_json to_frame", lambda method, x: call(getattr(x.certificate, method)))
    yield from varied("`Recovery.{}`", "to_json to_frame", lambda method, x: call(getattr(x.recovery, method)))
    yield Row("`explore`", lambda x: call(api.explore, "gym:Taxi-v4", x.size), READ, unit="steps")


def axes() -> Any:
    from matplotlib.figure import Figure

    return Figure().add_subplot()


def files() -> Iterator[Row]:
    # An .npz file is dense, and so grows with the square of the states.
    for kinds, sizes in (("json csv drn tra umb", READ), ("prism jani", (100, 1000)), ("npz", (300, 950))):
        yield from varied("`save_model` .{}", kinds, saving, sizes)
        yield from varied(
            "`load_model` .{}", kinds, lambda kind, x: call(api.load_model, x.file(f"lake.{kind}")), sizes
        )
    yield Row("`save_model` .dot", partial(saving, "dot"), READ)
    yield from varied(
        "`export` .{}",
        "json drn tra umb prism jani dot",
        lambda kind, x: call(api.export, x.goals(f"max {REACH}"), ERRAND, x.folder / f"{kind}.{kind}", model=x.lake),
    )
    yield Row("`convert`", lambda x: call(api.convert, x.file("lake.umb"), x.folder / "c.drn"), READ)
    yield Row("`read_log`", lambda x: call(api.read_log, x.log), unit="states, and 20 steps for each")
    yield from varied(
        "`load_policy` .{}", "json csv", lambda kind, x: call(api.load_policy, x.kept / f"1-max.policy.{kind}")
    )


def saving(kind: str, x: Inputs) -> Callable[[], object]:
    return call(api.save_model, x.lake, x.folder / f"saved.{kind}")


def from_function(table: dict[str, dict[str, Any]]) -> Callable[[], object]:
    return call(api.model_from_function, "c0_0", table.__getitem__, lambda state, action: table[state][action])


def objects() -> Iterator[Row]:
    yield Row("`model_from_table`", lambda x: call(api.model_from_table, **x.table), READ)
    yield Row("`model_from_function`", lambda x: from_function(x.table["transitions"]), READ)
    yield Row("`model_from_networkx`", lambda x: call(api.model_from_networkx, x.graph))
    yield Row("`Model.to_networkx`", lambda x: call(x.lake.to_networkx))
    yield from varied(
        "`Model.{}`", "to_json restarting resetting", lambda method, x: call(getattr(x.lake, method)), READ
    )
    yield Row(
        "`Model.with_rows`, one in ten",
        lambda x: call(x.lake.with_rows, {row: dict(x.lake.entries(row - 1)) for row in range(1, 4 * x.size, 11)}),
    )
    lookups: dict[str, Callable[[api.Model, str], object]] = {
        "probability": lambda model, state: model.probability(state, "up", state),
        "reward": lambda model, state: model.reward("fuel", state, "up"),
        "starting_at": api.Model.starting_at,
        "valuation": api.Model.valuation,
        "state_name": lambda model, state: model.state_name(model.valuation(state)),
    }
    yield from varied(
        "`Model.{}`, at each state",
        " ".join(lookups),
        lambda name, x: each(partial(lookups[name], x.lake), list(x.lake.states)),
    )
    yield Row("`Policy.to_json`", lambda x: call(x.policy.to_json))
    yield Row("`Policy.controller`", lambda x: call(api.load_policy(x.policy.to_json()).controller, x.world))
    yield Row(
        "`Policy.step`, at each state",
        lambda x: each(partial(x.policy.step, x.lake, x.policy.start(REACH)), range(x.lake.state_count)),
    )
    steps = "states, and as many steps"
    yield Row("`Policy.act`", lambda x: call(x.policy.act, x.world, REACH, x.history), unit=steps)
    yield Row(
        "`Controller.act`, `Controller.override`, `Controller.status`",
        lambda x: partial(play, x.policy, x.world, x.history),
        unit=steps,
    )
    yield Row("`Outcome.to_json`, `Outcome.to_frame`", results, unit="members")


def play(policy: api.Policy, model: api.Model, history: Sequence[str]) -> object:
    controller = policy.controller(model)
    return [(controller.override(controller.act(state)), controller.status) for state in history[::2]]


def results(x: Inputs) -> Callable[[], object]:
    path = x.folder / "many.goals"
    path.write_text(f"family many(k in 1..{x.size}) = Eventually [S = a] within k check max many")
    outcome = api.check(path, model=api.model_from_table({"a": {"go": {"a": 1}}}))
    return lambda: outcome.to_json() and len(outcome.to_frame()) == x.size


def without_a_row(rows: Sequence[Row]) -> set[str]:
    functions = (name for name in vars(api)["__all__"] if inspect.isfunction(getattr(api, name)))
    needed = {*functions, *(f"ltlcert {name}" for name in COMMANDS), *(f"check {kind}" for kind in KINDS)}
    return needed - {name for row in rows for name in re.findall("`(.*?)`", row.name)}


def seconds(job: Job, inputs: Inputs) -> float:
    """The CPU time of the job in a fork, so that it warms no cache for the next. Infinite if it fails or is stopped."""
    work, context = job(inputs), multiprocessing.get_context("fork")
    taken = context.Value("d", math.inf)

    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    def timed() -> None:
        gc.freeze()
        signal.alarm(LIMIT)
        started = used()
        taken.value = used() - started if work() else math.inf

    process = context.Process(target=timed)
    process.start()
    process.join()
    return float(taken.value)


def main(folder: Path, word: str, is_small: bool) -> bool:
    rows = [*commands(), *solving(), *training(), *audits(), *files(), *objects()]
    if missing := without_a_row(rows):
        raise SystemExit(f"These have no row: {', '.join(sorted(missing))}")
    warnings.simplefilter("ignore", api.LtlcertWarning)
    inputs = cache(lambda size: Inputs(size, folder))
    solve = cache(lambda size: seconds(lambda x: call(api.maximum, x.lake, REACH), inputs(size)))
    api.maximum(inputs(36).lake, REACH)
    table = Table("job", "sizes", "small", "large", "growth", "allowed")
    for row in (row for row in rows if word in row.name):
        if not row.name.startswith(("`check ", "`ltlcert ")):
            row.job(inputs(36))()  # This loads the modules that the job needs.
        times = [seconds(row.job, inputs(size)) for size in row.sizes[: 1 if is_small else 2]]
        shown = ["failed" if time == math.inf else f"{time:.2f} s" for time in times]
        sizes = "{:,} and {:,} ".format(*row.sizes) + row.unit
        if is_small:
            table.row(row.name, sizes, *shown, "", "", "", met=times[0] < math.inf)
            continue
        growth = times[1] / max(times[0], NOISE)
        allowed = 2.5 * max(10, solve(row.sizes[1]) / solve(row.sizes[0]) if row.is_exact else 0)
        table.row(
            row.name, sizes, *shown, f"{growth:.1f}", f"{allowed:.0f}", met=growth <= allowed and math.inf not in times
        )
    return table.missed


if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if word != "--small"]
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), " ".join(words), "--small" in sys.argv))
