"""One face at the door, from its first frame to its one decision."""

from dataclasses import dataclass

from kiosk.liveness.check import TURN_TIMEOUT_S, LivenessCheck
from kiosk.reasons import Reason
from kiosk.recognition.evidence import Verdict, Wariness
from kiosk.recognition.recogniser import Recogniser
from kiosk.sources.frame import Frame
from kiosk.vision.face import Face
from kiosk.visit.examination import Examination, Sighting
from kiosk.visit.notices import Decision, Notice, Prompt
from kiosk.visit.pacing import Pacing

# How long someone may stand with no usable frame before being told why.
PATIENCE_S = 3.0


@dataclass(frozen=True)
class Rules:
    """What every visit at one door shares."""

    recogniser: Recogniser
    wariness: Wariness
    liveness: bool


class Visit:
    def __init__(self, visit_id: int, rules: Rules, time_s: float) -> None:
        self.decision: Decision | None = None
        self._id = visit_id
        self._rules = rules
        self._examination = Examination(rules.recogniser, rules.wariness)
        self._pacing = Pacing()
        self._liveness = LivenessCheck(rules.recogniser) if rules.liveness else None
        self._verdict: Verdict | None = None
        self._deadline_s = time_s + PATIENCE_S

    @property
    def has_evidence(self) -> bool:
        return self._examination.has_evidence

    @property
    def recognised_id(self) -> str | None:
        """Whom the face matched, whether or not they were let in."""
        return self._verdict.person_id if self._verdict else None

    def step(self, frame: Frame, face: Face) -> Notice | None:
        """Call with each frame that shows the face, until there is a decision."""
        if self._liveness:
            self._liveness.add(frame.image_bgr, face, frame.time_s)
        if self._verdict is None:
            return self._examine(frame, face)
        if self._may_enter():
            return self._decide(None)
        return self.end(frame.time_s, present=True) if frame.time_s > self._deadline_s else None

    def end(self, time_s: float, *, present: bool) -> Decision:
        """Decides on what there is. The door never opens for a face that is no longer `present`."""
        prompted = self._verdict is not None
        verdict = self._verdict or self._conclude(self._examination.final_verdict(), time_s)
        if verdict.person_id is None:
            return self._decide(verdict.reason)
        if present and self._may_enter():
            return self._decide(None)
        if self._liveness and (present or prompted):
            return self._decide(self._liveness.refusal)
        return self._decide(Reason.LEFT_EARLY)

    def _examine(self, frame: Frame, face: Face) -> Notice | None:
        now_s = frame.time_s
        wanted = self._pacing.wants(face, now_s)
        if not (wanted and self._examination.add(Sighting.of(frame.image_bgr, face))):
            return self.end(now_s, present=False) if now_s > self._deadline_s else None
        self._pacing.looked(now_s)
        self._deadline_s = now_s + PATIENCE_S
        if (verdict := self._examination.verdict()) is None:
            return None
        self._conclude(verdict, now_s)
        if verdict.person_id is None:
            return self._decide(verdict.reason)
        if self._may_enter():
            return self._decide(None)
        self._deadline_s = now_s + TURN_TIMEOUT_S
        return Prompt(self._id, verdict.person_id)

    def _conclude(self, verdict: Verdict, time_s: float) -> Verdict:
        self._verdict = verdict
        if verdict.person_id is None and self.has_evidence:
            self._rules.wariness.refused(verdict, time_s)
        return verdict

    def _may_enter(self) -> bool:
        member = self.recognised_id
        return member is not None and (self._liveness is None or self._liveness.passed(member))

    def _decide(self, refusal: Reason | None) -> Decision:
        assert self._verdict is not None
        candidates = self._verdict.candidates
        admitted = None if refusal else self._verdict.person_id
        if admitted:
            self._rules.wariness.admitted(admitted)
        # A poor picture's scores would read, in the log, as a member's scores sinking.
        nearest = candidates[0] if candidates and self.has_evidence else None
        self.decision = Decision(
            self._id,
            admitted,
            refusal or self._verdict.reason,
            esm=nearest.esm if nearest else None,
            ds=nearest.ds if nearest else None,
            nearest_id=nearest.person_id if nearest else None,
            candidates=candidates,
        )
        self._liveness = None
        return self.decision
