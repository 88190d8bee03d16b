"""Sparse Ensemble String Matching.

A span is a run of primitives merged into one. Two spans can gain only if their midpoints and
orientations are close, so bit sets over x, y and orientation find the few cells of the S matrix
that can be positive, and no other cell is ever stored.
"""

import numpy as np

cimport cython
from libc.math cimport copysignf, fabsf, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy, memset

from matcher_cy._simd cimport vector_loop

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t) noexcept nogil

cdef enum:
    BINS = 64
    AXES = 3  # x, y, orientation
    LANES = 4  # words of a bit set handled at once
    BATCH = 32  # spans whose neighbours are found at once
    LONGEST_MERGE = 16
    # Pairs worth costing, for each span. Faces have one or two.
    MOST_PAIRS = 128
    # Each span reads a bit for every span of the other face, and each pair reads a row's cells.
    MOST_SPANS = 65536
    MOST_NEAR_ONE_SPAN = 1024

MAX_MERGED = LONGEST_MERGE

cdef enum Status:
    DONE, NO_MEMORY, CROWDED

cdef float[9] ARCTANGENT = [0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393,
                            -0.1420889944, 0.1999355085, -0.3333314528, 1]


cdef struct Costs:
    float strength  # λ
    float angle_weight  # 1 / W
    float length_weight
    float period  # of orientation, in degrees


cdef struct Span:
    float x, y, angle, length
    float cost  # of merging
    int32_t first, last  # vertices


cdef struct Reach:
    const uint64_t* left
    const uint64_t* right
    const uint64_t* top
    const uint64_t* bottom
    const uint64_t* under
    const uint64_t* upto
    uint64_t wraps  # all ones where the orientations run through 0°


cdef struct Cell:
    float total  # s(i, j)
    float gain  # of its last change operation
    int32_t probe, model  # spans
    int32_t column  # j
    int32_t previous  # cell, or -1


cdef inline float angle_between(float a, float b, float period) noexcept nogil:
    cdef float turn = fabsf(a - b)
    return min(turn, period - turn)


cdef inline float gain_of(const Span* a, const Span* b, const Costs* costs) noexcept nogil:
    """Equation 11."""
    cdef float turn = angle_between(a.angle, b.angle, costs.period)
    cdef float dx = a.x - b.x, dy = a.y - b.y
    return costs.strength - (a.cost + b.cost + costs.length_weight * fabsf(a.length - b.length)
                             + costs.angle_weight * turn * turn + sqrtf(dx * dx + dy * dy))


cdef inline float bearing(float run, float rise) noexcept nogil:
    """atan2 in degrees from 0 to 360, within 0.0001°, at a fifth of the C library's cost."""
    cdef float across = fabsf(run), down = fabsf(rise)
    # The angle from the diagonal, by Abramowitz and Stegun's polynomial 4.4.49.
    cdef float t = (down - across) / (down + across + <float>1e-30), total = 0
    cdef int term
    for term in range(9):
        total = total * t * t + ARCTANGENT[term]
    total = 45 + <float>57.29578 * t * total
    total = 90 + copysignf(90 - total, -run)
    return 180 + copysignf(180 - total, -rise)


cdef inline Span chord(const float* vertices, int32_t first, int32_t last,
                       float period) noexcept nogil:
    cdef float run = vertices[2 * last] - vertices[2 * first]
    cdef float rise = vertices[2 * last + 1] - vertices[2 * first + 1]
    cdef Span span
    span.x, span.y = vertices[2 * first] + run / 2, vertices[2 * first + 1] + rise / 2
    span.length = sqrtf(run * run + rise * rise)
    span.angle = bearing(run, rise)
    span.angle -= period * <int>(span.angle / period)
    span.cost, span.first, span.last = 0, first, last
    return span


cdef float merge_cost(const Span* merged, const Span* primitives, const Costs* costs) noexcept nogil:
    """Equation 4, given up as soon as it passes λ."""
    cdef float spread = 0, cost = 0, scale = (merged.last - merged.first - 1) / merged.length
    cdef int32_t at
    for at in range(merged.first + 1, merged.last + 1):
        spread += scale * primitives[at].length * angle_between(merged.angle, primitives[at].angle,
                                                                costs.period)
        cost = costs.angle_weight * spread * spread
        if cost > costs.strength:
            break
    return cost


cdef inline bint grow(void** items, Py_ssize_t* room, Py_ssize_t needed, size_t size) noexcept nogil:
    cdef void* larger
    if needed > room[0]:
        larger = realloc(items[0], 2 * needed * size)
        if larger == NULL:
            return False
        items[0], room[0] = larger, 2 * needed
    return True


@cython.final
cdef class Spans:
    """Every merge of one Stringface that can ever gain, ordered by last vertex."""

    cdef Costs costs
    cdef Span* spans
    cdef Span* primitives  # by last vertex; of no length where a string starts
    cdef Py_ssize_t count, vertex_count, words
    cdef float total_length
    cdef float widest_turn  # that can gain; half a period reaches every orientation
    cdef float origin[AXES]
    cdef float bins_per_unit[AXES]
    cdef uint64_t* below  # [axis, bin, word]: the spans in lower bins

    def __cinit__(self, const float[:, ::1] vertices, const uint8_t[::1] joined, float strength,
                  float angle_scale, float length_weight, float period):
        cdef bint done
        self.costs = Costs(strength, 1 / angle_scale, length_weight, period)
        self.widest_turn = min(sqrtf((strength + 0.01) * angle_scale), period / 2)
        self.vertex_count = joined.shape[0]
        with nogil:
            done = self.merge(&vertices[0, 0], &joined[0]) and self.index()
        if not done:
            raise MemoryError
        if self.count > MOST_SPANS:
            raise ValueError(f"a Stringface may have {MOST_SPANS} primitives and merges at most")

    def __dealloc__(self):
        free(self.spans)
        free(self.primitives)
        free(self.below)

    cdef bint merge(self, const float* vertices, const uint8_t* joined) noexcept nogil:
        cdef int32_t first, last, string_start = 0
        cdef Py_ssize_t room = 0
        cdef Span span
        self.primitives = <Span*>calloc(self.vertex_count + 1, sizeof(Span))
        if self.primitives == NULL:
            return False
        for last in range(self.vertex_count):
            if not joined[last]:
                string_start = last
                continue
            if not grow(<void**>&self.spans, &room, self.count + LONGEST_MERGE, sizeof(Span)):
                return False
            self.primitives[last] = chord(vertices, last - 1, last, self.costs.period)
            self.total_length += self.primitives[last].length
            self.spans[self.count] = self.primitives[last]
            self.count += 1
            for first in range(last - 2, max(string_start, last - LONGEST_MERGE) - 1, -1):
                span = chord(vertices, first, last, self.costs.period)
                if span.length > 0:
                    span.cost = merge_cost(&span, self.primitives, &self.costs)
                    self.spans[self.count] = span
                    self.count += span.cost <= self.costs.strength
        return True

    cdef inline Py_ssize_t bin_of(self, int axis, float value) noexcept nogil:
        cdef Py_ssize_t bin_ = <Py_ssize_t>((value - self.origin[axis]) * self.bins_per_unit[axis])
        return min(max(bin_, 0), BINS - 1)

    cdef inline uint64_t* spans_below(self, int axis, Py_ssize_t bin_) noexcept nogil:
        return self.below + (axis * (BINS + 1) + bin_) * self.words

    cdef bint index(self) noexcept nogil:
        cdef Py_ssize_t at, word
        cdef int axis
        cdef float low, high
        cdef uint64_t* bits
        self.words = (self.count // (64 * LANES) + 1) * LANES
        self.below = <uint64_t*>calloc(AXES * (BINS + 1) * self.words + 1, sizeof(uint64_t))
        if self.below == NULL:
            return False
        for axis in range(AXES if self.count else 0):
            low = high = (<float*>self.spans)[axis]
            for at in range(self.count):
                low = min(low, (<float*>&self.spans[at])[axis])
                high = max(high, (<float*>&self.spans[at])[axis])
            self.origin[axis], self.bins_per_unit[axis] = low, BINS / (high - low + 1)
            for at in range(self.count):
                bits = self.spans_below(axis, self.bin_of(axis, (<float*>&self.spans[at])[axis]) + 1)
                bits[at // 64] |= (<uint64_t>1) << (at % 64)
            bits = self.spans_below(axis, 0)
            for word in range(BINS * self.words):
                bits[word + self.words] |= bits[word]
        return True


cdef inline void displace(Span* span, const float[:, :, ::1] field, float origin_x, float origin_y,
                          float step) noexcept nogil:
    """Moves the midpoint by the field, interpolated between its nodes and constant beyond them."""
    cdef float x = min(max((span.x - origin_x) / step, <float>0), <float>(field.shape[1] - 1))
    cdef float y = min(max((span.y - origin_y) / step, <float>0), <float>(field.shape[0] - 1))
    cdef Py_ssize_t col = min(<Py_ssize_t>x, field.shape[1] - 2)
    cdef Py_ssize_t row = min(<Py_ssize_t>y, field.shape[0] - 2)
    cdef float top, bottom
    cdef int axis
    x, y = x - col, y - row
    for axis in range(2):
        top = field[row, col, axis] * (1 - x) + field[row, col + 1, axis] * x
        bottom = field[row + 1, col, axis] * (1 - x) + field[row + 1, col + 1, axis] * x
        (<float*>span)[axis] += top * (1 - y) + bottom * y


cdef inline Reach reach_of(Spans probe, const Span* span) noexcept nogil:
    """The bins within which the probe's spans are worth costing against `span`."""
    cdef float slack = probe.costs.strength - span.cost + <float>0.01, period = probe.costs.period
    cdef float low = span.angle - probe.widest_turn, high = span.angle + probe.widest_turn
    cdef Reach reach
    reach.wraps = 0
    if low < 0:
        low, reach.wraps = low + period, ~reach.wraps
    elif high >= period:
        high, reach.wraps = high - period, ~reach.wraps
    reach.left = probe.spans_below(0, probe.bin_of(0, span.x - slack))
    reach.right = probe.spans_below(0, probe.bin_of(0, span.x + slack) + 1)
    reach.top = probe.spans_below(1, probe.bin_of(1, span.y - slack))
    reach.bottom = probe.spans_below(1, probe.bin_of(1, span.y + slack) + 1)
    reach.under = probe.spans_below(2, probe.bin_of(2, low))
    reach.upto = probe.spans_below(2, probe.bin_of(2, high) + 1)
    return reach


cdef vector_loop intersect(const Reach* reaches, Py_ssize_t count, Py_ssize_t words,
                           uint64_t* out) noexcept nogil:
    """For each reach, the set of spans within it on all three axes."""
    cdef uint64_t[LANES] bits
    cdef Py_ssize_t at, group, lane, word
    cdef Reach r
    for at in range(count):
        r = reaches[at]
        for group in range(words // LANES):
            for lane in range(LANES):
                word = group * LANES + lane
                bits[lane] = ((r.right[word] ^ r.left[word]) & (r.bottom[word] ^ r.top[word])
                              & ((r.upto[word] & ~r.under[word])
                                 | (r.wraps & (r.upto[word] | ~r.under[word]))))
            memcpy(out + at * words + group * LANES, bits, sizeof(bits))


cdef inline Py_ssize_t members(uint64_t* bits, Py_ssize_t words, int32_t* found) noexcept nogil:
    """Lists a set in order, consuming it. Empty words are sifted out with no branch."""
    cdef int32_t* live_words = found + 64 * words
    cdef Py_ssize_t word, live = 0, count = 0
    for word in range(words):
        bits[live], live_words[live] = bits[word], <int32_t>word
        live += bits[live] != 0
    word = 0
    while word < live:
        found[count] = 64 * live_words[word] + lowest_bit(bits[word])
        count += 1
        bits[word] &= bits[word] - 1
        word += bits[word] == 0
    return count


@cython.final
cdef class Matrix:
    """The positive cells of S and M. Rows are the model's vertices, columns the probe's."""

    cdef Spans probe, model
    cdef Cell* cells
    cdef Py_ssize_t count
    cdef int32_t* scratch
    cdef uint64_t* neighbours

    def __dealloc__(self):
        free(self.cells)
        free(self.scratch)
        free(self.neighbours)

    cdef Status fill(self, const float[:, :, ::1] field, float origin_x, float origin_y,
                     float step) noexcept nogil:
        """Algorithm 1."""
        cdef Py_ssize_t rows = self.model.vertex_count, cols = self.probe.vertex_count
        cdef Py_ssize_t at, index, near, room = 0, count = 0
        cdef Py_ssize_t pairs_left = MOST_PAIRS * (self.probe.count + self.model.count)
        cdef int32_t row = -1, slot, earlier
        cdef Py_ssize_t words = self.probe.words, batch
        cdef Span[BATCH] moved
        cdef Reach[BATCH] reaches
        cdef Span span
        cdef const Span* other
        cdef Cell cell
        cdef Costs costs = self.probe.costs
        self.scratch = <int32_t*>malloc((rows + cols + 65 * words + 2) * sizeof(int32_t))
        self.neighbours = <uint64_t*>malloc(BATCH * words * sizeof(uint64_t))
        if self.scratch == NULL or self.neighbours == NULL:
            return NO_MEMORY
        cdef int32_t* row_start = self.scratch
        cdef int32_t* newest_in_column = row_start + rows + 1
        cdef int32_t* found = newest_in_column + cols
        memset(newest_in_column, 0xFF, cols * sizeof(int32_t))
        for at in range(self.model.count):
            if at % BATCH == 0:
                batch = min(BATCH, self.model.count - at)
                for index in range(batch):
                    moved[index] = self.model.spans[at + index]
                    if step > 0:
                        displace(&moved[index], field, origin_x, origin_y, step)
                    reaches[index] = reach_of(self.probe, &moved[index])
                intersect(reaches, batch, words, self.neighbours)
            span = moved[at % BATCH]
            while row < span.last:
                row += 1
                row_start[row] = <int32_t>count
            near = members(self.neighbours + at % BATCH * words, words, found)
            pairs_left -= near
            if pairs_left < 0 or near > MOST_NEAR_ONE_SPAN:
                return CROWDED
            if not grow(<void**>&self.cells, &room, max(count + near, rows), sizeof(Cell)):
                return NO_MEMORY
            for index in range(near):
                other = &self.probe.spans[found[index]]
                cell.gain = gain_of(&span, other, &costs)
                if cell.gain < 0:
                    continue
                cell.probe, cell.model, cell.column = found[index], <int32_t>at, other.last
                cell.total, cell.previous = cell.gain, -1
                for earlier in range(row_start[span.first], row_start[span.first + 1]):
                    if self.cells[earlier].column == other.first:
                        cell.previous = earlier
                if cell.previous >= 0:
                    cell.total += self.cells[cell.previous].total
                slot = newest_in_column[cell.column]
                if slot >= row_start[row]:
                    if cell.total > self.cells[slot].total:
                        self.cells[slot] = cell
                elif cell.total > 0:
                    self.cells[count] = cell
                    newest_in_column[cell.column] = <int32_t>count
                    count += 1
        self.count = count
        return DONE

    cdef void order(self, int32_t* ranked, int32_t* spare) noexcept nogil:
        """Cells by falling total, earlier first among equals. Positive floats sort as their bits."""
        cdef int32_t[4][257] starts
        cdef int32_t at, digit
        cdef int byte
        memset(starts, 0, sizeof(starts))
        for at in range(self.count):
            ranked[at] = at
            for byte in range(4):
                starts[byte][digit_of(&self.cells[at], byte) + 1] += 1
        for byte in range(4):
            for digit in range(256):
                starts[byte][digit + 1] += starts[byte][digit]
            for at in range(self.count):
                digit = digit_of(&self.cells[ranked[at]], byte)
                spare[starts[byte][digit]] = ranked[at]
                starts[byte][digit] += 1
            ranked, spare = spare, ranked


cdef inline int32_t digit_of(const Cell* cell, int byte) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &cell.total, sizeof(bits))
    return (~bits >> (8 * byte)) & 255


cdef inline bint untouched(const uint8_t* used, const Span* span) noexcept nogil:
    cdef int32_t at
    if used[span.last]:
        return False
    for at in range(span.first + 1, span.last):
        if used[at]:
            return False
    return True


cdef inline float take(uint8_t* used, const Span* span, const Span* primitives) noexcept nogil:
    cdef float length = 0
    cdef int32_t at
    for at in range(span.first + 1, span.last + 1):
        used[at] = True
        length += primitives[at].length
    return length


cdef float trace_back(Matrix matrix, int32_t* ranked, uint8_t* used, int32_t* steps,
                      Py_ssize_t* step_count) noexcept nogil:
    """Algorithm 2 and equations 12 and 13. A step is its segment and both spans' ends."""
    cdef uint8_t* model_used = used + matrix.probe.vertex_count
    cdef float score = 0, probe_length = 0, model_length = 0
    cdef Py_ssize_t rank, changes = 0
    cdef int32_t at
    cdef const Span* probe
    cdef const Span* model
    matrix.order(ranked, ranked + matrix.count)
    for rank in range(matrix.count):
        at = ranked[rank]
        while at >= 0:
            probe = &matrix.probe.spans[matrix.cells[at].probe]
            model = &matrix.model.spans[matrix.cells[at].model]
            if not (untouched(used, probe) and untouched(model_used, model)):
                break
            probe_length += take(used, probe, matrix.probe.primitives)
            model_length += take(model_used, model, matrix.model.primitives)
            score += matrix.cells[at].gain
            if steps != NULL:
                steps[5 * changes] = <int32_t>rank
                steps[5 * changes + 1], steps[5 * changes + 2] = probe.first, probe.last
                steps[5 * changes + 3], steps[5 * changes + 4] = model.first, model.last
            changes += 1
            at = matrix.cells[at].previous
    step_count[0] = changes
    if changes == 0 or matrix.probe.total_length == 0 or matrix.model.total_length == 0:
        return 0
    return ((probe_length / matrix.probe.total_length + model_length / matrix.model.total_length)
            / 2 * score / (changes * matrix.probe.costs.strength))


def compare(Spans probe not None, Spans model not None, const float[:, :, ::1] field,
            float origin_x, float origin_y, float step, int32_t[:, ::1] steps):
    """Returns (similarity, change operations); a `step` of 0 means no field."""
    cdef Matrix matrix = Matrix()
    cdef int32_t* ranked = NULL
    cdef int32_t* steps_out = NULL if steps is None else &steps[0, 0]
    cdef Py_ssize_t changes = 0
    cdef float similarity = 0
    cdef Status status
    matrix.probe, matrix.model = probe, model
    with nogil:
        status = matrix.fill(field, origin_x, origin_y, step)
        if status == DONE:
            ranked = <int32_t*>calloc(2 * matrix.count * sizeof(int32_t) + probe.vertex_count
                                      + model.vertex_count + 1, 1)
        if ranked != NULL:
            similarity = trace_back(matrix, ranked, <uint8_t*>(ranked + 2 * matrix.count),
                                    steps_out, &changes)
    if status == CROWDED:
        raise ValueError("the Stringfaces are too crowded: each line lies near hundreds of others")
    if ranked == NULL:
        raise MemoryError
    free(ranked)
    return min(similarity, 1), changes
