"""Runs face-reidentification-retail-0095, or any network of its shape, on a grey face."""

import threading

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _network, cpu
from matcher_cy.network_file import read_network


class Network:
    """From the two files of OpenVINO's format. One may be shared between threads.

    Unless it must be `exact`, most products are in fixed point where that is quicker: in bytes on a
    Pi 5 or with VNNI, and in 16 bits on other x86-64.
    """

    def __init__(self, xml: bytes, weights: bytes, *, exact: bool = False) -> None:
        self.side_px, self.dimensions, blocks = read_network(xml, weights)
        self._program = _network.Program(blocks, self.side_px, cpu.LEVEL, not exact)
        self._thread = threading.local()

    def embed(self, face: NDArray[np.uint8]) -> NDArray[np.float32]:
        """A vector of unit length, so that the dot product of two is their cosine."""
        if face.shape != (self.side_px, self.side_px) or face.dtype != np.uint8:
            raise ValueError(
                f"the network takes {self.side_px}×{self.side_px} uint8, "
                f"not {face.dtype} {face.shape}"
            )
        if not hasattr(self._thread, "scratch"):
            self._thread.scratch = cpu.aligned(self._program.scratch_size)
        vector = np.empty(self.dimensions, np.float32)
        self._program.run(np.ascontiguousarray(face), self._thread.scratch, vector)
        vector /= np.linalg.norm(vector) or 1
        return vector
