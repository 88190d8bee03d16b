"""Slowing down someone who keeps failing the photo check."""

from dataclasses import dataclass

from kiosk.core.reasons import Reason

# The photo check's own refusals. A print held still gives NO_TURN, so that counts too.
COUNTED = frozenset(
    {
        Reason.NO_TURN,
        Reason.FLAT_FACE,
        Reason.FACE_CHANGED,
        Reason.PART_MISMATCH,
        Reason.SCREEN_EDGE,
    }
)

MEMORY_S = 600.0
ALARM_AT_REFUSALS = 3
FIRST_PAUSE_S = 10.0
LONGEST_PAUSE_S = 120.0


@dataclass(frozen=True)
class _Refusal:
    person_id: str
    time_s: float


class Throttle:
    """Pauses entry by face alone after repeated refusals. Times are monotonic seconds."""

    def __init__(self) -> None:
        self._refusals: list[_Refusal] = []
        self._pause_s = 0.0
        self._paused_until_s = float("-inf")

    def refused(self, person_id: str, now_s: float) -> bool:
        """Count a face that passed as `person_id` but not as a head. True: raise the alarm."""
        self._refusals = [past for past in self._refusals if now_s - past.time_s < MEMORY_S]
        self._refusals.append(_Refusal(person_id, now_s))
        if len(self._refusals) < ALARM_AT_REFUSALS:
            self._pause_s = 0.0
            return False
        self._pause_s = min(max(2 * self._pause_s, FIRST_PAUSE_S), LONGEST_PAUSE_S)
        self._paused_until_s = now_s + self._pause_s
        return True

    def passed(self, person_id: str) -> None:
        """Forgive this member's own failed tries, but not those made with others' faces."""
        self._refusals = [past for past in self._refusals if past.person_id != person_id]

    def wait_s(self, now_s: float) -> float:
        """How long entry by face alone stays paused; 0 when it is open."""
        return max(0.0, self._paused_until_s - now_s)
