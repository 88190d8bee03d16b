"""Real video through the commands alone."""

import itertools

import cv2

from kiosk.faces.recordings import replay_frames
from tests.support import json_rows, kiosk


def save(frames, folder):
    folder.mkdir()
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{index}.bmp"), frame.image_bgr)
    return folder


def test_the_rest_of_a_clip_opens_once_and_other_people_are_denied(shared_faces, tmp_path):
    own_clip, *other_clips = sorted((shared_faces / "grid").iterdir())
    frames = replay_frames(own_clip)
    first_second = save(itertools.islice(frames, 0, 25, 5), tmp_path / "first")
    kiosk("enroll", "Ada", *first_second.iterdir(), "--consent", "agreed")
    (tmp_path / "settings.yaml").write_text("liveness: off")
    for source in (save(frames, tmp_path / "rest"), *other_clips):
        kiosk("run", "--source", source, "--config", tmp_path / "settings.yaml")
    rows = json_rows("log")
    answers = [(row["event"], row["person"]) for row in rows if row["reason"]]
    assert answers == [("granted", "Ada")] + [("denied", None)] * len(other_clips)
