"""The refiner's stages: each a small square, its gradient histograms, and two layers."""

import numpy as np

cimport cython
from libc.math cimport sqrtf
from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memcpy, memset

from matcher_cy._simd cimport vector_loop
from matcher_cy._warp cimport Picture, sample_square

from matcher_cy.warp import as_source

cdef enum:
    CELL = 4
    BINS = 8
    MAX_SIDE = 64
    MAX_CELLS = MAX_SIDE // CELL - 1
    MAX_WIDTH = 128
    POINTS = 5

cdef int16_t[2 * CELL] TENT = [1, 3, 5, 7, 7, 5, 3, 1]
# A diagonal share is measured along an axis, and so is this much too short.
cdef float[BINS] LENGTHS = [1, 1, 1, 1, 1.414, 1.414, 1.414, 1.414]
# The gradient summed over a cell by noise of a grey level: flatter cells are not amplified.
cdef float FLAT = 1024


cdef inline int16_t share(int16_t first, int16_t second) noexcept nogil:
    return max(min(first, second), <int16_t>0)


cdef inline void split_row(const uint8_t* square, Py_ssize_t side, Py_ssize_t y,
                           int16_t[BINS][MAX_SIDE] shares) noexcept nogil:
    """A gradient splits exactly between the two nearest of eight compass directions. The share of
    each is the lesser of two projections, so no angle is computed."""
    cdef const uint8_t* row = square + y * side
    cdef const uint8_t* above = square + max(y - 1, 0) * side
    cdef const uint8_t* below = square + min(y + 1, side - 1) * side
    cdef int16_t[MAX_SIDE] across, down
    cdef int16_t gx, gy
    cdef Py_ssize_t x
    for x in range(MAX_SIDE):
        across[x], down[x] = row[x + 1] - row[x - 1], below[x] - above[x]
    across[0] = across[side - 1] = 0
    for x in range(MAX_SIDE):
        gx, gy = across[x], down[x]
        shares[0][x], shares[1][x] = share(gx - gy, gx + gy), share(-gx - gy, gy - gx)
        shares[2][x], shares[3][x] = share(gy - gx, gx + gy), share(-gx - gy, gx - gy)
        shares[4][x], shares[5][x] = share(gx, gy), share(gx, -gy)
        shares[6][x], shares[7][x] = share(-gx, gy), share(-gx, -gy)


cdef inline void pool(const uint8_t* square, Py_ssize_t side, float* cells) noexcept nogil:
    """Cells are two strips tall and two wide, and weigh their pixels by TENT."""
    cdef int16_t[2 * CELL][BINS][MAX_SIDE] shares  # of the last rows
    cdef int16_t[BINS * MAX_SIDE] columns
    cdef int16_t[MAX_SIDE][BINS] turned
    cdef int32_t[BINS] totals
    cdef Py_ssize_t n = side // CELL - 1, row, col, at, x, k
    for at in range(CELL):
        split_row(square, side, at, shares[at])
    for row in range(n):
        for at in range(CELL):
            split_row(square, side, (row + 1) * CELL + at, shares[((row + 1) & 1) * CELL + at])
        memset(columns, 0, sizeof(columns))
        for at in range(2 * CELL):
            k = (row * CELL + at) & (2 * CELL - 1)
            for x in range(BINS * MAX_SIDE):
                columns[x] += TENT[at] * (<int16_t*>shares[k])[x]
        for x in range(MAX_SIDE):
            for k in range(BINS):
                turned[x][k] = columns[k * MAX_SIDE + x]
        for col in range(n):
            memset(totals, 0, sizeof(totals))
            for x in range(2 * CELL):
                for k in range(BINS):
                    totals[k] += TENT[x] * turned[col * CELL + x][k]
            for k in range(BINS):
                cells[(row * n + col) * BINS + k] = totals[k] * LENGTHS[k]


cdef inline void normalise(float* cells, Py_ssize_t n) noexcept nogil:
    """Divides each cell by the contrast round it, so that light and shade read alike."""
    cdef float[MAX_CELLS + 2] own
    cdef float[MAX_CELLS + 2][MAX_CELLS] threes
    cdef float total
    cdef Py_ssize_t row, col, k
    for row in range(n):
        for col in range(n):
            total = 0
            for k in range(BINS):
                total += cells[(row * n + col) * BINS + k]
            own[col + 1] = total
        own[0], own[n + 1] = own[1], own[n]
        for col in range(n):
            threes[row + 1][col] = own[col] + own[col + 1] + own[col + 2]
    for col in range(n):
        threes[0][col], threes[n + 1][col] = threes[1][col], threes[n][col]
    for row in range(n):
        for col in range(n):
            total = 9 / (threes[row][col] + threes[row + 1][col] + threes[row + 2][col] + 9 * FLAT)
            for k in range(BINS):
                cells[(row * n + col) * BINS + k] *= total
    for k in range(n * n * BINS):
        cells[k] = sqrtf(cells[k])


cdef vector_loop read_square(Picture picture, double complex factor, double complex shift,
                             Py_ssize_t side, float* cells) noexcept nogil:
    cdef uint8_t[(MAX_SIDE + 2) * MAX_SIDE] room  # every row is read to the greatest length
    memset(room, 0, sizeof(room))
    sample_square(picture, factor, shift, side, &room[MAX_SIDE])
    pool(&room[MAX_SIDE], side, cells)
    normalise(cells, side // CELL - 1)


cdef Py_ssize_t cell_values(Py_ssize_t side) except -1:
    if side % CELL or not 2 * CELL <= side <= MAX_SIDE:
        raise ValueError(f"cannot read a square of {side} pixels")
    return (side // CELL - 1) * (side // CELL - 1) * BINS


def histograms(grey, double complex factor, double complex shift, Py_ssize_t side):
    """Eight directions for each overlapping cell of the square that `sample_square` would give."""
    cdef const uint8_t[:, ::1] pixels = as_source(grey)
    result = np.empty(cell_values(side), np.float32)
    cdef float[::1] cells = result
    with nogil:
        read_square(Picture(&pixels[0, 0], pixels.shape[0], pixels.shape[1]), factor, shift, side,
                    &cells[0])
    return result


cdef vector_loop accumulate(const float* inputs, Py_ssize_t count, const int16_t* weights,
                            Py_ssize_t width, float* sums) noexcept nogil:
    cdef const int16_t* w
    cdef float a, b, c, d
    cdef Py_ssize_t i, j
    for i in range(0, count, 4):
        w = weights + i * width
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        for j in range(width):
            sums[j] += (a * w[j] + b * w[width + j]) + (c * w[2 * width + j] + d * w[3 * width + j])


@cython.final
cdef class Layers:
    """A rectified layer and a linear one, each with its biases as a last row.

    Reading the first one's weights is most of the work, so they are kept in 16 bits. BLAS would
    wake its threads for so small a product.
    """

    cdef const int16_t[:, ::1] hidden
    cdef const float[::1] units, biases
    cdef const float[:, ::1] output

    def __cinit__(self, hidden, output):
        count, width = hidden.shape
        if count < 5 or count % 4 != 1 or not 0 < width == len(output) - 1 <= MAX_WIDTH:
            raise ValueError(f"{hidden.shape} weights do not suit {output.shape}")
        weights = hidden[:count - 1].astype(np.float32)
        self.units = units = np.abs(weights).max(axis=0) / np.float32(32767) + np.float32(1e-30)
        self.hidden = np.rint(weights / units).astype(np.int16)
        self.biases, self.output = hidden[count - 1].astype(np.float32), output.astype(np.float32)

    cdef void apply(self, const float* inputs, float* out) noexcept nogil:
        cdef Py_ssize_t width = self.hidden.shape[1], outputs = self.output.shape[1], at, axis
        cdef float[MAX_WIDTH] sums
        cdef float active
        memset(sums, 0, sizeof(sums))
        accumulate(inputs, self.hidden.shape[0], &self.hidden[0, 0], width, sums)
        memcpy(out, &self.output[width, 0], outputs * sizeof(float))
        for at in range(width):
            active = max(sums[at] * self.units[at] + self.biases[at], <float>0)
            for axis in range(outputs):
                out[axis] += active * self.output[at, axis]

    def run(self, const float[::1] inputs):
        if inputs.shape[0] != self.hidden.shape[0]:
            raise ValueError(f"{inputs.shape[0]} inputs do not suit these weights")
        result = np.empty(self.output.shape[1], np.float32)
        cdef float[::1] out = result
        with nogil:
            self.apply(&inputs[0], &out[0])
        return result


cdef struct Pose:
    double complex factor, shift


cdef float[POINTS] SAYS = [1, 1, 0.2, 0.7, 0.7]  # the nose stands out, and swings with every turn


cdef Pose fit(const float complex* upright, const float complex* seen) noexcept nogil:
    cdef double complex upright_centre = 0, seen_centre = 0, covariance = 0, arm
    cdef double total = 0, variance = 0
    cdef int at
    for at in range(POINTS):
        total += SAYS[at]
        upright_centre += <double>SAYS[at] * <double complex>upright[at]
        seen_centre += <double>SAYS[at] * <double complex>seen[at]
    upright_centre, seen_centre = upright_centre / total, seen_centre / total
    for at in range(POINTS):
        arm = <double complex>upright[at] - upright_centre
        covariance += <double>SAYS[at] * arm.conjugate() * (<double complex>seen[at] - seen_centre)
        variance += SAYS[at] * (arm.real * arm.real + arm.imag * arm.imag)
    return Pose(covariance / variance, seen_centre - covariance / variance * upright_centre)


def fit_similarity(const float complex[::1] upright, const float complex[::1] seen):
    """(factor, shift) of the weighted least-squares placing of five landmarks."""
    if not upright.shape[0] == seen.shape[0] == POINTS:
        raise ValueError("a face has five landmarks")
    cdef Pose pose = fit(&upright[0], &seen[0])
    return pose.factor, pose.shift


def place(const float complex[:] points, double complex factor, double complex shift):
    result = np.empty(points.shape[0], np.complex64)
    cdef float complex[::1] placed = result
    cdef Py_ssize_t at
    for at in range(points.shape[0]):
        placed[at] = <float complex>(factor * <double complex>points[at] + shift)
    return result


def standardise(float[::1] values, const float[::1] usual):
    """Takes off the usual values and then the mean, and scales what is left to unit length."""
    cdef Py_ssize_t at, count = min(values.shape[0], usual.shape[0])
    cdef float total = 0, square = 0
    for at in range(count):
        values[at] -= usual[at]
        total += values[at]
        square += values[at] * values[at]
    cdef float mean = total / count, gain = 1 / sqrtf(square - total * mean)
    for at in range(count):
        values[at] = (values[at] - mean) * gain


def settle(grey, double complex factor, double complex shift, const float complex[::1] shape, stages):
    """The landmarks that the stages move the mean `shape` to, from where it is placed at first.

    A stage is its layers, the side of its square, and that square's factor and shift on the shape.
    """
    cdef const uint8_t[:, ::1] pixels = as_source(grey)
    cdef Picture picture = Picture(&pixels[0, 0], pixels.shape[0], pixels.shape[1])
    result = np.zeros(POINTS, np.complex64)
    cdef float complex[::1] points = result
    cdef float[MAX_CELLS * MAX_CELLS * BINS] cells
    cdef Pose pose = Pose(factor, shift)
    cdef Layers layers
    cdef Py_ssize_t side, at
    for layers, side, factor, shift in stages:
        if (layers.hidden.shape[0], layers.output.shape[1], shape.shape[0]) != (
                cell_values(side), 2 * POINTS, POINTS):
            raise ValueError("a stage's weights do not suit its square and five landmarks")
        with nogil:
            read_square(picture, pose.factor * factor, pose.factor * shift + pose.shift, side, cells)
            layers.apply(cells, <float*>&points[0])
            for at in range(POINTS):
                points[at] = <float complex>(pose.factor * <double complex>(shape[at] + points[at])
                                             + pose.shift)
            pose = fit(&shape[0], &points[0])
    return result
