"""Whether the face that turned is the member's, part by part.

Both matchers forgive a covered part, so a print with a hole in it is recognised, and the wearer's
own nose shows depth. A real face matches about equally well all over, however good the light is.
"""

from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gallery.templates.describing import SITES_PX, Template
from kiosk.core.reasons import Reason
from kiosk.faces.liveness.trail import Turn
from kiosk.faces.recognition.evidence import still_matches
from kiosk.faces.recognition.match import THRESHOLDS
from kiosk.faces.recognition.recogniser import Recogniser

# The visit has met the full threshold on several frames; this one need only come near it.
_SHARE_OF_THRESHOLD = 0.85
# Among many shots, some block would match any nose.
_SHOTS_CONSULTED = 6
_LEAST_ENROLLED = 0.5

# Shares of the votes that other parts won. A member's nose gets about 1.05, another's about 0.5.
_NOSE_SHARE = 0.86
_NOSE_SHARE_IN_A_FLAT_FACE = 1.0
_SIDE_SHARE = 0.55
# A mouth or a fringe changes by itself, so the weakest part is judged together with the nose.
_WEAKEST_SHARE = 0.6


class PartVotes(NamedTuple):
    """The mean DS+ vote for the member in each part of the face."""

    nose: float
    left: float
    right: float
    upper: float
    lower: float

    def all_match(self, nose_share: float) -> bool:
        nose, *others = self
        return (
            nose >= nose_share * fmean(others)
            and min(self.left, self.right) >= _SIDE_SHARE * max(self.left, self.right)
            and fmean([nose, min(others)]) >= _WEAKEST_SHARE * max(others)
        )


def _region(x: float, y: float, width: float, height: float) -> NDArray[np.float64]:
    weights = np.exp(-0.5 * np.square((SITES_PX - (x, y)) / (width, height)).sum(axis=2))
    return np.asarray(weights.ravel() / weights.sum())


# Centres and spreads in shot pixels, in the order of `Parts`.
_REGIONS = np.array(
    [
        _region(112, 122, 12, 18),
        _region(76, 115, 16, 45),
        _region(148, 115, 16, 45),
        _region(112, 72, 40, 16),
        _region(112, 172, 32, 16),
    ]
)


def parts_of(recogniser: Recogniser, probe: Template, person_id: str) -> PartVotes | None:
    """Each block may match a different shot: a smile in one, the light of another.

    A part that was never enrolled counts as average. None if that part is the nose.
    """
    member = recogniser.templates[person_id]
    ballot = recogniser.matchers.blocks.vote(probe.windows, member.anchors)
    nearest_shots = np.argsort(-ballot.shares)[:_SHOTS_CONSULTED]
    # Enrolment blanks what it finds covered, such as a chin under a full beard.
    regions = _REGIONS * member.anchors[nearest_shots].any(axis=(0, 2))
    enrolled = regions.sum(axis=1)
    known = enrolled >= _LEAST_ENROLLED
    if not known[0]:
        return None
    votes = regions[known] @ ballot.votes[:, nearest_shots].max(axis=1) / enrolled[known]
    parts = np.full(len(regions), votes.mean())
    parts[known] = votes
    return PartVotes(*parts.tolist())


def mismatch(recogniser: Recogniser, turn: Turn, person_id: str) -> Reason | None:
    """Why the turn does not count for this member, if it does not."""
    if person_id not in recogniser.templates:
        return Reason.FACE_CHANGED
    facing, away = sorted((turn.start, turn.end), key=lambda frame: abs(frame.yaw_deg))
    probe = recogniser.matchers.describe(facing.shot)
    if (
        recogniser.compare(probe, [person_id]).candidates[0].score
        < _SHARE_OF_THRESHOLD * THRESHOLDS.admit
    ):
        return Reason.FACE_CHANGED
    if not still_matches(recogniser.compare(away.shot, [person_id]), person_id):
        return Reason.FACE_CHANGED
    nose_share = _NOSE_SHARE_IN_A_FLAT_FACE if turn.depth.is_flat_round_the_nose else _NOSE_SHARE
    parts = parts_of(recogniser, probe, person_id)
    if parts is None or not parts.all_match(nose_share):
        return Reason.PART_MISMATCH
    return None
