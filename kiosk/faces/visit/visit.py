"""One face at the door, from its first frame to the end of its visit."""

from dataclasses import dataclass, field

from kiosk.core.reasons import Reason
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.quality import yaw_degrees
from kiosk.faces.liveness.check import TURN_TIMEOUT_S, LivenessCheck
from kiosk.faces.liveness.cue import Caller, Challenge, Stage
from kiosk.faces.liveness.swing import Bearing
from kiosk.faces.recognition.evidence import Match, NearMisses
from kiosk.faces.recognition.learning import Lesson
from kiosk.faces.recognition.match import Way
from kiosk.faces.recognition.recogniser import Candidate, Recogniser
from kiosk.faces.visit.examination import CheckedShot, Examination
from kiosk.faces.visit.fixtures import Stillness
from kiosk.faces.visit.pacing import Pacing
from kiosk.hardware.cameras.camera import Frame


@dataclass(frozen=True)
class Prompt:
    """A member has been recognised and should now turn their head."""

    visit_id: int
    person_id: str
    cued: bool = False
    so_far: "VisitEnd | None" = field(default=None, compare=False)  # should a PIN end it here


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
    network: float | None = None
    way: Way | None = None
    lesson: Lesson | None = None
    left: bool = False  # they had gone by then
    fixed: bool = False  # it never moved, like a picture on the wall


Notice = Prompt | VisitEnd


# How long someone may stand with no usable frame before being told why.
PATIENCE_S = 3.0
# The depth of a cued turn is measured from a frame or two before it seemed to begin.
_RUN_UP_S = 0.15


@dataclass(frozen=True)
class Rules:
    """What every visit at one door shares."""

    recogniser: Recogniser
    near_misses: NearMisses
    liveness: bool
    caller: Caller | None  # without one, a turn counts whenever it comes


class Visit:
    def __init__(self, visit_id: int, rules: Rules, face: Face, time_s: float) -> None:
        self.decision: VisitEnd | None = None
        self.challenge: Challenge | None = None
        self.stillness = Stillness(face, time_s)
        self.prompted = False
        self.is_retry = False  # of a face that has had its refusal
        self.took_over = False  # from another track of the same member
        self._id = visit_id
        self._rules = rules
        self._examination = Examination(rules.recogniser, rules.near_misses)
        self._pacing = Pacing()
        self._bearing = Bearing()
        self._liveness = (
            LivenessCheck(rules.recogniser, following=rules.caller is None)
            if rules.liveness
            else None
        )
        self._match: Match | None = None
        self._deadline_s = time_s + PATIENCE_S

    @property
    def has_evidence(self) -> bool:
        return self._examination.has_evidence

    @property
    def lesson(self) -> Lesson | None:
        return self._examination.look_to_learn()

    @property
    def recognised_id(self) -> str | None:
        """Whom the face matched, whether or not they were let in."""
        return self._match.person_id if self._match else None

    def step(self, frame: Frame, face: Face) -> Notice | None:
        """Call with each frame that shows the face, after the decision too."""
        now_s = frame.time_s
        if self._rules.liveness:
            self.stillness.add(face, now_s)
            self._bearing.add(yaw_degrees(face), now_s)
        if self.decision:
            return None
        if self._liveness:
            self._liveness.add(frame.image_bgr, face, now_s)
        if self._match is None:
            return self._examine(frame, face)
        if not self.prompted:
            return self._prompt(now_s)
        if self.challenge:
            self._follow_cue(self.challenge, now_s)
        if self._may_enter():
            return self._decide(None)
        over = self.challenge.stage is Stage.OVER if self.challenge else now_s > self._deadline_s
        return self._decide(self._failure()) if over else None

    def end(self, time_s: float, *, present: bool) -> VisitEnd:
        """Decides on what there is. The door never opens for a face that is no longer `present`."""
        match = self._match or self._conclude(self._examination.final_match(), time_s)
        if match.person_id is None:
            return self._decide(match.reason, left=not present)
        if present and self._may_enter():
            return self._decide(None)
        if self._liveness and (present or self.prompted):
            return self._decide(self._failure(), left=not present)
        return self._decide(Reason.LEFT_EARLY, left=True)

    def wants_retry(self) -> bool:
        """A member who failed the photo check asks for another try by turning their head.

        With no cue that turn would itself be the try, so they must step away and come back.
        """
        refused = self.decision is not None and self.decision.person_id is None and self.prompted
        return bool(refused and self._rules.caller and self._bearing.swing())

    def retry(self, visit_id: int, face: Face, time_s: float) -> "Visit":
        """The face has been in view throughout, and the photo check matches it afresh."""
        visit = Visit(visit_id, self._rules, face, time_s)
        visit._examination, visit._match, visit.is_retry = self._examination, self._match, True
        return visit

    def _examine(self, frame: Frame, face: Face) -> Notice | None:
        now_s = frame.time_s
        wanted = self._pacing.wants(face, now_s)
        if wanted and self._examination.add(CheckedShot.of(frame.image_bgr, face)):
            self._pacing.looked(now_s)
            self._deadline_s = now_s + PATIENCE_S
            match = self._examination.match()
        elif now_s > self._deadline_s:
            match = self._examination.final_match()
            if match.person_id:
                self._conclude(match, now_s)
                return self._decide(Reason.LEFT_EARLY)
        else:
            match = None
        if match is None:
            return None
        self._conclude(match, now_s)
        if match.person_id is None:
            return self._decide(match.reason)
        return self._decide(None) if self._may_enter() else self._prompt(now_s)

    def _prompt(self, now_s: float) -> Prompt:
        member, caller = self.recognised_id, self._rules.caller
        assert member is not None
        self.prompted, self._deadline_s = True, now_s + TURN_TIMEOUT_S
        if caller:
            self.challenge = Challenge(caller, self._bearing, self._id, member, now_s)
        return Prompt(
            self._id, member, caller is not None, self._summary(Reason.NO_TURN, left=False)
        )

    def _follow_cue(self, challenge: Challenge, now_s: float) -> None:
        assert self._liveness is not None
        challenge.step(now_s)
        if challenge.stage is not Stage.TURNING:
            self._liveness.following = False
        elif challenge.answer and not self._liveness.following:
            self._liveness.follow_from(challenge.answer.began_s - _RUN_UP_S)

    def _failure(self) -> Reason:
        assert self._liveness is not None
        refusal = self._liveness.refusal
        missed = self.challenge is not None and self.challenge.missed
        return Reason.WRONG_TURN if missed and refusal is Reason.NO_TURN else refusal

    def _conclude(self, match: Match, time_s: float) -> Match:
        self._match = match
        if match.person_id is None and self.has_evidence:
            self._rules.near_misses.refused(match, time_s)
        return match

    def _may_enter(self) -> bool:
        member = self.recognised_id
        if member is None or self._liveness is None:
            return member is not None
        return self._liveness.following and self._liveness.passed(member)

    def _decide(self, refusal: Reason | None, *, left: bool = False) -> VisitEnd:
        self.decision = self._summary(refusal, left=left)
        if self.decision.person_id:
            self._rules.near_misses.admitted(self.decision.person_id)
        self._liveness = self.challenge = None
        self._bearing.rest()
        return self.decision

    def _summary(self, refusal: Reason | None, *, left: bool) -> VisitEnd:
        assert self._match is not None
        candidates = self._match.candidates
        # A poor picture's scores would read, in the log, as a member's scores sinking.
        nearest = candidates[0] if candidates and self.has_evidence else None
        return VisitEnd(
            self._id,
            None if refusal else self._match.person_id,
            refusal or self._match.reason,
            esm=nearest.esm if nearest else None,
            ds=nearest.ds if nearest else None,
            nearest_id=nearest.person_id if nearest else None,
            candidates=candidates,
            network=nearest.network if nearest else None,
            way=self._match.way,
            lesson=self.lesson,
            left=left,
            fixed=self.stillness.is_fixed,
        )
