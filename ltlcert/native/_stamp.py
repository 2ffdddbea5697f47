"""The mark that a complete build leaves, of the sources that it was made from. `setup.py` runs this file too."""

import os
import zlib
from importlib.machinery import EXTENSION_SUFFIXES

BUILT = "_built"
STAMP = f"sources{EXTENSION_SUFFIXES[0]}.txt"


def _in_subfolders(folder: str) -> list[str]:
    inner = [entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0].isalpha()]
    return [f"{sub}/{name}" for sub in inner for name in os.listdir(os.path.join(folder, sub)) if name[0] != "."]


def checksum(folder: str) -> bytes:
    lines = []
    for name in sorted([*os.listdir(folder), *_in_subfolders(folder)]):
        if name.endswith((".py", ".pxd")) and not name.startswith("."):
            with open(os.path.join(folder, name), "rb") as source:
                text = source.read()
            lines.append(f"{name} {len(text)} {zlib.crc32(text):08x}\n")
    return "".join(lines).encode()
