"""Where copies of the gallery may lie inside the state folder, so that erasure finds them all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=gallery_path.parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_scratch(gallery_path: Path) -> None:
    """Delete what an interrupted backup or restore left behind."""
    for folder in gallery_path.parent.glob(f"{_SCRATCH_PREFIX}*"):
        shutil.rmtree(folder, ignore_errors=True)


def delete_copy(path: Path) -> None:
    """Delete a set-aside gallery, and its journal if it has one."""
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()
