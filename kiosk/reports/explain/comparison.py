"""Where two faces agree: the strings that ESM paired, and DS+'s votes around them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gallery.templates.describing import FACE_LEFT, FACE_TOP, SITES_PX
from gallery.templates.shot import Shot
from kiosk.faces.recognition.recogniser import Candidate
from matcher_cy.esm import Ensemble
from matcher_cy.params import TUNED_STRINGS, TUNED_VOTES
from matcher_cy.stringface import Stringface

Line = NDArray[np.float32]  # vertices as (x, y) in a shot

# What a block earns by being no more like the person than like the background faces.
CHANCE_VOTE = 1 / (1 + math.exp(TUNED_VOTES.head_start / TUNED_VOTES.softness))
_CONVINCING_VOTE = 1.6 * CHANCE_VOTE
_FACE_ORIGIN = np.array([FACE_LEFT, FACE_TOP], np.float32)

# As (left, top, right, bottom) in a shot. Left and right are the picture's.
_PARTS = {
    "forehead": (40, 30, 184, 70),
    "eye on the left": (40, 70, 104, 110),
    "eye on the right": (120, 70, 184, 110),
    "nose": (84, 110, 144, 150),
    "mouth": (64, 150, 164, 190),
    "chin": (64, 190, 164, 210),
}


@dataclass(frozen=True, eq=False)
class Traced:
    shot: Shot
    stringface: Stringface

    @property
    def strings(self) -> list[Line]:
        return [string + _FACE_ORIGIN for string in self.stringface.strings]

    def piece(self, vertices: slice) -> Line:
        return self.stringface.vertices[vertices] + _FACE_ORIGIN


@dataclass(frozen=True, eq=False)
class Pair:
    """A matched piece of string. ESM also pairs by chance, such as a scarf's fold with a lip, so
    `support` says how far DS+ agrees there: 0 at chance and below, up to 1."""

    seen: Line
    enrolled: Line
    support: float


def pair_strings(seen: Traced, enrolled: Traced, candidate: Candidate) -> list[Pair]:
    """The pairs behind the candidate's ESM score, best first."""
    probe, model = (Ensemble(face.stringface, TUNED_STRINGS.esm) for face in (seen, enrolled))
    lines = [
        (seen.piece(segment.probe), enrolled.piece(segment.model))
        for segment in probe.segments(model, candidate.displacement)
    ]
    return [Pair(ours, theirs, _support(theirs, candidate)) for ours, theirs in lines]


def _support(line: Line, candidate: Candidate) -> float:
    cells = (line - SITES_PX[0, 0]) / np.float32(candidate.displacement.step_px)
    x, y = cells.T[:, None].copy()
    votes = cv2.remap(candidate.votes, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return float(np.interp(votes.mean(), (CHANCE_VOTE, _CONVINCING_VOTE), (0, 1)))


def unlike_parts(candidate: Candidate) -> list[str]:
    """The parts of the face whose votes are no better than chance."""
    parts = [
        name for name, box in _PARTS.items() if candidate.votes[_within(box)].mean() <= CHANCE_VOTE
    ]
    return ["the whole face"] if len(parts) == len(_PARTS) else parts


def _within(box: tuple[int, int, int, int]) -> NDArray[np.bool_]:
    return np.asarray(((box[:2] <= SITES_PX) & (box[2:] > SITES_PX)).all(axis=2))
