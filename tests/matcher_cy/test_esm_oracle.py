"""The sparse kernel gives what the paper's dense matrices give."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from matcher_cy.esm import MAX_MERGED, Displacement, EsmParams
from matcher_cy.params import PAPER_STRINGS, TUNED_STRINGS
from matcher_cy.stringface import build_stringface
from tests.matcher_cy.drawing import clouds, ensemble, generators, redrawn, wander, with_noise
from tests.matcher_cy.oracles.esm import Comparison

ROUNDING = 3e-4

both_sets = pytest.mark.parametrize(
    "chosen", [PAPER_STRINGS, TUNED_STRINGS], ids=["paper", "tuned"]
)
named_params = st.sampled_from([PAPER_STRINGS.esm, TUNED_STRINGS.esm])
any_params = st.builds(
    EsmParams,
    strength=st.floats(1, 40),
    angle_scale=st.sampled_from([3, 30, 300, 3000]),
    length_weight=st.floats(0, 2),
    polarity=st.booleans(),
)
string_lengths = st.lists(st.integers(1, 8), min_size=1, max_size=5)


def assert_agrees(probe, model, params, displacement=None):
    expected = Comparison(probe, model, params, displacement)
    assume(expected.closest_call > ROUNDING)
    probe, model = ensemble(probe, params), ensemble(model, params)
    assert probe.similarity(model, displacement) == pytest.approx(expected.similarity, abs=1e-4)
    assert [(s.probe, s.model, s.changes) for s in probe.segments(model, displacement)] == [
        (slice(m.a.start - 1, m.a.stop), slice(m.b.start - 1, m.b.stop), m.changes)
        for m in expected.matches
    ]
    return expected


def two_views(rng, lengths, side_px=60):
    strings = [wander(rng, length, side_px) for length in lengths]
    return redrawn(rng, strings, 0.5), redrawn(rng, strings, 0.5)


@both_sets
@given(generators, string_lengths)
def test_two_views_of_the_same_strings(chosen, rng, lengths):
    assert_agrees(*two_views(rng, lengths), chosen.esm)


@given(generators, string_lengths, any_params)
def test_any_parameters(rng, lengths, params):
    assert_agrees(*two_views(rng, lengths, side_px=25), params)


@given(generators, named_params, st.integers(2, 10))
def test_rival_strings_cut_each_others_chains(rng, params, length):
    string = wander(rng, length, bend_degrees=4)
    assert_agrees(redrawn(rng, [string] * 3, 0.6), redrawn(rng, [string] * 2, 0.6), params)


@given(generators, named_params, st.sampled_from([0, 90, 180, 270]))
def test_orientations_either_side_of_where_angles_wrap(rng, params, degrees):
    def lines():
        angles = np.radians(degrees + rng.uniform(-20, 20, 6))
        halves = 8 * np.c_[np.cos(angles), np.sin(angles)]
        return np.float32(rng.uniform(0, 8, (6, 1, 2)) + np.stack([-halves, halves], axis=1))

    assert_agrees(lines(), lines(), params)


@given(generators, string_lengths, named_params, st.integers(2, 5), st.integers(2, 5))
def test_a_displacement_field(rng, lengths, params, rows, cols):
    offsets = rng.normal(0, 2.5, (rows, cols, 2)).astype(np.float32)
    field = Displacement(offsets, tuple(rng.uniform(-20, 40, 2)), rng.uniform(5, 30))
    assert_agrees(*two_views(rng, lengths), params, field)


@pytest.mark.parametrize("count", [63, 64, 65, 128, 129])
@settings(max_examples=2)
@given(generators, named_params)
def test_spans_either_side_of_a_word_of_the_index(count, rng, params):
    """A string of one primitive is exactly one span."""
    probe = np.array([wander(rng, 1, side_px=160) for _ in range(count)])
    model = np.float32(probe + rng.normal(0, 0.5, probe.shape))[rng.permutation(count)]
    assert len(assert_agrees(probe, model, params).matches) > count * 0.7


@settings(max_examples=3)
@given(generators, named_params)
def test_some_hundreds_of_spans(rng, params):
    probe, model = two_views(rng, [6] * 32, side_px=160)
    assert assert_agrees(probe, model, params).similarity > 0.1


@pytest.mark.parametrize("count", [MAX_MERGED, MAX_MERGED + 1])
@settings(max_examples=3)
@given(generators, named_params)
def test_the_longest_merge(count, rng, params):
    fine = np.float32(np.c_[4 * np.arange(count + 1), rng.normal(0, 0.01, count + 1)])
    (match,) = assert_agrees([fine], [fine[[0, -1]] + np.float32(0.5)], params).matches
    assert len(match.a) == MAX_MERGED


@both_sets
@settings(max_examples=3)
@given(generators)
def test_stringfaces_traced_from_pictures(chosen, rng):
    picture = clouds(rng, 56, 56, blur_px=3)
    probe, model = (build_stringface(with_noise(rng, picture, 6), chosen.edges) for _ in range(2))
    assert assert_agrees(probe.strings, model.strings, chosen.esm).similarity > 0.3
