"""Finds, among many rows of bytes, those that have the largest dot product with a probe."""

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _shortlist, cpu
from matcher_cy.limits import require_within
from matcher_cy.search import MAX_CORRELATED

# Reading the rows is the cost. Two bits of each value choose this many to read, or one in fifty.
LEAST_READ = 256
_SHARE_READ = 50
_WIDTH_STEP = 256  # values whose codes fill the widest vector


class Shortlist:
    """Rows of `width` values, all of about one length, each under a name. Use from one thread."""

    def __init__(self, width: int) -> None:
        require_within(1, MAX_CORRELATED, width=width)
        self._names: list[str] = []
        self._row_of: dict[str, int] = {}
        self._width = width
        self._rows = _zeros(16, width + -width % _WIDTH_STEP)
        self._codes = _zeros(16, self._rows.shape[1] // 4)
        self._coded = 0  # codes are made in batches, or when they are needed

    def __len__(self) -> int:
        return len(self._names)

    def put(self, name: str, values: NDArray[np.int8]) -> None:
        values = self._padded(values)
        self.drop(name)
        row = len(self)
        if row == len(self._rows):
            self._rows, self._codes = _grown(self._rows), _grown(self._codes)
        self._rows[row], self._row_of[name] = values.view(np.uint8), row
        self._names.append(name)
        if len(self) >= self._coded + LEAST_READ:
            self._catch_up()

    def drop(self, name: str) -> None:
        """Leaves nothing of the row in memory."""
        if name not in self._row_of:
            return
        row, last = self._row_of.pop(name), self._names.pop()
        if last != name:
            self._rows[row] = self._rows[len(self)]
            self._names[row], self._row_of[last] = last, row
            if row < self._coded:
                self._encode(slice(row, row + 1))
        self._rows[len(self)] = self._codes[len(self)] = 0
        self._coded = min(self._coded, len(self))

    def nearest(self, probe: NDArray[np.int8], count: int) -> dict[str, int]:
        """Names with their products, best first. In a probe, -128 counts as -127."""
        read = max(LEAST_READ, 2 * count, len(self) // _SHARE_READ)
        if len(self) > read:
            self._catch_up()
        return _shortlist.nearest(
            self._rows, self._codes, self._names, self._padded(probe), read, count, cpu.LEVEL
        )

    def _padded(self, values: NDArray[np.int8]) -> NDArray[np.int8]:
        if values.shape != (self._width,) or values.dtype != np.int8:
            raise ValueError(f"a row must be {self._width} int8 values")
        padded = np.zeros(self._rows.shape[1], np.int8)
        padded[: self._width] = values
        return padded

    def _catch_up(self) -> None:
        if self._coded < len(self):
            self._encode(slice(self._coded, len(self)))
            self._coded = len(self)

    def _encode(self, rows: slice) -> None:
        """Steps of one standard deviation lose the least of a normal spread."""
        values = self._rows[rows].view(np.int8)
        exact = values.astype(np.float32)
        deviations = np.sqrt(np.einsum("ij,ij->i", exact, exact) / self._width)
        steps = np.minimum(deviations + 0.5, 127).astype(np.int8)[:, None]
        levels = (values >= steps).view(np.uint8) + (values > -steps) + (values >= 0)
        first, second, third, last = levels.reshape(len(values), 4, -1).swapaxes(0, 1)
        self._codes[rows] = first + 4 * second + 16 * third + 64 * last
        exact.fill(0)


def _zeros(count: int, width: int) -> NDArray[np.uint8]:
    """They take no memory until they are written."""
    return cpu.aligned(count * width // 4).view(np.uint8).reshape(count, width)


def _grown(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    larger = _zeros(2 * len(rows), rows.shape[1])
    larger[: len(rows)] = rows
    rows.fill(0)
    return larger
