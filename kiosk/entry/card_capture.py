"""Registering a card at the door's own reader, which the daemon holds.

The command listens on a socket in the state folder, and the daemon offers it the hash of each
unknown card. Nothing is armed in the daemon, so nothing stays armed if the command dies.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kiosk.core.control import socket_address

_SOCKET_NAME = "card.sock"


def offer_card(state_dir: Path, digest: bytes) -> bool:
    """True if a command was waiting for it."""
    try:
        with _socket(state_dir) as (sender, address):
            sender.sendto(digest, socket.MSG_DONTWAIT, address)
    except OSError:
        return False
    return True


@contextmanager
def listening_for_card(state_dir: Path) -> Iterator[socket.socket]:
    """A socket from which to receive the hash of the next unknown card."""
    path = state_dir / _SOCKET_NAME
    path.unlink(missing_ok=True)
    try:
        with _socket(state_dir) as (listener, address):
            os.fchmod(listener.fileno(), 0o600)
            listener.bind(address)
            yield listener
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def _socket(state_dir: Path) -> Iterator[tuple[socket.socket, str]]:
    with (
        socket_address(state_dir / _SOCKET_NAME) as address,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as endpoint,
    ):
        yield endpoint, address
