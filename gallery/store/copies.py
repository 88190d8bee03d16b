"""Where copies of the gallery may lie inside the state folder, so that erasure finds them all."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SET_ASIDE = "set-aside"
_SCRATCH_PREFIX = "scratch-"


def set_aside_copies(gallery_path: Path) -> list[Path]:
    """The galleries that restores have replaced."""
    copies = (gallery_path.parent / SET_ASIDE).glob(f"*/{gallery_path.name}")
    # A restore that was cut short can leave a second link to the live file.
    return sorted(copy for copy in copies if not copy.samefile(gallery_path))


@contextmanager
def scratch_folder(gallery_path: Path) -> Iterator[Path]:
    """A private folder for a backup or restore to work in."""
    for earlier in gallery_path.parent.glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError), _held(earlier):  # so whoever made it is gone
            shutil.rmtree(earlier)
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=gallery_path.parent))
    try:
        with _held(folder):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_scratch(gallery_path: Path) -> None:
    """Delete every working copy, even that of a backup or restore under way."""
    for folder in gallery_path.parent.glob(f"{_SCRATCH_PREFIX}*"):
        shutil.rmtree(folder, ignore_errors=True)


def delete_copy(path: Path) -> None:
    """Delete a set-aside gallery, and its journal if it has one."""
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
