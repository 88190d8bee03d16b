import os

import cv2
import numpy as np
import pytest

from kiosk.core.errors import KioskError
from kiosk.core.settings import CameraSettings
from kiosk.faces.recordings import recording_path, replay_frames


def test_a_folder_plays_in_name_order_at_15_a_second_in_colour(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"frame{number}.png"), np.full((8, 8), number, np.uint8))
    (tmp_path / "Thumbs.db").write_text("stray")
    frames = list(replay_frames(tmp_path))
    assert [frame.image_bgr[0, 0].tolist() for frame in frames] == [[1] * 3, [2] * 3, [10] * 3]
    assert [frame.time_s for frame in frames] == [0, 1 / 15, 2 / 15]


@pytest.mark.parametrize("name", ["clip.avi", "http:100%d é", os.fsdecode(b"caf\xe9.avi")])
def test_a_video_plays_every_frame_on_its_own_clock_whatever_its_name(tmp_path, name):
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 48))
    for number in range(10):
        video.write(np.full((48, 64, 3), 20 * number, np.uint8))
    video.release()
    frames = list(replay_frames((tmp_path / "a.avi").rename(tmp_path / name)))
    assert [round(frame.image_bgr.mean() / 20) for frame in frames] == list(range(10))
    assert frames[-1].time_s == pytest.approx(9 / 25)


def test_what_cannot_be_played_says_why(tmp_path):
    with pytest.raises(KioskError, match="holds no pictures"):
        next(replay_frames(tmp_path))
    (tmp_path / "clip.mp4").write_text("not a video")
    with pytest.raises(KioskError, match="not a video"):
        next(replay_frames(tmp_path / "clip.mp4"))


@pytest.mark.parametrize("source", ["", "typo.mp4", "rtps://ada:hush@camera.invalid/stream"])
def test_an_unknown_source_lists_the_choices(source):
    with pytest.raises(KioskError, match="auto, picamera, usb") as caught:
        recording_path(CameraSettings(source=source))
    assert "hush" not in str(caught.value)
