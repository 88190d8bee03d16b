"""Writing a file of personal data for whoever asked for it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kiosk.errors import KioskError


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all, and that only the user behind `sudo` can read."""
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".kiosk-")
    except OSError as error:
        raise KioskError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        with os.fdopen(descriptor, "wb") as file:
            if os.geteuid() == 0 and "SUDO_UID" in os.environ:
                with suppress(PermissionError):  # a FAT memory stick has no owners
                    os.fchown(descriptor, int(os.environ["SUDO_UID"]), -1)
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
