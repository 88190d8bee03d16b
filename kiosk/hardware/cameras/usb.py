"""A USB camera, through OpenCV."""

import sys
import time
from pathlib import Path
from typing import cast

import cv2

from kiosk.core.reasons import Reason
from kiosk.core.settings import CameraSettings
from kiosk.hardware.cameras.camera import CameraError, Image

# A Pi has a dozen video devices for its codecs, and a replugged camera gets a new number.
_BY_ID = Path("/dev/v4l/by-id")
_BACKEND = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY


def first_usb_camera() -> str | int:
    return next(map(str, sorted(_BY_ID.glob("usb-*-video-index0"))), 0)


class UsbCamera:
    def __init__(self, device: str | int, settings: CameraSettings) -> None:
        self.name = f"USB camera {device}"
        self._capture = cv2.VideoCapture(device, _BACKEND)
        if not self._capture.isOpened():
            raise CameraError(Reason.CAMERA_MISSING, f"{self.name} is absent or in use")
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
        self._capture.set(cv2.CAP_PROP_FPS, settings.fps)
        self._shortest_gap_s = 0.75 / settings.fps
        self._delivered_s = float("-inf")

    def read(self) -> Image:
        # Many cameras ignore the frame rate asked for; surplus frames are left undecoded.
        while self._capture.grab():
            if time.monotonic() - self._delivered_s < self._shortest_gap_s:
                continue
            self._delivered_s = time.monotonic()
            decoded, image = self._capture.retrieve()
            if decoded:
                return cast(Image, image)
        raise CameraError(Reason.CAMERA_MISSING, f"{self.name} stopped answering")

    def close(self) -> None:
        self._capture.release()
