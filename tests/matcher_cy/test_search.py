import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matcher_cy.search import (
    MAX_CORRELATED,
    NARROW_LENGTH,
    WIDE_LENGTH,
    correlate,
    nearest_in_windows,
)
from tests.matcher_cy.drawing import blocks_within, generators
from tests.matcher_cy.oracles.blocks import nearest

both_widths = pytest.mark.parametrize(
    ("dtype", "length"), [(np.int8, NARROW_LENGTH), (np.int16, WIDE_LENGTH)], ids=["int8", "int16"]
)


def halved_squares(blocks):
    return (np.square(blocks, dtype=np.int32).sum(axis=1) // 2).astype(np.int32)


def assert_agrees(*arguments):
    for found, expected in zip(nearest_in_windows(*arguments), nearest(*arguments), strict=True):
        np.testing.assert_array_equal(found, expected)


@both_widths
@pytest.mark.parametrize("places", [1, 9, 25, 32, 33, 49, 65, 256])
@settings(max_examples=8)
@given(generators, st.integers(0, 37), st.sampled_from([1, 2, 3, 20, 31, 64, 127, 128]))
def test_the_search_finds_the_best_block(dtype, length, places, rng, faces, dimensions):
    blocks = blocks_within(rng, (300, dimensions), length, dtype)
    windows = rng.integers(0, len(blocks), (3, places), dtype=np.int32)
    padding = rng.random(windows.shape) < rng.random()
    padding[:, rng.integers(places)] = False
    windows[padding] = -1
    anchors = blocks_within(rng, (faces, 3, dimensions), length, dtype)
    assert_agrees(anchors, blocks, halved_squares(blocks), windows)


@both_widths
@pytest.mark.parametrize("sign", [1, -1])
def test_the_longest_blocks_do_not_overflow(dtype, length, sign):
    blocks = np.array([[length, 0]], dtype)
    assert_agrees(sign * blocks[None], blocks, halved_squares(blocks), np.int32([[-1, 0]]))


@both_widths
def test_the_earlier_place_wins_a_tie(dtype, length):
    blocks = np.array([[0, 9], [9, 0]], dtype)
    windows = np.zeros((1, 80), np.int32)
    windows[0, [35, 36, 70]] = 1
    found = nearest_in_windows(blocks[None, 1:], blocks, np.zeros(2, np.int32), windows)
    assert (found.closeness.item(), found.place.item()) == (81, 35)


def test_strided_arrays_are_read_as_they_appear():
    rng = np.random.default_rng(0)
    blocks = blocks_within(rng, (40, 16), NARROW_LENGTH, np.int8)[::-2, ::2]
    anchors = blocks_within(rng, (4, 5, 8), NARROW_LENGTH, np.int8).transpose(1, 0, 2)
    assert_agrees(anchors, blocks, halved_squares(blocks), np.int32(range(20)).reshape(5, 4).T)


@given(generators, st.integers(0, 9), st.one_of(st.integers(0, 70), st.just(2016)))
def test_correlation_is_the_dot_product(rng, count, length):
    rows = rng.integers(-128, 128, (count, length), dtype=np.int8)
    probe = rng.integers(-128, 128, length, dtype=np.int8)
    np.testing.assert_array_equal(correlate(rows, probe), rows.astype(int) @ probe)


def test_correlation_of_the_largest_values_does_not_overflow():
    rows = np.int8([[-128], [127]]).repeat(MAX_CORRELATED, axis=1)
    assert correlate(rows, rows[0]).tolist() == [
        128 * 128 * MAX_CORRELATED,
        -127 * 128 * MAX_CORRELATED,
    ]
