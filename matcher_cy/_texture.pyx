"""Slope and curvature by direction, pooled in cells."""

import numpy as np

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from matcher_cy._filters cimport MOST_SIDE, blur, fill_gaussian
from matcher_cy._maths cimport log_of
from matcher_cy._simd cimport vector_loop

cdef enum:
    DIRECTIONS = 8
    CHANNELS = 2 * DIRECTIONS
    PLANES = CHANNELS + 2  # then total slope and total curvature
    BAND = MOST_SIDE // 2  # the widest Haar band
    CELLS = BAND // 2

CHANNEL_COUNT = CHANNELS

# A slope counts towards the directions within 53° of it.
cdef float TUNING = 0.6
# Added before the logarithm, so that noise in black does not become texture.
cdef float BLACK_LEVEL = 8
# The slope and curvature of a cell of camera noise; flatter regions are not amplified.
cdef float[2] NOISE = [0.016, 0.02]
cdef float FULL_SCALE = 100

cdef float[3] SHARP, SOFT
cdef float[2] POOL
cdef float[6] SURROUNDINGS
fill_gaussian(SHARP, 2, 0.6)
fill_gaussian(SOFT, 2, 0.8)
fill_gaussian(POOL, 1, 0.6)
fill_gaussian(SURROUNDINGS, 5, 2)


cdef inline float positive(float value) noexcept nogil:
    return (value + fabsf(value)) / 2


cdef inline void share_out(float* share, float along, float least) noexcept nogil:
    """To a direction, and to its opposite four rows of shares further on."""
    share[0], share[4 * 2 * BAND] = positive(along - least), positive(-along - least)


cdef vector_loop log_bands(const uint8_t* face, Py_ssize_t rows, Py_ssize_t cols, float* sharp,
                           float* soft) noexcept nogil:
    """The logarithm of the Haar band, of `rows` by `cols`, at two degrees of blur."""
    cdef const uint8_t* pair
    cdef Py_ssize_t y, x
    for y in range(rows):
        pair = face + 4 * y * cols
        for x in range(cols):
            soft[y * cols + x] = (pair[2 * x] + pair[2 * x + 1] + pair[2 * (cols + x)]
                                  + pair[2 * (cols + x) + 1] + 2) >> 2
    blur(soft, rows, cols, SHARP, 2, sharp)
    for x in range(rows * cols):
        sharp[x] = log_of(sharp[x] + BLACK_LEVEL)
    blur(sharp, rows, cols, SOFT, 2, soft)


cdef vector_loop cell_row(const float* sharp, const float* soft, Py_ssize_t cols, float* cells,
                          Py_ssize_t plane) noexcept nogil:
    """Sums two rows of pixels into a row of cells in every plane. The end cells stay 0."""
    cdef float[PLANES][2 * BAND] shares
    cdef float gx, gy, least, xx, yy, xy
    cdef Py_ssize_t x, k
    for x in range(2 * cols):
        gx, gy = sharp[x + 1] - sharp[x - 1], sharp[x + cols] - sharp[x - cols]
        least = TUNING * sqrtf(gx * gx + gy * gy)
        share_out(&shares[0][x], gx, least)
        share_out(&shares[1][x], 0.7071 * (gy + gx), least)
        share_out(&shares[2][x], gy, least)
        share_out(&shares[3][x], 0.7071 * (gy - gx), least)
        shares[CHANNELS][x] = (1 - TUNING) / TUNING * least
    for x in range(2 * cols):
        xx = soft[x - 1] + soft[x + 1] - 2 * soft[x]
        yy = soft[x - cols] + soft[x + cols] - 2 * soft[x]
        xy = (soft[x + cols + 1] + soft[x - cols - 1] - soft[x + cols - 1] - soft[x - cols + 1]) / 4
        share_out(&shares[DIRECTIONS][x], xx, 0)  # valleys, and opposite them ridges
        share_out(&shares[DIRECTIONS + 1][x], (xx + yy) / 2 + xy, 0)
        share_out(&shares[DIRECTIONS + 2][x], yy, 0)
        share_out(&shares[DIRECTIONS + 3][x], (xx + yy) / 2 - xy, 0)
        shares[CHANNELS + 1][x] = fabsf(xx) + fabsf(yy) + max(fabsf(xx + yy), 2 * fabsf(xy))
    for k in range(PLANES):
        for x in range(cols // 2):
            cells[k * plane + x] = ((shares[k][2 * x] + shares[k][cols + 2 * x])
                                    + (shares[k][2 * x + 1] + shares[k][cols + 2 * x + 1]))
        cells[k * plane] = cells[k * plane + cols // 2 - 1] = 0


cdef vector_loop compress(const float* cells, Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t plane,
                          uint8_t* out) noexcept nogil:
    """The root of each channel's share of its kind. The empty rims let a plane be one long row."""
    cdef float[2][CELLS * CELLS] gains
    cdef float[CELLS * CELLS + 2] down
    cdef uint32_t[4][CELLS * CELLS] words
    cdef Py_ssize_t count = rows * cols, at, k
    cdef const float* channel
    cdef float pooled
    for k in range(2):
        blur(cells + (CHANNELS + k) * plane, rows, cols, SURROUNDINGS, 5, gains[k])
        for at in range(count):
            gains[k][at] = FULL_SCALE * FULL_SCALE / (gains[k][at] + NOISE[k])
    down[0] = down[count + 1] = 0
    for k in range(4):
        memset(words[k], 0, count * sizeof(uint32_t))
    for k in range(CHANNELS):
        channel = cells + k * plane
        for at in range(count):
            down[at + 1] = POOL[0] * channel[at] + POOL[1] * (channel[at - cols] + channel[at + cols])
        for at in range(count):
            pooled = POOL[0] * down[at + 1] + POOL[1] * (down[at] + down[at + 2])
            words[k // 4][at] |= <uint32_t>min(
                <int32_t>(sqrtf(pooled * gains[k // DIRECTIONS][at]) + 0.5), 255) << (k % 4 * 8)
    for at in range(count):
        for k in range(4):
            (<uint32_t*>out)[4 * at + k] = words[k][at]


def texture(const uint8_t[:, ::1] face):
    cdef Py_ssize_t rows = face.shape[0] // 4, cols = face.shape[1] // 4, y
    cdef Py_ssize_t plane = rows * cols, band = 4 * plane
    out_array = np.empty((rows, cols, CHANNELS), np.uint8)
    cdef uint8_t[:, :, ::1] out = out_array
    cdef float[::1] scratch = np.empty(2 * band + cols + PLANES * plane, np.float32)
    cdef float* sharp = &scratch[0]
    cdef float* soft = sharp + band
    cdef float* cells = soft + band + cols
    with nogil:
        log_bands(&face[0, 0], 2 * rows, 2 * cols, sharp, soft)
        for y in range(PLANES + 1):  # the last row of one plane and the first of the next
            memset(cells + y * plane - cols, 0, (1 + (y < PLANES)) * cols * sizeof(float))
        for y in range(1, rows - 1):
            cell_row(sharp + 4 * y * cols, soft + 4 * y * cols, 2 * cols, cells + y * cols, plane)
        compress(cells, rows, cols, plane, &out[0, 0, 0])
    return out_array
