"""A throwaway copy of the checkout, built by its own setup.py."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parents[1]
KERNEL_TESTS = [
    "tests/matcher_cy",
    "tests/gallery/test_describing_loops.py",
    "tests/kiosk/faces/finding/test_refiner.py",
]
LEVELLED_TESTS = [
    f"tests/matcher_cy/test_{name}.py" for name in ("network", "shortlist", "votes", "yunet")
]
_FOLDERS = ["matcher_cy", "gallery", "kiosk", "tests"]
_FILES = ["setup.py", "pyproject.toml", "README.md", "docs/matchers.md"]

Command = Sequence[str | Path]


def run(command: Command, folder: Path, variables: Mapping[str, str] | None = None) -> None:
    """Ends the script if the command fails, which will have printed why."""
    status = subprocess.run(command, cwd=folder, env={**os.environ, **(variables or {})}).returncode
    if status:
        sys.exit(f"{Path(command[0]).name} failed with status {status}")


def require_programs(package_by_program: Mapping[str, str]) -> None:
    missing = {package for name, package in package_by_program.items() if not shutil.which(name)}
    if missing:
        sys.exit(f"This check needs: sudo apt install {' '.join(sorted(missing))}")


@contextmanager
def built_copy(variables: Mapping[str, str]) -> Iterator[Path]:
    """`variables` are those that setuptools reads, such as CC and CPPFLAGS."""
    with TemporaryDirectory(prefix="kernels-") as name:
        tree = Path(name)
        for folder in _FOLDERS:
            built = shutil.ignore_patterns("*.so", "__pycache__")
            shutil.copytree(CHECKOUT / folder, tree / folder, ignore=built)
        for file in _FILES:
            (tree / file).parent.mkdir(exist_ok=True)
            shutil.copy(CHECKOUT / file, tree / file)
        run([sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"], tree, variables)
        yield tree


def module_of(source: Path) -> Path:
    (module,) = source.parent.glob(f"{source.stem}.*.so")
    return module


def run_kernel_tests(
    python: Command,
    tree: Path,
    variables: Mapping[str, str] | None = None,
    tests: Sequence[str] = KERNEL_TESTS,
) -> None:
    """`python -m` puts the copy ahead of any installed package. Pytest must leave stderr alone,
    or a sanitizer's report would die with the process."""
    run([*python, "-m", "pytest", "--quiet", "--capture=sys", *tests], tree, variables)
