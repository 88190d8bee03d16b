"""Resampling a grey picture."""

import numpy as np

from matcher_cy._maths cimport nearest
from matcher_cy._simd cimport vector_loop

MOST_SIDE_PX = MOST_SAMPLES


cdef vector_loop fill_square(Picture picture, double complex factor, double complex shift,
                             Py_ssize_t side, uint8_t* out) noexcept nogil:
    sample_square(picture, factor, shift, side, out)


def square(const uint8_t[:, ::1] grey, double complex factor, double complex shift, Py_ssize_t side):
    out_array = np.empty((side, side), np.uint8)
    cdef uint8_t[:, ::1] out = out_array
    with nogil:
        fill_square(Picture(&grey[0, 0], grey.shape[0], grey.shape[1]), factor, shift, side,
                    &out[0, 0])
    return out_array


cdef inline int32_t in_steps(float pixels) noexcept nogil:
    return nearest(STEPS * min(max(<float>-1, pixels), <float>65536))


cdef vector_loop fill_relief_row(Picture picture, const float* depths, int32_t count, float y,
                                 const float* matrix, uint8_t* out) noexcept nogil:
    cdef int32_t[MOST_SAMPLES] xs, ys
    cdef float start_x = matrix[2] * y + matrix[6], start_y = matrix[3] * y + matrix[7]
    cdef int32_t x
    for x in range(count):
        xs[x] = in_steps(matrix[0] * x + matrix[4] * depths[x] + start_x)
        ys[x] = in_steps(matrix[1] * x + matrix[5] * depths[x] + start_y)
    sample_row(picture, xs, ys, count, out)


def relief(const uint8_t[:, ::1] grey, const float[:, ::1] depths, const float[:, ::1] matrix):
    out_array = np.empty((depths.shape[0], depths.shape[1]), np.uint8)
    cdef uint8_t[:, ::1] out = out_array
    cdef Py_ssize_t y
    with nogil:
        for y in range(depths.shape[0]):
            fill_relief_row(Picture(&grey[0, 0], grey.shape[0], grey.shape[1]), &depths[y, 0],
                            depths.shape[1], y, &matrix[0, 0], &out[y, 0])
    return out_array
