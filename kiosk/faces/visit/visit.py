"""One face at the door, from its first frame to the end of its visit."""

from dataclasses import dataclass

from kiosk.core.reasons import Reason
from kiosk.faces.finding.face import Face
from kiosk.faces.liveness.check import TURN_TIMEOUT_S, LivenessCheck
from kiosk.faces.recognition.evidence import Match, NearMisses
from kiosk.faces.recognition.recogniser import Candidate, Recogniser
from kiosk.faces.visit.examination import CheckedShot, Examination
from kiosk.faces.visit.pacing import Pacing
from kiosk.hardware.cameras.camera import Frame


@dataclass(frozen=True)
class Prompt:
    """A member has been recognised and should now turn their head."""

    visit_id: int
    person_id: str


@dataclass(frozen=True)
class VisitEnd:
    """How a visit ended. `person_id` is None for a refusal; the scores are `nearest_id`'s."""

    visit_id: int
    person_id: str | None
    reason: Reason
    esm: float | None = None
    ds: float | None = None
    nearest_id: str | None = None
    candidates: tuple[Candidate, ...] = ()


Notice = Prompt | VisitEnd


# How long someone may stand with no usable frame before being told why.
PATIENCE_S = 3.0


@dataclass(frozen=True)
class Rules:
    """What every visit at one door shares."""

    recogniser: Recogniser
    near_misses: NearMisses
    liveness: bool


class Visit:
    def __init__(self, visit_id: int, rules: Rules, time_s: float) -> None:
        self.decision: VisitEnd | None = None
        self._id = visit_id
        self._rules = rules
        self._examination = Examination(rules.recogniser, rules.near_misses)
        self._pacing = Pacing()
        self._liveness = LivenessCheck(rules.recogniser) if rules.liveness else None
        self._match: Match | None = None
        self._deadline_s = time_s + PATIENCE_S

    @property
    def has_evidence(self) -> bool:
        return self._examination.has_evidence

    @property
    def recognised_id(self) -> str | None:
        """Whom the face matched, whether or not they were let in."""
        return self._match.person_id if self._match else None

    def step(self, frame: Frame, face: Face) -> Notice | None:
        """Call with each frame that shows the face, until there is a decision."""
        if self._liveness:
            self._liveness.add(frame.image_bgr, face, frame.time_s)
        if self._match is None:
            return self._examine(frame, face)
        if self._may_enter():
            return self._decide(None)
        return self.end(frame.time_s, present=True) if frame.time_s > self._deadline_s else None

    def end(self, time_s: float, *, present: bool) -> VisitEnd:
        """Decides on what there is. The door never opens for a face that is no longer `present`."""
        prompted = self._match is not None
        match = self._match or self._conclude(self._examination.final_match(), time_s)
        if match.person_id is None:
            return self._decide(match.reason)
        if present and self._may_enter():
            return self._decide(None)
        if self._liveness and (present or prompted):
            return self._decide(self._liveness.refusal)
        return self._decide(Reason.LEFT_EARLY)

    def _examine(self, frame: Frame, face: Face) -> Notice | None:
        now_s = frame.time_s
        wanted = self._pacing.wants(face, now_s)
        if not (wanted and self._examination.add(CheckedShot.of(frame.image_bgr, face))):
            return self.end(now_s, present=False) if now_s > self._deadline_s else None
        self._pacing.looked(now_s)
        self._deadline_s = now_s + PATIENCE_S
        if (match := self._examination.match()) is None:
            return None
        self._conclude(match, now_s)
        if match.person_id is None:
            return self._decide(match.reason)
        if self._may_enter():
            return self._decide(None)
        self._deadline_s = now_s + TURN_TIMEOUT_S
        return Prompt(self._id, match.person_id)

    def _conclude(self, match: Match, time_s: float) -> Match:
        self._match = match
        if match.person_id is None and self.has_evidence:
            self._rules.near_misses.refused(match, time_s)
        return match

    def _may_enter(self) -> bool:
        member = self.recognised_id
        return member is not None and (self._liveness is None or self._liveness.passed(member))

    def _decide(self, refusal: Reason | None) -> VisitEnd:
        assert self._match is not None
        candidates = self._match.candidates
        admitted = None if refusal else self._match.person_id
        if admitted:
            self._rules.near_misses.admitted(admitted)
        # A poor picture's scores would read, in the log, as a member's scores sinking.
        nearest = candidates[0] if candidates and self.has_evidence else None
        self.decision = VisitEnd(
            self._id,
            admitted,
            refusal or self._match.reason,
            esm=nearest.esm if nearest else None,
            ds=nearest.ds if nearest else None,
            nearest_id=nearest.person_id if nearest else None,
            candidates=candidates,
        )
        self._liveness = None
        return self.decision
