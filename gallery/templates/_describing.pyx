"""The small loops of describing a shot, which cost numpy ten times as much to set up as to run."""

import numpy as np

from libc.math cimport rint, rintf
from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

cdef float STEPS_PER_PX = 64


def share_in_shadow(const uint8_t[:, :] pixels, double level):
    """Of the pixels, under `level` times the one that is brighter than nine in ten."""
    cdef Py_ssize_t[256] counts
    cdef Py_ssize_t size = pixels.shape[0] * pixels.shape[1], y, x, highlight = -1, below = 0
    memset(counts, 0, sizeof(counts))
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            counts[pixels[y, x]] += 1
    while below <= size * 9 // 10 and highlight < 255:
        highlight += 1
        below += counts[highlight]
    below = 0
    for x in range(256):
        below += counts[x] * (x < level * highlight)
    return <double>below / size


def changes(const uint8_t[:, :] strip):
    """The squared differences between neighbours, summed down the strip and across it."""
    cdef Py_ssize_t y, x, down = 0, across = 0, step
    for y in range(strip.shape[0]):
        for x in range(strip.shape[1]):
            step = strip[y, x] - strip[max(y - 1, 0), x]
            down += step * step
            step = strip[y, x] - strip[y, max(x - 1, 0)]
            across += step * step
    return down, across


def pack_strings(const float[:, ::1] vertices, const uint8_t[::1] joined,
                 const uint8_t[:, ::1] covered, float left, float top, float step):
    """Pairs of int16, where the lowest bit of x says joined.

    `covered` is a grid of sites from (left, top). A line whose nearest site is covered is left out.
    """
    packed = np.empty((joined.shape[0], 2), "<i2")
    cdef int16_t[:, ::1] out = packed
    cdef Py_ssize_t at, row, col
    cdef bint is_open
    for at in range(joined.shape[0]):
        is_open = at > 0 and joined[at]
        if is_open:
            col = <Py_ssize_t>rint(((vertices[at, 0] + vertices[at - 1, 0]) / 2 - left) / step)
            row = <Py_ssize_t>rint(((vertices[at, 1] + vertices[at - 1, 1]) / 2 - top) / step)
            is_open = not covered[min(max(row, 0), covered.shape[0] - 1),
                                  min(max(col, 0), covered.shape[1] - 1)]
        out[at, 0] = <int16_t>rintf(vertices[at, 0] * STEPS_PER_PX) & ~1 | is_open
        out[at, 1] = <int16_t>rintf(vertices[at, 1] * STEPS_PER_PX)
    return packed.tobytes()


def unpack_strings(bytearray packed):
    """(vertices, joined)."""
    cdef Py_ssize_t count = len(packed) // 4, at
    cdef const int16_t* values = <int16_t*><char*>packed
    arrays = np.empty((count, 2), np.float32), np.empty(count, np.uint8)
    cdef float[:, ::1] vertices = arrays[0]
    cdef uint8_t[::1] joined = arrays[1]
    for at in range(count):
        vertices[at, 0] = values[2 * at] / STEPS_PER_PX
        vertices[at, 1] = values[2 * at + 1] / STEPS_PER_PX
        joined[at] = values[2 * at] & 1
    return arrays[0], arrays[1].view(bool)
