"""YuNet's units, run in one call, and the faces that its cells propose."""

cimport cython
from libc.math cimport expf, sqrtf
from libc.stdint cimport uint8_t

from matcher_cy._layers cimport (MOST_BLOCKS, TILE, Block, Layer, Weights, convolve, patches_of,
                                 pointwise)
from matcher_cy._maths cimport exp_of
from matcher_cy._simd cimport at_level_0, at_level_1, floats, floats0, floats1, where_positive

from matcher_cy.cpu import aligned


cdef inline floats greater(floats a, floats b) noexcept nogil:
    return where_positive(a - b, a, b)


cdef inline void halve(const floats* picture, Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t width,
                       floats* out) noexcept nogil:
    """The greatest of each four pixels."""
    cdef const floats* upper
    cdef const floats* lower
    cdef Py_ssize_t y, x, at
    for y in range(rows // 2):
        for x in range(cols // 2):
            upper = picture + 2 * (y * cols + x) * width
            lower = upper + cols * width
            for at in range(width):
                out[at] = greater(greater(upper[at], upper[width + at]),
                                  greater(lower[at], lower[width + at]))
            out += width


cdef inline void add_enlarged(const floats* small, Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t width,
                              floats* picture) noexcept nogil:
    cdef Py_ssize_t y, x, at
    for y in range(rows):
        for x in range(cols):
            for at in range(width):
                picture[at] += small[((y >> 1) * (cols >> 1) + (x >> 1)) * width + at]
            picture += width


cdef struct Unit:
    Block block
    Py_ssize_t source, above  # earlier units; the first reads the grey picture, through the stem
    bint halving
    Py_ssize_t rows, cols, start  # of its result, in the room


cdef struct Graph:
    Layer stem
    Unit[MOST_BLOCKS] units
    Py_ssize_t count, row_size, shrunk_start


cdef inline void take(const Graph* graph, const uint8_t* grey, floats* scratch) noexcept nogil:
    cdef float* room = <float*>scratch
    cdef float* shrunk = room + graph.shrunk_start
    cdef float* picture
    cdef const Unit* unit
    cdef Py_ssize_t at, width, y
    for at in range(graph.count):
        unit = &graph.units[at]
        picture = room + graph.units[unit.source].start
        width = unit.block.widen.inputs * 4 // sizeof(floats)
        if at == 0:
            for y in range(unit.rows):
                patches_of(grey, 2 * y, 2 * unit.cols, room)
                pointwise(&graph.stem, room, unit.cols, <floats*>shrunk + y * unit.cols * width)
        elif unit.halving:
            halve(<floats*>picture, 2 * unit.rows, 2 * unit.cols, width, <floats*>shrunk)
        elif unit.above:
            add_enlarged(<floats*>(room + graph.units[unit.above].start), unit.rows, unit.cols, width,
                         <floats*>picture)
        convolve(&unit.block, shrunk if unit.halving else picture, unit.rows, unit.cols, scratch,
                 graph.row_size, room + unit.start)


cdef at_level_0 take_0(const Graph* graph, const uint8_t* grey, float* room) noexcept nogil:
    take(graph, grey, <floats0*>room)


cdef at_level_1 take_1(const Graph* graph, const uint8_t* grey, float* room) noexcept nogil:
    take(graph, grey, <floats1*>room)


@cython.final
cdef class Units(Weights):
    """Pointwise layers and filters that matcher_cy.yunet has checked, at level 0 or 1.

    Each reads the result of its `source`: as it is, halved, or with that of `above` enlarged and added.
    """

    cdef Graph graph
    cdef object room  # kept, since fresh pages would cost more than the arithmetic

    def __init__(self, stem, units, int level):
        self.level, self.room, self.graph.count = level, (), len(units)
        self.graph.stem = self.panels(stem, False)
        cdef Unit* unit = &self.graph.units[0]
        for widen, filter_, unit.source, unit.halving, unit.above in units:
            unit.block.widen, unit.block.filter = self.panels(widen, False), self.layer(filter_)
            unit.block.stride = 1
            unit += 1

    def run(self, const uint8_t[:, ::1] grey, wanted):
        """The results of the `wanted` units, which last until the next run."""
        cdef Py_ssize_t size = self.lay_out(grey.shape[0], grey.shape[1]), at
        if len(self.room) < size:
            self.room = aligned(size)
        cdef float[::1] room = self.room
        with nogil:
            if self.level:
                take_1(&self.graph, &grey[0, 0], &room[0])
            else:
                take_0(&self.graph, &grey[0, 0], &room[0])
        return [self.result(&self.graph.units[at]) for at in wanted]

    cdef Py_ssize_t lay_out(self, Py_ssize_t rows, Py_ssize_t cols) noexcept:
        """Three rows, every result, and then a halved picture. Returns their size."""
        cdef Graph* graph = &self.graph
        cdef Unit* unit
        cdef Py_ssize_t at, end = 0, shrunk = 0
        graph.units[0].rows, graph.units[0].cols, graph.row_size = rows, cols, 0
        for at in range(graph.count):
            unit = &graph.units[at]
            unit.rows = graph.units[unit.source].rows >> unit.halving
            unit.cols = graph.units[unit.source].cols >> unit.halving
            unit.start = end
            end += unit.rows * unit.cols * unit.block.widen.outputs
            shrunk = max(shrunk, unit.halving * unit.rows * unit.cols * unit.block.widen.inputs)
            graph.row_size = max(graph.row_size, (unit.cols + TILE + 2) * unit.block.widen.outputs)
        for at in range(graph.count):
            graph.units[at].start += 3 * graph.row_size
        graph.shrunk_start = 3 * graph.row_size + end
        return graph.shrunk_start + shrunk

    cdef result(self, const Unit* unit):
        values = self.room[unit.start:unit.start + unit.rows * unit.cols * unit.block.widen.outputs]
        return values.reshape(unit.rows, unit.cols, -1)


def proposals(const float[:, :, ::1] cells, float stride, float least_score):
    """Each of YuNet's cells proposes a face, in strides from its own corner."""
    cdef Py_ssize_t y, x, at
    cdef const float* cell
    cdef float score, width, height
    rows = []
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            cell = &cells[y, x, 0]
            score = 1 / sqrtf((1 + exp_of(-cell[0])) * (1 + exp_of(-cell[5])))
            if score >= least_score:
                width, height = expf(min(cell[3], <float>10)), expf(min(cell[4], <float>10))
                row = [x + cell[1] - width / 2, y + cell[2] - height / 2, width, height]
                row += [(y if at % 2 else x) + cell[at] for at in range(6, 16)]
                rows.append([stride * each for each in row] + [score])
    return rows
