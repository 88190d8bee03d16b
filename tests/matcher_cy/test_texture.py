import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matcher_cy.limits import MAX_SIDE_PX, MIN_SIDE_PX
from matcher_cy.texture import CELL_PX, CHANNELS, mirrored, texture_of
from tests.matcher_cy.drawing import clouds, generators
from tests.matcher_cy.oracles.blocks import texture

sides = st.integers(MIN_SIDE_PX // CELL_PX, 24).map(lambda cells: cells * CELL_PX)


def assert_agrees(face):
    np.testing.assert_allclose(texture_of(face), texture(face), atol=1)


@settings(max_examples=25)
@given(generators, sides, sides, st.floats(0.3, 6))
def test_texture_agrees_with_its_definition(rng, rows, cols, blur_px):
    assert_agrees(clouds(rng, rows, cols, blur_px))


@pytest.mark.parametrize("shape", [(MIN_SIDE_PX, MAX_SIDE_PX), (MAX_SIDE_PX, MIN_SIDE_PX)])
def test_the_widest_and_tallest_pictures(shape):
    assert_agrees(clouds(np.random.default_rng(0), *shape))


def test_a_texture_can_be_mirrored_without_its_face():
    face = clouds(np.random.default_rng(0), 64, 48)
    np.testing.assert_allclose(mirrored(texture_of(face)), texture_of(face[:, ::-1]), atol=1)


def test_a_lone_bright_spot_saturates_without_wrapping():
    face = np.zeros((64, 64), np.uint8)
    face[30:34, 30:34] = 255
    assert_agrees(face)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_has_no_texture(level):
    found = texture_of(np.full((32, 48), level, np.uint8))
    assert found.shape == (32 // CELL_PX, 48 // CELL_PX, CHANNELS)
    assert not found.any()


def test_halving_the_light_changes_little():
    face = clouds(np.random.default_rng(0), 96, 96) // 2 + 128
    bright, dim = texture_of(face).astype(float), texture_of(face // 2)
    assert np.abs(bright - dim).mean() < 0.1 * bright.mean()


def test_a_strided_picture_is_read_as_it_appears():
    face = clouds(np.random.default_rng(0), 64, 96)[::-1, ::2]
    np.testing.assert_array_equal(texture_of(face), texture_of(face.copy()))
