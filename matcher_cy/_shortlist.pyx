"""Dot products of one probe with many rows: exact, and from two bits of each value.

Rows are whole vectors long, and no value of a probe is -128.
"""

import numpy as np

from libc.stdint cimport INT32_MAX, INT32_MIN, int8_t, int32_t, int64_t, uint8_t

from matcher_cy._simd cimport (at_level_0, at_level_1, at_level_2, dot, filled, ints, ints0, ints1,
                               ints2, prefetch, vector_loop)


cdef struct Scan:
    const uint8_t* rows
    Py_ssize_t size  # of a row, in bytes
    const Py_ssize_t* chosen  # NULL if the rows are codes, which are all read
    Py_ssize_t count
    const int8_t* probe
    int32_t* out


cdef inline int32_t sum_of_lanes(ints vector) noexcept nogil:
    cdef int32_t total = 0
    cdef size_t lane
    for lane in range(sizeof(ints) // 4):
        total += (<int32_t*>&vector)[lane]
    return total


cdef inline const ints* row_of(const Scan* scan, const ints* like, Py_ssize_t at) noexcept nogil:
    """Past the end, the last one again."""
    return <const ints*>(scan.rows + scan.chosen[min(at, scan.count - 1)] * scan.size)


cdef inline void multiply_rows(const Scan* scan, const ints* probe) noexcept nogil:
    """Four rows at once, so that no sum waits for the last one."""
    cdef Py_ssize_t width = scan.size // sizeof(ints), first, row, at
    cdef ints skews = filled(probe[0], <int>(~0x7F7F7F7F if ints is ints2 else 0))
    cdef ints start = filled(skews, 0)
    cdef const ints* rows[4]
    cdef const ints* later[4]
    cdef ints[4] sums
    for at in range(width):
        start = dot(start, skews, probe[at])
    for first in range(0, scan.count, 4):
        for row in range(4):
            rows[row] = row_of(scan, probe, first + row)
            later[row] = row_of(scan, probe, first + row + 4)
            sums[row] = -start
        for at in range(width):
            for row in range(4):
                sums[row] = dot(sums[row], rows[row][at] ^ skews, probe[at])
                if at * sizeof(ints) % 64 == 0:
                    prefetch(later[row] + at)
        for row in range(4):
            scan.out[first + row] = sum_of_lanes(sums[row])


cdef inline void multiply_codes(const Scan* scan, const ints* probe) noexcept nogil:
    cdef Py_ssize_t width = scan.size // sizeof(ints), row, at, quarter
    cdef ints[4] sums
    cdef ints values
    for row in range(scan.count):
        for quarter in range(4):
            sums[quarter] = filled(probe[0], 0)
        for at in range(width):
            for quarter in range(4):
                values = ((<const ints*>scan.rows)[row * width + at] >> <int>(2 * quarter)) & 0x03030303
                sums[quarter] = dot(sums[quarter], values, probe[quarter * width + at])
        values = sums[0] + sums[1] + sums[2] + sums[3]
        scan.out[row] = sum_of_lanes(values)


cdef inline void multiply(const Scan* scan, const ints* probe) noexcept nogil:
    if scan.chosen:
        multiply_rows(scan, probe)
    else:
        multiply_codes(scan, probe)


cdef at_level_0 multiply_0(const Scan* scan) noexcept nogil:
    multiply(scan, <const ints0*>scan.probe)


cdef at_level_1 multiply_1(const Scan* scan) noexcept nogil:
    multiply(scan, <const ints1*>scan.probe)


cdef at_level_2 multiply_2(const Scan* scan) noexcept nogil:
    multiply(scan, <const ints2*>scan.probe)


cdef void scan_at(int level, const Scan* scan) noexcept nogil:
    if level == 2:
        multiply_2(scan)
    elif level == 1:
        multiply_1(scan)
    else:
        multiply_0(scan)


cdef vector_loop find_bar(const int32_t* values, Py_ssize_t count, Py_ssize_t wanted,
                          int32_t* bar) noexcept nogil:
    """The greatest number that `wanted` of the values reach. Counting has no branch to mispredict."""
    cdef int32_t low = INT32_MAX, high = INT32_MIN, middle, reaching
    cdef Py_ssize_t at
    for at in range(count):
        low, high = min(low, values[at]), max(high, values[at])
    while low < high:
        middle, reaching = <int32_t>((<int64_t>low + high + 1) >> 1), 0
        for at in range(count):
            reaching += values[at] >= middle
        if reaching >= wanted:
            low = middle
        else:
            high = middle - 1
    bar[0] = low


cdef void choose(const int32_t* values, Py_ssize_t count, Py_ssize_t wanted,
                 Py_ssize_t* chosen) noexcept nogil:
    """The places of the greatest values, in no order. It needs room for one more."""
    cdef Py_ssize_t at, found = 0
    cdef int32_t bar
    find_bar(values, count, wanted, &bar)
    for at in range(count):
        chosen[found] = at
        found += values[at] > bar
    for at in range(count):
        if found < wanted and values[at] == bar:
            chosen[found] = at
            found += 1


def products(const uint8_t[:, ::1] rows, const int8_t[::1] probe, int level):
    """With every row of signed bytes."""
    cdef const Py_ssize_t[::1] every = np.arange(rows.shape[0] + 1)
    out_array = np.empty(rows.shape[0] + 3, np.int32)
    cdef int32_t[::1] out = out_array
    cdef Scan scan = Scan(&rows[0, 0], rows.shape[1], &every[0], rows.shape[0], &probe[0], &out[0])
    with nogil:
        scan_at(level, &scan)
    return out_array[:rows.shape[0]]


def nearest(const uint8_t[:, ::1] rows, const uint8_t[:, ::1] codes, list names, int8_t[::1] probe,
            Py_ssize_t read, Py_ssize_t wanted, int level):
    """The `wanted` greatest products by name, best first, of the `read` rows with the best codes.

    Each byte of a code holds 0 to 3 for each quarter of the probe, the first lowest.
    """
    cdef Py_ssize_t count = len(names), at
    read = min(read, count)
    wanted = max(min(wanted, read), 0)
    cdef Py_ssize_t[::1] room = np.empty(read + wanted + count + 5, np.intp)
    cdef Py_ssize_t* chosen = &room[0]
    cdef Py_ssize_t* best = chosen + read + 1
    cdef int32_t* found = <int32_t*>(best + wanted + 1)
    cdef Scan scan = Scan(&codes[0, 0], codes.shape[1], NULL, count, &probe[0], found)
    if not wanted:
        return {}
    with nogil:
        for at in range(probe.shape[0]):
            probe[at] = max(probe[at], <int8_t>-127)
        if read < count:
            scan_at(level, &scan)
            choose(found, count, read, chosen)
        else:
            for at in range(count):
                chosen[at] = at
        scan.rows, scan.size, scan.chosen, scan.count = &rows[0, 0], rows.shape[1], chosen, read
        scan_at(level, &scan)
        choose(found, read, wanted, best)
    ranked = sorted([(-found[best[at]], chosen[best[at]]) for at in range(wanted)])
    return {names[row]: -product for product, row in ranked}
