"""Gradients, edge pixels to directed chains, and chains to polygons."""

import numpy as np

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.stdlib cimport abs
from libc.string cimport memchr

from matcher_cy._simd cimport vector_loop

# Keeps the sum of two products of gradients within 32 bits.
cdef int32_t STEEPEST = 30000


cdef vector_loop sobel(const float* grey, Py_ssize_t cols, Py_ssize_t count, float* dx, float* dy,
                       float* slope) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        dx[at] = (grey[at + 1 - cols] - grey[at - 1 - cols] + 2 * (grey[at + 1] - grey[at - 1])
                  + grey[at + 1 + cols] - grey[at - 1 + cols]) * <float>0.125
    for at in range(count):
        dy[at] = (grey[at + cols - 1] - grey[at - cols - 1] + 2 * (grey[at + cols] - grey[at - cols])
                  + grey[at + cols + 1] - grey[at - cols + 1]) * <float>0.125
    for at in range(count):
        slope[at] = sqrtf(dx[at] * dx[at] + dy[at] * dy[at])


def gradients(const float[:, ::1] grey):
    """dx, dy and the slope in grey levels a pixel, 0 on the rim."""
    planes = np.zeros((3, grey.shape[0], grey.shape[1]), np.float32)
    cdef float[:, :, ::1] out = planes
    cdef Py_ssize_t y, cols = grey.shape[1]
    with nogil:
        for y in range(1, grey.shape[0] - 1):
            sobel(&grey[y, 1], cols, cols - 2, &out[0, y, 1], &out[1, y, 1], &out[2, y, 1])
    return planes


cdef vector_loop divide(const float* dx, const float* dy, const float* contrast, float unit,
                        Py_ssize_t count, int16_t* out) noexcept nogil:
    cdef Py_ssize_t at
    cdef float gain
    for at in range(count):
        gain = unit / contrast[at]
        out[at] = <int16_t>min(max(<int32_t>(dx[at] * gain), -STEEPEST), STEEPEST)
        out[count + at] = <int16_t>min(max(<int32_t>(dy[at] * gain), -STEEPEST), STEEPEST)


def quantise(const float[:, ::1] dx, const float[:, ::1] dy, const float[:, ::1] contrast,
             float unit):
    """dx and dy over the contrast, in steps of 1 / unit."""
    planes = np.empty((2, dx.shape[0], dx.shape[1]), np.int16)
    cdef int16_t[:, :, ::1] out = planes
    with nogil:
        divide(&dx[0, 0], &dy[0, 0], &contrast[0, 0], unit, dx.shape[0] * dx.shape[1], &out[0, 0, 0])
    return planes


cdef struct Edges:
    uint8_t* free_pixels
    const int16_t* dx
    const int16_t* dy
    Py_ssize_t cols
    Py_ssize_t neighbours[8]  # clockwise from east


cdef inline int heading(const Edges* edges, Py_ssize_t at) noexcept nogil:
    """The neighbour along the edge that keeps the bright side on the right."""
    cdef int east = edges.dy[at], south = -edges.dx[at]
    if 5 * abs(south) < 2 * abs(east):
        return 0 if east > 0 else 4
    if 5 * abs(east) < 2 * abs(south):
        return 2 if south > 0 else 6
    if east > 0:
        return 1 if south > 0 else 7
    return 3 if south > 0 else 5


cdef Py_ssize_t follow(Edges* edges, Py_ssize_t at, int backwards, int32_t* chain) noexcept nogil:
    """Takes pixels from `at` on, writing them next to `chain[0]`, and returns how many."""
    cdef Py_ssize_t count = 0, step, best
    cdef int ahead, turn, agreement, best_agreement
    while True:
        ahead = heading(edges, at) + 4 * backwards + 8
        best, best_agreement = -1, 0
        for turn in range(ahead - 1, ahead + 2):
            step = at + edges.neighbours[turn & 7]
            if not edges.free_pixels[step]:
                continue
            agreement = edges.dx[at] * edges.dx[step] + edges.dy[at] * edges.dy[step]
            # Side neighbours go first, so that a staircase leaves no pixels for a second chain.
            agreement = (agreement > 0) * (2 - (turn & 1))
            if agreement > best_agreement:
                best, best_agreement = step, agreement
        if best < 0:
            return count
        at = best
        edges.free_pixels[at] = 0
        count += 1
        chain[-count if backwards else count] = <int32_t>at


cdef inline float strength(const Edges* edges, Py_ssize_t at) noexcept nogil:
    return sqrtf(edges.dx[at] * edges.dx[at] + edges.dy[at] * edges.dy[at])


cdef void locate(const Edges* edges, int32_t at, float* point) noexcept nogil:
    """The crest of the gradient across the edge, to a fraction of a pixel."""
    cdef bint upright = abs(edges.dx[at]) > abs(edges.dy[at])
    cdef Py_ssize_t across = 1 if upright else edges.cols
    cdef float before = strength(edges, at - across), after = strength(edges, at + across)
    cdef float bend = 2 * strength(edges, at) - before - after
    point[0], point[1] = at % <int32_t>edges.cols, at // <int32_t>edges.cols
    # On a diagonal, Canny keeps pixels that are up to a whole step from the crest.
    if bend > 0:
        point[0 if upright else 1] += (after - before) / max(2 * bend, fabsf(after - before))


cdef Py_ssize_t farthest(const float* points, Py_ssize_t first, Py_ssize_t last,
                         float tolerance) noexcept nogil:
    """The point farthest from the chord if it is beyond the tolerance, else -1."""
    cdef float x = points[2 * first], y = points[2 * first + 1]
    cdef float run = points[2 * last] - x, rise = points[2 * last + 1] - y
    cdef float chord = sqrtf(run * run + rise * rise), distance, limit = tolerance * chord
    cdef Py_ssize_t at, found = -1
    if chord < 2 and last - first > 3:
        return (first + last) // 2  # a closed loop has no chord to measure from
    for at in range(first + 1, last):
        distance = fabsf((points[2 * at] - x) * rise - (points[2 * at + 1] - y) * run)
        if distance > limit:
            found, limit = at, distance
    return found


cdef Py_ssize_t fit_polygon(const float* points, Py_ssize_t count, float tolerance, float longest,
                            int32_t* pending, float* vertices) noexcept nogil:
    """Splits the chain at its farthest points until every piece is straight and short enough."""
    cdef Py_ssize_t first = 0, last, split, depth = 1, written = 1
    pending[0] = <int32_t>(count - 1)
    vertices[0], vertices[1] = points[0], points[1]
    while depth:
        last = pending[depth - 1]
        split = farthest(points, first, last, tolerance)
        if split < 0 and last - first > longest:
            split = (first + last) // 2
        if split >= 0:
            pending[depth] = <int32_t>split
            depth += 1
            continue
        vertices[2 * written], vertices[2 * written + 1] = points[2 * last], points[2 * last + 1]
        written += 1
        first = last
        depth -= 1
    return written


def trace(uint8_t[:, ::1] edge_map, const int16_t[:, ::1] dx, const int16_t[:, ::1] dy,
          Py_ssize_t shortest_chain, float tolerance, float longest):
    """Consumes `edge_map` (0 or 255, its rim clear) and returns (vertices, joined)."""
    cdef Py_ssize_t cols = edge_map.shape[1], size = edge_map.shape[0] * cols
    cdef Py_ssize_t most = np.count_nonzero(edge_map) + 1
    vertices_array = np.empty((most, 2), np.float32)
    joined_array = np.ones(most, np.uint8)
    cdef float[:, ::1] vertices = vertices_array
    cdef uint8_t[::1] joined = joined_array
    cdef float[:, ::1] points = np.empty((most, 2), np.float32)
    cdef int32_t[::1] scratch = np.empty(3 * most, np.int32)
    cdef int32_t* seed = &scratch[most]
    cdef Py_ssize_t at = 0, behind, count, index, written = 0
    cdef uint8_t* next_free
    cdef Edges edges
    edges.free_pixels, edges.dx, edges.dy, edges.cols = &edge_map[0, 0], &dx[0, 0], &dy[0, 0], cols
    edges.neighbours = [1, cols + 1, cols, cols - 1, -1, -cols - 1, -cols, -cols + 1]
    with nogil:
        while True:
            next_free = <uint8_t*>memchr(edges.free_pixels + at, 255, size - at)
            if next_free == NULL:
                break
            at = next_free - edges.free_pixels
            edges.free_pixels[at] = 0
            seed[0] = <int32_t>at
            behind = follow(&edges, at, True, seed)
            count = behind + 1 + follow(&edges, at, False, seed)
            if count < shortest_chain:
                continue
            for index in range(count):
                locate(&edges, seed[index - behind], &points[index, 0])
            joined[written] = False
            written += fit_polygon(&points[0, 0], count, tolerance, longest, &scratch[2 * most],
                                   &vertices[written, 0])
    return vertices_array[:written].copy(), joined_array[:written].astype(bool)
