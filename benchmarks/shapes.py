"""PRISM models of unusual shapes, beside Storm.

Storm is stopped after 60 s, and then counts as 60 s. Where it finishes, the values must agree.
"""

import argparse
import random
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Table
from benchmarks.studies import has_values, runs, storms_values

# The most of Storm's time, as a geometric mean.
TARGET = 0.5
Shape = tuple[str, str]


def in_step(count: int = 12) -> Shape:
    """All the modules toss at once, so a row has thousands of entries."""
    first = (
        "module m0 x0 : bool; [toss] t<3 -> (x0 ? 0.3 : 0.6) : (x0'=true) + (x0 ? 0.7 : 0.4) : (x0'=false); endmodule"
    )
    copies = "\n".join(f"module m{n} = m0 [x0=x{n}] endmodule" for n in range(1, count))
    clock = "module timer t : [0..3]; [toss] t<2 -> (t'=t+1); endmodule"
    return f"dtmc\n{first}\n{copies}\n{clock}", "P=? [F t=2 & x0 & !x1]"


def ring(count: int = 40) -> Shape:
    """Four tokens go round a ring of modules, each of which synchronises with its two neighbours."""
    modules = [
        f"module m{n} x{n} : [0..2] init {int(n % 10 == 0)}; [] x{n}=1 -> 0.6 : (x{n}'=2) + 0.4 : true;\n"
        f"[pass{n}] x{n}=2 -> (x{n}'=0); [pass{(n - 1) % count}] x{n}=0 -> (x{n}'=1); endmodule"
        for n in range(count)
    ]
    return "mdp\n" + "\n".join(modules), "Pmax=? [x0=0 | x1=0 U x2=2 & x3=2 & x4=2 & x5=2]"


def corridor(length: int = 1_000_000) -> Shape:
    step = f"[] x<{length} & !lost -> 0.999999 : (x'=x+1) + 0.000001 : (lost'=true);"
    return f"dtmc\nmodule m x : [0..{length}]; lost : bool;\n{step}\nendmodule", f"P=? [F x={length}]"


def many_commands(count: int = 5000) -> Shape:
    draw = random.Random(0).randrange
    commands = [
        f"[] s={n // 2} & t<200 -> 0.5 : (s'={draw(count // 2)}) & (t'=t+1) + 0.5 : (s'={draw(count // 2)}) & (t'=t+1);"
        for n in range(count)
    ]
    return f"mdp\nmodule m s : [0..{count}]; t : [0..200];\n" + "\n".join(commands) + "\nendmodule", "Pmax=? [F s=7]"


def many_starts(count: int = 20) -> Shape:
    """Every valuation is initial, and the goal is as likely from each."""
    bits = " ".join(f"b{n} : bool;" for n in range(count))
    shifted = " & ".join(f"(b{n}'=b{n + 1})" for n in range(count - 1))
    step = f"[] k=0 -> 0.5 : {shifted} + 0.2 : (k'=1) + 0.3 : (k'=2);"
    return f"dtmc\nmodule m k : [0..2]; {bits}\n{step}\nendmodule\ninit k=0 endinit", "P=? [F k=1]"


def many_chances(size: int = 700) -> Shape:
    """An urn, in which nearly every state has probabilities of its own."""
    step = f"[] x<{size} & y<{size} -> x/(x+y) : (x'=x+1) + y/(x+y) : (y'=y+1);"
    return f"dtmc\nmodule m x : [1..{size}] init 2; y : [1..{size}];\n{step}\nendmodule", f"P=? [F x={size}]"


SHAPES = {
    "12 modules in step": in_step,
    "a ring of 40 modules": ring,
    "a million steps deep": corridor,
    "5,000 commands": many_commands,
    "a million initial states": many_starts,
    "300,000 different probabilities": many_chances,
}


def main(folder: Path, chosen: list[str]) -> bool:
    table, shares = Table("shape", "ltlcert", "Storm", "share of its time"), []
    for title, shape in SHAPES.items():
        if chosen and shape.__name__ not in chosen:
            continue
        model, query = shape()
        (folder / "m.prism").write_text(model)
        (folder / "p.props").write_text(f'"p": {query};')
        ours, theirs = runs(folder, {"files": ["m.prism", "p.props"], "set": {}, "values": ["p"]}, "sound", 60)
        shares.append(ours.seconds / theirs.seconds)
        agree = ours.code == 0 and (theirs.code is None or has_values(ours, storms_values(theirs), "sound"))
        table.row(title, ours, theirs, f"{shares[-1]:.2f}", met=agree and shares[-1] <= 1)
    mean = statistics.geometric_mean(shares)
    table.row("all", "", f"target {TARGET}", f"{mean:.2f}", met=mean <= TARGET)
    return table.missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="run only these functions")
    with tempfile.TemporaryDirectory() as name:
        sys.exit(main(Path(name), parser.parse_args().shapes))
