import numpy as np
from numpy.typing import NDArray

MAX_MERGED: int

class Spans:
    def __init__(
        self,
        vertices: NDArray[np.float32],
        joined: NDArray[np.uint8],
        strength: float,
        angle_scale: float,
        length_weight: float,
        period: float,
    ) -> None: ...

def compare(
    probe: Spans,
    model: Spans,
    field: NDArray[np.float32] | None,
    origin_x: float,
    origin_y: float,
    step: float,
    steps: NDArray[np.int32] | None,
) -> tuple[float, int]: ...
def are_moderate(values: NDArray[np.float32]) -> bool: ...
