import pytest

from tests.sweeps.walks import ENDLESS, GOALS, IN_TIME, WALK


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    files = {"walk.prism": WALK, "walk.props": IN_TIME, "walk.goals": GOALS, "endless.prism": ENDLESS}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path
