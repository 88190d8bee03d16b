"""Picks varied shots from the many that a camera offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gallery.shot import Shot
from kiosk.vision.quality import INNER_FACE

# The turn that the photo check asks for at the door.
_USEFUL_TURN_DEGREES = 18


@dataclass(frozen=True, eq=False)
class Take:
    shot: Shot
    yaw_degrees: float

    @cached_property
    def looks(self) -> NDArray[np.float64]:
        """A coarse picture of unit length, in which pose and expression outweigh noise."""
        small = cv2.resize(self.shot.crop[INNER_FACE], (16, 16), interpolation=cv2.INTER_AREA)
        centred = small.ravel() - np.mean(np.asarray(small, np.float64))
        return np.asarray(centred / (np.linalg.norm(centred) + 1), np.float64)


def most_varied(takes: Sequence[Take], count: int) -> list[Take]:
    """The first take, a turn to each side, the last, then those least like any chosen."""
    chosen, rest = [takes[0], takes[-1]], list(takes[1:-1])
    for turn in (-_USEFUL_TURN_DEGREES, _USEFUL_TURN_DEGREES):
        errors = [abs(take.yaw_degrees - takes[0].yaw_degrees - turn) for take in rest]
        chosen.append(rest.pop(int(np.argmin(errors))))
    while len(chosen) < count:
        likeness = [max(take.looks @ other.looks for other in chosen) for take in rest]
        chosen.append(rest.pop(int(np.argmin(likeness))))
    return sorted(chosen, key=takes.index)
