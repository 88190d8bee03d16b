"""The second opinion's MobileNet, whose blocks each end by weighing their channels."""

cimport cython
from libc.math cimport expf
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from matcher_cy._layers cimport (MOST_BLOCKS, PATCH, TILE, Block, Layer, Weights, convolve, mix,
                                 patches_of)
from matcher_cy._simd cimport at_level_0, at_level_1, at_level_2, floats, floats0, floats1, floats2

cdef enum:
    MOST_CHANNELS = 1024

MAX_BLOCKS, MAX_CHANNELS, TILE_PX = MOST_BLOCKS, MOST_CHANNELS, TILE


cdef struct Plan:
    Block[MOST_BLOCKS] blocks  # the first is the stem and the last the head, with no `squeeze`
    Py_ssize_t count, side, picture_size, row_size


cdef inline void dense(const Layer* layer, const float* values, float* out) noexcept nogil:
    """One pixel. The weights are [input, output]."""
    cdef Py_ssize_t channel, at, outputs = layer.outputs
    memcpy(out, layer.bias, outputs * sizeof(float))
    for channel in range(layer.inputs):
        for at in range(outputs):
            out[at] += layer.weights[channel * outputs + at] * values[channel]
    for at in range(outputs):
        out[at] = out[at] if out[at] > 0 else out[at] * layer.slope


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
