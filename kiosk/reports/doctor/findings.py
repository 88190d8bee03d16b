"""What a check is given, each fact fetched once, and what it reports."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import msgspec

from kiosk.admin import door
from kiosk.admin.door import DaemonNotRunning
from kiosk.core.control import Status
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.core.settings import Settings
from kiosk.core.site import Site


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


# Enough for a USB camera's exposure to settle.
_SAMPLE_FRAMES = 10
_CAMERA_FAULTS = (Reason.CAMERA_MISSING, Reason.CAMERA_HUNG, Reason.CAMERA_FROZEN)


class View(msgspec.Struct, frozen=True):
    """What the camera sees, or why it sees nothing."""

    description: str
    brightness: int | None


class SiteFacts:
    def __init__(self, site: Site, read_settings: Callable[[], Settings]) -> None:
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

    @cached_property
    def view(self) -> View:
        """A running daemon holds the camera, so then its word is taken."""
        if (status := self.status) is None:
            return self._look()
        for reason in status.faults:
            if reason in _CAMERA_FAULTS:
                return View(f"{reason.words.capitalize()}. {reason.remedy}", None)
        if status.brightness is None:
            return View("The kiosk has had no picture yet. Try again in a moment.", None)
        return View(f"{status.source}, in use by the kiosk", status.brightness)

    def _look(self) -> View:
        from kiosk.faces.recordings import open_source
        from kiosk.hardware.cameras.camera import CameraError
        from kiosk.hardware.cameras.health import brightness

        try:
            with open_source(self.site.settings.camera) as frames:
                *_, last = itertools.islice(frames, _SAMPLE_FRAMES)
        except KioskError as error:
            dark = isinstance(error, CameraError) and error.reason is Reason.CAMERA_DARK
            return View("delivers pictures", 0) if dark else View(str(error), None)
        height, width = last.image_bgr.shape[:2]
        return View(f"delivers {width}x{height} pictures", round(brightness(last.image_bgr)))
