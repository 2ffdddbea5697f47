"""Compile each public module of ltlcert/native. The rest of the packaging is in pyproject.toml."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

NATIVE = Path("ltlcert/native")
STAMPING = runpy.run_path(str(NATIVE / "_stamp.py"))
PACKAGE = f"ltlcert.native.{STAMPING['BUILT']}"
# What Cython would otherwise compile into every module again.
SHARED = f"{PACKAGE}._shared"
STAGE = Path("build/cython")

DIRECTIVES = {
    "language_level": 3,
    "infer_types": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}
# The proofs count one rounding for each operation, as Python does. These come last, so they overrule CFLAGS.
FLAGS = ["/fp:strict"] if sys.platform == "win32" else ["-O3", "-g0", "-fno-fast-math", "-ffp-contract=off"]


def with_helpers(source: Path, included: set[bytes]) -> bytes:
    """The text with that of each loop that it imports in the import's place. Calls between them are then plain C."""

    def helper(found: re.Match[bytes]) -> bytes:
        if found[1] in included:
            return b""
        included.add(found[1])
        return with_helpers(NATIVE / f"{found[1].decode()}.py", included)

    return re.sub(rb"(?m)^from ltlcert\.native\.(?!_types|_stamp)(\w+) import .*$", helper, source.read_bytes())


def staged(source: Path) -> str:
    """A copy that takes its types from _types.pxd. It is written only if it differs, so the rest is not built again."""
    text = with_helpers(source, set()).replace(
        b"from ltlcert.native._types ", b"from cython.cimports.ltlcert.native._types "
    )
    text += f"\n# Built with {DIRECTIVES} {FLAGS}\n".encode()
    copy = STAGE / source
    if not copy.exists() or copy.read_bytes() != text:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(text)
    return str(copy)


def translate(extensions: list[Extension]) -> None:
    """Replace each Python source by its C."""
    for name in ("__init__.py", "_types.pxd"):
        staged(NATIVE / name)
    modules = [
        Extension(module.name, [staged(Path(module.sources[0])) if module.sources else str(STAGE / "_shared.c")])
        for module in extensions
    ]
    options = {"include_path": [str(STAGE)], "compiler_directives": DIRECTIVES, "quiet": True}
    translated = {
        module.name: module.sources for module in cythonize(modules, shared_utility_qualified_name=SHARED, **options)
    }
    for extension in extensions:
        extension.sources = translated[extension.name]


class BuildLoops(build_ext):
    """Stamp the build if all of it succeeds. If not, the install goes on, and the loops are interpreted."""

    def run(self) -> None:
        checksum = STAMPING["checksum"](str(NATIVE))
        stamp = Path(self.get_ext_fullpath(SHARED)).with_name(STAMPING["STAMP"])
        stamp.unlink(missing_ok=True)
        stamp.parent.mkdir(parents=True, exist_ok=True)
        translate(self.extensions)
        self.parallel = self.parallel or os.cpu_count()
        self.built: list[Extension] = []
        super().run()
        if len(self.built) == len(self.extensions):
            stamp.write_bytes(checksum)
        else:
            print("ltlcert's loops could not be compiled. They will be interpreted, which is slow.", file=sys.stderr)

    def build_extension(self, extension: Extension) -> None:
        super().build_extension(extension)
        self.built.append(extension)


class BuildWithGrammar(build_py):
    def run(self) -> None:
        if not self.editable_mode:
            # An earlier build may have left modules that are gone from the source.
            shutil.rmtree(Path(self.build_lib, "ltlcert"), ignore_errors=True)
        super().run()
        if not self.editable_mode:
            for grammar in Path("grammar").glob("*.lark"):
                self.copy_file(str(grammar), str(Path(self.build_lib, "ltlcert/expressions", grammar.name)))


# The loops of a subfolder are built beside the others.
LOOPS = sorted(NATIVE.rglob("[a-z]*.py"))
SOURCES = {SHARED: [], **{f"{PACKAGE}.{path.stem}": [path.as_posix()] for path in LOOPS}}

setup(
    cmdclass={"build_ext": BuildLoops, "build_py": BuildWithGrammar},
    ext_modules=[
        Extension(name, sources, extra_compile_args=FLAGS, extra_link_args=FLAGS, optional=True)
        for name, sources in SOURCES.items()
    ],
)
