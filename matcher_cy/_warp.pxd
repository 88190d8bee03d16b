# Bilinear sampling to a thirty-second of a pixel, with the borders replicated.

from libc.math cimport lrint
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memcpy

cdef enum:
    MOST_SAMPLES = 1024  # in one row
    STEPS = 32


cdef struct Picture:
    const uint8_t* pixels
    int32_t rows, cols  # two or more of each


cdef inline void sample_row(Picture picture, const int32_t* xs, const int32_t* ys, Py_ssize_t count,
                            uint8_t* out) noexcept nogil:
    """Positions are in STEPS. Only fetching the pixels cannot be done in vectors."""
    cdef int32_t[MOST_SAMPLES] corners
    cdef uint16_t[MOST_SAMPLES] across, down, upper, lower
    cdef int32_t x, y, col, row, zero = 0, cols = picture.cols, rows = picture.rows
    cdef int32_t right = STEPS * (cols - 1), bottom = STEPS * (rows - 1)
    cdef uint16_t top_mix, bottom_mix
    cdef Py_ssize_t at
    for at in range(count):
        x, y = min(max(xs[at], zero), right), min(max(ys[at], zero), bottom)
        col, row = min(x, <int32_t>(right - 1)) >> 5, min(y, <int32_t>(bottom - 1)) >> 5
        corners[at], across[at], down[at] = row * cols + col, x - STEPS * col, y - STEPS * row
    for at in range(count):
        memcpy(&upper[at], picture.pixels + corners[at], 2)
        memcpy(&lower[at], picture.pixels + cols + corners[at], 2)
    for at in range(count):
        top_mix = (upper[at] & 255) * (STEPS - across[at]) + (upper[at] >> 8) * across[at]
        bottom_mix = (lower[at] & 255) * (STEPS - across[at]) + (lower[at] >> 8) * across[at]
        out[at] = (top_mix * <uint16_t>(STEPS - down[at]) + bottom_mix * down[at] + 512) >> 10


cdef inline int32_t fixed(double pixels) noexcept nogil:
    """In 1,024ths. Anything farther off, or not a number, lies beyond the border all the same."""
    return <int32_t>lrint(1024 * (pixels if -5e5 < pixels < 5e5 else 5e5 if pixels > 0 else -5e5))


cdef inline void sample_square(Picture picture, double complex factor, double complex shift,
                               Py_ssize_t side, uint8_t* out) noexcept nogil:
    """Point z of the square, as x + iy, is `factor` × z + `shift` in the picture."""
    cdef int32_t[MOST_SAMPLES] along_x, along_y, xs, ys
    cdef int32_t start_x, start_y
    cdef Py_ssize_t x, y
    for x in range(side):
        along_x[x], along_y[x] = fixed(factor.real * x), fixed(factor.imag * x)
    for y in range(side):
        start_x = fixed(shift.real - factor.imag * y) + 16
        start_y = fixed(shift.imag + factor.real * y) + 16
        for x in range(side):
            xs[x], ys[x] = (start_x + along_x[x]) >> 5, (start_y + along_y[x]) >> 5
        sample_row(picture, xs, ys, side, out + y * side)
