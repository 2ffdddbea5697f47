"""`ltlcert convert` as a whole process, and the limits under a memory cap."""

import gzip
import io
import lzma
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ltlcert.base.errors import InputError
from ltlcert.formats.export.checkers import Questions, commands
from ltlcert.formats.models import convert, load_model, save_model
from ltlcert.model.sources.table import model_from_table
from tests.formats.support import MODELS, saved


def test_prisms_dialect_on_request(run_ltlcert, tmp_path):
    done = run_ltlcert("convert", MODELS / "door.json", "out/m.tra", "--dialect", "prism")
    assert done.returncode == 0 and "state names" in done.stderr
    lines = "2 4 5\n0 0 0 0.6 push\n0 0 1 0.4 push\n0 1 0 1 wait\n1 0 0 1 push\n1 1 1 1 wait\n"
    assert (tmp_path / "out/m.tra").read_text() == lines
    assert (tmp_path / "out/m.lab").read_text() == '0="init" 1="deadlock" 2="lit"\n0: 0 2\n'


def test_options_reach_the_reader(run_ltlcert, tmp_path):
    pytest.importorskip("gymnasium", reason="needs the gym extra")
    run_ltlcert("convert", "gym:FrozenLake-v1", "m.json", "--with", "map_name=8x8", "--with", "success_rate = 0.7")
    model = load_model(tmp_path / "m.json")
    assert model.state_count == 64 and str(model.probability("0", "2", "1")) == "7/10"


def test_a_refusal_exits_2_and_writes_nothing(run_ltlcert, tmp_path):
    done = run_ltlcert("convert", MODELS / "maze.maze", "m.drn", "--max-states", "624")
    assert (done.returncode, done.stdout) == (2, "") and "limit of 624 states" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_source_is_never_overwritten(tmp_path):
    path = saved(tmp_path, "m.csv", "state,action,next,probability,note\na,b,a,1,keep\n")
    with pytest.raises(InputError, match="overwrite"):
        convert(path, tmp_path / "." / "m.csv")


def test_dot_escapes_names(tmp_path):
    model = model_from_table({'a"\\': {"go": {'a"\\': "1/3", "b": "2/3"}}, "b": {"go": {"b": 1}}}, labels={"x": ["b"]})
    save_model(model, tmp_path / "m.dot")
    text = (tmp_path / "m.dot").read_text()
    for line in (r'0 [label="a\"\\"];', r'1 [label="b\n{x}"];', '-> 1 [label="2/3"];', '1 -> 1 [label="go"];'):
        assert line in text


def test_checker_commands_quote_paths_and_follow_the_dialect():
    def checker_commands(name, dialect="storm"):
        return commands(Path(name), dialect, load_model(MODELS / "door.json"), Questions())

    assert checker_commands("a b.tra")[0].startswith("storm --explicit 'a b.tra' 'a b.lab' ")
    assert checker_commands("m.tra", dialect="prism") == [
        "prism -importtrans m.tra -importlabels m.lab -mdp m.props -explicit"
    ]
    assert [command.split()[0] for command in checker_commands("m.prism.xz")] == ["xz", "storm", "prism"]
    assert checker_commands("m.dot") == []


def test_small_models_need_no_heavy_import(tmp_path):
    save_model(model_from_table({"a": {"b": {"a": 1}}}), tmp_path / "m.csv")
    script = "import sys, ltlcert.formats.models as f; [f.load_model(p) for p in sys.argv[1:]]; print(*sys.modules)"
    command = [sys.executable, "-c", script, MODELS / "door.json", MODELS / "maze.maze", tmp_path / "m.csv"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "numpy" in loaded and not loaded & {"scipy", "stormpy", "gymnasium", "tarfile"}


def array_header(*shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def endless(start, filler, pack):
    """A file that unpacks to 4 GB."""
    return pack(start) + pack(filler * (4_000_000 // len(filler))) * 1000


DRN_HEAD = b"@type: MDP\n@nr_states\n%d\n@model\nstate 0 init\naction a\n"
PAST_LIMITS = {
    "m.json.gz": (lambda: endless(b"{", b" ", gzip.compress), "50 MB"),
    "m.csv.xz": (lambda: endless(b"state,action,next,probability\n", b"\n", lzma.compress), "50 MB"),
    "m.drn.gz": (lambda: endless(DRN_HEAD % 1, b"0 : 0\n", gzip.compress), "50 MB"),
    "m.umb": (lambda: endless(b"", b"\0", gzip.compress), "50 MB"),
    "m.drn": (lambda: DRN_HEAD % 10**12, "50 million"),
    "m.tra": (lambda: b"1000000000000 1 1\n0 0 0 1\n", "50 million"),
    "many.npy": (lambda: array_header(10**12, 1, 10**12), "50 million"),
    "wide.npy": (lambda: array_header(10**6, 5, 10**6), "2 GB"),
    "m.csv": (lambda: b"state,action,next,probability\na,b,a,1e-999999999\n", "1,000,000 digits"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize("name", PAST_LIMITS)
def test_limits_hold_within_2_gb(run_ltlcert, tmp_path, name):
    import resource

    make, words = PAST_LIMITS[name]
    saved(tmp_path, name, make())
    done = run_ltlcert(
        "convert", name, "out.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31,) * 2)
    )
    assert done.returncode == 2 and words in done.stderr
