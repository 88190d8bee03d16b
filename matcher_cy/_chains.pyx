"""Gradients to Canny's edge pixels, those to directed chains, and chains to polygons."""

import numpy as np

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t
from libc.stdlib cimport abs
from libc.string cimport memchr, memset

from matcher_cy._filters cimport MOST_RADIUS, MOST_SIDE, blur, fill_gaussian, reflected
from matcher_cy._simd cimport vector_loop

cdef enum:
    STEEPEST = 30000  # keeps the sum of two products of gradients within 32 bits
    GRADIENT_UNIT = 256
    SLOPE_UNIT = 128  # keeps the sum over the largest window within 32 bits
    USUAL_RADIUS = 4
    WEAK = 1
    STRONG = 255

cdef float LEAST_CONTRAST = 1e-3


cdef struct Edges:
    Py_ssize_t rows, cols
    int16_t* dx
    int16_t* dy
    int32_t* square  # of the gradient
    uint8_t* marks  # 0, WEAK or STRONG; a pixel that a chain has taken is 0 again
    uint8_t* heading  # the neighbour along the edge that keeps the bright side on the right
    Py_ssize_t neighbours[8]  # clockwise from east


cdef vector_loop smooth(const uint8_t* face, Py_ssize_t rows, Py_ssize_t cols, const float* taps,
                        Py_ssize_t radius, float* spare, float* out) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(rows * cols):
        spare[at] = face[at]
    if radius == USUAL_RADIUS:
        blur(spare, rows, cols, taps, USUAL_RADIUS, out)
    else:
        blur(spare, rows, cols, taps, radius, out)


cdef inline float sobel(const float* at, Py_ssize_t along, Py_ssize_t across) noexcept nogil:
    """In grey levels a pixel."""
    return (at[along - across] - at[-along - across] + 2 * (at[along] - at[-along])
            + at[along + across] - at[across - along]) / 8


cdef inline void clear_sides(void* plane, Py_ssize_t rows, Py_ssize_t cols,
                             size_t size) noexcept nogil:
    """Planes are worked on as one long row, which leaves nonsense where it wraps."""
    cdef Py_ssize_t y
    memset(plane, 0, cols * size)
    memset(<char*>plane + (rows - 1) * cols * size, 0, cols * size)
    for y in range(1, rows):
        memset(<char*>plane + (y * cols - 1) * size, 0, 2 * size)


cdef vector_loop slopes_of(const float* grey, Py_ssize_t rows, Py_ssize_t cols,
                           int32_t* slopes) noexcept nogil:
    cdef Py_ssize_t at
    cdef float dx, dy
    for at in range(cols + 1, (rows - 1) * cols - 1):
        dx, dy = sobel(grey + at, 1, cols), sobel(grey + at, cols, 1)
        slopes[at] = <int32_t>(SLOPE_UNIT * sqrtf(dx * dx + dy * dy) + 0.5)
    clear_sides(slopes, rows, cols, sizeof(int32_t))


cdef vector_loop gains_of(const int32_t* slopes, Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t window,
                          float floor, float* gains) noexcept nogil:
    """Units of gradient over the contrast, which is the floor plus the mean slope in a window."""
    cdef uint32_t[MOST_SIDE] columns
    cdef uint32_t[2 * MOST_SIDE + 1] before
    cdef uint8_t[2 * MOST_SIDE] source
    cdef const int32_t* entering
    cdef const int32_t* leaving
    cdef Py_ssize_t y, x, half = window // 2
    cdef float mean = 1 / <float>(SLOPE_UNIT * window * window)
    cdef uint32_t total
    memset(columns, 0, sizeof(columns))
    for x in range(cols + window):
        source[x] = <uint8_t>reflected(x - half, cols)
    for y in range(-window + 1, rows):
        entering = slopes + reflected(y - half + window - 1, rows) * cols
        # The first row of slopes is all 0.
        leaving = slopes + (reflected(y - half - 1, rows) if y > 0 else 0) * cols
        for x in range(cols):
            columns[x] += entering[x] - leaving[x]
        if y >= 0:
            total = 0
            for x in range(cols + window):
                before[x] = total
                total += columns[source[x]]
            for x in range(cols):
                gains[y * cols + x] = GRADIENT_UNIT / (
                    <int32_t>(before[x + window] - before[x]) * mean + floor)


cdef vector_loop gradients_of(const float* grey, const float* gains, Edges* edges) noexcept nogil:
    cdef Py_ssize_t at, rows = edges.rows, cols = edges.cols
    cdef int16_t* dx = edges.dx
    cdef int16_t* dy = edges.dy
    cdef int32_t* square = edges.square
    for at in range(cols + 1, (rows - 1) * cols - 1):
        dx[at] = min(max(<int32_t>(sobel(grey + at, 1, cols) * gains[at]), -STEEPEST), STEEPEST)
        dy[at] = min(max(<int32_t>(sobel(grey + at, cols, 1) * gains[at]), -STEEPEST), STEEPEST)
    clear_sides(dx, rows, cols, sizeof(int16_t))
    clear_sides(dy, rows, cols, sizeof(int16_t))
    for at in range(rows * cols):
        square[at] = dx[at] * dx[at] + dy[at] * dy[at]


cdef inline int32_t choose(bint test, int32_t yes, int32_t no) noexcept nogil:
    """With no branch, which would be mispredicted or keep a loop from being vectorised."""
    return no ^ ((no ^ yes) & -test)


cdef vector_loop mark_crests(Edges* edges, int32_t low, int32_t high) noexcept nogil:
    """Canny's rule. The rim has no gradient, so it is never marked and tracing needs no checks."""
    cdef Py_ssize_t at, cols = edges.cols, size = edges.rows * cols
    cdef const int16_t* dx = edges.dx
    cdef const int16_t* dy = edges.dy
    cdef const int32_t* square = edges.square
    cdef uint8_t* marks = edges.marks
    cdef uint8_t* heading = edges.heading
    cdef int32_t here, level, upright, falling, rising, rival, across, down
    cdef int32_t east, south, tan_22 = 13573  # of 22.5°, in 32,768ths
    memset(marks, 0, size)
    for at in range(cols + 1, size - cols - 1):
        here, across, down = square[at], abs(dx[at]), abs(dy[at])
        level = max(square[at - 1], square[at + 1] - 1)
        upright = max(square[at - cols], square[at + cols] - 1)
        falling = max(square[at - cols - 1], square[at + cols + 1])
        rising = max(square[at - cols + 1], square[at + cols - 1])
        rival = choose((dx[at] ^ dy[at]) < 0, rising, falling)
        rival = choose(max(down - 2 * across, <int32_t>0) * 32768 > across * tan_22, upright, rival)
        rival = choose(down * 32768 < across * tan_22, level, rival)
        marks[at] = choose(here > max(rival, low), choose(here > high, STRONG, WEAK), 0)
    for at in range(size):
        east, south = dy[at], -dx[at]
        across, down = abs(east), abs(south)
        here = choose(east > 0, choose(south > 0, 1, 7), choose(south > 0, 3, 5))
        here = choose(5 * across < 2 * down, choose(south > 0, 2, 6), here)
        heading[at] = choose(5 * down < 2 * across, choose(east > 0, 0, 4), here)


cdef inline Py_ssize_t next_marked(const Edges* edges, Py_ssize_t at, int mark) noexcept nogil:
    """0 if there is none."""
    cdef uint8_t* found = <uint8_t*>memchr(edges.marks + at, mark, edges.rows * edges.cols - at)
    return found - edges.marks if found else 0


cdef void promote_weak(Edges* edges, int32_t* pending) noexcept nogil:
    """Weak pixels count if others of their kind lead to a strong one."""
    cdef Py_ssize_t start = next_marked(edges, 0, WEAK), at, depth, side
    cdef uint8_t* marks = edges.marks
    cdef uint8_t near
    while start:
        near = 0
        for side in range(8):
            near |= marks[start + edges.neighbours[side]]
        pending[0], depth = <int32_t>start, near == STRONG
        marks[start] |= near
        while depth:
            depth -= 1
            at = pending[depth]
            for side in range(8):
                pending[depth] = <int32_t>(at + edges.neighbours[side])
                near = marks[pending[depth]]
                marks[pending[depth]] = STRONG if near else 0
                depth += near == WEAK
        start = next_marked(edges, start + 1, WEAK)


cdef inline int32_t open_step(const Edges* edges, int32_t at, int side,
                              int32_t otherwise) noexcept nogil:
    """The neighbour if it is free and its gradient agrees."""
    cdef int32_t step = at + <int32_t>edges.neighbours[side & 7]
    cdef int32_t agreement = edges.dx[at] * edges.dx[step] + edges.dy[at] * edges.dy[step]
    return choose((agreement > 0) & (edges.marks[step] == STRONG), step, otherwise)


cdef Py_ssize_t follow(Edges* shared, int32_t at, int backwards, int32_t* chain) noexcept nogil:
    """Takes pixels from `at` on, writing them next to `chain[0]`, and returns how many."""
    cdef Edges edges = shared[0]
    cdef Py_ssize_t count = 0
    cdef int ahead, diagonal
    while True:
        ahead = edges.heading[at] + 4 * backwards + 8
        diagonal = ahead & 1
        # Side neighbours go first, so that a staircase leaves no pixels for a second chain.
        at = open_step(&edges, at, ahead - diagonal,
                       open_step(&edges, at, ahead - 1 + 2 * diagonal,
                                 open_step(&edges, at, ahead + 1 - diagonal, 0)))
        if not at:
            return count
        edges.marks[at] = 0
        count += 1
        chain[-count if backwards else count] = at


cdef inline void locate(const Edges* edges, uint32_t at, float* point) noexcept nogil:
    """The crest of the gradient across the edge, to a fraction of a pixel."""
    cdef int upright = abs(edges.dx[at]) > abs(edges.dy[at])
    cdef uint32_t cols = <uint32_t>edges.cols, across = cols - (cols - 1) * upright
    cdef float before = sqrtf(edges.square[at - across]), after = sqrtf(edges.square[at + across])
    cdef float bend = 2 * sqrtf(edges.square[at]) - before - after, rise = fabsf(after - before)
    point[0], point[1] = at % cols, at // cols
    # On a diagonal, Canny keeps pixels that are up to a whole step from the crest.
    point[1 - upright] += (bend > 0) * (after - before) / max(2 * bend, rise + 1e-30)


cdef Py_ssize_t farthest(const float* points, Py_ssize_t first, Py_ssize_t last,
                         float tolerance) noexcept nogil:
    """The point farthest from the chord if it is beyond the tolerance, else -1."""
    cdef float x = points[2 * first], y = points[2 * first + 1]
    cdef float run = points[2 * last] - x, rise = points[2 * last + 1] - y
    cdef float chord = sqrtf(run * run + rise * rise), distance, limit = tolerance * chord
    cdef Py_ssize_t at
    cdef int32_t found = -1
    if chord < 2 and last - first > 3:
        return (first + last) // 2  # a closed loop has no chord to measure from
    for at in range(first + 1, last):
        distance = fabsf((points[2 * at] - x) * rise - (points[2 * at + 1] - y) * run)
        found, limit = choose(distance > limit, <int32_t>at, found), max(limit, distance)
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


def trace(const uint8_t[:, ::1] face, params):
    """(vertices, joined), by the EdgeParams."""
    cdef Py_ssize_t rows = face.shape[0], cols = face.shape[1], size = rows * cols
    cdef Py_ssize_t radius = round(params.blur_px * 5 / 2), window = params.contrast_window_px
    cdef Py_ssize_t shortest = params.shortest_chain_px, at = 0, behind, count, index, written = 0
    cdef float tolerance = params.tolerance_px, longest = params.longest_primitive_px
    cdef float floor = max(params.contrast_floor, LEAST_CONTRAST)
    cdef int32_t low, high
    low, high = sorted([int((each * GRADIENT_UNIT) ** 2)
                        for each in (params.low_threshold, params.high_threshold)])
    cdef float[MOST_RADIUS + 1] taps
    fill_gaussian(taps, radius, params.blur_px)
    vertices_array, joined_array = np.empty((size, 2), np.float32), np.empty(size, np.uint8)
    cdef float[:, ::1] vertices = vertices_array
    cdef uint8_t[::1] joined = joined_array
    cdef float[:, ::1] planes = np.empty((8, size), np.float32)
    cdef float* grey = &planes[0, 0]
    cdef float* gains = &planes[1, 0]
    cdef float* points = grey  # once those two planes have served
    cdef int32_t* seed = <int32_t*>&planes[6, 0]  # with a plane's room on either side
    cdef int32_t* pending = <int32_t*>&planes[7, 0]
    cdef Edges edges
    edges.rows, edges.cols, edges.square = rows, cols, <int32_t*>&planes[2, 0]
    edges.dx, edges.marks = <int16_t*>&planes[3, 0], <uint8_t*>&planes[4, 0]
    edges.dy, edges.heading = edges.dx + size, edges.marks + size
    edges.neighbours = [1, cols + 1, cols, cols - 1, -1, -cols - 1, -cols, -cols + 1]
    with nogil:
        smooth(&face[0, 0], rows, cols, taps, radius, gains, grey)
        if window:
            slopes_of(grey, rows, cols, edges.square)
            gains_of(edges.square, rows, cols, window, floor, gains)
        else:
            for index in range(size):
                gains[index] = GRADIENT_UNIT
        gradients_of(grey, gains, &edges)
        mark_crests(&edges, low, high)
        promote_weak(&edges, pending)
        while True:
            at = next_marked(&edges, at, STRONG)
            if not at:
                break
            edges.marks[at], seed[0] = 0, <int32_t>at
            behind = follow(&edges, seed[0], True, seed)
            count = behind + 1 + follow(&edges, seed[0], False, seed)
            if count < shortest:
                continue
            for index in range(count):
                locate(&edges, seed[index - behind], points + 2 * index)
            count = fit_polygon(points, count, tolerance, longest, pending, &vertices[written, 0])
            memset(&joined[written], True, count)
            joined[written] = False
            written += count
    return vertices_array[:written].copy(), joined_array[:written].view(bool).copy()
