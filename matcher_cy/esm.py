"""Ensemble String Matching (Chen and Gao): how alike two Stringfaces are, from 0 to 1."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _esm
from matcher_cy.limits import are_moderate, require_within
from matcher_cy.stringface import Stringface

# Without a limit, a straight string's merges would grow with the square of its length.
MAX_MERGED = _esm.MAX_MERGED


@dataclass(frozen=True)
class EsmParams:
    """`strength` is the paper's λ, and an angle of Δ degrees costs Δ² / `angle_scale`.

    With `polarity`, a line matches only lines with their bright side the same way round.
    """

    strength: float
    angle_scale: float
    length_weight: float
    polarity: bool

    def __post_init__(self) -> None:
        require_within(1e-3, 1e6, strength=self.strength, angle_scale=self.angle_scale)
        require_within(0, 1e6, length_weight=self.length_weight)


@dataclass(frozen=True, eq=False)
class Displacement:
    """Where the model's points lie in the probe: (dx, dy) at the nodes of a square grid."""

    offsets: NDArray[np.float32]
    origin_xy: tuple[float, float]
    step_px: float

    def __post_init__(self) -> None:
        shape = self.offsets.shape
        if len(shape) != 3 or min(shape) < 2 or shape[2] != 2:
            raise ValueError(f"a displacement needs rows×columns×2 offsets, not {shape}")
        x, y = self.origin_xy
        require_within(-1e6, 1e6, x=x, y=y)
        if not are_moderate(self.offsets):
            raise ValueError("offsets must be from -1e+06 to 1e+06")
        require_within(1e-3, 1e6, step_px=self.step_px)


@dataclass(frozen=True)
class Segment:
    """A matched piece of string, as slices of each Stringface's vertices."""

    probe: slice
    model: slice
    changes: int


class Ensemble:
    """A Stringface with its merges worked out and indexed, ready for any number of comparisons."""

    def __init__(self, stringface: Stringface, params: EsmParams) -> None:
        self.stringface = stringface
        self.params = params
        self._spans = _esm.Spans(
            np.ascontiguousarray(stringface.vertices),
            np.ascontiguousarray(stringface.joined).view(np.uint8),
            params.strength,
            params.angle_scale,
            params.length_weight,
            360 if params.polarity else 180,
        )

    def similarity(self, model: "Ensemble", displacement: Displacement | None = None) -> float:
        """Equation 12, with this as the probe."""
        return self._compare(model, displacement, None)[0]

    def segments(
        self, model: "Ensemble", displacement: Displacement | None = None
    ) -> list[Segment]:
        """The matched segments, best first."""
        steps = np.empty((len(self.stringface.joined) + 1, 5), np.int32)
        changes = self._compare(model, displacement, steps)[1]
        traced_back = groupby(steps[:changes].tolist(), key=lambda step: step[0])
        chains = [list(chain) for _, chain in traced_back]
        return [
            Segment(slice(c[-1][1], c[0][2] + 1), slice(c[-1][3], c[0][4] + 1), len(c))
            for c in chains
        ]

    def _compare(
        self, model: "Ensemble", displacement: Displacement | None, steps: NDArray[np.int32] | None
    ) -> tuple[float, int]:
        if model.params is not self.params and model.params != self.params:
            raise ValueError("both Stringfaces must be prepared with the same parameters")
        if displacement is None:
            return _esm.compare(self._spans, model._spans, None, 0, 0, 0, steps)
        offsets = np.ascontiguousarray(displacement.offsets, np.float32)
        x, y = displacement.origin_xy
        return _esm.compare(self._spans, model._spans, offsets, x, y, displacement.step_px, steps)
