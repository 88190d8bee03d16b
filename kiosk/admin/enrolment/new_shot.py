"""A shot on its way into the gallery."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from gallery.store.records import PackedShot
from gallery.templates.describing import Matchers, Template
from gallery.templates.members import Member
from gallery.templates.shot import unpack_shot
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.quality import INNER_FACE, yaw_degrees

# Every further shot costs memory and time, and gives a stranger one more thing to resemble.
MAX_SHOTS = 24
# The offset keeps the noise in deep shadow from counting.
_LOG_LEVELS = np.log(np.arange(256) + 8)
_LEFT_LESS_RIGHT = np.tile(np.repeat([1, -1], 16), 32) / (16 * 32)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class NewShot:
    label: str  # what messages call it
    packed: PackedShot
    template: Template
    yaw_degrees: float
    sidelight: float  # how much brighter one half of the face is, in logarithms
    matchers: Matchers  # that described it

    @classmethod
    def of(cls, label: str, packed: PackedShot, matchers: Matchers | None = None) -> Self:
        """Describes the shot as stored, so that a rebuilt template equals the first one."""
        shot = unpack_shot(packed)
        levels = _LOG_LEVELS.take(shot.crop[INNER_FACE][::4, ::4])
        sidelight = float(levels.ravel() @ _LEFT_LESS_RIGHT)
        matchers = matchers or Matchers()
        template, yaw = matchers.embed(shot), yaw_degrees(Face(shot.landmarks))
        return cls(label, packed, template, yaw, sidelight, matchers)

    @property
    def template_bytes(self) -> bytes:
        return self.template.to_bytes()

    @property
    def covered_share(self) -> float:
        """How much of the face the template leaves out."""
        return float(self.template.covered.mean())


def as_member(samples: Iterable[NewShot]) -> Member:
    return Member([sample.template_bytes for sample in samples])


def numbered(shots: list[PackedShot]) -> list[NewShot]:
    return [NewShot.of(f"shot {number}", shot) for number, shot in enumerate(shots, 1)]


def spread(items: Sequence[T], most: int) -> list[T]:
    """Up to `most` of the items, from all along the sequence, starting with the first."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]
