# The C library's exp, log and rint are calls, which keep a loop from being vectorised.

from libc.stdint cimport int32_t


cdef union Bits:
    float real
    int32_t whole


cdef inline int32_t nearest(float x) noexcept nogil:
    """Adding 1.5 × 2²³ leaves the nearest whole number in the low bits, for x within ±2²²."""
    cdef Bits total
    total.real = x + 12582912
    return total.whole - 0x4B400000


cdef inline float exp_of(float x) noexcept nogil:
    """Within three parts in ten million, for x within ±80."""
    cdef Bits power
    x = min(max(x, <float>-80), <float>80)
    cdef int32_t twos = <int32_t>(x * <float>1.442695 + <float>127.5)
    x = x - (twos - 127) * <float>0.693359375 + (twos - 127) * <float>2.1219444e-4
    power.whole = twos << 23
    return power.real * (1 + x * (1 + x * (<float>0.5 + x * (<float>0.16666667 + x * (
        <float>0.041666668 + x * (<float>8.3333338e-3 + x * <float>1.3888889e-3))))))


cdef inline float log_of(float x) noexcept nogil:
    """Of a positive number, by the series for artanh about the nearest power of two."""
    cdef Bits rest
    rest.real = x
    cdef int32_t twos = (rest.whole - 0x3F3504F3) >> 23  # the bits of √½
    rest.whole -= twos * (1 << 23)
    cdef float t = (rest.real - 1) / (rest.real + 1), s = t * t
    return twos * <float>0.69314718 + t * (2 + s * (<float>0.66666667 + s * (
        <float>0.4 + s * <float>0.28571429)))
