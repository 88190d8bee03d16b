"""Finds, among many rows of bytes, those that have the largest dot product with a probe."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _shortlist, cpu
from matcher_cy.limits import require_within
from matcher_cy.search import MAX_CORRELATED

# Reading the rows is the cost. Beyond this many, two bits of each value choose which to read.
MOST_READ = 1024
_CODE_STEP = 64  # bytes in the widest vector
_QUARTERS = np.array([1, 4, 16, 64], np.uint8)

Byte = TypeVar("Byte", np.int8, np.uint8)


class Shortlist:
    """Rows of `width` values, all of about one length, each under a name. Use from one thread."""

    def __init__(self, width: int) -> None:
        require_within(1, MAX_CORRELATED, width=width)
        self._names: list[str] = []
        self._row_of: dict[str, int] = {}
        self._rows = np.zeros((16, width), np.int8)
        self._codes = np.zeros((16, -(-width // (4 * _CODE_STEP)) * _CODE_STEP), np.uint8)
        self._coded = 0  # a small gallery never needs its codes

    def __len__(self) -> int:
        return len(self._names)

    def put(self, name: str, values: NDArray[np.int8]) -> None:
        self._check(values)
        self.drop(name)
        row = len(self)
        if row == len(self._rows):
            self._rows, self._codes = _grown(self._rows), _grown(self._codes)
        self._rows[row], self._row_of[name] = values, row
        self._names.append(name)
        while len(self) > max(self._coded, MOST_READ):
            self._encode(self._coded)
            self._coded += 1

    def drop(self, name: str) -> None:
        """Leaves nothing of the row in memory."""
        if name not in self._row_of:
            return
        row, last = self._row_of.pop(name), self._names.pop()
        if last != name:
            self._rows[row] = self._rows[len(self)]
            self._names[row], self._row_of[last] = last, row
            if row < self._coded:
                self._encode(row)
        self._rows[len(self)] = self._codes[len(self)] = 0
        self._coded = min(self._coded, len(self))

    def nearest(self, probe: NDArray[np.int8], count: int) -> dict[str, int]:
        """Names with their products, best first."""
        self._check(probe)
        if len(self) <= max(count, MOST_READ):
            rows = np.arange(len(self))
        else:
            codes, padded = self._codes[: len(self)], self._padded(probe)
            rows = _best(_shortlist.estimate(codes, padded, cpu.LEVEL), max(count, MOST_READ))
        products = _shortlist.correlate(self._rows, rows, probe.astype(np.int16))
        best = _best(products, count)
        best = best[np.argsort(-products[best])]
        names = [self._names[row] for row in rows[best].tolist()]
        return dict(zip(names, products[best].tolist(), strict=True))

    def _check(self, values: NDArray[np.int8]) -> None:
        if values.shape != self._rows.shape[1:] or values.dtype != np.int8:
            raise ValueError(f"a row must be {self._rows.shape[1]} int8 values")

    def _padded(self, values: NDArray[np.int8]) -> NDArray[np.int8]:
        padded = np.zeros(4 * self._codes.shape[1], np.int8)
        padded[: len(values)] = values
        return padded

    def _encode(self, row: int) -> None:
        """Steps of one standard deviation lose the least of a normal spread."""
        values, exact = self._padded(self._rows[row]), self._rows[row].astype(np.float32)
        step = round((exact @ exact / len(exact)) ** 0.5)
        levels = (values >= step).view(np.uint8) + (values > -step) + (values >= 0)
        self._codes[row] = _QUARTERS @ levels.reshape(4, -1)


def _best(products: NDArray[np.int32], count: int) -> NDArray[np.intp]:
    """In no order."""
    if count >= len(products):
        return np.arange(len(products))
    return np.argpartition(-products, count)[:count]


def _grown(rows: NDArray[Byte]) -> NDArray[Byte]:
    """Pages of zeros take no memory until they are written."""
    larger = np.zeros((2 * len(rows), rows.shape[1]), rows.dtype)
    larger[: len(rows)] = rows
    rows.fill(0)
    return larger
