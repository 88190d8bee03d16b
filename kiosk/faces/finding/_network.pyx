"""Gradient histograms of a small square, and the layers that read them."""

import numpy as np

from libc.math cimport sqrtf
from libc.string cimport memset

from matcher_cy._simd cimport vector_loop

cdef enum:
    CELL = 4
    BINS = 8
    MAX_SIDE = 64
    MAX_CELLS = MAX_SIDE // CELL - 1

# A gradient splits exactly between the two nearest of eight compass directions. The share of each
# is the lesser of two projections, (a, b) and (c, d), so no angle is computed.
cdef float[BINS][4] PROJECTIONS = [
    [1, -1, 1, 1], [-1, -1, -1, 1], [-1, 1, 1, 1], [-1, -1, 1, -1],
    [1.414, 0, 0, 1.414], [1.414, 0, 0, -1.414], [-1.414, 0, 0, 1.414], [-1.414, 0, 0, -1.414],
]
cdef float[2 * CELL] TENT = [1, 3, 5, 7, 7, 5, 3, 1]
# The gradient summed over a cell by noise of a grey level: flatter cells are not amplified.
cdef float FLAT = 1024


cdef vector_loop _pool_rows(
    const unsigned char* square, Py_ssize_t side, Py_ssize_t top, float* pooled
) noexcept nogil:
    """Each direction's share in each column, over the rows of one cell."""
    cdef float[MAX_SIDE] gx, gy
    cdef const unsigned char *row
    cdef const unsigned char *above
    cdef const unsigned char *below
    cdef float a, b, c, d, weight, first, second, share
    cdef Py_ssize_t x, y, k
    memset(pooled, 0, BINS * MAX_SIDE * sizeof(float))
    gx[0] = gx[side - 1] = 0
    for y in range(top, top + 2 * CELL):
        row = square + y * side
        above, below = square + max(y - 1, 0) * side, square + min(y + 1, side - 1) * side
        weight = TENT[y - top]
        for x in range(1, side - 1):
            gx[x] = <int>row[x + 1] - <int>row[x - 1]
        for x in range(side):
            gy[x] = <int>below[x] - <int>above[x]
        for k in range(BINS):
            a, b = weight * PROJECTIONS[k][0], weight * PROJECTIONS[k][1]
            c, d = weight * PROJECTIONS[k][2], weight * PROJECTIONS[k][3]
            for x in range(side):
                first, second = a * gx[x] + b * gy[x], c * gx[x] + d * gy[x]
                share = first if first < second else second
                pooled[k * MAX_SIDE + x] += share if share > 0 else <float>0


cdef vector_loop _take_roots(float* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = sqrtf(values[i])


cdef void _normalise(float* cells, Py_ssize_t n) noexcept nogil:
    """Divides each cell by the contrast round it, so that light and shade read alike."""
    cdef float[MAX_CELLS][MAX_CELLS] energy
    cdef float total
    cdef Py_ssize_t row, col, r, c, k
    for row in range(n):
        for col in range(n):
            total = 0
            for k in range(BINS):
                total += cells[(row * n + col) * BINS + k]
            energy[row][col] = total
    for row in range(n):
        for col in range(n):
            total = 0
            for r in range(row - 1, row + 2):
                for c in range(col - 1, col + 2):
                    total += energy[min(max(r, 0), n - 1)][min(max(c, 0), n - 1)]
            total = 1 / (total / 9 + FLAT)
            for k in range(BINS):
                cells[(row * n + col) * BINS + k] *= total
    _take_roots(cells, n * n * BINS)


def histograms(const unsigned char[:, ::1] square):
    """Eight directions for each overlapping cell of a square whose side is a multiple of four."""
    cdef Py_ssize_t side = square.shape[0], n = side // CELL - 1, row, col, k, x
    if square.shape[1] != side or side % CELL or not 2 * CELL <= side <= MAX_SIDE:
        raise ValueError(f"cannot read a square of {side}×{square.shape[1]} pixels")
    result = np.empty(n * n * BINS, dtype=np.float32)
    cdef float[::1] cells = result
    cdef float[BINS * MAX_SIDE] pooled
    cdef float total
    with nogil:
        for row in range(n):
            _pool_rows(&square[0, 0], side, row * CELL, pooled)
            for col in range(n):
                for k in range(BINS):
                    total = 0
                    for x in range(2 * CELL):
                        total += TENT[x] * pooled[k * MAX_SIDE + col * CELL + x]
                    cells[(row * n + col) * BINS + k] = total
        _normalise(&cells[0], n)
    return result


cdef vector_loop _accumulate(
    const float* inputs, Py_ssize_t count, const float* weights, Py_ssize_t width, float* sums
) noexcept nogil:
    cdef const float* w
    cdef float a, b, c, d
    cdef Py_ssize_t i, j
    for i in range(0, count, 4):
        w = weights + i * width
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        for j in range(width):
            sums[j] += (a * w[j] + b * w[width + j]) + (c * w[2 * width + j] + d * w[3 * width + j])


def layer(const float[::1] inputs, const float[:, ::1] weights):
    """`inputs @ weights[:-1] + weights[-1]`. BLAS would wake its threads for so small a product."""
    cdef Py_ssize_t count = inputs.shape[0], width = weights.shape[1]
    if weights.shape[0] != count + 1 or count % 4 or count == 0 or width == 0:
        raise ValueError(f"{count} inputs do not suit {weights.shape[0]}×{width} weights")
    result = np.empty(width, dtype=np.float32)
    cdef float[::1] sums = result
    sums[:] = weights[count]
    with nogil:
        _accumulate(&inputs[0], count, &weights[0, 0], width, &sums[0])
    return result
