"""The base of our Gymnasium wrappers. It exists without Gymnasium too, so that every public name can be imported."""

import warnings
from typing import TYPE_CHECKING, Any

from ltlcert.base.errors import InputError, import_extra
from ltlcert.base.numbers import shorten


class _WithoutGymnasium:
    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        import_extra("gymnasium", "gym", cls.__name__)
        raise InputError("Gymnasium was installed after ltlcert was imported", hint="start Python again")


if TYPE_CHECKING:
    _Wrapper: Any
    _Recording: Any
else:
    try:
        # Gymnasium adds a filter of warnings, and `from ltlcert import *` must change no setting.
        with warnings.catch_warnings():
            from gymnasium import Wrapper as _Wrapper
            from gymnasium.utils import RecordConstructorArgs as _Recording
    except ImportError:
        _Wrapper, _Recording = _WithoutGymnasium, object


class Wrapper(_Wrapper, _Recording):  # type: ignore[misc]
    """`arguments` are those of the subclass, by keyword. With them, `gymnasium.make(env.spec)` can make it again."""

    def __init__(self, env: Any, **arguments: Any) -> None:
        if not isinstance(env, import_extra("gymnasium", "gym", type(self).__name__).Env):
            hint = "make one with gymnasium.make; for a vector environment, wrap each of its parts"
            raise InputError(f"{type(self).__name__} takes a gymnasium.Env, not {shorten(repr(env))}", hint=hint)
        _Recording.__init__(self, _disable_deepcopy=True, **arguments)
        _Wrapper.__init__(self, env)
