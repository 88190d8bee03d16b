import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matcher_cy.warp import sample_relief, sample_square
from tests.matcher_cy.drawing import generators

sides = st.integers(1, 70)


def bilinear(grey, x, y):
    x, y = (np.clip(each, 0, side - 1) for each, side in zip((x, y), grey.shape[::-1], strict=True))
    padded, col, row = np.pad(grey.astype(float), (0, 1)), x.astype(int), y.astype(int)
    upper, lower = (
        padded[r, col] + (x - col) * (padded[r, col + 1] - padded[r, col]) for r in (row, row + 1)
    )
    return upper + (y - row) * (lower - upper)


def gentle(rng, rows, cols):
    """Neighbours differ by under 32 levels, so that a thirty-second of a pixel is under one."""
    return cv2.resize(
        rng.integers(0, 256, (rows // 9 + 1, cols // 9 + 1), np.uint8), None, fx=9, fy=9
    )[:rows, :cols]


@given(generators, sides, sides, sides)
def test_a_square_is_sampled_bilinearly(rng, rows, cols, side):
    grey = gentle(rng, rows, cols)
    factor, shift = complex(*rng.normal(0, 1, 2)), complex(*rng.uniform(-10, 60, 2))
    y, x = np.indices((side, side))
    at = factor * (x + 1j * y) + shift
    found = sample_square(grey, factor, shift, side)
    np.testing.assert_allclose(found, bilinear(grey, at.real, at.imag), atol=1.5)


@given(generators, sides, sides, sides)
def test_a_relief_is_sampled_bilinearly(rng, rows, cols, side):
    grey, matrix = gentle(rng, rows, cols), rng.normal(0, 1, (4, 2)) * [[1], [1], [5], [20]]
    depths = rng.normal(0, 1, (rows, side)).astype(np.float32)
    y, x = np.indices(depths.shape)
    at = np.dstack([x, y, depths, np.ones_like(x)]) @ matrix
    found = sample_relief(grey, depths, matrix)
    np.testing.assert_allclose(found, bilinear(grey, at[..., 0], at[..., 1]), atol=1.5)


@pytest.mark.parametrize(("far", "level"), [(1e30, 4), (-np.inf, 1), (np.nan, 1)])
def test_what_lies_nowhere_is_a_corner(far, level):
    grey = np.array([[1, 2], [3, 4]], np.uint8)
    matrix = np.array([[0, 0], [0, 0], [0, 0], [far, far]])
    assert sample_square(grey, 1, complex(far, far), 1).item() == level
    assert sample_relief(grey, np.zeros((1, 1), np.float32), matrix).item() == level


@pytest.mark.parametrize(
    ("shape", "side"), [((0, 4), 4), ((4, 4, 3), 4), ((1, 40_000), 4), ((4, 4), 0), ((4, 4), 1025)]
)
def test_other_sizes_are_refused(shape, side):
    with pytest.raises(ValueError, match=r"picture|side_px"):
        sample_square(np.zeros(shape, np.uint8), 1, 0, side)
