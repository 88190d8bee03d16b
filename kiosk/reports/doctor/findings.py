"""What a check is given, each fact fetched once, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from kiosk.admin import door
from kiosk.admin.door import DaemonNotRunning
from kiosk.core.control import Status
from kiosk.core.errors import KioskError
from kiosk.core.settings import Settings
from kiosk.core.site import Site

if TYPE_CHECKING:
    from kiosk.reports.doctor.picture import Picture


class Grade(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    grade: Grade
    found: str
    fix: str = ""


def ok(found: str) -> Finding:
    return Finding(Grade.OK, found)


def warn(found: str, fix: str) -> Finding:
    return Finding(Grade.WARN, found, fix)


def fail(found: str, fix: str = "") -> Finding:
    return Finding(Grade.FAIL, found, fix)


class NotChecked(Exception):
    """Carries the finding that says why."""

    def __init__(self, fix: str) -> None:
        self.finding = warn("not checked", fix)


class SiteFacts:
    """With `devices` off no device is opened, and only a running daemon can speak for them."""

    def __init__(
        self, site: Site, read_settings: Callable[[], Settings], *, devices: bool = True
    ) -> None:
        self.devices = devices
        self.settings_error: KioskError | None = None
        try:
            self.site = Site(site.state_dir, read_settings())
        except KioskError as error:
            self.site, self.settings_error = site, error

    @cached_property
    def _answer(self) -> Status | KioskError:
        try:
            return door.status(self.site)
        except KioskError as error:
            return error

    @property
    def status(self) -> Status | None:
        """None if no daemon is running. Raises if one is, but does not answer."""
        if isinstance(self._answer, DaemonNotRunning):
            return None
        if isinstance(self._answer, KioskError):
            raise self._answer
        return self._answer

    def require_daemon_or_devices(self) -> None:
        if not self.devices and self.status is None:
            raise NotChecked("Start the kiosk, or run `sudo kiosk doctor`.")

    @cached_property
    def picture(self) -> "Picture | str":
        """What the camera sees, or why it sees nothing."""
        from kiosk.reports.doctor.picture import take_picture

        self.require_daemon_or_devices()
        return take_picture(self.site, self.status)
