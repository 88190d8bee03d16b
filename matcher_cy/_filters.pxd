# Blurs of small float pictures, shared by the texture and the edges.

from libc.math cimport exp
from libc.string cimport memcpy

cdef enum:
    MOST_SIDE = 256
    MOST_RADIUS = 128


cdef inline Py_ssize_t reflected(Py_ssize_t at, Py_ssize_t size) noexcept nogil:
    """Beyond its edges a picture is its own mirror image, without the edge repeated."""
    while not 0 <= at < size:
        at = -at if at < 0 else 2 * (size - 1) - at
    return at


cdef inline void fill_gaussian(float* taps, Py_ssize_t radius, double sigma) noexcept nogil:
    """From the middle tap outwards."""
    cdef double total = -1
    cdef Py_ssize_t at
    for at in range(radius + 1):
        total += 2 * exp(-at * at / (2 * sigma * sigma))
    for at in range(radius + 1):
        taps[at] = exp(-at * at / (2 * sigma * sigma)) / total


cdef inline void mirror_ends(float* line, Py_ssize_t cols, Py_ssize_t radius) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(1, radius + 1):
        line[-at] = line[reflected(-at, cols)]
        line[cols - 1 + at] = line[reflected(cols - 1 + at, cols)]


cdef inline void blur(const float* picture, Py_ssize_t rows, Py_ssize_t cols, const float* taps,
                      Py_ssize_t radius, float* out) noexcept nogil:
    """Down and then across, a row at a time. A constant radius lets each pass be one loop."""
    cdef float[MOST_SIDE + 2 * MOST_RADIUS] room
    cdef float[MOST_RADIUS + 1] weights
    cdef const float* above[MOST_RADIUS + 1]
    cdef const float* below[MOST_RADIUS + 1]
    cdef float* line = &room[MOST_RADIUS]
    cdef Py_ssize_t y, x, at
    cdef float total
    memcpy(weights, taps, (radius + 1) * sizeof(float))
    for y in range(rows):
        for at in range(radius + 1):
            above[at] = picture + reflected(y - at, rows) * cols
            below[at] = picture + reflected(y + at, rows) * cols
        for x in range(cols):
            total = weights[0] * above[0][x]
            for at in range(1, radius + 1):
                total += weights[at] * (above[at][x] + below[at][x])
            line[x] = total
        mirror_ends(line, cols, radius)
        for x in range(cols):
            total = weights[0] * line[x]
            for at in range(1, radius + 1):
                total += weights[at] * (line[x - at] + line[x + at])
            out[y * cols + x] = total
