"""What every camera offers: pictures with their times, or a fault."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason

Image = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Frame:
    image_bgr: Image
    """Rows × columns × 3."""
    time_s: float
    """The monotonic clock for a camera; seconds from the start for a replay."""
    faces: list[NDArray[np.float32]] = field(default_factory=list)
    """Filled in by whoever finds them: each face's five (x, y) landmarks, the nearest first.
    The camera sets its exposure by the first, and holds no frame back while there is one."""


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
