"""Every check, in the order in which the doctor runs them."""

from collections.abc import Callable

from gallery.errors import GalleryError
from kiosk.doctor import hardware, system
from kiosk.doctor.finding import Finding, fail, warn
from kiosk.doctor.patient import Patient
from kiosk.errors import KioskError

CHECKS: dict[str, Callable[[Patient], Finding]] = {
    "settings": system.check_settings,
    "service": system.check_service,
    "camera": hardware.check_camera,
    "light": hardware.check_light,
    "detector": hardware.check_detector,
    "pins": hardware.check_pins,
    "keypad": hardware.check_keypad,
    "clock": system.check_clock,
    "disk": system.check_disk,
    "gallery": system.check_gallery,
    "log": system.check_log,
}
_NEED_SETTINGS = ("camera", "light", "detector", "pins", "keypad")


def examine(patient: Patient, name: str) -> Finding:
    if patient.settings_error and name in _NEED_SETTINGS:
        return warn("not checked", "Mend the settings first.")
    try:
        return CHECKS[name](patient)
    except (KioskError, GalleryError) as error:  # their messages carry the fix
        return fail(str(error))
