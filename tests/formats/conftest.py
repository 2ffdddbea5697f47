import pytest

from ltlcert.base.errors import LtlcertError
from ltlcert.formats.models import load_model
from tests.formats.support import saved


@pytest.fixture
def load(tmp_path):
    return lambda name, content, *options, **named: load_model(saved(tmp_path, name, content), *options, **named)


@pytest.fixture
def refusal(load, tmp_path):
    """The message with which a file is refused, without its folder."""

    def message(*arguments, **named):
        with pytest.raises(LtlcertError) as caught:
            load(*arguments, **named)
        return str(caught.value).replace(str(tmp_path), "")

    return message
