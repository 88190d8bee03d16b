import numpy as np
import pytest

from kiosk.faces.visit.gate import SearchGate
from tests.kiosk.faces.finding.doorway import FPS, empty, filmed, held, place, portrait


def searched(views):
    gate = SearchGate()
    return [gate.opens(frame.image_bgr, frame.time_s) for frame in filmed(views)]


def test_a_still_scene_is_searched_about_once_a_second():
    assert 8 <= sum(searched(held(empty(), 12))[2 * FPS :]) <= 10


def test_a_long_still_scene_is_searched_less_but_never_left():
    assert 4 <= sum(searched(held(empty(), 40))[20 * FPS :]) <= 5


@pytest.mark.parametrize("still_s", [3, 30])
def test_an_arrival_is_searched_for_at_once(still_s):
    before = held(empty(), still_s)
    assert any(searched(before + held(place(portrait("s5"), zoom=1), 1))[len(before) :][:2])


def test_a_followed_face_leaves_the_burst_for_the_next_arrival():
    gate = SearchGate()
    flicker = filmed(np.full((480, 640), 20 * (at % 11), np.uint8) for at in range(4 * FPS))
    opened = [gate.opens(f.image_bgr, f.time_s, following=f.time_s < 3) for f in flicker]
    assert 7 <= sum(opened[: 3 * FPS]) <= 9 and sum(opened[3 * FPS :]) >= 7


def test_endless_movement_gets_three_searches_a_second():
    flicker = [np.full((480, 640), 20 * (index % 11), np.uint8) for index in range(15 * FPS)]
    assert 28 <= sum(searched(flicker)[5 * FPS :]) <= 31


@pytest.mark.parametrize("ending", ["a face", "stillness"])
def test_a_view_is_restless_only_while_it_keeps_moving_with_no_face(ending):
    flicker = [np.full((480, 640), 20 * (at % 11), np.uint8) for at in range(12 * FPS)]
    after = flicker[: 2 * FPS] if ending == "a face" else flicker[:1] * (2 * FPS)
    gate, restless = SearchGate(), []
    for frame in filmed(flicker + after):
        gate.opens(
            frame.image_bgr, frame.time_s, following=ending == "a face" and frame.time_s > 12
        )
        restless.append(gate.is_restless)
    assert [restless[2 * FPS], restless[11 * FPS], restless[-1]] == [False, True, False]
