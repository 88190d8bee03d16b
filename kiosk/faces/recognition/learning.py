"""Whether a look at someone who has just entered should join their shots.

Only enrolled shots vouch for it. So whatever is learnt lies within reach of the enrolment, and
no chain of small steps can lead away from it.
"""

from dataclasses import dataclass

from gallery.templates.describing import Template
from kiosk.faces.liveness.identity import is_whole
from kiosk.faces.recognition.match import THRESHOLDS, judge, judge_opinion
from kiosk.faces.recognition.opinion import Opinion
from kiosk.faces.recognition.recogniser import Recogniser

MOST_LEARNT = 10

# Over the threshold by this much, ESM and DS+ know the look well enough. Once there is no room,
# only a look that they barely know is worth a pass of the network and a write.
_KNOWN, _KNOWN_WHEN_FULL = 0.28, 0.06
# Stricter than the network is: a shot in shadow or under a cover would resemble strangers.
_MOST_HIDDEN = 0.15
# Surcharges on the door's own bars. A PIN or card has named the person, so it needs none.
_BY_FACE, _BY_CREDENTIAL = 0.04, 0.0


@dataclass(frozen=True, eq=False)
class Lesson:
    """One look from a visit."""

    probe: Template

    def teaches(self, recogniser: Recogniser, person_id: str, *, by_credential: bool) -> bool:
        """Whether it adds to what is known of this person, and is certainly them."""
        if person_id not in recogniser.templates or self.probe.hidden > _MOST_HIDDEN:
            return False
        look = recogniser.look(self.probe, [person_id])
        others = [each for each in look.candidates if each.person_id != person_id]
        member = recogniser.templates[person_id]
        is_full = len(member.shot_ids) - member.enrolled >= MOST_LEARNT
        if look.candidates[0].score >= THRESHOLDS.admit + (_KNOWN_WHEN_FULL if is_full else _KNOWN):
            return False
        # A PIN or card skips the photo check, and a cut-out must not teach its wearer's nose.
        if by_credential and not is_whole(recogniser, self.probe, person_id):
            return False
        (vouched,) = recogniser.compare(self.probe, [person_id], learnt=False).candidates
        surcharge = _BY_CREDENTIAL if by_credential else _BY_FACE
        if recogniser.matchers.network is None:
            ranked = sorted((vouched, *others), key=lambda each: -each.score)
            return judge(tuple(ranked), surcharge, [self.probe]).person_id == person_id
        seen = recogniser.matchers.embed(self.probe).embedding
        if seen is None or not recogniser.templates.has_network:
            return False
        opinion = Opinion.of(recogniser.templates, seen, person_id)
        match = judge_opinion(opinion, (vouched, *others), surcharge)
        return match is not None and match.person_id is not None
