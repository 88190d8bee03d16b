"""Asks the running daemon to do something."""

import json
import socket
from collections.abc import Generator
from contextlib import closing
from typing import Any

import msgspec

from kiosk.admin.audit import record_change
from kiosk.core.control import Message, Status, encode, socket_address
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.entry.lockdown import Lockdown
from kiosk.log.event import Kind

SILENCE_LIMIT_S = 20.0


class DaemonNotRunning(KioskError):
    def __init__(self) -> None:
        super().__init__(
            "The kiosk is not running. Start it with `sudo systemctl start stringface-kiosk` "
            "or `kiosk run`."
        )


def status(site: Site) -> Status:
    return msgspec.convert(request(site, "status"), Status)


def unlock(site: Site, *, force: bool = False) -> tuple[float, bool]:
    """Returns for how many seconds, and whether the relay is only simulated."""
    answer = request(site, "unlock", force=force)
    return answer["unlock_s"], answer["simulated"]


def set_lockdown(site: Site, active: bool) -> bool:
    """False if the kiosk is not running, so that it is only saved for the next start."""
    try:
        request(site, "lockdown", active=active)
    except DaemonNotRunning:
        lockdown = Lockdown(site.state_dir)
        if lockdown.active != active:
            lockdown.set(active)
            record_change(site, Kind.LOCKDOWN if active else Kind.LOCKDOWN_LIFTED)
        return False
    return True


def request(site: Site, command: str, **args: Any) -> Message:
    """The daemon's one answer to a command."""
    with closing(stream(site, command, **args)) as messages:
        for message in messages:
            return message
    raise KioskError("The kiosk stopped before it answered.")


def stream(site: Site, command: str, **args: Any) -> Generator[Message, None, None]:
    """The daemon's messages until it hangs up. Closing the generator cancels the command.

    `DaemonNotRunning` is raised by this call, not by the first message.
    """
    connection = _connect(site)
    return _exchange(connection, {"command": command, "operator": site.operator, "args": args})


def _connect(site: Site) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(SILENCE_LIMIT_S)
    try:
        with socket_address(site.socket_path) as address:
            connection.connect(address)
    except (FileNotFoundError, ConnectionRefusedError) as error:
        connection.close()
        raise DaemonNotRunning from error
    except PermissionError as error:
        connection.close()
        raise KioskError("Only administrators may control the door. Use sudo.") from error
    return connection


def _exchange(connection: socket.socket, question: Message) -> Generator[Message, None, None]:
    with connection, connection.makefile("rb") as lines:
        try:
            connection.sendall(encode(question))
            for line in lines:
                if not line.endswith(b"\n"):
                    raise ConnectionResetError
                message = json.loads(line)
                if "error" in message:
                    raise KioskError(message["error"])
                yield message
        except TimeoutError as error:
            raise KioskError(
                "The kiosk is not answering. Try `sudo systemctl restart stringface-kiosk`."
            ) from error
        except ConnectionError as error:
            raise KioskError("The kiosk stopped before it answered.") from error
