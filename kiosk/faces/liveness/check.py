"""The photo check of one visit: did the member's own face move as a solid?"""

from kiosk.core.reasons import Reason
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.geometry import Image
from kiosk.faces.liveness.identity import mismatch
from kiosk.faces.liveness.patch import FacePatch
from kiosk.faces.liveness.screen import on_a_screen
from kiosk.faces.liveness.trail import Trail
from kiosk.faces.recognition.recogniser import Recogniser

TURN_TIMEOUT_S = 5.0

# Every look at a turn is another chance for a near miss, so a visit gets few.
_MOST_TURNS_JUDGED = 6
_BETWEEN_JUDGEMENTS_S = 0.35


class LivenessCheck:
    """Give it every frame of one tracked face; once the face is named, ask `passed` after each."""

    def __init__(self, recogniser: Recogniser) -> None:
        self.refusal = Reason.NO_TURN
        """What to log if the visit ends before the check is passed."""
        self._recogniser = recogniser
        self._trail = Trail()
        self._now_s = 0.0
        self._next_judgement_s = float("-inf")
        self._judgements_left = _MOST_TURNS_JUDGED

    def add(self, image: Image, face: Face, time_s: float) -> None:
        self._now_s = time_s
        self._trail.add(FacePatch.of(image, face, time_s))

    def passed(self, person_id: str) -> bool:
        if not self._judgements_left or self._now_s < self._next_judgement_s:
            return False
        turn = self._trail.turn()
        if turn is None:
            if self.refusal is Reason.NO_TURN and self._trail.tilted:
                self.refusal = Reason.FLAT_FACE
            return False
        self._judgements_left -= 1
        self._next_judgement_s = self._now_s + _BETWEEN_JUDGEMENTS_S
        if reason := mismatch(self._recogniser, turn, person_id):
            self.refusal = reason
            return False
        if on_a_screen(self._trail.earlier_frames(), turn.end):
            self.refusal = Reason.SCREEN_EDGE
            self._judgements_left = 0
            return False
        return True
