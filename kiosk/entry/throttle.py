"""Slowing down someone who keeps failing the photo check."""

from collections import Counter

from kiosk.core.backoff import ALL, Backoff, Policy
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
_POLICY = Policy(MEMORY_S, ALL, locks_at=3, first_s=10.0, longest_s=120.0)


class Throttle:
    """Pauses entry by face alone after repeated refusals. Times are monotonic seconds."""

    def __init__(self) -> None:
        self._backoff = Backoff(_POLICY)
        self._shown: Counter[str] = Counter()

    def refused(self, person_id: str, now_s: float) -> bool:
        """Count a face that passed as `person_id` but not as a head. True: raise the alarm."""
        self._backoff.strike(now_s)
        if self._backoff.strikes == 1:
            self._shown.clear()
        self._shown[person_id] += 1
        return self._backoff.locked

    def passed(self, person_id: str) -> None:
        """Forgive this member's own failed tries, but not those made with others' faces."""
        self._backoff.forgive(self._shown.pop(person_id, 0))

    def wait_s(self, now_s: float) -> float:
        """How long entry by face alone stays paused; 0 when it is open."""
        return self._backoff.wait_s(now_s)
