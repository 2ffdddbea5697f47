"""The shape of the package. `make lint` checks the order of its folders."""

import re
import subprocess
import sys

import grimp
import networkx

from tests.known import HIT, ROOT


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph("ltlcert", cache_dir=None)
    imports = [(module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module)]
    assert len(imports) > 1000
    assert [
        cycle for cycle in networkx.strongly_connected_components(networkx.DiGraph(imports)) if len(cycle) > 1
    ] == []


def test_no_folder_has_more_than_twenty_files():
    folders = {path.parent for name in ("ltlcert", "tests") for path in (ROOT / name).rglob("*.py")}
    assert [folder for folder in folders if len(list(folder.glob("*.py"))) > 20] == []


def test_the_model_checker_loads_no_agent_and_no_audit(goal_file, tmp_path):
    script = f"""import sys, ltlcert
model = ltlcert.load_model({str(ROOT / "models" / "door.json")!r})
ltlcert.maximum(model, {HIT!r}).policy.controller(model)
ltlcert.expected_steps(model, "Eventually [S = room]")
ltlcert.check({str(goal_file(f"check max {HIT} >= 1"))!r}, out={str(tmp_path / "out")!r})
print(*sys.modules)"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "ltlcert.policies.policy" in loaded
    assert [name for name in loaded if name.startswith(("ltlcert.agents", "ltlcert.audit"))] == []


def test_every_file_that_the_manual_or_a_comment_names_exists():
    texts = [*(ROOT / "docs").glob("*.md"), *(ROOT / "ltlcert").rglob("*.py")]
    named = {(text, name) for text in texts for name in re.findall(r"`((?:\w+/)+\w+\.py)`", text.read_text("utf-8"))}
    assert len(named) > 50
    assert [
        (text.name, name)
        for text, name in named
        if not any((base / name).exists() for base in text.parents) and not (ROOT / "ltlcert" / name).exists()
    ] == []
