"""The base of our Gymnasium wrappers. It exists without Gymnasium too, so that every public name can be imported."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, import_extra
from ltlcert.base.numbers import shorten
from ltlcert.gym.table_policy import TablePolicy
from ltlcert.model.model import Model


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

    role: ClassVar[Literal["task", "shield"]]
    # The name of another of our wrappers that was put around this one.
    _outer: str | None = None

    def __init__(self, env: Any, **arguments: Any) -> None:
        gymnasium = import_extra("gymnasium", "gym", type(self).__name__)
        if not isinstance(env, gymnasium.Env):
            hint = "make one with gymnasium.make; for a vector environment, wrap each of its parts"
            raise InputError(f"{type(self).__name__} takes a gymnasium.Env, not {shorten(repr(env))}", hint=hint)
        _Recording.__init__(self, _disable_deepcopy=True, **arguments)
        _Wrapper.__init__(self, env)
        if any(isinstance(inner, gymnasium.wrappers.Autoreset) for inner in self._stack()):
            raise InputError(f"{type(self).__name__} would miss the resets of Autoreset", hint="put that outside it")

    def as_markov(self, model: Model, policy: Callable[..., Any], *, batch: int | bool | None = None) -> dict[str, Any]:
        """The arguments of a `Markov` that plays `policy` as it would in this wrapper, with the monitor and the shield.

        `policy(observation)`, or `policy(observation, mask)`, gives an action or a distribution. With `batch` it takes
        and gives arrays of them. The model is the environment's own table, as `load_model("gym:NAME")` reads it.
        """
        check_argument("model", model, Model)
        check_argument("policy", policy, Callable)
        if self._outer:
            hint = "call as_markov on that one; to check the policy without it, make this wrapper anew"
            raise InputError(f"a {self._outer} was put around this wrapper, and would be left out", hint=hint)
        function = TablePolicy(self._stack(), model, policy, is_batched=bool(batch))
        return {"function": function, "memory": function.first_memory, "batch": batch or True}

    def _mark_inner_wrappers(self) -> None:
        for inner in self._stack()[1:]:
            if isinstance(inner, Wrapper):
                inner._outer = type(self).__name__

    def _stack(self) -> list[Any]:
        """This wrapper, all those inside it, and the bare environment."""
        stack = [self]
        while isinstance(stack[-1], _Wrapper):
            stack.append(stack[-1].env)
        return stack
