from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matcher_cy import cpu
from matcher_cy.params import TUNED_VOTES
from matcher_cy.search import NARROW_LENGTH, correlate
from matcher_cy.texture import CELL_PX, CHANNELS, texture_of
from matcher_cy.votes import BlockMatcher, VoteParams
from tests.matcher_cy.drawing import block_model, blocks_within, clouds, generators, with_noise
from tests.matcher_cy.oracles import blocks as oracle

# Shares have a scale only for given parameters, so these do not follow the door's tuning.
PARAMS = VoteParams(
    reach=2,
    shift_cost=0.01,
    cohort_softness=0.1,
    head_start=0.3,
    softness=0.22,
    disorder_cost=0.35,
    flat_level=22,
)

grid_sides = st.integers(2, 4)
dimension_counts = st.sampled_from([4, 12, 32, 64, 76, 128])
any_params = st.just(TUNED_VOTES) | st.builds(
    replace,
    st.just(TUNED_VOTES),
    reach=st.integers(0, 4),
    shift_cost=st.floats(0, 0.02),
    cohort_softness=st.floats(0.05, 0.5),
    disorder_cost=st.floats(0, 0.5),
    flat_level=st.floats(1, 60),
)


@pytest.fixture(scope="module")
def matcher():
    return BlockMatcher(block_model(np.random.default_rng(0), dimensions=64), PARAMS)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)
    return [clouds(rng, 96, 96, blur_px=3) for _ in range(4)]


def windows_of(matcher, face):
    return matcher.windows(texture_of(face))


def enrolled(matcher, faces):
    return np.array([matcher.anchors(windows_of(matcher, face)) for face in faces])


def at_every_level(model, params):
    for level in range(cpu.BEST_LEVEL + 1):
        with patch.object(cpu, "LEVEL", level):
            yield BlockMatcher(model, params)


def assert_projects(cells, model, params):
    expected = oracle.windows(cells, model, params)
    for matcher in at_every_level(model, params):
        np.testing.assert_allclose(windows := matcher.windows(cells), expected, atol=0.501)
        np.testing.assert_array_equal(matcher.anchors_alone(cells), matcher.anchors(windows))


def assert_votes(probe, faces, model, params):
    shares, votes, places = oracle.ballot(probe, faces, model, params)
    for matcher in at_every_level(model, params):
        ballot = matcher.vote(probe, faces)
        np.testing.assert_array_equal(ballot.places, places)
        np.testing.assert_allclose(ballot.votes, votes, atol=1e-4)
        np.testing.assert_allclose(ballot.shares, shares, atol=1e-4)


@settings(max_examples=25)
@given(generators, grid_sides, dimension_counts, any_params, st.integers(1, 256))
def test_windows_are_projected_blocks(rng, cols, dimensions, params, levels):
    cells = rng.integers(0, levels, (17, 23, CHANNELS), dtype=np.uint8)
    assert_projects(cells, block_model(rng, 2, cols, dimensions), params)


def test_the_largest_projections_do_not_overflow():
    model = block_model(np.random.default_rng(0), 2, 2, 128)
    model = replace(model, basis=np.full_like(model.basis, 127))
    assert_projects(np.full((24, 24, CHANNELS), 255, np.uint8), model, TUNED_VOTES)


def test_a_window_may_end_at_the_edge_of_the_texture(matcher, people):
    cols, rows = matcher.model.centres.max(axis=(0, 1)) + PARAMS.reach + 3
    cells = texture_of(people[0])
    assert_projects(cells[:rows, :cols], matcher.model, PARAMS)
    for smaller in (cells[: rows - 1], cells[:, : cols - 1]):
        with pytest.raises(ValueError, match="smaller"):
            matcher.windows(smaller)


@settings(max_examples=30)
@given(generators, grid_sides, grid_sides, dimension_counts, any_params, st.integers(1, 140))
def test_votes_follow_the_search_the_cohort_and_the_pair_rule(
    rng, rows, cols, dimensions, params, count
):
    sites, places = rows * cols, (2 * params.reach + 1) ** 2
    probe = blocks_within(rng, (sites, places, dimensions), NARROW_LENGTH, np.int8)
    faces = blocks_within(rng, (count, sites, dimensions), NARROW_LENGTH, np.int8)
    model = block_model(rng, rows, cols, dimensions, rivals=rng.integers(1, 80))
    assert_votes(probe, faces, model, params)


def test_a_noisy_picture_votes_for_its_own_face(matcher, people):
    probe = windows_of(matcher, with_noise(np.random.default_rng(2), people[2], 8))
    shares = matcher.vote(probe, enrolled(matcher, people)).shares
    assert shares[2] > 0.6 > 0.4 > np.delete(shares, 2).max()


def test_a_share_does_not_depend_on_who_else_is_enrolled(matcher, people):
    probe, faces = windows_of(matcher, people[0]), enrolled(matcher, people)
    alone = [matcher.vote(probe, face[None]).shares.item() for face in faces]
    assert matcher.vote(probe, faces).shares == pytest.approx(alone, abs=1e-6)


def test_nobody_enrolled_gives_no_shares(matcher, people):
    assert matcher.vote(windows_of(matcher, people[0]), matcher.model.cohort[:0]).shares.size == 0


def test_a_blank_picture_is_no_match(matcher, people):
    blank = np.full((96, 96), 128, np.uint8)
    faces = enrolled(matcher, [blank, people[0]])
    assert not matcher.vote(windows_of(matcher, blank), faces).shares.any()
    assert matcher.vote(windows_of(matcher, people[0]), faces).shares[0] == 0


def test_offsets_say_where_a_face_lies_in_the_probe(matcher, people):
    right, down = 2 * CELL_PX, -CELL_PX
    probe = windows_of(matcher, np.roll(people[1], (down, right), axis=(0, 1)))
    offsets = matcher.offsets_px(matcher.vote(probe, enrolled(matcher, people)), 1)
    np.testing.assert_allclose(offsets, np.tile([right, down], (3, 4, 1)), atol=1e-3)


def test_centres_are_the_middles_of_their_cells(matcher):
    assert matcher.centres_px[0, 1].tolist() == [9 * CELL_PX + 1.5, 6 * CELL_PX + 1.5]


def test_outlines_rank_the_right_face_first(matcher, people):
    rows = np.array([matcher.outline_of_faces(face[None]) for face in enrolled(matcher, people)])
    for index, face in enumerate(people):
        probe = matcher.outline_of_probe(windows_of(matcher, np.roll(face, 2, axis=1)))
        assert correlate(rows, probe).argmax() == index


def test_sameness_is_1_for_copies_and_falls_with_variety(matcher, people):
    assert matcher.sameness(enrolled(matcher, people[:1] * 3)) == pytest.approx(1)
    assert matcher.sameness(enrolled(matcher, people)) < 0.6
