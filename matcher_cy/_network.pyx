"""The layers of a MobileNet with squeeze and excitation. Pictures are [row, column, channel].

A block widens each pixel, filters each channel and narrows the pixel again. It does all three a row
at a time, so that the wide picture never leaves the cache.
"""

cimport cython
from libc.math cimport expf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from matcher_cy._simd cimport (at_level_0, at_level_1, at_level_2, floats, floats0, floats1,
                               floats2, registers, where_positive)

from matcher_cy.cpu import aligned

cdef enum:
    MOST_BLOCKS = 64
    MOST_CHANNELS = 1024
    TILE = 8  # pixels multiplied at once, at most
    TAPS = 9
    PATCH = TAPS + 3  # a pixel's neighbours, and whether it lies at the top, the left, or both

MAX_BLOCKS, MAX_CHANNELS, TILE_PX = MOST_BLOCKS, MOST_CHANNELS, TILE
# By level, the outputs that a pointwise layer works out together.
PANELS = (2 * sizeof(floats0) // 4, 2 * sizeof(floats1) // 4, 2 * sizeof(floats2) // 4)


cdef struct Layer:
    const float* weights
    const float* bias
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


cdef inline void pointwise(const Layer* layer, const float* pixels, Py_ssize_t count,
                           floats* out) noexcept nogil:
    """The weights are [panel, input, output], a panel being two vectors of outputs."""
    cdef Py_ssize_t inputs = layer.inputs, width = layer.outputs * 4 // sizeof(floats)
    cdef Py_ssize_t panel, first, channel, at, tile = registers(out[0]) // 4
    cdef floats[TILE] left, right
    cdef const floats* weights
    cdef const float* source
    cdef float slope = layer.slope
    for panel in range(width // 2):
        weights = <const floats*>layer.weights + 2 * panel * inputs
        first = 0
        while first < count:
            source = pixels + first * inputs
            for at in range(tile):
                left[at] = (<const floats*>layer.bias)[2 * panel]
                right[at] = (<const floats*>layer.bias)[2 * panel + 1]
            for channel in range(inputs):
                for at in range(tile):
                    left[at] += weights[2 * channel] * source[at * inputs + channel]
                    right[at] += weights[2 * channel + 1] * source[at * inputs + channel]
            for at in range(tile):
                out[(first + at) * width + 2 * panel] = activate(left[at], slope)
                out[(first + at) * width + 2 * panel + 1] = activate(right[at], slope)
            first += tile


cdef inline void depthwise(const Layer* layer, floats** rows, Py_ssize_t count, Py_ssize_t stride,
                           floats* out) noexcept nogil:
    """3×3 over rows that start with a pixel of zeros. The weights are [tap, channel]."""
    cdef Py_ssize_t width = layer.outputs * 4 // sizeof(floats), group, x, tap, at
    cdef const floats* above = rows[0]
    cdef const floats* level = rows[1]
    cdef const floats* below = rows[2]
    cdef floats[TAPS] w
    cdef floats bias, total
    cdef float slope = layer.slope
    for group in range(width):
        bias = (<const floats*>layer.bias)[group]
        for tap in range(TAPS):
            w[tap] = (<const floats*>layer.weights)[tap * width + group]
        for x in range(count):
            total = bias
            for tap in range(3):
                at = (x * stride + tap) * width + group
                total = total + w[tap] * above[at] + w[3 + tap] * level[at] + w[6 + tap] * below[at]
            out[x * width + group] = activate(total, slope)


cdef inline void dense(const Layer* layer, const float* values, float* out) noexcept nogil:
    """One pixel. The weights are [input, output]."""
    cdef Py_ssize_t channel, at, outputs = layer.outputs
    memcpy(out, layer.bias, outputs * sizeof(float))
    for channel in range(layer.inputs):
        for at in range(outputs):
            out[at] += layer.weights[channel * outputs + at] * values[channel]
    for at in range(outputs):
        out[at] = out[at] if out[at] > 0 else out[at] * layer.slope


cdef inline void convolve(const Block* block, const float* picture, Py_ssize_t side,
                          floats* scratch, Py_ssize_t row_size, float* out) noexcept nogil:
    """Widens, filters and, but in the stem, narrows. `scratch` has room for four rows."""
    cdef Py_ssize_t width = block.widen.outputs * 4 // sizeof(floats), y, at, ready = -1
    cdef Py_ssize_t count = side // block.stride, row = row_size * 4 // sizeof(floats)
    cdef floats* rows[3]
    cdef floats* filtered = scratch + 3 * row
    for at in range(3):
        rows[at] = scratch + at * row
        memset(rows[at], 0, (side + 2) * width * sizeof(floats))
    for y in range(count):
        while ready <= y * block.stride:
            ready += 1
            rows[0], rows[1], rows[2] = rows[1], rows[2], rows[0]
            if ready < side:
                pointwise(&block.widen, picture + ready * side * block.widen.inputs, side,
                          rows[2] + width)
            else:
                memset(rows[2], 0, (side + 2) * width * sizeof(floats))
        if block.narrow.outputs:
            depthwise(&block.filter, rows, count, block.stride, filtered)
            pointwise(&block.narrow, <float*>filtered, count,
                      <floats*>(out + y * count * block.narrow.outputs))
        else:
            depthwise(&block.filter, rows, count, block.stride, <floats*>out + y * count * width)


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


cdef inline void patches_of(const uint8_t* face, Py_ssize_t side, float* out) noexcept nogil:
    """Round every second pixel. Beyond the face lies the network's zero, which is not black."""
    cdef Py_ssize_t y, x, down, across
    for y in range(0, side, 2):
        for x in range(0, side, 2):
            for down in range(3):
                for across in range(3):
                    out[3 * down + across] = (face[(y + down - 1) * side + x + across - 1]
                                              if y + down and x + across else 0)
            out[TAPS], out[TAPS + 1], out[TAPS + 2] = y == 0, x == 0, x + y == 0
            out += PATCH


cdef inline void run(const Plan* plan, const uint8_t* face, floats* scratch,
                     float* out) noexcept nogil:
    cdef float* picture = <float*>scratch + 4 * plan.row_size
    cdef float* fresh = picture + plan.picture_size
    cdef Py_ssize_t side = plan.side // 2, at, channel
    cdef const Block* block
    cdef float[MOST_CHANNELS] pooled
    patches_of(face, plan.side, fresh)
    convolve(&plan.blocks[0], fresh, side, scratch, plan.row_size, picture)
    for at in range(1, plan.count - 1):
        block = &plan.blocks[at]
        convolve(block, picture, side, scratch, plan.row_size, fresh)
        side //= block.stride
        excite(block, <floats*>fresh, side * side, <floats*>picture)
    block = &plan.blocks[plan.count - 1]
    pointwise(&block.widen, picture, side * side, <floats*>fresh)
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


@cython.final
cdef class Program:
    """Blocks that matcher_cy.network has checked, laid out for one level of CPU."""

    cdef Plan plan
    cdef int level
    cdef list arrays
    cdef readonly Py_ssize_t scratch_size

    def __cinit__(self, blocks, Py_ssize_t side, int level):
        cdef Plan* plan = &self.plan
        self.level, self.arrays, plan.count, plan.side = level, [], len(blocks), side
        side //= 2
        plan.picture_size = side * side * PATCH
        for at, block in enumerate(blocks):
            head = at == len(blocks) - 1
            plan.blocks[at] = Block(self.layer(block.widen, True), self.layer(block.filter, False),
                                    self.layer(block.narrow, not head),
                                    self.layer(block.squeeze, False),
                                    self.layer(block.excite, False), block.stride, block.residual)
            plan.row_size = max(plan.row_size, (side + 2) * len(block.widen.bias))
            side //= block.stride
            kept = block.narrow if block.squeeze else block.widen
            plan.picture_size = max(plan.picture_size, side * side * len(kept.bias))
        self.scratch_size = 4 * plan.row_size + 2 * plan.picture_size

    cdef Layer layer(self, layer, bint in_panels):
        if layer is None:
            return Layer(NULL, NULL, 1, 0, 0)
        weights = layer.weights
        inputs, outputs = weights.shape
        if in_panels:
            weights = weights.reshape(inputs, -1, PANELS[self.level]).swapaxes(0, 1)
        return Layer(self.keep(weights), self.keep(layer.bias), layer.slope, inputs, outputs)

    cdef const float* keep(self, values) except NULL:
        copy = aligned(values.size)
        copy[:] = values.ravel()
        self.arrays.append(copy)
        cdef const float[::1] view = copy
        return &view[0]

    def run(self, const uint8_t[:, ::1] face, float[::1] scratch, float[::1] out):
        with nogil:
            if self.level == 2:
                run_2(&self.plan, &face[0, 0], &scratch[0], &out[0])
            elif self.level == 1:
                run_1(&self.plan, &face[0, 0], &scratch[0], &out[0])
            else:
                run_0(&self.plan, &face[0, 0], &scratch[0], &out[0])
