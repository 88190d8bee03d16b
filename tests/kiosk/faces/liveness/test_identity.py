import copy

import pytest

from gallery.templates.describing import SITES_PX, describe
from gallery.templates.members import Templates
from kiosk.faces.finding.align import cut_shot
from kiosk.faces.liveness.identity import parts_of
from kiosk.faces.recognition.recogniser import Recogniser

NOSE_SHARE = 0.86


@pytest.fixture
def parts(finder, recogniser):
    def of(portrait, covered_below_px):
        door = Recogniser(Templates())
        door.templates.put_member("member", copy.deepcopy(recogniser.templates["member"]))
        door.templates["member"].anchors[:, SITES_PX[..., 1].ravel() > covered_below_px] = 0
        shot = cut_shot(portrait.pixels, finder.subject(portrait.pixels))
        return parts_of(door, describe(shot), "member")

    return of


def test_a_chin_that_was_covered_at_enrolment_is_not_held_against_the_member(parts, member):
    bearded = parts(member, covered_below_px=150)
    assert bearded.all_match(NOSE_SHARE)
    assert bearded.lower > 0.8 * bearded.upper


def test_a_nose_that_was_covered_at_enrolment_cannot_be_vouched_for(parts, member):
    assert parts(member, covered_below_px=110) is None


def test_a_strangers_nose_wins_few_votes(parts, member, stranger):
    assert parts(stranger, 224).nose < 0.6 * parts(member, 224).nose
