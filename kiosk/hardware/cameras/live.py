"""Keeps a camera delivering: always its newest frame, reopened after every kind of failure."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Self, cast

import cv2

from kiosk.core.reasons import Reason
from kiosk.hardware.cameras.camera import Camera, CameraError, Frame, Image
from kiosk.hardware.cameras.health import PictureHealth

RETRY_S = 1.0
# Longer than the drivers' own timeouts: this is for when those fail too.
STUCK_READING_S = 7.0
STUCK_OPENING_S = 20.0
WEDGED_AFTER_S = 120.0
# A failing camera often manages a frame or two after each reopening.
FRAMES_TO_RECOVER = 5

_ROTATIONS = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_COUNTERCLOCKWISE,
}


class LiveCamera:
    """Captures on a thread of its own, since a capture can block for ever."""

    def __init__(self, open_camera: Callable[[], Camera], rotate: int = 0) -> None:
        self.name: str | None = None
        self._open_camera = open_camera
        self._rotation = _ROTATIONS.get(rotate)
        self._health = PictureHealth()
        self._failure: CameraError | None = None
        self._good_frames = 0
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._stuck_since_s: float | None = None
        self._start_reader()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dismissed.set()
        self._reader.join(RETRY_S)

    def read(self, timeout_s: float) -> Frame | None:
        """The newest frame not yet handed out, or None if there is none in time."""
        with self._arrived:
            if self._newest is None:
                self._arrived.wait(timeout_s)
            frame, self._newest = self._newest, None
        if frame is None and time.monotonic() > self._stuck_at_s:
            self._replace_reader()
        return frame

    @property
    def fault(self) -> CameraError | None:
        """What is wrong. It stays the first cause until the camera has really recovered."""
        if failure := self._failure:
            return failure
        reason = self._health.fault
        return CameraError(reason, self.name or "") if reason else None

    @property
    def wedged(self) -> bool:
        """A stuck thread holds the camera, and only ending the process will free it."""
        since_s = self._stuck_since_s
        return since_s is not None and time.monotonic() - since_s > WEDGED_AFTER_S

    def _start_reader(self) -> None:
        self._stuck_at_s = time.monotonic() + STUCK_OPENING_S
        self._dismissed = threading.Event()
        self._reader = threading.Thread(
            target=self._keep_capturing, args=(self._dismissed,), name="camera", daemon=True
        )
        self._reader.start()

    def _replace_reader(self) -> None:
        self._dismissed.set()
        self._fail(CameraError(Reason.CAMERA_HUNG, "its driver does not return"))
        self._stuck_since_s = self._stuck_since_s or time.monotonic()
        self._start_reader()

    def _fail(self, error: CameraError) -> None:
        self._good_frames = 0
        self._failure = self._failure or error

    def _keep_capturing(self, dismissed: threading.Event) -> None:
        while not dismissed.is_set():
            self._stuck_at_s = time.monotonic() + STUCK_OPENING_S
            try:
                with closing(self._open_camera()) as camera:
                    self._capture(camera, dismissed)
            except CameraError as error:
                self._fail(error)
            except Exception as error:  # Camera libraries raise anything; the door must go on.
                self._fail(CameraError(Reason.CAMERA_MISSING, f"{type(error).__name__}: {error}"))
            dismissed.wait(RETRY_S)

    def _capture(self, camera: Camera, dismissed: threading.Event) -> None:
        self.name = camera.name
        while True:
            self._stuck_at_s = time.monotonic() + STUCK_READING_S
            image = camera.read()
            if dismissed.is_set():
                return
            if self._rotation is not None:
                image = cast(Image, cv2.rotate(image, self._rotation))
            self._take(Frame(image, time.monotonic()))
            if self._health.needs_reopening:
                return

    def _take(self, frame: Frame) -> None:
        fresh = self._health.is_fresh(frame)
        self._good_frames += 1
        if self._good_frames >= FRAMES_TO_RECOVER:
            self._failure = self._stuck_since_s = None
        if fresh:
            with self._arrived:
                self._newest = frame
                self._arrived.notify()
