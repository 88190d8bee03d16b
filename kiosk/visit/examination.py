"""From pictures of one face to a verdict: the step that the door and `identify` share."""

from collections import Counter
from collections.abc import Iterable

from gallery.shot import Shot
from kiosk.reasons import Reason
from kiosk.recognition.evidence import Evidence, Verdict, Wariness
from kiosk.recognition.recogniser import Recogniser
from kiosk.vision.align import cut_shot
from kiosk.vision.face import Face
from kiosk.vision.geometry import Image
from kiosk.vision.quality import flaw


class Examination:
    def __init__(self, recogniser: Recogniser, wariness: Wariness | None = None) -> None:
        self._evidence = Evidence(recogniser, wariness)
        self._recogniser = recogniser
        self._flaws: Counter[Reason] = Counter()
        self._flawed_shot: Shot | None = None
        self.has_evidence = False

    def add(self, image: Image, face: Face) -> bool:
        """Weighs the picture, or skips it and returns False if it is too poor."""
        shot = cut_shot(image, face)
        if reason := flaw(image, face, shot):
            self._flaws[reason] += 1
            self._flawed_shot = shot
            return False
        self._evidence.add(shot)
        self.has_evidence = True
        return True

    def verdict(self) -> Verdict | None:
        """None while more pictures could change it."""
        return self._evidence.verdict() if self.has_evidence else None

    def final_verdict(self) -> Verdict:
        """With only poor pictures, a refusal for their commonest flaw that still ranks people."""
        if self.has_evidence:
            return self._evidence.verdict(final=True)
        if self._flawed_shot is None:
            return Verdict(None, Reason.NO_FACE, ())
        ranking = Evidence(self._recogniser)
        ranking.add(self._flawed_shot)
        return Verdict(
            None, self._flaws.most_common(1)[0][0], ranking.verdict(final=True).candidates
        )


def judge_stills(recogniser: Recogniser, stills: Iterable[tuple[Image, Face | None]]) -> Verdict:
    """The door's verdict on separate pictures of one visitor, each with its subject if found."""
    examination = Examination(recogniser)
    for image, face in stills:
        if face and examination.add(image, face) and (verdict := examination.verdict()):
            return verdict
    return examination.final_verdict()
