"""A shot on its way into the gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from gallery.packing import unpack_shot
from gallery.records import PackedShot
from gallery.templates import Template, describe

# Every further shot costs memory and time, and gives a stranger one more thing to resemble.
MAX_SHOTS = 24

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Sample:
    label: str  # what messages call it
    packed: PackedShot
    template: Template

    @classmethod
    def of(cls, label: str, packed: PackedShot) -> Self:
        """Describes the shot as stored, so that a rebuilt template equals the first one."""
        return cls(label, packed, describe(unpack_shot(packed)))


def numbered(shots: list[PackedShot]) -> list[Sample]:
    return [Sample.of(f"shot {number}", shot) for number, shot in enumerate(shots, 1)]


def spread(items: Sequence[T], most: int) -> list[T]:
    """Up to `most` of the items, from all along the sequence, starting with the first."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]
