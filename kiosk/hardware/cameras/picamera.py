"""A Raspberry Pi camera on the ribbon cable, through picamera2."""

from typing import Any

from kiosk.core.reasons import Reason
from kiosk.core.settings import CameraSettings
from kiosk.hardware.cameras.camera import CameraError, Image

READ_TIMEOUT_S = 2.0
# picamera2 drops the first frames while exposure settles.
FIRST_READ_TIMEOUT_S = 5.0


def ribbon_camera_number() -> int | None:
    """libcamera lists USB cameras too, but cannot have them deliver RGB."""
    try:
        cameras = _library().global_camera_info()
    except ImportError:
        return None
    return next((int(info["Num"]) for info in cameras if "usb" not in info["Id"]), None)


def _library() -> Any:
    from picamera2 import Picamera2

    return Picamera2


class PiCamera:
    name = "the Pi camera"

    def __init__(self, settings: CameraSettings) -> None:
        try:
            _library()
        except ImportError as error:
            detail = f"apt's python3-picamera2 is needed ({error})"
            raise CameraError(Reason.CAMERA_MISSING, detail) from error
        number = ribbon_camera_number()
        if number is None:
            raise CameraError(Reason.CAMERA_MISSING, "no camera is on the ribbon cable")
        try:
            self._camera = _library()(number)
        except (RuntimeError, IndexError) as error:
            raise CameraError(Reason.CAMERA_MISSING, "the Pi camera is in use or gone") from error
        self._timeout_s = FIRST_READ_TIMEOUT_S
        try:
            self._start(settings)
        except BaseException:
            self.close()
            raise

    def _start(self, settings: CameraSettings) -> None:
        configuration = self._camera.create_video_configuration(
            # libcamera names formats by machine word, so this is B, G, R in memory.
            main={"format": "RGB888", "size": (settings.width, settings.height)},
            controls={"FrameRate": settings.fps},
            buffer_count=4,
            queue=False,
        )
        self._camera.configure(configuration)
        self._camera.start()

    def read(self) -> Image:
        try:
            image: Image = self._camera.capture_array("main", wait=self._timeout_s)
        except TimeoutError as error:
            raise CameraError(Reason.CAMERA_HUNG, "the Pi camera timed out") from error
        self._timeout_s = READ_TIMEOUT_S
        return image

    def close(self) -> None:
        # A capture that timed out stays queued, and would block the stop for ever.
        self._camera.cancel_all_and_flush()
        self._camera.close()
