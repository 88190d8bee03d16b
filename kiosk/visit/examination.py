"""From pictures of one face to a verdict: the step that the door and `identify` share."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from gallery.shot import Shot
from gallery.templates import Template
from kiosk.reasons import Reason
from kiosk.recognition.evidence import Evidence, Verdict, Wariness
from kiosk.recognition.recogniser import Recogniser
from kiosk.vision.align import cut_shot
from kiosk.vision.face import Face
from kiosk.vision.geometry import Image
from kiosk.vision.quality import flaw


class Sighting(NamedTuple):
    """One picture of a face, and why it is too poor to use, if it is."""

    face: Shot | Template
    flaw: Reason | None

    @classmethod
    def of(cls, image: Image, face: Face) -> "Sighting":
        shot = cut_shot(image, face)
        return cls(shot, flaw(image, face, shot))


class Examination:
    def __init__(self, recogniser: Recogniser, wariness: Wariness | None = None) -> None:
        self._evidence = Evidence(recogniser, wariness)
        self._recogniser = recogniser
        self._flaws: Counter[Reason] = Counter()
        self._flawed_face: Shot | Template | None = None
        self.has_evidence = False

    def add(self, sighting: Sighting) -> bool:
        """Weighs the picture, or skips it and returns False if it is too poor."""
        if sighting.flaw:
            self._flaws[sighting.flaw] += 1
            self._flawed_face = sighting.face
            return False
        self._evidence.add(sighting.face)
        self.has_evidence = True
        return True

    def verdict(self) -> Verdict | None:
        """None while more pictures could change it."""
        return self._evidence.verdict() if self.has_evidence else None

    def final_verdict(self) -> Verdict:
        """With only poor pictures, a refusal for their commonest flaw that still ranks people."""
        if self.has_evidence:
            return self._evidence.verdict(final=True)
        if self._flawed_face is None:
            return Verdict(None, Reason.NO_FACE, ())
        ranking = Evidence(self._recogniser)
        ranking.add(self._flawed_face)
        return Verdict(
            None, self._flaws.most_common(1)[0][0], ranking.verdict(final=True).candidates
        )


def judge_sightings(recogniser: Recogniser, sightings: Iterable[Sighting]) -> Verdict:
    """The door's verdict on separate pictures of one visitor."""
    examination = Examination(recogniser)
    for sighting in sightings:
        if examination.add(sighting) and (verdict := examination.verdict()):
            return verdict
    return examination.final_verdict()


def judge_stills(recogniser: Recogniser, stills: Iterable[tuple[Image, Face | None]]) -> Verdict:
    """The same from whole pictures, each with its subject if one was found."""
    return judge_sightings(recogniser, (Sighting.of(image, face) for image, face in stills if face))
