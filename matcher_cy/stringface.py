"""The Stringface: a face as strings of straight lines that follow its edges."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matcher_cy import _chains
from matcher_cy.limits import are_moderate, require_grey, require_within

MAX_VERTICES = 2**16  # one for each pixel of the largest face


@dataclass(frozen=True)
class EdgeParams:
    """How edges are found and fitted. Thresholds are in grey levels a pixel or, where
    `contrast_window_px` is not 0, in multiples of the mean gradient within that window."""

    blur_px: float
    low_threshold: float
    high_threshold: float
    contrast_window_px: int
    contrast_floor: float
    shortest_chain_px: int
    tolerance_px: float
    longest_primitive_px: float

    def __post_init__(self) -> None:
        require_within(0.1, 20, blur_px=self.blur_px, tolerance_px=self.tolerance_px)
        require_within(0, 100, low=self.low_threshold, high=self.high_threshold)
        require_within(0, 256, window=self.contrast_window_px, floor=self.contrast_floor)
        require_within(2, 1e6, shortest=self.shortest_chain_px, longest=self.longest_primitive_px)


@dataclass(frozen=True, eq=False)
class Stringface:
    """Polygons laid end to end, with the bright side on their right.

    Primitive i runs from `vertices[i - 1]` to `vertices[i]`. Where `joined[i]` is false a new
    string starts, and i is the paper's null primitive.
    """

    vertices: NDArray[np.float32]
    joined: NDArray[np.bool_]

    def __post_init__(self) -> None:
        if self.joined.ndim != 1 or self.vertices.shape != (len(self.joined), 2):
            raise ValueError("a Stringface needs N×2 vertices and N joined flags")
        if self.vertices.dtype != np.float32 or self.joined.dtype != np.bool_:
            raise ValueError("a Stringface needs float32 vertices and boolean flags")
        if len(self.joined) > MAX_VERTICES:
            raise ValueError(f"a Stringface may have {MAX_VERTICES} vertices at most")
        if len(self.joined) and (self.joined[0] or not are_moderate(self.vertices)):
            raise ValueError("a Stringface must start with a null and have finite vertices")

    @classmethod
    def from_strings(cls, strings: Iterable[ArrayLike]) -> "Stringface":
        """Builds one from polygons, each a sequence of (x, y)."""
        polygons = [np.asarray(string, np.float32) for string in strings]
        if not all(polygon.ndim == 2 and len(polygon) > 1 for polygon in polygons):
            raise ValueError("a string needs two or more vertices")
        joined = [index > 0 for polygon in polygons for index in range(len(polygon))]
        vertices = np.concatenate([np.empty((0, 2), np.float32), *polygons])
        return cls(vertices, np.array(joined, np.bool_))

    @property
    def strings(self) -> list[NDArray[np.float32]]:
        return np.split(self.vertices, np.flatnonzero(~self.joined))[1:]

    @property
    def primitive_count(self) -> int:
        return int(np.count_nonzero(self.joined))


def build_stringface(face: NDArray[np.uint8], params: EdgeParams) -> Stringface:
    """Traces an aligned grey face; the papers' is 160×160 with the eyes 80 px apart."""
    require_grey(face)
    return Stringface(*_chains.trace(np.ascontiguousarray(face), params))
