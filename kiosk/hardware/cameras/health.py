"""Notices a camera that delivers pictures, but useless ones."""

import numpy as np

from kiosk.core.reasons import Reason
from kiosk.hardware.cameras.camera import Frame, Image

FROZEN_AFTER_S = 3.0
# Some cameras deliver pure black at night, and a video codec repeats a view in which nothing moves.
# Neither is a reason to reopen them every few seconds.
FROZEN_IN_DOUBT_AFTER_S = 60.0
DARK_AFTER_S = 3.0
# Of 255. The gap keeps dusk from being logged again and again.
DARK_BELOW = 10
LIGHT_ABOVE = 20
_SAMPLE_STEP = 16


def brightness(image_bgr: Image) -> float:
    return float(image_bgr[::_SAMPLE_STEP, ::_SAMPLE_STEP].mean())


class PictureHealth:
    """Judges the stream across reopenings, so a camera that comes back frozen is not news."""

    def __init__(self, *, compressed: bool = False) -> None:
        self._compressed = compressed
        self.fault: Reason | None = None
        self.needs_reopening = False
        self._last: Frame | None = None
        self._last_brightness = -1.0
        self._unchanged_since_s = 0.0
        self._dark_since_s: float | None = None

    def is_fresh(self, frame: Frame, alive: bool = False) -> bool:
        """Take in a frame. False if it repeats the last one, as no live sensor's does.

        `alive` says that the picture is known to have changed in between.
        """
        level = brightness(frame.image_bgr)
        repeated = (
            not alive
            and self._last is not None
            and level == self._last_brightness
            and np.array_equal(frame.image_bgr, self._last.image_bgr)
        )
        self._last, self._last_brightness = frame, level
        dark = level < (LIGHT_ABOVE if self.fault is Reason.CAMERA_DARK else DARK_BELOW)
        limit_s = FROZEN_IN_DOUBT_AFTER_S if dark or self._compressed else FROZEN_AFTER_S
        self.needs_reopening = repeated and frame.time_s - self._unchanged_since_s >= limit_s
        if self.needs_reopening or not repeated:
            self._unchanged_since_s = frame.time_s
        self._judge(frame.time_s, dark, repeated)
        return not repeated or (self._compressed and self.fault is None)

    def _judge(self, now_s: float, dark: bool, repeated: bool) -> None:
        if dark:
            if self._dark_since_s is None:
                self._dark_since_s = now_s
            if now_s - self._dark_since_s >= DARK_AFTER_S:
                self.fault = Reason.CAMERA_DARK
            return
        self._dark_since_s = None
        if self.needs_reopening:
            self.fault = Reason.CAMERA_FROZEN
        elif not repeated:
            self.fault = None
