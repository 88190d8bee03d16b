"""Seeing and working every paired door. These ask the running kiosk, from any process."""

from pathlib import Path
from typing import Any

import msgspec

from kiosk.admin import door
from kiosk.admin.door import DaemonNotRunning
from kiosk.core.control import Message
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.link.roster import read_roster
from kiosk.link.state import DoorView


class LinkNotRunning(KioskError):
    def __init__(self) -> None:
        super().__init__(
            "The other doors cannot be reached. Set `link.broker`, and restart the kiosk with "
            "`sudo systemctl restart stringface-kiosk`."
        )


def doors(site: Site) -> list[DoorView]:
    """This door first, or nothing if it is not paired."""
    if not read_roster(site).doors:
        return []
    return msgspec.convert(ask_link(site, "doors")["doors"], list[DoorView])


def unlock(site: Site, name: str, *, force: bool = False) -> None:
    """Returns once that door has said that it is unlocked."""
    ask_link(site, "unlock", name=name, force=force)


def set_lockdown(site: Site, active: bool, name: str | None = None) -> list[DoorView]:
    """With no name, at every door. Returns those that have not confirmed it.

    A lockdown waits for a door that is cut off. Lifting one does not.
    """
    if name is None:
        door.set_lockdown(site, active)
        if not read_roster(site).doors:
            return []
    try:
        answer = ask_link(site, "lockdown", active=active, name=name)
    except LinkNotRunning as error:
        raise KioskError(f"{'Done at this door only. ' * (name is None)}{error}") from error
    return msgspec.convert(answer["unconfirmed"], list[DoorView])


def link_socket(site: Site) -> Path:
    return site.runtime_dir / "link.sock"


class _AtTheLink(Site):
    @property
    def socket_path(self) -> Path:
        return link_socket(self)


def ask_link(site: Site, command: str, **args: Any) -> Message:
    try:
        return door.request(_AtTheLink(site.state_dir, operator=site.operator), command, **args)
    except DaemonNotRunning as error:
        raise LinkNotRunning from error
