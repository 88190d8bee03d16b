from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def histograms(
    grey: NDArray[np.uint8], factor: complex, shift: complex, side: int
) -> NDArray[np.float32]: ...

class Layers:
    def __init__(self, hidden: NDArray[np.floating], output: NDArray[np.floating]) -> None: ...
    def run(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]: ...

def place(
    points: NDArray[np.complex64], factor: complex, shift: complex
) -> NDArray[np.complex64]: ...
def standardise(values: NDArray[np.float32], usual: NDArray[np.float32]) -> None: ...
def settle(
    grey: NDArray[np.uint8],
    factor: complex,
    shift: complex,
    shape: NDArray[np.complex64],
    stages: Sequence[tuple[Layers, int, complex, complex]],
) -> NDArray[np.complex64]: ...
def fit_similarity(
    upright: NDArray[np.complex64], seen: NDArray[np.complex64]
) -> tuple[complex, complex]: ...
