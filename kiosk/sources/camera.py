"""What every camera driver offers."""

from typing import Protocol

from kiosk.errors import KioskError
from kiosk.reasons import Reason
from kiosk.sources.frame import Image


class CameraError(KioskError):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(f"{reason.words.capitalize()}: {detail}. {reason.remedy}")
        self.reason = reason
        self.detail = detail


class Camera(Protocol):
    name: str

    def read(self) -> Image:
        """The next picture, in B, G, R order. May block for ever if the driver is at fault."""

    def close(self) -> None: ...
