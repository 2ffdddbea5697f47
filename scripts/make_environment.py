"""Create the project's environment: conda-forge's Spot if a conda tool is on PATH, else a venv with `spottl`."""

import argparse
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command: str | Path) -> None:
    subprocess.run([str(word) for word in command], check=True)


def create(folder: Path) -> None:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        run(sys.executable, "-m", "venv", folder)
    else:
        channel = ("--override-channels", "--channel", "conda-forge")
        packages = ["python>=3.11,<3.14", "pip", "spot"]
        if sys.platform == "linux" and not shutil.which("gcc"):
            packages.append("gcc")
        run(conda, "create", "--yes", "--quiet", "--prefix", folder, *channel, *packages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("extras", nargs="*")
    parser.add_argument("--if-available", nargs="*", default=[], help="extras or groups to skip if they have no wheel")
    arguments = parser.parse_args()

    folder = arguments.folder.resolve()
    python = folder / "bin" / "python"
    if not python.exists():
        create(folder)

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    extras = project["optional-dependencies"] | settings["dependency-groups"]
    required = project["dependencies"] + [package for extra in arguments.extras for package in extras[extra]]
    if (folder / "conda-meta").is_dir():
        # spottl would overwrite conda-forge's `spot` module.
        required = [package for package in required if not package.startswith("spottl")]

    install = (python, "-m", "pip", "install", "--quiet")
    run(*install, *required, *settings["build-system"]["requires"])
    for extra in arguments.if_available:
        try:
            run(*install, "--only-binary", ":all:", *extras[extra])
        except subprocess.CalledProcessError:
            print(f"{extras[extra][0]} has no wheel here; the tests that need it will be skipped.", file=sys.stderr)
    run(*install, "--no-deps", "--no-build-isolation", "--editable", ROOT)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up failed at: {' '.join(error.cmd)}")
