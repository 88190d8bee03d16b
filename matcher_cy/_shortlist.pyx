"""Dot products of one probe with many rows: exact, and from two bits of each value."""

import numpy as np

from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t

from matcher_cy._simd cimport (at_level_0, at_level_1, at_level_2, dot, filled, ints, ints0, ints1,
                               ints2, vector_loop)


cdef vector_loop correlate_rows(const int8_t* rows, const Py_ssize_t* chosen, Py_ssize_t count,
                                const int16_t* probe, Py_ssize_t length, int32_t* out) noexcept nogil:
    cdef Py_ssize_t row, at
    cdef int32_t total
    for row in range(count):
        total = 0
        for at in range(length):
            total += <int16_t>rows[chosen[row] * length + at] * probe[at]
        out[row] = total


def correlate(const int8_t[:, ::1] rows, const Py_ssize_t[::1] chosen, const int16_t[::1] probe):
    products = np.empty(chosen.shape[0], np.int32)
    cdef int32_t[::1] out = products
    with nogil:
        correlate_rows(&rows[0, 0], &chosen[0], chosen.shape[0], &probe[0], rows.shape[1], &out[0])
    return products


cdef inline void estimate_rows(const ints* codes, Py_ssize_t count, Py_ssize_t size,
                               const ints* probe, int32_t* out) noexcept nogil:
    cdef Py_ssize_t width = size // sizeof(ints), row, at, quarter
    cdef ints[4] sums
    cdef ints total
    for row in range(count):
        for quarter in range(4):
            sums[quarter] = filled(probe[0], 0)
        for at in range(width):
            for quarter in range(4):
                total = (codes[row * width + at] >> <int>(2 * quarter)) & 0x03030303
                sums[quarter] = dot(sums[quarter], total, probe[quarter * width + at])
        total = sums[0] + sums[1] + sums[2] + sums[3]
        out[row] = sum_of_lanes(<int32_t*>&total, sizeof(ints) // 4)


cdef inline int32_t sum_of_lanes(const int32_t* lanes, Py_ssize_t count) noexcept nogil:
    cdef int32_t total = 0
    cdef Py_ssize_t lane
    for lane in range(count):
        total += lanes[lane]
    return total


cdef at_level_0 estimate_0(const void* codes, Py_ssize_t count, Py_ssize_t size, const void* probe,
                           int32_t* out) noexcept nogil:
    estimate_rows(<const ints0*>codes, count, size, <const ints0*>probe, out)


cdef at_level_1 estimate_1(const void* codes, Py_ssize_t count, Py_ssize_t size, const void* probe,
                           int32_t* out) noexcept nogil:
    estimate_rows(<const ints1*>codes, count, size, <const ints1*>probe, out)


cdef at_level_2 estimate_2(const void* codes, Py_ssize_t count, Py_ssize_t size, const void* probe,
                           int32_t* out) noexcept nogil:
    estimate_rows(<const ints2*>codes, count, size, <const ints2*>probe, out)


def estimate(const uint8_t[:, ::1] codes, const int8_t[::1] probe, int level):
    """Each byte of a row holds a value of 0 to 3 for each quarter of the probe, the first lowest."""
    cdef Py_ssize_t count = codes.shape[0], size = codes.shape[1]
    products = np.empty(count, np.int32)
    cdef int32_t[::1] out = products
    with nogil:
        if level == 2:
            estimate_2(&codes[0, 0], count, size, &probe[0], &out[0])
        elif level == 1:
            estimate_1(&codes[0, 0], count, size, &probe[0], &out[0])
        else:
            estimate_0(&codes[0, 0], count, size, &probe[0], &out[0])
    return products
