"""Slope and curvature by direction, and their projection into short blocks."""

import numpy as np

from libc.math cimport copysignf, fabsf, sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from matcher_cy._simd cimport vector_loop

cdef enum:
    DIRECTIONS = 8
    CHANNELS = 2 * DIRECTIONS
    BLOCK_CELLS = 5
    BLOCK_ROW = BLOCK_CELLS * CHANNELS
    BLOCK = BLOCK_CELLS * BLOCK_ROW
    MAX_SIDE = 128  # of the Haar band of the largest face
    MAX_DIMENSIONS = 128

CHANNEL_COUNT, CELLS_PER_SIDE, MOST_DIMENSIONS = CHANNELS, BLOCK_CELLS, MAX_DIMENSIONS

cdef float[DIRECTIONS] EAST = [1, 0.7071, 0, -0.7071, -1, -0.7071, 0, 0.7071]
cdef float[DIRECTIONS] SOUTH = [0, 0.7071, 1, 0.7071, 0, -0.7071, -1, -0.7071]
# Second derivatives along four directions: valleys, then ridges.
cdef float[DIRECTIONS] XX = [1, 0.5, 0, 0.5, -1, -0.5, 0, -0.5]
cdef float[DIRECTIONS] YY = [0, 0.5, 1, 0.5, 0, -0.5, -1, -0.5]
cdef float[DIRECTIONS] XY = [0, 1, 0, -1, 0, -1, 0, 1]
# A slope counts towards the directions within 53° of it.
cdef float TUNING = 0.6


cdef inline float positive(float value) noexcept nogil:
    return (value + fabsf(value)) * <float>0.5


cdef vector_loop add_row(const float* sharp, const float* soft, Py_ssize_t cols, float* cells,
                         Py_ssize_t plane) noexcept nogil:
    """Adds one row of pixels to a row of cells, each 2 px wide, in every plane."""
    cdef float[MAX_SIDE] gx, gy, slope, xx, yy, xy
    cdef float[CHANNELS + 2][MAX_SIDE] shares
    cdef Py_ssize_t x, k
    for x in range(1, cols - 1):
        gx[x], gy[x] = sharp[x + 1] - sharp[x - 1], sharp[x + cols] - sharp[x - cols]
        slope[x] = sqrtf(gx[x] * gx[x] + gy[x] * gy[x])
        shares[CHANNELS][x] = (1 - TUNING) * slope[x]
    for x in range(1, cols - 1):
        xx[x] = soft[x - 1] + soft[x + 1] - 2 * soft[x]
        yy[x] = soft[x - cols] + soft[x + cols] - 2 * soft[x]
        xy[x] = (soft[x + cols + 1] + soft[x - cols - 1]
                 - soft[x + cols - 1] - soft[x - cols + 1]) * <float>0.25
        shares[CHANNELS + 1][x] = (fabsf(xx[x]) + fabsf(yy[x])
                                   + max(fabsf(xx[x] + yy[x]), 2 * fabsf(xy[x])))
    for k in range(DIRECTIONS):
        for x in range(2, cols - 2):
            shares[k][x] = positive(EAST[k] * gx[x] + SOUTH[k] * gy[x] - TUNING * slope[x])
            shares[DIRECTIONS + k][x] = positive(XX[k] * xx[x] + YY[k] * yy[x] + XY[k] * xy[x])
    for k in range(CHANNELS + 2):
        for x in range(1, cols // 2 - 1):
            cells[k * plane + x] += shares[k][2 * x] + shares[k][2 * x + 1]


def cells_of(const float[:, ::1] sharp, const float[:, ::1] soft):
    """Planes of 2×2 cells: the channels, then total slope and curvature. The rim stays 0."""
    cdef Py_ssize_t y, rows = sharp.shape[0] // 2, cols = sharp.shape[1]
    cells_array = np.zeros((CHANNELS + 2, rows, cols // 2), np.float32)
    cdef float[:, :, ::1] cells = cells_array
    with nogil:
        for y in range(2, 2 * rows - 2):
            add_row(&sharp[y, 0], &soft[y, 0], cols, &cells[0, y // 2, 0], rows * (cols // 2))
    return cells_array


cdef vector_loop compress_cells(const float* cells, const float* gain, Py_ssize_t count,
                                uint8_t* out) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        out[at] = <uint8_t>min(<int32_t>(sqrtf(cells[at] * gain[at]) + <float>0.5), 255)


def compress(const float[:, ::1] cells, const float[:, ::1] gains):
    """The root of each [channel, cell] times the gain of its kind, slope or curvature."""
    out_array = np.empty((CHANNELS, cells.shape[1]), np.uint8)
    cdef uint8_t[:, ::1] out = out_array
    cdef Py_ssize_t k
    with nogil:
        for k in range(CHANNELS):
            compress_cells(&cells[k, 0], &gains[k // DIRECTIONS, 0], cells.shape[1], &out[k, 0])
    return out_array


cdef inline void multiply(const int16_t* blocks, const int16_t* basis, int32_t* first,
                          int32_t* second) noexcept nogil:
    """Two blocks by four axes at once, so that each value loaded is used more than once."""
    cdef int32_t a0 = 0, a1 = 0, a2 = 0, a3 = 0, b0 = 0, b1 = 0, b2 = 0, b3 = 0
    cdef Py_ssize_t at
    for at in range(BLOCK):
        a0 += blocks[at] * basis[at]
        a1 += blocks[at] * basis[BLOCK + at]
        a2 += blocks[at] * basis[2 * BLOCK + at]
        a3 += blocks[at] * basis[3 * BLOCK + at]
        b0 += blocks[BLOCK + at] * basis[at]
        b1 += blocks[BLOCK + at] * basis[BLOCK + at]
        b2 += blocks[BLOCK + at] * basis[2 * BLOCK + at]
        b3 += blocks[BLOCK + at] * basis[3 * BLOCK + at]
    first[0], first[1], first[2], first[3] = a0, a1, a2, a3
    second[0], second[1], second[2], second[3] = b0, b1, b2, b3


cdef vector_loop project_site(const uint8_t* texture, Py_ssize_t row_length, const int32_t* corners,
                              Py_ssize_t count, const int8_t* basis, const int32_t* bias,
                              Py_ssize_t dimensions, float length, float flat, int16_t* blocks,
                              int32_t* sums, int8_t* out) noexcept nogil:
    cdef int16_t[4 * BLOCK] axes
    cdef Py_ssize_t block, row, at, axis
    cdef int32_t total
    cdef int64_t square
    cdef float gain, value
    for block in range(count):
        for row in range(BLOCK_CELLS):
            for at in range(BLOCK_ROW):
                blocks[block * BLOCK + row * BLOCK_ROW + at] = (
                    texture[corners[block] * CHANNELS + row * row_length + at])
    for axis in range(0, dimensions, 4):
        for at in range(4 * BLOCK):
            axes[at] = basis[axis * BLOCK + at]
        for block in range(0, count, 2):
            multiply(blocks + block * BLOCK, axes, sums + block * dimensions + axis,
                     sums + (block + 1) * dimensions + axis)
    for block in range(count):
        total = square = 0
        for at in range(BLOCK):
            total += blocks[block * BLOCK + at]
        for axis in range(dimensions):
            sums[block * dimensions + axis] -= bias[axis]
            square += <int64_t>sums[block * dimensions + axis] * sums[block * dimensions + axis]
        gain = length * min(total / (flat * BLOCK), <float>1) / sqrtf(max(square, 1))
        for axis in range(dimensions):
            value = sums[block * dimensions + axis] * gain
            out[block * dimensions + axis] = <int8_t><int32_t>(value + copysignf(0.5, value))


def project(const uint8_t[:, :, ::1] texture, const int32_t[:, ::1] corners,
            const int8_t[:, :, ::1] basis, const int32_t[:, ::1] bias, float length, float flat):
    """The blocks whose first cells are `corners[site, place]`, each scaled to `length`.

    A block whose mean value is under `flat` is shortened in proportion.
    """
    cdef Py_ssize_t site, count = corners.shape[1], dimensions = basis.shape[1]
    out_array = np.empty((corners.shape[0], count, dimensions), np.int8)
    cdef int8_t[:, :, ::1] out = out_array
    cdef int16_t[::1] blocks = np.zeros((count + 1) * BLOCK, np.int16)
    cdef int32_t[::1] sums = np.empty((count + 1) * dimensions, np.int32)
    with nogil:
        for site in range(corners.shape[0]):
            project_site(&texture[0, 0, 0], texture.shape[1] * CHANNELS, &corners[site, 0], count,
                         &basis[site, 0, 0], &bias[site, 0], dimensions, length, flat, &blocks[0],
                         &sums[0], &out[site, 0, 0])
    return out_array
