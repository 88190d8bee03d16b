"""What one member has shown so far in their visit, which is to have one answer in the log."""

import math
import time
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from kiosk.faces.visit.visit import VisitEnd
from kiosk.log.event import Event

Half = Literal["face", "pin", "card"]  # of an entry that needs two

# Someone refused at the camera may be looking down at the keypad.
_TYPING_S = 12.0
_REMEMBERED_S = 150.0  # longer than any unlock


@dataclass
class Shown:
    turning_in: int | None = None  # the camera's visit in which they were asked to turn
    asked_s: float = -math.inf
    keyed_in_s: float = -math.inf  # when a PIN or card last let them in
    face: VisitEnd | None = None  # for its scores and its look
    half: Half | None = None
    lapses_s: float = -math.inf
    lapses_as: Event | None = None  # the refusal to log if the other half never comes
    _held: Event | None = None
    _held_until_s: float = -math.inf

    def half_at(self, now_s: float) -> Half | None:
        return self.half if now_s < self.lapses_s else None

    def is_going_in(self, now_s: float, unlock_s: float) -> bool:
        """A PIN or card has just opened the door for them, before the camera had its say."""
        return now_s < self.keyed_in_s + unlock_s and not self.half_at(now_s)

    def hold(self, refusal: Event, now_s: float) -> None:
        """Keeps back a refusal of their face, since their PIN or card may yet let them in."""
        if self.half_at(now_s) == "face":
            self.lapses_s = max(self.lapses_s, now_s + _TYPING_S)
        self._held, self.lapses_as = refusal, None
        self._held_until_s = max(self.lapses_s, now_s + _TYPING_S)

    def release(self, now_s: float = math.inf) -> Event | None:
        """The refusal that was held, once it is due."""
        if self._held is None or now_s < self._held_until_s:
            return None
        refusal, self._held = self._held, None
        return replace(refusal, time=time.time())

    def lapse(self, now_s: float = math.inf) -> Event | None:
        """The refusal for half an entry, once it is due."""
        if self.half_at(now_s):
            return None
        refusal, self.lapses_as, self.face = self.lapses_as, None, None
        return replace(refusal, time=time.time()) if refusal else None

    def is_over(self, now_s: float) -> bool:
        last_s = max(self.asked_s, self.keyed_in_s, self.lapses_s, self._held_until_s)
        return now_s > last_s + _REMEMBERED_S
