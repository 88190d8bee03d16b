"""The cued turn on this door's own lights and buzzer."""

import time
from collections.abc import Callable

from kiosk.core.settings import CameraSettings, Settings
from kiosk.entry.doorkeeper import Doorkeeper
from kiosk.faces.liveness.cue import Cue
from kiosk.hardware.cameras.opening import is_network_camera
from kiosk.hardware.door import signals
from kiosk.hardware.door.door import Door

# Network cameras commonly take 0.2 to 0.5 s to encode a picture and send it.
_NETWORK_LAG_S = 0.3


def _lag_s(camera: CameraSettings) -> float:
    if camera.lag_s is not None:
        return camera.lag_s
    return _NETWORK_LAG_S if is_network_camera(camera.source) else 0.0


class DoorCueing:
    """With two lights, turn to the one that flashes. With less, turn either way when it starts."""

    def __init__(
        self,
        settings: Settings,
        door: Door,
        keeper: Doorkeeper,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        green_side = settings.door.green_side
        self.sided = {"green", "red"} <= settings.pins.wired().keys() and green_side != "neither"
        self.lag_s = _lag_s(settings.camera)
        self._door, self._keeper, self._clock = door, keeper, clock
        green, red = (Cue.RIGHT, Cue.LEFT) if green_side == "right" else (Cue.LEFT, Cue.RIGHT)
        self._signals = {
            # One light alone, steady, would say "come in" or "refused".
            Cue.HOLD: signals.HOLD_LIT if self.sided else signals.HOLD_DARK,
            Cue.EITHER: signals.TURN_EITHER_WAY,
            green: signals.TURN_TO_GREEN,
            red: signals.TURN_TO_RED,
        }

    def show(self, cue: Cue | None) -> float:
        if cue is None:
            self._door.clear(signals.Layer.CUE)
        else:
            self._door.show(self._signals[cue])
        return self._clock()

    def owed(self, visit_id: int, person_id: str) -> int:
        return self._keeper.cues_owed(visit_id, person_id, self._clock())

    def turned(self, person_id: str, right: bool) -> None:
        self._keeper.turned(person_id, right, self._clock())
