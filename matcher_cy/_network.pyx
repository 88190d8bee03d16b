"""The layers of two MobileNets: the second opinion and YuNet. Pictures are [row, column, channel].

A block widens each pixel, filters each channel and narrows the pixel again. It does all three a row
at a time, so that the wide picture never leaves the cache.
"""

import numpy as np

cimport cython
from libc.math cimport expf, sqrtf
from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memcpy, memset

from matcher_cy._maths cimport Bits, exp_of, nearest
from matcher_cy._simd cimport (PER_WORD_0, PER_WORD_1, PER_WORD_2, at_level_0, at_level_1, at_level_2,
                               dot_word, floats, floats0, floats1, floats2, from_ints, ints, ints0,
                               ints1, ints2, one_of_four, registers, where_positive)

from matcher_cy.cpu import aligned

cdef enum:
    MOST_BLOCKS = 64
    MOST_CHANNELS = 1024
    TILE = 8  # pixels multiplied at once, at most
    TAPS = 9
    # Of a value in fixed point, either side of 0.
    HALF_WORD_LEVELS = 16383
    BYTE_LEVELS = 127
    PATCH = TAPS + 3  # a pixel's neighbours, and whether it lies at the top, the left, or both

MAX_BLOCKS, MAX_CHANNELS, TILE_PX = MOST_BLOCKS, MOST_CHANNELS, TILE
# By level, the outputs that a pointwise layer works out together.
PANELS = (2 * sizeof(floats0) // 4, 2 * sizeof(floats1) // 4, 2 * sizeof(floats2) // 4)
PER_WORD = (PER_WORD_0, PER_WORD_1, PER_WORD_2)


cdef struct Layer:
    const float* weights
    const float* bias
    const float* units  # of each output's weights, if they are in fixed point
    const float* starts  # and the integers that their sums start from
    float slope  # below zero
    Py_ssize_t inputs, outputs


cdef struct Block:
    Layer widen, filter, narrow, squeeze, excite
    Py_ssize_t stride
    bint residual


cdef struct Plan:
    Block[MOST_BLOCKS] blocks  # the first is the stem and the last the head, with no `squeeze`
    Py_ssize_t count, side, picture_size, row_size


cdef inline floats activate(floats value, float slope) noexcept nogil:
    return where_positive(value, value, value * slope)


cdef inline floats greater(floats a, floats b) noexcept nogil:
    return where_positive(a - b, a, b)


cdef inline void pointwise(const Layer* layer, const float* pixels, Py_ssize_t count,
                           floats* out) noexcept nogil:
    """The weights are [panel, input, output], a panel being two vectors of outputs.

    It writes whole tiles, repeating the last pixel.
    """
    cdef Py_ssize_t inputs = layer.inputs, width = layer.outputs * 4 // sizeof(floats)
    cdef Py_ssize_t panel, first, channel, lane, at, tile = registers(out[0]) // 4
    cdef floats[TILE] left, right
    cdef const floats* weights
    cdef const float* sources[TILE]
    cdef floats one, two
    cdef float slope = layer.slope
    for panel in range(width // 2):
        weights = <const floats*>layer.weights + 2 * panel * inputs
        first = 0
        while first < count:
            for at in range(tile):
                sources[at] = pixels + min(first + at, count - 1) * inputs
                left[at] = (<const floats*>layer.bias)[2 * panel]
                right[at] = (<const floats*>layer.bias)[2 * panel + 1]
            for channel in range(0, inputs, 4):
                for lane in range(4):
                    one, two = weights[2 * (channel + lane)], weights[2 * (channel + lane) + 1]
                    for at in range(tile):
                        left[at] += one * one_of_four(sources[at] + channel, lane)
                        right[at] += two * one_of_four(sources[at] + channel, lane)
            for at in range(tile):
                out[(first + at) * width + 2 * panel] = activate(left[at], slope)
                out[(first + at) * width + 2 * panel + 1] = activate(right[at], slope)
            first += tile


cdef inline float to_fixed_point(const float* values, Py_ssize_t count, int per_word, uint8_t skew,
                                 int32_t* out) noexcept nogil:
    """Returns the unit. Without its sign, a float sorts as its bits."""
    cdef Bits largest, value
    cdef int32_t most = 1 << 23
    cdef Py_ssize_t at
    for at in range(count):
        value.real = values[at]
        most = max(most, <int32_t>(value.whole & 0x7FFFFFFF))
    largest.whole = most
    cdef float unit = max(largest.real, <float>1e-20) / (BYTE_LEVELS if per_word == 4 else HALF_WORD_LEVELS)
    cdef float gain = 1 / unit
    for at in range(count):
        if per_word == 4:
            (<uint8_t*>out)[at] = <uint8_t>(nearest(values[at] * gain) + skew)
        else:
            (<int16_t*>out)[at] = <int16_t>nearest(values[at] * gain)
    return unit


cdef inline void add_word(const ints* weights, const int32_t* pixels, Py_ssize_t words, long lane,
                          ints* sums) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(registers(sums[0]) // 4):
        sums[2 * at] = dot_word(sums[2 * at], pixels + at * words, lane, weights[2 * lane])
        sums[2 * at + 1] = dot_word(sums[2 * at + 1], pixels + at * words, lane, weights[2 * lane + 1])


cdef inline void multiply_tile(const ints* weights, const ints* starts, const int32_t* pixels,
                               Py_ssize_t words, ints* out) noexcept nogil:
    cdef Py_ssize_t word, at, tile = registers(out[0]) // 4
    cdef bint by_fours = sizeof(ints) == 16 and tile == TILE  # NEON loads four words at once
    cdef ints[2 * TILE] sums
    for at in range(2 * tile):
        sums[at] = starts[at & 1]
    for word from 0 <= word < words by (4 if by_fours else 1):
        add_word(weights + 2 * word, pixels + word, words, 0, &sums[0])
        if by_fours:
            add_word(weights + 2 * word, pixels + word, words, 1, &sums[0])
            add_word(weights + 2 * word, pixels + word, words, 2, &sums[0])
            add_word(weights + 2 * word, pixels + word, words, 3, &sums[0])
    for at in range(2 * tile):
        out[at] = sums[at]


cdef inline void mix(const Layer* layer, const float* pixels, Py_ssize_t count, int32_t* spare,
                     floats* out) noexcept nogil:
    """`pointwise`, in fixed point if the layer is. Its weights are then [panel, word, output]."""
    cdef int per_word = PER_WORD_2 if floats is floats2 else PER_WORD_1 if floats is floats1 else PER_WORD_0
    if not (per_word and layer.units):
        pointwise(layer, pixels, count, out)
        return
    cdef Py_ssize_t words = layer.inputs // per_word, width = layer.outputs * 4 // sizeof(floats)
    cdef Py_ssize_t panel, first, at, group, tile = registers(out[0]) // 4
    cdef uint8_t skew = 128 if floats is floats2 else 0
    cdef float unit = to_fixed_point(pixels, count * layer.inputs, per_word, skew, spare)
    cdef float slope = layer.slope
    cdef const floats* weights
    cdef const floats* starts
    cdef const int32_t* inputs
    cdef floats[2 * TILE] sums
    cdef floats[2] units, bias
    cdef floats total
    for panel in range(width // 2):
        weights = <const floats*>layer.weights + 2 * panel * words
        starts = <const floats*>layer.starts + 2 * panel
        for group in range(2):
            units[group] = (<const floats*>layer.units)[2 * panel + group] * unit
            bias[group] = (<const floats*>layer.bias)[2 * panel + group]
        for first from 0 <= first < count by tile:
            inputs = spare + first * words
            if floats is floats2:
                multiply_tile(<const ints2*>weights, <const ints2*>starts, inputs, words, <ints2*>sums)
            elif floats is floats1:
                multiply_tile(<const ints1*>weights, <const ints1*>starts, inputs, words, <ints1*>sums)
            else:
                multiply_tile(<const ints0*>weights, <const ints0*>starts, inputs, words, <ints0*>sums)
            for at in range(tile):
                for group in range(2):
                    total = from_ints(sums[2 * at + group]) * units[group] + bias[group]
                    out[(first + at) * width + 2 * panel + group] = activate(total, slope)


cdef inline floats add_column(floats total, const floats* taps, floats above, floats level,
                              floats below) noexcept nogil:
    return total + taps[0] * above + taps[3] * level + taps[6] * below


cdef inline void depthwise(const Layer* layer, floats** rows, Py_ssize_t count, bint halving,
                           floats* out) noexcept nogil:
    """3×3 over rows that start with a pixel of zeros. The weights are [tap, channel].

    Each column is read once, and added to the outputs that are `begun` and `due`.
    """
    cdef Py_ssize_t width = layer.outputs * 4 // sizeof(floats), group, x, tap, at
    cdef const floats* above = rows[0]
    cdef const floats* level = rows[1]
    cdef const floats* below = rows[2]
    cdef floats[TAPS] w
    cdef floats bias, begun, due, a, b, c
    cdef float slope = layer.slope
    for group in range(width):
        begun = bias = (<const floats*>layer.bias)[group]
        for tap in range(TAPS):
            w[tap] = (<const floats*>layer.weights)[tap * width + group]
        at = group + width
        a, b, c = above[at], level[at], below[at]
        due = add_column(bias, &w[1], a, b, c)
        for x in range(count):
            if not halving:
                begun = add_column(bias, &w[0], a, b, c)
            at += width
            a, b, c = above[at], level[at], below[at]
            out[x * width + group] = activate(add_column(due, &w[2], a, b, c), slope)
            if halving:
                begun = add_column(bias, &w[0], a, b, c)
                at += width
                a, b, c = above[at], level[at], below[at]
            due = add_column(begun, &w[1], a, b, c)


cdef inline void dense(const Layer* layer, const float* values, float* out) noexcept nogil:
    """One pixel. The weights are [input, output]."""
    cdef Py_ssize_t channel, at, outputs = layer.outputs
    memcpy(out, layer.bias, outputs * sizeof(float))
    for channel in range(layer.inputs):
        for at in range(outputs):
            out[at] += layer.weights[channel * outputs + at] * values[channel]
    for at in range(outputs):
        out[at] = out[at] if out[at] > 0 else out[at] * layer.slope


cdef inline void convolve(const Block* block, const float* picture, Py_ssize_t height,
                          Py_ssize_t side, floats* scratch, Py_ssize_t row_size,
                          float* out) noexcept nogil:
    """Widens, filters and, if it can, narrows. `scratch` has room for five rows."""
    cdef Py_ssize_t width = block.widen.outputs * 4 // sizeof(floats), y, at, ready = -1
    cdef Py_ssize_t count = side // block.stride, row = row_size * 4 // sizeof(floats)
    cdef floats* rows[3]
    cdef floats* filtered = scratch + 3 * row
    cdef int32_t* spare = <int32_t*>(scratch + 4 * row)
    for at in range(3):
        rows[at] = scratch + at * row
        memset(rows[at], 0, (side + 2) * width * sizeof(floats))
    for y in range(height // block.stride):
        while ready <= y * block.stride:
            ready += 1
            rows[0], rows[1], rows[2] = rows[1], rows[2], rows[0]
            if ready < height:
                mix(&block.widen, picture + ready * side * block.widen.inputs, side, spare,
                    rows[2] + width)
                memset(rows[2] + (side + 1) * width, 0, width * sizeof(floats))
            else:
                memset(rows[2], 0, (side + 2) * width * sizeof(floats))
        if block.narrow.outputs:
            depthwise(&block.filter, rows, count, block.stride == 2, filtered)
            mix(&block.narrow, <float*>filtered, count, spare,
                <floats*>(out + y * count * block.narrow.outputs))
        else:
            depthwise(&block.filter, rows, count, block.stride == 2, <floats*>out + y * count * width)


cdef inline void excite(const Block* block, const floats* fresh, Py_ssize_t count,
                        floats* picture) noexcept nogil:
    """Weighs each channel by what the whole picture holds, and adds or puts it in `picture`."""
    cdef Py_ssize_t width = block.narrow.outputs * 4 // sizeof(floats), at, group
    cdef float[MOST_CHANNELS] gates, squeezed
    cdef floats* gate = <floats*>&gates[0]
    memcpy(gate, fresh, width * sizeof(floats))
    for at in range(1, count):
        for group in range(width):
            gate[group] += fresh[at * width + group]
    for at in range(block.narrow.outputs):
        gates[at] /= count
    dense(&block.squeeze, gates, squeezed)
    dense(&block.excite, squeezed, gates)
    for at in range(block.narrow.outputs):
        gates[at] = <float>1 / (<float>1 + expf(-gates[at]))
    if not block.residual:
        memset(picture, 0, count * width * sizeof(floats))
    for at in range(count):
        for group in range(width):
            picture[at * width + group] += fresh[at * width + group] * gate[group]


cdef inline void patches_of(const uint8_t* face, Py_ssize_t y, Py_ssize_t side,
                            float* out) noexcept nogil:
    """Round every second pixel of row y. Beyond the face lies the network's zero, which is not black."""
    cdef Py_ssize_t x, down, across
    for x in range(0, side, 2):
        for down in range(3):
            for across in range(3):
                out[3 * down + across] = (face[(y + down - 1) * side + x + across - 1]
                                          if y + down and x + across else 0)
        out[TAPS], out[TAPS + 1], out[TAPS + 2] = y == 0, x == 0, x + y == 0
        out += PATCH


cdef inline void run(const Plan* plan, const uint8_t* face, floats* scratch,
                     float* out) noexcept nogil:
    cdef float* picture = <float*>scratch + 5 * plan.row_size
    cdef float* fresh = picture + plan.picture_size
    cdef Py_ssize_t side = plan.side // 2, at, channel
    cdef const Block* block
    cdef float[MOST_CHANNELS] pooled
    for at in range(side):
        patches_of(face, 2 * at, plan.side, fresh + at * side * PATCH)
    convolve(&plan.blocks[0], fresh, side, side, scratch, plan.row_size, picture)
    for at in range(1, plan.count - 1):
        block = &plan.blocks[at]
        convolve(block, picture, side, side, scratch, plan.row_size, fresh)
        side //= block.stride
        excite(block, <floats*>fresh, side * side, <floats*>picture)
    block = &plan.blocks[plan.count - 1]
    for at in range(side):
        mix(&block.widen, picture + at * side * block.widen.inputs, side, <int32_t*>scratch,
            <floats*>(fresh + at * side * block.widen.outputs))
    memcpy(pooled, block.filter.bias, block.filter.outputs * sizeof(float))
    for at in range(side * side):
        for channel in range(block.filter.outputs):
            pooled[channel] += (block.filter.weights[at * block.filter.outputs + channel]
                                * fresh[at * block.filter.outputs + channel])
    dense(&block.narrow, pooled, out)


cdef at_level_0 run_0(const Plan* plan, const uint8_t* face, float* scratch,
                      float* out) noexcept nogil:
    run[floats0](plan, face, <floats0*>scratch, out)


cdef at_level_1 run_1(const Plan* plan, const uint8_t* face, float* scratch,
                      float* out) noexcept nogil:
    run[floats1](plan, face, <floats1*>scratch, out)


cdef at_level_2 run_2(const Plan* plan, const uint8_t* face, float* scratch,
                      float* out) noexcept nogil:
    run[floats2](plan, face, <floats2*>scratch, out)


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
        picture, width = room + graph.units[unit.source].start, unit.block.widen.inputs * 4 // sizeof(floats)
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


cdef class Weights:
    """Keeps layers laid out for one level of CPU."""

    cdef int level
    cdef list arrays

    def __cinit__(self):
        self.arrays = []

    cdef Layer layer(self, layer):
        if layer is None:
            return Layer(NULL, NULL, NULL, NULL, 1, 0, 0)
        inputs, outputs = layer.weights.shape
        return Layer(self.keep(layer.weights), self.keep(layer.bias), NULL, NULL, layer.slope,
                     inputs, outputs)

    cdef Layer panels(self, layer, bint fixed_point):
        if layer is None:
            return self.layer(None)
        cdef Layer laid_out = Layer(NULL, self.keep(layer.bias), NULL, NULL, layer.slope, 0, 0)
        weights, per_word = layer.weights, PER_WORD[self.level]
        laid_out.inputs, laid_out.outputs = inputs, outputs = weights.shape
        if fixed_point and per_word:
            sizes = np.abs(weights) + 1e-30
            units = sizes.max(0) / BYTE_LEVELS
            if per_word == 2:  # as fine as they can be with no sum overflowing, even once rounded
                units = np.maximum(sizes.max(0) / 32767, sizes.sum(0) / ((1 << 17) - inputs))
            whole = np.rint(weights / units).astype(f"i{4 // per_word}")
            starts = whole.sum(0, np.int32) * np.int32(-128 if self.level == 2 else 0)
            laid_out.units, laid_out.starts = self.keep(units), self.keep(starts.view(np.float32))
            weights = whole.reshape(-1, per_word, outputs).swapaxes(1, 2).copy().view(np.float32)
        laid_out.weights = self.keep(weights.reshape(len(weights), -1, PANELS[self.level]).swapaxes(0, 1))
        return laid_out

    cdef const float* keep(self, values) except NULL:
        copy = aligned(values.size)
        copy[:] = values.ravel()
        self.arrays.append(copy)
        cdef const float[::1] view = copy
        return &view[0]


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


@cython.final
cdef class Program(Weights):
    """Blocks that matcher_cy.network has checked."""

    cdef Plan plan
    cdef readonly Py_ssize_t scratch_size

    def __init__(self, blocks, Py_ssize_t side, int level, bint fixed_point):
        cdef Plan* plan = &self.plan
        cdef Layer narrow
        self.level, plan.count, plan.side = level, len(blocks), side
        side //= 2
        plan.picture_size = side * side * PATCH
        for at, block in enumerate(blocks):
            if block.squeeze:
                narrow = self.panels(block.narrow, fixed_point)
            else:
                narrow = self.layer(block.narrow)
            plan.blocks[at] = Block(self.panels(block.widen, fixed_point and at > 0),
                                    self.layer(block.filter), narrow,
                                    self.layer(block.squeeze), self.layer(block.excite),
                                    block.stride, block.residual)
            plan.row_size = max(plan.row_size, (side + 2) * max(*block.widen.weights.shape))
            side //= block.stride
            kept = block.narrow if block.squeeze else block.widen
            plan.picture_size = max(plan.picture_size, side * side * len(kept.bias))
        self.scratch_size = 5 * plan.row_size + 2 * plan.picture_size

    def run(self, const uint8_t[:, ::1] face, float[::1] scratch, float[::1] out):
        with nogil:
            if self.level == 2:
                run_2(&self.plan, &face[0, 0], &scratch[0], &out[0])
            elif self.level == 1:
                run_1(&self.plan, &face[0, 0], &scratch[0], &out[0])
            else:
                run_0(&self.plan, &face[0, 0], &scratch[0], &out[0])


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
