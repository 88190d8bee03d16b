"""Passes on what the door's thread sees, without ever holding it up."""

import threading

from kiosk.core.reasons import Reason
from kiosk.hardware.door.pins import Input
from kiosk.log.event import Event, Kind
from kiosk.log.reporter import Reporter


class Buttons:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._scan_pressed = threading.Event()

    def button_pressed(self, button: Input) -> None:
        if button is Input.EXIT_BUTTON:
            self._reporter.record(Event(Kind.UNLOCKED, Reason.EXIT_BUTTON))
        else:
            self._scan_pressed.set()

    def alarm_changed(self, reason: Reason, stands: bool) -> None:
        self._reporter.record(Event(Kind.ALARM if stands else Kind.ALARM_CLEARED, reason))

    def take_scan_press(self) -> bool:
        """Whether the outside button has been pressed since the last call."""
        if not self._scan_pressed.is_set():
            return False
        self._scan_pressed.clear()
        return True
