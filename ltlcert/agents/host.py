"""The process that serves a `python:` agent: python host.py FILE-OR-MODULE NAME.

It imports nothing of ltlcert, so that it starts at once and leaves the agent a clean interpreter.
"""

import functools
import importlib
import importlib.util
import json
import numbers
import os
import sys
import traceback
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO


def load(source: str, name: str) -> Any:
    sys.path.insert(0, os.getcwd())
    if source.endswith(".py"):
        path = Path(source)
        sys.path.insert(0, str(path.parent))
        called = f"agent_{path.stem}" if path.stem in sys.modules else path.stem
        spec = importlib.util.spec_from_file_location(called, path)
        assert spec and spec.loader
        module = sys.modules[called] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(source)
    function: Any = functools.reduce(getattr, name.split("."), module)
    if not callable(function):
        raise TypeError(f"{name} is not callable")
    return function


def plain(value: Any) -> Any:
    """Fractions, decimals, and the scalars of numpy and torch, as JSON can carry them."""
    if isinstance(value, numbers.Rational | Decimal) and not isinstance(value, numbers.Integral):
        return str(value)
    return value.item() if hasattr(value, "item") else value


def reply_to(request: dict[str, Any], function: Any) -> dict[str, Any]:
    number = request["id"]
    answer = function(request)
    if isinstance(answer, Mapping):
        return {"id": number, "distribution": {str(plain(key)): plain(share) for key, share in answer.items()}}
    action = plain(answer) if getattr(answer, "ndim", 0) == 0 else answer
    if isinstance(action, str | int):
        return {"id": number, "action": action}
    return {"error": f"it returned {answer!r:.80}, which is neither an action nor a distribution"}


def describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
    place = f" (at {own[-1].filename}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def take_pipes() -> tuple[TextIO, TextIO]:
    """Keep the protocol's pipes from the agent, whose prints go to standard error, even those from C."""
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def main() -> None:
    requests, replies = take_pipes()
    source, name = sys.argv[1:]
    sys.argv = [source]
    try:
        function = load(source, name)
        for line in requests:
            print(json.dumps(reply_to(json.loads(line), function)), file=replies, flush=True)
    except Exception as error:
        traceback.print_exc()
        print(json.dumps({"error": describe(error)}), file=replies, flush=True)


if __name__ == "__main__":
    main()
