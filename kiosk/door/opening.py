"""Chooses between real and simulated pins."""

import sys
from collections.abc import Mapping

from kiosk.door.pins import Pins, SimulatedPins
from kiosk.errors import KioskError
from kiosk.settings.schema import Pin


def open_pins(chip_label: str | None, wired: Mapping[str, Pin]) -> Pins:
    """Simulated only if no pin is set: a pin that is set but unavailable is an error."""
    if not wired:
        return SimulatedPins()
    if sys.platform != "linux":
        raise KioskError("GPIO needs Linux. Remove `pins` from the settings to do without.")
    from kiosk.door.gpio import GpioPins

    return GpioPins(chip_label, wired)
