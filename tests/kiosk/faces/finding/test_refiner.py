import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.faces.finding._refiner import Layers, histograms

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
    np.testing.assert_allclose(
        histograms(square, 1, 0, len(square)), plain_histograms(square), atol=1e-3
    )


@given(st.integers(1, 20), st.integers(1, 128), st.integers(1, 12))
def test_layers_are_products_plus_biases(quads, width, outputs):
    rng = np.random.default_rng(width)
    inputs = rng.random(4 * quads, dtype=np.float32)
    hidden, output = rng.normal(size=(4 * quads + 1, width)), rng.normal(size=(width + 1, outputs))
    expected = (inputs @ hidden[:-1] + hidden[-1]).clip(0) @ output[:-1] + output[-1]
    np.testing.assert_allclose(Layers(hidden, output).run(inputs), expected, atol=0.005)


@pytest.mark.parametrize("side", [0, 4, 10, 68])
def test_other_squares_are_refused(side):
    with pytest.raises(ValueError, match="cannot read"):
        histograms(np.zeros((80, 80), np.uint8), 1, 0, side)


@pytest.mark.parametrize(
    ("count", "hidden", "output"),
    [(4, (4, 2), (3, 1)), (3, (5, 2), (3, 1)), (4, (5, 2), (2, 1)), (4, (5, 129), (130, 1))],
)
def test_mismatched_weights_are_refused(count, hidden, output):
    with pytest.raises(ValueError, match="do not suit"):
        Layers(np.zeros(hidden), np.zeros(output)).run(np.zeros(count, np.float32))
