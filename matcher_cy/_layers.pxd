# The layers that the second opinion and YuNet share. Pictures are [row, column, channel].
#
# A block widens each pixel, filters each channel and narrows the pixel again. It does all three a
# row at a time, so that the wide picture never leaves the cache.

from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memset

from matcher_cy._maths cimport Bits, nearest
from matcher_cy._simd cimport (PER_WORD_0, PER_WORD_1, PER_WORD_2, dot_word, floats, floats0, floats1,
                               floats2, from_ints, ints, ints0, ints1, ints2, one_of_four, registers,
                               where_positive)

cdef enum:
    MOST_BLOCKS = 64
    TILE = 8  # pixels multiplied at once, at most
    TAPS = 9
    # Of a value in fixed point, either side of 0.
    HALF_WORD_LEVELS = 16383
    BYTE_LEVELS = 127
    PATCH = TAPS + 3  # a pixel's neighbours, and whether it lies at the top, the left, or both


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


cdef class Weights:
    cdef int level
    cdef list arrays

    cdef Layer layer(self, layer)
    cdef Layer panels(self, layer, bint fixed_point)
    cdef const float* keep(self, values) except NULL


cdef inline floats activate(floats value, float slope) noexcept nogil:
    return where_positive(value, value, value * slope)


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
    cdef int32_t most = 0
    cdef Py_ssize_t at
    for at in range(count):
        value.real = values[at]
        most = max(most, <int32_t>(value.whole & 0x7FFFFFFF))
    largest.whole = most
    cdef float levels = BYTE_LEVELS if per_word == 4 else HALF_WORD_LEVELS
    cdef float unit = max(largest.real, <float>1e-20) / levels, gain = 1 / unit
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
    cdef int per_word = (PER_WORD_2 if floats is floats2 else PER_WORD_1 if floats is floats1
                         else PER_WORD_0)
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


cdef inline void patches_of(const uint8_t* face, Py_ssize_t y, Py_ssize_t side,
                            float* out) noexcept nogil:
    """Round every second pixel of row y. Beyond the face lies a zero that is not black."""
    cdef Py_ssize_t x, down, across
    for x in range(0, side, 2):
        for down in range(3):
            for across in range(3):
                out[3 * down + across] = (face[(y + down - 1) * side + x + across - 1]
                                          if y + down and x + across else 0)
        out[TAPS], out[TAPS + 1], out[TAPS + 2] = y == 0, x == 0, x + y == 0
        out += PATCH
