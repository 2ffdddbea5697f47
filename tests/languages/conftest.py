from tests.formats.conftest import load, refusal  # noqa: F401
