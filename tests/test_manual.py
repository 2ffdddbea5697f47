"""The manual runs as printed, and names all that there is."""

import inspect
import re

import click
import pytest

import ltlcert
from ltlcert.cli.group import COMMANDS
from ltlcert.cli.group import ltlcert as command_line
from tests import manual
from tests.known import EVERY_STATEMENT, ROOT

TEXT = {page: page.read_text(encoding="utf-8") for page in manual.PAGES}
RUNNABLE = [page for page, text in TEXT.items() if "```console" in text or "```python" in text]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_run_as_printed(page, tmp_path):
    manual.prepare(tmp_path)
    manual.run_blocks(TEXT[page], tmp_path)


@pytest.mark.parametrize(("before", "after"), [("<!-- exit: 1 -->\n", ""), ("", "$ echo $?\n1\n")])
def test_a_wrong_exit_code_is_noticed(before, after, tmp_path):
    (tmp_path / "empty").touch()
    with pytest.raises(AssertionError, match="exited with 0, and the page says 1"):
        manual.run_blocks(f"{before}```console\n$ cat empty\n{after}```", tmp_path)


@pytest.mark.parametrize(
    ("shown", "tolerance", "is_match"),
    [
        ("gap 3/20 = 0.15\n[2 lines omitted]", 0.005, True),
        ("gap 3/20 = 0.15\n[2 lines omitted]", 0, False),
        ("gap 4/25 = 0.16\n[2 lines omitted]", 0.005, False),
        ("gap 8/53 ≈ 0.150943\n[3 lines omitted]", 0, False),
        ("gap 8/53 ≈ 0.150943\n...", 0, True),
        ("gap ... 0.15...\n...", 0, False),
    ],
)
def test_output_may_differ_only_as_declared(shown, tolerance, is_match):
    assert manual.matches(shown, "gap 8/53 ≈ 0.150943\nmoved 1\nmoved 2\n", tolerance) == is_match


def parameters(function):
    """`locate` is how the readers of files tell `model_from_table` where a mistake stands."""
    listed = inspect.signature(function).parameters.values()
    return [(own.name, own.kind, own.default) for own in listed if own.name not in ("self", "locate")]


def test_the_signatures_shown_are_true():
    public = {name: getattr(ltlcert, name) for name in ltlcert.__all__}
    owners = {name.lower(): public[name] for name in ("Model", "Policy", "Controller", "Certificate")}
    seen = set()
    for page, text in TEXT.items():
        for owner, name, shown in re.findall(r"`(?:(\w+)\.)?(\w+)\(([^`]*)\)`", text):
            if owner in owners or (not owner and name in public):
                real = getattr(owners[owner], name) if owner else public[name]
                assert parameters(eval(f"lambda {shown}: None", dict(public))) == parameters(real), (page.name, name)
                seen.add((page.name, real))
    assert [name for name, real in public.items() if inspect.isfunction(real) and ("api.md", real) not in seen] == []


def test_every_flag_name_and_key_is_in_the_manual(goal_file):
    words = set(re.findall(r"[-\w]+", " ".join(TEXT.values())))
    commands = (command_line.get_command(None, name) for name in COMMANDS)
    flags = {flag for command in commands for p in command.params if isinstance(p, click.Option) for flag in p.opts}
    outcome = ltlcert.check(goal_file(EVERY_STATEMENT), agent=f"planner:{ROOT / 'models' / 'door.json'}")
    keys = {key for check in outcome.checks for result in check.results for key in result.to_json()}
    assert (flags | keys | set(ltlcert.__all__)) - words == set()


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXT[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", TEXT[target], re.MULTILINE)
            assert anchor in {re.sub(r"[^-\w]", "", heading.lower().replace(" ", "-")) for heading in headings}
