"""Whether the face that turned is the member's."""

from kiosk.liveness.trail import Turn
from kiosk.reasons import Reason
from kiosk.recognition.evidence import Evidence, still_matches
from kiosk.recognition.recogniser import Recogniser


def doubt(recogniser: Recogniser, turn: Turn, person_id: str) -> Reason | None:
    """Why the turn does not count for this member, if it does not."""
    facing, away = sorted((turn.start, turn.end), key=lambda frame: frame.aside)
    evidence = Evidence(recogniser)
    evidence.add(facing.shot)
    if evidence.verdict(final=True).person_id != person_id:
        return Reason.FACE_CHANGED
    if not still_matches(recogniser.look(away.shot, [person_id]), person_id):
        return Reason.FACE_CHANGED
    return None
