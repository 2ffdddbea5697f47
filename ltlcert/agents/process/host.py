"""The process that serves a `python:` agent: python host.py FILE-OR-MODULE NAME.

It does not import ltlcert, so that it starts at once and leaves the agent a clean interpreter. Beyond the line
protocol, it writes the size of a batched agent in a first line, and takes an empty line for the end of a batch.
"""

import json
import numbers
import os
import runpy
import sys
import traceback
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO


def plain(value: Any) -> Any:
    """Fractions, decimals, and the scalars of numpy and torch, as JSON can carry them."""
    if isinstance(value, numbers.Rational | Decimal) and not isinstance(value, numbers.Integral):
        return str(value)
    return value.item() if hasattr(value, "item") else value


def reply_of(number: int, answer: Any) -> dict[str, Any]:
    if isinstance(answer, Mapping):
        return {"id": number, "distribution": {str(plain(key)): plain(share) for key, share in answer.items()}}
    action = plain(answer) if getattr(answer, "ndim", 0) == 0 else answer
    if isinstance(action, str | int):
        return {"id": number, "action": action}
    return {"id": number, "unusable": f"it returned {answer!r:.80}, which is neither an action nor a distribution"}


def serve(function: Any, requests: TextIO, replies: TextIO) -> None:
    is_batched = hasattr(function, "answer_all")
    if is_batched:
        print(f"batch {int(function.size)}", file=replies, flush=True)
    batch: list[dict[str, Any]] = []
    for line in requests:
        batch += [json.loads(line)] if line.strip() else []
        if batch and (not is_batched or len(batch) == function.size or not line.strip()):
            numbers = [request["id"] for request in batch]
            answers = function.answer_all(batch) if is_batched else [function(*batch)]
            replies.write("".join(json.dumps(reply, default=repr) + "\n" for reply in map(reply_of, numbers, answers)))
            replies.flush()
            batch = []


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
    user_code = runpy.run_path(str(Path(__file__).parents[2] / "base" / "user_code.py"))
    try:
        serve(user_code["load_callable"](source, name), requests, replies)
    except Exception as error:
        traceback.print_exc()
        print(json.dumps({"error": user_code["describe_error"](error)}), file=replies, flush=True)


if __name__ == "__main__":
    main()
