"""Turns the name of a source into a camera."""

from kiosk.core.settings import CameraSettings
from kiosk.hardware.cameras.camera import Camera
from kiosk.hardware.cameras.live import LiveCamera
from kiosk.hardware.cameras.picamera import PiCamera, ribbon_camera_number
from kiosk.hardware.cameras.usb import UsbCamera, first_usb_camera


def open_live_camera(settings: CameraSettings) -> LiveCamera:
    return LiveCamera(lambda: _open_driver(settings), settings.rotate)


def _open_driver(settings: CameraSettings) -> Camera:
    source = str(settings.source)
    if source == "picamera" or (source == "auto" and ribbon_camera_number() is not None):
        return PiCamera(settings)
    if source in ("auto", "usb"):
        return UsbCamera(first_usb_camera(), settings)
    return UsbCamera(int(source) if source.isdecimal() else source, settings)
