from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matcher_cy.esm import Ensemble
from matcher_cy.limits import MAX_SIDE_PX, MIN_SIDE_PX
from matcher_cy.params import PAPER_STRINGS, TUNED_STRINGS
from matcher_cy.stringface import Stringface, build_stringface
from tests.matcher_cy.drawing import clouds, generators, with_noise

both_sets = pytest.mark.parametrize(
    "chosen", [PAPER_STRINGS, TUNED_STRINGS], ids=["paper", "tuned"]
)
Y, X = np.mgrid[:160, :160]


def painted(depth_px, dark=60, bright=200):
    """Bright where the depth is positive, with a smooth edge at 0."""
    return np.rint(dark + (bright - dark) * np.clip(depth_px + 0.5, 0, 1)).astype(np.uint8)


def disc(radius_px, **levels):
    return painted(radius_px - np.hypot(X - 80, Y - 70), **levels)


def lengths(string):
    return np.linalg.norm(np.diff(string, axis=0), axis=1)


def similarity(one, other, chosen):
    probe, model = (Ensemble(build_stringface(f, chosen.edges), chosen.esm) for f in (one, other))
    return probe.similarity(model)


@both_sets
@pytest.mark.parametrize("degrees", range(0, 360, 15))
def test_a_straight_edge_is_one_string_with_the_bright_side_on_its_right(chosen, degrees):
    along = np.exp(1j * np.radians(degrees))

    def along_and_across(x, y):
        return (x - 80.3 + 1j * (y - 60.3)) / along

    picture = painted(along_and_across(X, Y).imag)
    (string,) = build_stringface(picture, chosen.edges).strings
    points = along_and_across(*string.T)
    assert (np.diff(points.real) > 0).all()
    assert np.ptp(points.real) > 140
    assert np.abs(points.imag).max() < 2
    assert np.abs(points.imag[1:-1]).max(initial=0) < 0.2


@both_sets
@pytest.mark.parametrize("radius_px", [8, 20.5, 45])
def test_a_disc_is_one_closed_string_on_its_rim(chosen, radius_px):
    (string,) = build_stringface(disc(radius_px), chosen.edges).strings
    midpoints = (string[1:] + string[:-1]) / 2
    np.testing.assert_allclose(np.hypot(*(string - (80, 70)).T), radius_px, atol=0.5)
    assert np.hypot(*(midpoints - (80, 70)).T).min() > radius_px - chosen.edges.tolerance_px - 0.5
    assert lengths(string).sum() == pytest.approx(2 * np.pi * radius_px, rel=0.1)


def test_a_rectangle_has_four_long_sides():
    picture = painted(np.minimum(40 - np.abs(X - 80), 25 - np.abs(Y - 70)))
    (string,) = build_stringface(picture, PAPER_STRINGS.edges).strings
    assert np.sort(lengths(string))[-4:] == pytest.approx([50, 50, 80, 80], abs=6)


def test_separate_shapes_are_separate_strings():
    assert len(build_stringface(disc(40) - disc(20) + 60, PAPER_STRINGS.edges).strings) == 2


def test_short_chains_are_dropped():
    assert build_stringface(disc(4), PAPER_STRINGS.edges).primitive_count
    assert not build_stringface(disc(4), replace(PAPER_STRINGS.edges, shortest_chain_px=40)).strings


def test_long_lines_are_split():
    (string,) = build_stringface(painted(X - 80.0), TUNED_STRINGS.edges).strings
    assert lengths(string).max() <= TUNED_STRINGS.edges.longest_primitive_px


def test_local_contrast_finds_a_dim_shape():
    dim = disc(30, dark=20, bright=28)
    assert not build_stringface(dim, PAPER_STRINGS.edges).strings
    assert len(build_stringface(dim, TUNED_STRINGS.edges).strings) == 1


def test_a_negative_matches_only_without_polarity():
    bar = painted(X - 80.3)
    assert similarity(bar, 255 - bar, PAPER_STRINGS) > 0.9
    assert similarity(bar, 255 - bar, TUNED_STRINGS) == 0


@both_sets
def test_a_noisy_picture_matches_its_own_far_better_than_another(chosen):
    rng = np.random.default_rng(0)
    own, other = clouds(rng, 160, 160, 4), clouds(rng, 160, 160, 4)
    probe = with_noise(rng, own, 5)
    assert similarity(probe, own, chosen) > 2 * similarity(probe, other, chosen)


@both_sets
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_is_no_match(chosen, level):
    blank = np.full((160, 160), level, np.uint8)
    assert build_stringface(blank, chosen.edges).primitive_count == 0
    assert similarity(blank, blank, chosen) == similarity(blank, disc(30), chosen) == 0


@settings(max_examples=40)
@given(
    generators,
    st.tuples(*[st.integers(MIN_SIDE_PX, 70)] * 2),
    st.sampled_from([PAPER_STRINGS.edges, TUNED_STRINGS.edges]),
    st.floats(0.1, 3),
    st.integers(2, 30),
)
def test_noise_gives_lines_within_the_picture(rng, shape, edges, blur_px, longest_px):
    picture = rng.choice(np.uint8([0, 255]), shape)
    before = picture.copy()
    edges = replace(edges, blur_px=blur_px, shortest_chain_px=2, longest_primitive_px=longest_px)
    face = build_stringface(picture, edges)
    assert ((face.vertices >= 0) & (face.vertices <= np.subtract(shape[::-1], 1))).all()
    assert all(len(string) > 1 for string in face.strings)
    np.testing.assert_array_equal(picture, before)


@both_sets
@pytest.mark.parametrize("period_px", [4, 6, 9, 14])
@pytest.mark.parametrize("pattern", ["stripes", "diagonals", "checks", "spiral"])
def test_the_busiest_pictures_can_be_compared(chosen, period_px, pattern):
    y, x = (np.mgrid[:MAX_SIDE_PX, :MAX_SIDE_PX] - 127.2) * 2 * np.pi / period_px
    wave = {
        "stripes": np.sin(x),
        "diagonals": np.sin((x + y) / 2**0.5),
        "checks": np.sin(x) * np.sin(y),
        "spiral": np.sin(np.hypot(x, y) + np.arctan2(y, x)),
    }[pattern]
    picture = np.where(wave > 0, 255, 0).astype(np.uint8)
    has_lines = build_stringface(picture, chosen.edges).primitive_count > 0
    assert similarity(picture, picture, chosen) == pytest.approx(int(has_lines), abs=1e-3)


def test_strings_come_back_as_they_were_given():
    strings = [[[0, 0], [3, 4], [5, 5]], [[9, 9], [8, 1]]]
    face = Stringface.from_strings(strings)
    assert [string.tolist() for string in face.strings] == strings
    assert face.joined.tolist() == [False, True, True, False, True]
    assert face.primitive_count == 3
