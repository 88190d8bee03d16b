"""The network's template of a face, and how far the picture lets it be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gallery.templates.shot import Shot

DIMENSIONS = 256
EMBEDDING_BYTES = DIMENSIONS + 1
# The length of a vector in int8. No value of a unit vector comes near a third.
LENGTH = 380

# Two strangers look alike to the network when the same part of each is hidden. It has no say past
# these shares: of one face, and of two together.
_MOST_HIDDEN, _MOST_HIDDEN_IN_ALL = 0.35, 0.44

# Puts a shot's landmarks where the network was trained to find them.
_TO_INPUT = np.array([[0.576, 0, -0.7], [0, 0.576, 10.4]])
_INPUT_SIZE, _INPUT_BLUR_PX = (128, 128), 0.7


class Embedding(NamedTuple):
    vector: NDArray[np.float32]  # of unit length
    hidden: float  # the share of the face that is covered, in deep shadow or cut off

    @property
    def reliable(self) -> bool:
        """Even against a face that is as hidden as this one."""
        return self.is_comparable(self)

    def is_comparable(self, other: "Embedding") -> bool:
        shares = self.hidden, other.hidden
        return max(shares) <= _MOST_HIDDEN and sum(shares) <= _MOST_HIDDEN_IN_ALL

    @property
    def quantised(self) -> NDArray[np.int8]:
        return np.asarray(np.rint(self.vector * LENGTH).clip(-127, 127), np.int8)

    def likeness(self, other: "Embedding") -> float:
        return float(self.vector @ other.vector)

    def to_bytes(self) -> bytes:
        return self.quantised.tobytes() + bytes([round(255 * min(self.hidden, 1))])

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Embedding":
        vector = np.frombuffer(packed, np.int8, DIMENSIONS).astype(np.float32)
        return cls(np.asarray(vector / LENGTH, np.float32), packed[-1] / 255)

    @classmethod
    def mean(cls, embeddings: Sequence["Embedding"]) -> "Embedding":
        """Of one person's pictures: the reliable ones, if there are any."""
        chosen = [each for each in embeddings if each.reliable] or embeddings
        total = np.sum([each.vector for each in chosen], axis=0)
        hidden = sum(each.hidden for each in chosen) / len(chosen)
        return cls(total / np.float32(np.linalg.norm(total) or 1), hidden)


def network_input(shot: Shot) -> NDArray[np.uint8]:
    smooth = cv2.GaussianBlur(shot.crop, (5, 5), _INPUT_BLUR_PX)
    face = cv2.warpAffine(smooth, _TO_INPUT, _INPUT_SIZE, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(face, np.uint8)
