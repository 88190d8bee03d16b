"""Small state files, replaced whole so that a power cut leaves the old one or the new."""

import os
import tempfile
from pathlib import Path

import msgspec


def save_json(path: Path, value: object) -> None:
    """Returns once the file is on the disk, readable by its owner alone."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".new-")
    try:
        with os.fdopen(descriptor, "wb") as draft:
            draft.write(msgspec.json.encode(value))
        move_durably(Path(name), path)
    finally:
        Path(name).unlink(missing_ok=True)


def move_durably(draft: Path, path: Path) -> None:
    """Put a finished file in the place of `path`."""
    flush_to_disk(draft)
    draft.replace(path)
    flush_to_disk(path.parent)


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
