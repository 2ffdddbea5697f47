"""Loading a callable that the user names as file.py:name or package.module:name.

The process that hosts a `python:` agent runs this file by its path, so it may import only the standard library.
"""

import functools
import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from typing import Any


def split_callable(target: str) -> tuple[str, str] | None:
    """The file or module, and the name in it. None if the text does not have that form."""
    source, _, name = target.rpartition(":")
    return (source, name) if source and all(part.isidentifier() for part in name.split(".")) else None


def load_callable(source: str, name: str) -> Any:
    """Run the file or import the module. The current folder and the file's are put on the import path."""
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


def qualified_name(function: Any) -> str:
    """Such as `module.Class.method`. A callable object goes by the name of its class."""
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}.{named.__qualname__}"


def describe_error(error: BaseException) -> str:
    """The error's type and text, and the last line of the user's code that led to it."""
    package, frames = f"{Path(__file__).parents[1]}{os.sep}", traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if not frame.filename.startswith(package) and "importlib" not in frame.filename]
    # A compiled loop names its source by the folder in which it was built.
    users = [frame for frame in users if not frame.name.startswith("ltlcert.native.")]
    place = f" (at {users[-1].filename}:{users[-1].lineno})" if users else ""
    return f"{type(error).__name__}: {error}{place}"
