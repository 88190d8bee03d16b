"""Lays out a network's weights for the layers in _layers.pxd."""

import numpy as np

from matcher_cy._simd cimport PER_WORD_0, PER_WORD_1, PER_WORD_2, floats0, floats1, floats2

from matcher_cy.cpu import aligned

# By level, the outputs that a pointwise layer works out together.
PANELS = (2 * sizeof(floats0) // 4, 2 * sizeof(floats1) // 4, 2 * sizeof(floats2) // 4)
PER_WORD = (PER_WORD_0, PER_WORD_1, PER_WORD_2)


cdef class Weights:
    """Keeps layers laid out for one level of CPU."""

    def __cinit__(self):
        self.arrays = []

    cdef Layer layer(self, layer):
        if layer is None:
            return Layer(NULL, NULL, NULL, NULL, 1, 0, 0)
        inputs, outputs = layer.weights.shape
        return Layer(self.keep(layer.weights), self.keep(layer.bias), NULL, NULL, layer.slope,
                     inputs, outputs)

    cdef Layer panels(self, layer, bint fixed_point):
        if layer is None:
            return self.layer(None)
        cdef Layer laid_out = Layer(NULL, self.keep(layer.bias), NULL, NULL, layer.slope, 0, 0)
        weights, per_word = layer.weights, PER_WORD[self.level]
        laid_out.inputs, laid_out.outputs = inputs, outputs = weights.shape
        if fixed_point and per_word:
            sizes = np.abs(weights) + 1e-30
            units = sizes.max(0) / BYTE_LEVELS
            if per_word == 2:  # as fine as they can be with no sum overflowing, even once rounded
                units = np.maximum(sizes.max(0) / 32767, sizes.sum(0) / ((1 << 17) - inputs))
            whole = np.rint(weights / units).astype(f"i{4 // per_word}")
            starts = whole.sum(0, np.int32) * np.int32(-128 if self.level == 2 else 0)
            laid_out.units, laid_out.starts = self.keep(units), self.keep(starts.view(np.float32))
            weights = whole.reshape(-1, per_word, outputs).swapaxes(1, 2).copy().view(np.float32)
        by_panel = weights.reshape(len(weights), -1, PANELS[self.level]).swapaxes(0, 1)
        laid_out.weights = self.keep(by_panel)
        return laid_out

    cdef const float* keep(self, values) except NULL:
        copy = aligned(values.size)
        copy[:] = values.ravel()
        self.arrays.append(copy)
        cdef const float[::1] view = copy
        return &view[0]
