from dataclasses import replace

import numpy as np
import pytest

from matcher_cy.esm import Displacement, Segment
from matcher_cy.params import PAPER_STRINGS, TUNED_STRINGS
from tests.matcher_cy.drawing import ensemble
from tests.matcher_cy.oracles.esm import Comparison

PAPER, TUNED = PAPER_STRINGS.esm, TUNED_STRINGS.esm

# Section III.B.v: strings of seven and three primitives.
SEVEN = [(0, 0), (20, 10), (25, 35), (50, 40), (60, 15), (85, 20), (90, 45), (115, 55)]
THREE = [(10, 100), (35, 90), (50, 115), (75, 110)]
EXAMPLES = {
    "self": ([SEVEN, THREE], [7, 3]),
    "reordered": ([THREE, SEVEN], [7, 3]),
    "reversed": ([SEVEN[::-1], THREE], [3, 1, 1, 1, 1, 1, 1, 1]),
}
LINE = [(0, 0), (20, 0)]


def similarity(probe, model, params=PAPER, displacement=None):
    return ensemble(probe, params).similarity(ensemble(model, params), displacement)


@pytest.mark.parametrize(("strings", "changes"), EXAMPLES.values(), ids=EXAMPLES)
def test_the_papers_examples(strings, changes):
    probe, model = ensemble(strings, PAPER), ensemble([SEVEN, THREE], PAPER)
    assert probe.similarity(model) == pytest.approx(1)
    assert [segment.changes for segment in probe.segments(model)] == changes


@pytest.mark.parametrize(("strings", "changes"), EXAMPLES.values(), ids=EXAMPLES)
def test_the_oracle_gives_the_papers_examples(strings, changes):
    oracle = Comparison(strings, [SEVEN, THREE], PAPER)
    assert oracle.similarity == pytest.approx(1)
    assert [match.changes for match in oracle.matches] == changes
    assert [match.score / PAPER.strength for match in oracle.matches] == pytest.approx(changes)


@pytest.mark.parametrize(
    ("model", "cost"),
    [
        ([(3, 4), (23, 4)], 5),
        ([(-2, 0), (22, 0)], 4),
        ([(10 - 9.848078, -1.736482), (10 + 9.848078, 1.736482)], 10**2 / 30),
        ([(0, 10.5), (20, 10.5)], 10),
    ],
    ids=["distance", "length", "angle", "outlier"],
)
def test_each_term_of_the_change_cost(model, cost):
    assert similarity([LINE], [model]) == pytest.approx(1 - cost / 10, abs=1e-5)


def test_a_bent_line_merges_to_match_a_straight_one():
    bent, straight = [(0, 0), (30, 2), (60, 0)], [(0, 0), (60, 0)]
    spread = np.degrees(np.arctan2(2, 30)) * 2 * np.hypot(30, 2) / 60
    assert similarity([bent], [straight]) == pytest.approx(1 - spread**2 / 30 / 10, abs=1e-5)


def test_merges_stop_at_a_null():
    assert similarity([[(0, 0), (30, 0)], [(30, 0), (60, 0)]], [[(0, 0), (60, 0)]]) == 0


def test_a_primitive_is_matched_once_at_most():
    assert similarity([LINE], [LINE] * 4) == pytest.approx((1 + 1 / 4) / 2)


def test_a_chain_is_cut_where_a_better_one_took_its_start():
    """The probe's third primitive gains 7 with the model's last, whatever came before it."""
    probe = [SEVEN[:4]]
    model = [SEVEN[:3], np.add(SEVEN[1:4], (0, 3))]
    assert ensemble(probe, PAPER).segments(ensemble(model, PAPER)) == [
        Segment(slice(0, 3), slice(0, 3), 2),
        Segment(slice(2, 4), slice(4, 6), 1),
    ]
    first, second, third = np.linalg.norm(np.diff(SEVEN[:4], axis=0), axis=1)
    matched = (first + second + third) / (first + 2 * second + third)
    assert similarity(probe, model) == pytest.approx((1 + matched) / 2 * (10 + 10 + 7) / 30)


def test_segments_slice_the_vertices_that_matched():
    probe, model = ensemble([THREE, SEVEN], TUNED), ensemble([SEVEN[2:6]], TUNED)
    (segment,) = probe.segments(model)
    np.testing.assert_array_equal(probe.stringface.vertices[segment.probe], SEVEN[2:6])
    np.testing.assert_array_equal(model.stringface.vertices[segment.model], SEVEN[2:6])


def test_polarity_tells_a_line_from_its_reverse():
    assert similarity([LINE], [LINE[::-1]], TUNED) == 0
    assert similarity([LINE], [LINE[::-1]], replace(TUNED, polarity=False)) == pytest.approx(1)


def test_a_displacement_says_where_the_model_lies_in_the_probe():
    moved = [np.add(SEVEN, (12, -9))]
    field = Displacement(np.tile(np.float32([12, -9]), (2, 2, 1)), (0, 0), 50)
    assert similarity(moved, [SEVEN], TUNED) == 0
    assert similarity(moved, [SEVEN], TUNED, field) == pytest.approx(1)


@pytest.mark.parametrize(("probe", "model"), [([], []), ([], [SEVEN]), ([SEVEN], [])])
def test_an_empty_stringface_is_no_match(probe, model):
    probe, model = ensemble(probe, PAPER), ensemble(model, PAPER)
    assert probe.similarity(model) == 0
    assert probe.segments(model) == []


def test_strings_of_no_length_are_no_match():
    assert similarity([[(5, 5)] * 3], [[(5, 5)] * 3]) == 0


def test_a_closed_string_matches_itself():
    assert similarity([[*THREE, THREE[0]]], [[*THREE, THREE[0]]]) == pytest.approx(1)


def test_rounding_never_lifts_a_score_above_1():
    for seed in range(20):
        strings = np.random.default_rng(seed).uniform(0, 160, (40, 4, 2))
        assert 0.999 < similarity(strings, strings, replace(TUNED, strength=7.3)) <= 1
