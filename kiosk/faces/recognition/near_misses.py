"""Makes each return of a near-miss stranger harder, with nothing kept about their face."""

import math

from kiosk.core.reasons import Reason
from kiosk.faces.recognition.match import Match

# The best of n tries grows about as log n, so the bar does too. The cap keeps a member who was
# impersonated all night able to get in.
_STEP = 0.02
_MOST = 0.12
_FORGET_AFTER_S = 3600.0


class NearMisses:
    """Counts near misses by the member they resembled."""

    def __init__(self) -> None:
        self._misses: dict[str, tuple[int, float]] = {}  # how many, and when the last was

    def surcharge(self, person_id: str) -> float:
        count, _ = self._misses.get(person_id, (0, 0.0))
        return min(_STEP * math.log2(1 + count), _MOST)

    def refused(self, match: Match, now_s: float) -> None:
        if match.reason in (Reason.NOT_CONFIRMED, Reason.NEAR_TIE):
            person_id = match.candidates[0].person_id
            self._misses[person_id] = self._misses.get(person_id, (0, 0.0))[0] + 1, now_s

    def admitted(self, person_id: str) -> None:
        self._misses.pop(person_id, None)

    def tick(self, now_s: float) -> None:
        self._misses = {
            person_id: (count, last_s)
            for person_id, (count, last_s) in self._misses.items()
            if now_s - last_s < _FORGET_AFTER_S
        }
