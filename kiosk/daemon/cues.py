"""Shows enrolment's cues on the door's lights and buzzer."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kiosk.admin.enrolment.poses import Cue
from kiosk.core.settings import Settings
from kiosk.hardware.door import signals
from kiosk.hardware.door.door import Door
from kiosk.hardware.door.pins import open_pins
from kiosk.hardware.door.signals import SIGNAL_OUTPUTS, Layer

_SIGNALS = {
    Cue.LOOK: signals.ENROL_LOOK,
    Cue.TURN: signals.ENROL_TURN,
    Cue.ADJUST: signals.ENROL_ADJUST,
    Cue.SHOT: signals.TICK,
    Cue.DONE: signals.ENROL_DONE,
    Cue.FAILED: signals.ENROL_FAILED,
}
_LAST_CUE_S = 1.0


def show_cue(door: Door, cue: Cue) -> None:
    if cue in (Cue.DONE, Cue.FAILED, Cue.OFF):
        door.clear(Layer.ENROLMENT)
    if cue in _SIGNALS:
        door.show(_SIGNALS[cue])


@contextmanager
def open_signals(settings: Settings) -> Iterator[Callable[[Cue], None]]:
    """Lights and buzzer for a command while no daemon runs. The relay is never claimed."""
    wired = {role: pin for role, pin in settings.pins.wired().items() if role in SIGNAL_OUTPUTS}
    with Door(open_pins(settings.pins.chip, wired), settings.door) as door:
        yield functools.partial(show_cue, door)
        if wired:
            time.sleep(_LAST_CUE_S)
