import re

from tests.formats.support import MODELS, assert_sound


def test_the_examples_in_the_manual_load(load):
    page = (MODELS.parent / "docs" / "formats.md").read_text(encoding="utf-8")
    found = [load(f"m.{kind}", text) for kind, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)]
    for model in found:
        assert_sound(model)
    assert [model.state_count for model in found] == [2, 2, 2, 6, 6]
    assert [found[2].reward(name, "hall", "push") for name in ("cost", "fuel")] == [4, 3]
