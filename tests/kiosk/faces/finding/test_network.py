import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.faces.finding._network import histograms, layer

# In the kernel's order.
DIRECTIONS_DEGREES = (0, 180, 90, 270, 45, 315, 135, 225)


def plain_histograms(square):
    padded = np.pad(square.astype(float), 1, mode="edge")
    gx, gy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    gx[:, [0, -1]] = 0
    turn = np.angle((gx + 1j * gy)[..., None] * np.exp(-1j * np.radians(DIRECTIONS_DEGREES)))
    shares = np.hypot(gx, gy)[..., None] * np.sin(np.pi / 4 - abs(turn)).clip(0) * np.sqrt(2)
    tent = np.array([1, 3, 5, 7, 7, 5, 3, 1])
    windows = np.lib.stride_tricks.sliding_window_view(shares, (8, 8), axis=(0, 1))[::4, ::4]
    cells = windows @ tent @ tent
    energy = np.pad(cells.sum(axis=2), 1, mode="edge")
    contrast = np.lib.stride_tricks.sliding_window_view(energy, (3, 3)).mean(axis=(2, 3))
    return np.sqrt(cells / (contrast[..., None] + 1024)).ravel()


@given(st.integers(2, 16), st.integers(1, 256), st.integers(0, 99))
def test_histograms_agree_with_their_definition(cells, levels, seed):
    square = np.random.default_rng(seed).integers(0, levels, (4 * cells,) * 2, dtype=np.uint8)
    np.testing.assert_allclose(histograms(square), plain_histograms(square), atol=1e-3)


@given(st.integers(1, 20), st.integers(1, 40))
def test_a_layer_is_a_product_plus_biases(quads, width):
    rng = np.random.default_rng(width)
    inputs = rng.random(4 * quads, dtype=np.float32)
    weights = rng.random((4 * quads + 1, width), dtype=np.float32)
    np.testing.assert_allclose(layer(inputs, weights), inputs @ weights[:-1] + weights[-1], 1e-5)


@pytest.mark.parametrize("shape", [(0, 0), (4, 4), (10, 10), (16, 20), (68, 68)])
def test_other_squares_are_refused(shape):
    with pytest.raises(ValueError, match="cannot read"):
        histograms(np.zeros(shape, np.uint8))


@pytest.mark.parametrize(("count", "shape"), [(4, (4, 2)), (3, (4, 2)), (0, (1, 2)), (4, (5, 0))])
def test_mismatched_weights_are_refused(count, shape):
    with pytest.raises(ValueError, match="do not suit"):
        layer(np.zeros(count, np.float32), np.zeros(shape, np.float32))
