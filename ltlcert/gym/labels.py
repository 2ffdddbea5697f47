"""The user's function that tells what holds in a simulator's state."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import shorten
from ltlcert.base.user_code import describe_error, load_callable, split_callable
from ltlcert.logic.goals.label_values import Labels, plain_labels

# A function of (environment, observation, info), or "file.py:name".
LabelsLike: TypeAlias = str | Callable[[Any, Any, Any], Any]

_FORM = 'it maps (environment, observation, info) to a dict, such as {"hole": False, "row": 2}'


class LabelFunction:
    """Calling it gives checked labels. An inner loop may call `function` itself, and raise `failure` if that fails."""

    def __init__(self, labels: LabelsLike) -> None:
        if not isinstance(labels, str) and not callable(labels):
            raise InputError(f"labels must be a function or file.py:name, not {shorten(repr(labels))}", hint=_FORM)
        self._given = labels
        self.function = load_function(labels, "--labels") if isinstance(labels, str) else labels

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot import the function of a file by its name, so it loads the file itself.
        return LabelFunction, (self._given,)

    def __deepcopy__(self, memo: dict[int, Any]) -> "LabelFunction":
        return self if isinstance(self._given, str) else LabelFunction(copy.deepcopy(self._given, memo))

    def __call__(self, environment: Any, observation: Any, info: Any) -> Labels:
        try:
            labels = self.function(environment, observation, info)
        except Exception as error:
            raise self.failure(error) from error
        return checked_labels(labels)

    @staticmethod
    def failure(error: Exception) -> InputError:
        is_misfit = isinstance(error, TypeError) and "positional argument" in str(error)
        return InputError(f"the labels function raised {describe_error(error)}", hint=_FORM if is_misfit else None)


def checked_labels(returned: Any) -> Labels:
    """What a labels function returned, as a dict of Python's own Booleans and whole numbers."""
    if not isinstance(returned, Mapping):
        raise InputError(f"the labels function returned {shorten(repr(returned))}", hint=_FORM)
    return plain_labels(returned)


def load_function(target: str, flag: str) -> Any:
    """The callable that the user names as file.py:name after `flag`."""
    if not (named := split_callable(target.removeprefix("python:"))):
        raise InputError(f'"{target}" names no callable', hint=f"write file.py:name after {flag}")
    try:
        return load_callable(*named)
    except Exception as error:
        raise InputError(f"cannot load {target} ({describe_error(error)})") from error
