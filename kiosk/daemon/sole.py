"""One daemon to a state folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kiosk.errors import KioskError


@contextmanager
def sole_daemon(state_dir: Path) -> Iterator[None]:
    """Locks the folder itself, which needs no disk space and ends with the process."""
    folder_fd = os.open(state_dir, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder_fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise KioskError(
                f"A kiosk is already running on {state_dir}; see `kiosk status`. "
                "To stop the service: `sudo systemctl stop stringface-kiosk`."
            ) from error
        yield
    finally:
        os.close(folder_fd)
