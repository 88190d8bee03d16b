"""The geometry alone, on exact movements of the gauge's points."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.faces.liveness.flow import EYE_DISTANCE_PX, PATCH_PX
from kiosk.faces.liveness.relief import POINTS, ReliefGauge, least

NOSE = complex(39.5, 42.5)
X, Y = ((POINTS[0] - (NOSE.real, NOSE.imag)) / EYE_DISTANCE_PX).T
TEXTURE = np.random.default_rng(0).integers(0, 256, (PATCH_PX, PATCH_PX), dtype=np.uint8)
GAUGE = ReliefGauge(TEXTURE, NOSE)
SKULL = -0.4 * X**2 - 0.15 * Y**2
BUMP = 0.25 * np.exp(-0.5 * ((X / 0.17) ** 2 + ((Y + 0.05) / 0.2) ** 2))


def turned(heights, degrees):
    moved = POINTS.copy()
    across = X * math.cos(math.radians(degrees)) + heights * math.sin(math.radians(degrees))
    moved[0, :, 0] = NOSE.real + across * EYE_DISTANCE_PX
    return moved


def is_solid(moved):
    return any(GAUGE.depth(moved, to_the_right=side).is_solid for side in (True, False))


@pytest.mark.parametrize("degrees", [-30, -15, 15, 30])
def test_a_turned_head_is_solid_and_its_side_is_known(degrees):
    moved = turned(SKULL + BUMP, degrees)
    assert GAUGE.depth(moved, to_the_right=degrees > 0).is_solid
    assert not GAUGE.depth(moved, to_the_right=degrees < 0).is_solid
    assert least(GAUGE.bumps(moved)) * degrees > 0


def test_a_twitch_is_not_a_turn():
    assert not is_solid(turned(SKULL + BUMP, 2))


@given(st.floats(0, math.pi), st.floats(-0.7, 0.7), st.floats(-40, 40))
def test_paper_bent_in_any_direction_is_not_solid(bend_rad, curvature, degrees):
    along = X * math.cos(bend_rad) + Y * math.sin(bend_rad)
    assert not is_solid(turned(-curvature * along**2 / 2, degrees))


@given(st.floats(0, math.pi), st.floats(-0.2, 0.2), st.floats(-30, 30))
def test_paper_creased_anywhere_near_the_nose_is_not_solid(bend_rad, offset, degrees):
    along = X * math.cos(bend_rad) + Y * math.sin(bend_rad) - offset
    assert not is_solid(turned(-0.6 * np.abs(along), degrees))


def test_a_nose_through_a_flat_sheet_is_told_from_a_head():
    assert GAUGE.depth(turned(BUMP, 25), to_the_right=True).is_flat_round_the_nose
    assert not GAUGE.depth(turned(SKULL + BUMP, 25), to_the_right=True).is_flat_round_the_nose


def test_a_bump_in_a_hollow_is_not_solid():
    assert not is_solid(turned(BUMP - SKULL, 25))


def test_a_blank_patch_shows_no_depth():
    blank = ReliefGauge(np.full((PATCH_PX, PATCH_PX), 128, np.uint8), NOSE)
    assert blank.depth(POINTS, to_the_right=True).nose == 0
