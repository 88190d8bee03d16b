# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""ESM with whole S and M matrices, as the paper has it: the baseline for the sparse kernel."""

import numpy as np

from libc.math cimport fabsf, sqrtf


def similarity(const float[:, :, ::1] a, const int[::1] a_bounds, const float[:, :, ::1] b,
               const int[::1] b_bounds, float strength, float angle_scale, float length_weight):
    """Merges are given, as [last primitive, count] of (x, y, angle, length, cost)."""
    cdef Py_ssize_t rows = a.shape[0], cols = b.shape[0], i, j, k, l, changes = 0
    cdef float[:, ::1] s = np.zeros((rows, cols), np.float32), gains = np.zeros_like(s)
    cdef int[:, :, ::1] m = np.zeros((rows, cols, 2), np.int32)
    cdef float[::1] left_a = np.array(a[:, 1, 3]), left_b = np.array(b[:, 1, 3])
    cdef float total_a = np.sum(left_a), total_b = np.sum(left_b), turn, dx, dy, gain, score = 0
    for i in range(rows):
        for j in range(cols):
            for k in range(1, a_bounds[i] + 1):
                for l in range(1, b_bounds[j] + 1):
                    turn = fabsf(a[i, k, 2] - b[j, l, 2])
                    turn = min(turn, 360 - turn)
                    dx, dy = a[i, k, 0] - b[j, l, 0], a[i, k, 1] - b[j, l, 1]
                    gain = strength - (a[i, k, 4] + b[j, l, 4] + turn * turn / angle_scale
                                       + length_weight * fabsf(a[i, k, 3] - b[j, l, 3])
                                       + sqrtf(dx * dx + dy * dy))
                    if gain >= 0 and s[i - k, j - l] + gain > s[i, j]:
                        s[i, j], gains[i, j] = s[i - k, j - l] + gain, gain
                        m[i, j, 0], m[i, j, 1] = k, l
    # Sorting once is kinder to this baseline than the paper's search of S for every segment.
    flat = np.asarray(s).ravel()
    positive = np.flatnonzero(flat)
    cdef Py_ssize_t[::1] order = positive[np.argsort(-flat[positive], kind="stable")]
    cdef Py_ssize_t rank
    for rank in range(order.shape[0]):
        i, j = order[rank] // cols, order[rank] % cols
        while s[i, j] > 0:
            k, l = m[i, j, 0], m[i, j, 1]
            if not (unused(left_a, i, k) and unused(left_b, j, l)):
                break
            left_a[i - k + 1 : i + 1] = 0
            left_b[j - l + 1 : j + 1] = 0
            score += gains[i, j]
            changes += 1
            i, j = i - k, j - l
    matched = 1 - (np.sum(left_a) / total_a + np.sum(left_b) / total_b) / 2
    return matched * score / (max(changes, 1) * strength)


cdef bint unused(float[::1] left, Py_ssize_t last, Py_ssize_t count) noexcept:
    cdef Py_ssize_t at
    for at in range(last - count + 1, last + 1):
        if left[at] == 0:
            return False
    return True
