"""Turns the name of a source into a camera or a recording."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kiosk.core.errors import KioskError
from kiosk.core.settings import CameraSettings
from kiosk.faces.recordings import replay_frames
from kiosk.hardware.cameras.camera import Camera, Frame
from kiosk.hardware.cameras.live import LiveCamera
from kiosk.hardware.cameras.picamera import PiCamera, ribbon_camera_number
from kiosk.hardware.cameras.usb import UsbCamera, first_usb_camera

_POLL_S = 0.2


def recording_path(settings: CameraSettings) -> Path | None:
    """The video or folder that the settings name, or None if they name a camera."""
    source = str(settings.source)
    if source in ("auto", "picamera", "usb") or source.isdecimal() or source.startswith("/dev/v"):
        return None
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise KioskError(
            f"There is no source called '{source}'. Use auto, picamera, usb, a camera's number "
            "or /dev/video path, a video file or a folder of frames."
        )
    return path


def open_live_camera(settings: CameraSettings) -> LiveCamera:
    return LiveCamera(lambda: _open_driver(settings), settings.rotate)


def _open_driver(settings: CameraSettings) -> Camera:
    source = str(settings.source)
    if source == "picamera" or (source == "auto" and ribbon_camera_number() is not None):
        return PiCamera(settings)
    if source in ("auto", "usb"):
        return UsbCamera(first_usb_camera(), settings)
    return UsbCamera(int(source) if source.isdecimal() else source, settings)


@contextmanager
def open_source(settings: CameraSettings) -> Iterator[Iterator[Frame]]:
    """Frames for a command that runs once: a camera's first fault ends them with its error."""
    if recording := recording_path(settings):
        yield replay_frames(recording)
        return
    with open_live_camera(settings) as camera:
        yield _until_fault(camera)


def _until_fault(camera: LiveCamera) -> Iterator[Frame]:
    while (fault := camera.fault) is None:
        if frame := camera.read(_POLL_S):
            yield frame
    raise fault
