"""Sparse Ensemble String Matching.

A span is a run of primitives merged into one. Two spans can gain only if their midpoints and
orientations are close, so bit sets over x, y and orientation find the few cells of the S matrix
that can be positive, and no other cell is ever stored. `Matrix.fill` is the paper's Algorithm 1.
"""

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
CROWDED = "the Stringfaces are too crowded: each line lies near hundreds of others"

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


cdef inline bint may_merge(const float* vertices, int32_t first, int32_t last,
                           float most_spread) noexcept nogil:
    """Rules out most merges with no angle: a bulge shows the least that their lines can turn."""
    cdef const float* start = vertices + 2 * first
    cdef const float* middle = vertices + 2 * ((first + last) // 2)
    cdef float run = vertices[2 * last] - start[0], rise = vertices[2 * last + 1] - start[1]
    cdef float bulge = fabsf((middle[0] - start[0]) * rise - (middle[1] - start[1]) * run)
    return (last - first - 1) * 2 * 57 * bulge < most_spread * (run * run + rise * rise)


cdef inline void* allocated(void* memory) except NULL nogil:
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef inline int grow(void** items, Py_ssize_t* room, Py_ssize_t needed, size_t size) except -1 nogil:
    if needed > room[0]:
        items[0], room[0] = allocated(realloc(items[0], 2 * needed * size)), 2 * needed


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
        self.costs = Costs(strength, 1 / angle_scale, length_weight, period)
        self.widest_turn = min(sqrtf((strength + 0.01) * angle_scale), period / 2)
        self.vertex_count = joined.shape[0]
        with nogil:
            self.merge(&vertices[0, 0], &joined[0])
            self.index()
        if self.count > MOST_SPANS:
            raise ValueError(f"a Stringface may have {MOST_SPANS} primitives and merges at most")

    def __dealloc__(self):
        free(self.spans)
        free(self.primitives)
        free(self.below)

    cdef int merge(self, const float* vertices, const uint8_t* joined) except -1 nogil:
        cdef int32_t first, last, string_start = 0
        cdef int32_t[LONGEST_MERGE] firsts
        cdef Py_ssize_t room = 0, found
        cdef float most_spread = sqrtf(self.costs.strength / self.costs.angle_weight) + 0.01
        cdef Span span
        self.primitives = <Span*>allocated(calloc(self.vertex_count + 1, sizeof(Span)))
        for last in range(self.vertex_count):
            if not joined[last]:
                string_start = last
                continue
            grow(<void**>&self.spans, &room, self.count + LONGEST_MERGE, sizeof(Span))
            self.primitives[last] = chord(vertices, last - 1, last, self.costs.period)
            self.total_length += self.primitives[last].length
            self.spans[self.count] = self.primitives[last]
            self.count += 1
            found = 0
            for first in range(last - 2, max(string_start, last - LONGEST_MERGE) - 1, -1):
                firsts[found] = first
                found += may_merge(vertices, first, last, most_spread)
            for first in firsts[:found]:
                span = chord(vertices, first, last, self.costs.period)
                span.cost = merge_cost(&span, self.primitives, &self.costs)
                self.spans[self.count] = span
                self.count += span.cost <= self.costs.strength

    cdef inline Py_ssize_t bin_of(self, int axis, float value) noexcept nogil:
        cdef Py_ssize_t bin_ = <Py_ssize_t>((value - self.origin[axis]) * self.bins_per_unit[axis])
        return min(max(bin_, 0), BINS - 1)

    cdef inline uint64_t* spans_below(self, int axis, Py_ssize_t bin_) noexcept nogil:
        return self.below + (axis * (BINS + 1) + bin_) * self.words

    cdef int index(self) except -1 nogil:
        cdef Py_ssize_t at, word
        cdef int axis
        cdef float low, high
        cdef uint64_t* bits
        self.words = (self.count // (64 * LANES) + 1) * LANES
        self.below = <uint64_t*>allocated(calloc(AXES * (BINS + 1) * self.words, sizeof(uint64_t)))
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
cdef class Neighbours:
    """For each span of the model in turn, the probe's spans that are near enough to gain."""

    cdef Spans probe, model
    cdef const float[:, :, ::1] field
    cdef float origin_x, origin_y, step
    cdef Span[BATCH] moved
    cdef uint64_t* sets  # [BATCH, word]
    cdef int32_t* found

    def __cinit__(self, Spans probe, Spans model):
        self.probe, self.model = probe, model
        self.sets = <uint64_t*>allocated(malloc(probe.words * (8 * BATCH + 4 * 65)))
        self.found = <int32_t*>(self.sets + BATCH * probe.words)

    def __dealloc__(self):
        free(self.sets)

    cdef inline void displace(self, Span* span) noexcept nogil:
        """Moves the midpoint by the field, interpolated between its nodes and constant beyond."""
        cdef Py_ssize_t axis, rows = self.field.shape[0], cols = self.field.shape[1]
        cdef float x = min(max((span.x - self.origin_x) / self.step, <float>0), <float>(cols - 1))
        cdef float y = min(max((span.y - self.origin_y) / self.step, <float>0), <float>(rows - 1))
        cdef Py_ssize_t col = min(<Py_ssize_t>x, cols - 2), row = min(<Py_ssize_t>y, rows - 2)
        cdef const float* top = &self.field[row, col, 0]
        cdef const float* bottom = top + 2 * cols
        x, y = x - col, y - row
        for axis in range(2):
            (<float*>span)[axis] += (<float>(top[axis] * (1 - x) + top[2 + axis] * x) * (1 - y)
                                     + <float>(bottom[axis] * (1 - x) + bottom[2 + axis] * x) * y)

    cdef void search_batch(self, Py_ssize_t first) noexcept nogil:
        cdef Reach[BATCH] reaches
        cdef Py_ssize_t at, count = min(BATCH, self.model.count - first)
        memcpy(self.moved, self.model.spans + first, count * sizeof(Span))
        for at in range(count if self.step > 0 else 0):
            self.displace(&self.moved[at])
        for at in range(count):
            reaches[at] = reach_of(self.probe, &self.moved[at])
        intersect(reaches, count, self.probe.words, self.sets)

    cdef inline Py_ssize_t find(self, size_t at) noexcept nogil:
        """Lists them in `found` and returns how many. Call it for every `at`, in order."""
        if at % BATCH == 0:
            self.search_batch(at)
        return members(self.sets + at % BATCH * self.probe.words, self.probe.words, self.found)


@cython.final
cdef class Matrix:
    """The positive cells of S and M, row by row. Rows are the model's vertices, i, and columns
    the probe's, j."""

    cdef Spans probe, model
    cdef Cell* cells
    cdef Py_ssize_t count, room, rows
    cdef int32_t* row_start
    cdef int32_t* newest  # cell of each column, plus 1

    def __cinit__(self, Spans probe, Spans model):
        self.probe, self.model = probe, model
        self.row_start = <int32_t*>allocated(calloc(model.vertex_count + probe.vertex_count + 1, 4))
        self.newest = self.row_start + model.vertex_count

    def __dealloc__(self):
        free(self.cells)
        free(self.row_start)

    cdef int fill(self, Neighbours neighbours) except -1 nogil:
        """Algorithm 1. Span `a` merges the k primitives up to i, and `b` the l up to j. No span
        holds a null, and pairs that are not neighbours have S < 0: all those cells stay 0."""
        cdef Py_ssize_t near, index, pairs_left = MOST_PAIRS * (self.probe.count + self.model.count)
        cdef Costs costs = self.probe.costs
        cdef Span a, b
        cdef Cell cell
        for cell.model in range(self.model.count):  # each i and k
            near, a = neighbours.find(cell.model), neighbours.moved[cell.model % BATCH]
            pairs_left -= near
            if pairs_left < 0 or near > MOST_NEAR_ONE_SPAN:
                with gil:
                    raise ValueError(CROWDED)
            self.open_row(a.last, near)
            for index in range(near):  # each j and l
                cell.probe = neighbours.found[index]
                b = self.probe.spans[cell.probe]
                cell.column, cell.gain = b.last, gain_of(&a, &b, &costs)  # j, and S
                if cell.gain >= 0:
                    cell.previous = self.cell_at(a.first, b.first)  # (i − k, j − l)
                    cell.total = self.total_of(cell.previous) + cell.gain  # T(k, l)
                    self.keep_greater(a.last, cell)  # s(i, j) and m(i, j)

    cdef inline int open_row(self, int32_t i, Py_ssize_t more_cells) except -1 nogil:
        while self.rows <= i:
            self.row_start[self.rows] = <int32_t>self.count
            self.rows += 1
        grow(<void**>&self.cells, &self.room, max(self.count + more_cells, 1024), sizeof(Cell))

    cdef inline int32_t cell_at(self, int32_t i, int32_t j) noexcept nogil:
        cdef int32_t at, found = -1
        # Most columns have had no cell since row i began, and that saves reading the row.
        for at in range(self.row_start[i], min(self.row_start[i + 1], self.newest[j])):
            found = at if self.cells[at].column == j else found
        return found

    cdef inline float total_of(self, int32_t at) noexcept nogil:
        return self.cells[at].total if at >= 0 else 0

    cdef inline void keep_greater(self, int32_t i, Cell cell) noexcept nogil:
        if self.newest[cell.column] > self.row_start[i]:
            if cell.total > self.cells[self.newest[cell.column] - 1].total:
                self.cells[self.newest[cell.column] - 1] = cell
        elif cell.total > 0:
            self.cells[self.count], self.newest[cell.column] = cell, <int32_t>self.count + 1
            self.count += 1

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
    cdef int32_t at, rank, changes = 0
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
                steps[5 * changes] = rank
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
    cdef Matrix matrix = Matrix(probe, model)
    cdef Neighbours near = Neighbours(probe, model)
    cdef int32_t* steps_out = NULL if steps is None else &steps[0, 0]
    cdef Py_ssize_t changes = 0, vertices = probe.vertex_count + model.vertex_count
    near.field, near.origin_x, near.origin_y, near.step = field, origin_x, origin_y, step
    with nogil:
        matrix.fill(near)
        ranked = <int32_t*>allocated(calloc(2 * matrix.count * sizeof(int32_t) + vertices + 1, 1))
        similarity = trace_back(matrix, ranked, <uint8_t*>(ranked + 2 * matrix.count), steps_out,
                                &changes)
        free(ranked)
    return min(similarity, 1), changes


def are_moderate(const float[::1] values):
    cdef Py_ssize_t at
    cdef int moderate = True
    for at in range(values.shape[0]):
        moderate &= fabsf(values[at]) <= 1e6
    return moderate == 1
