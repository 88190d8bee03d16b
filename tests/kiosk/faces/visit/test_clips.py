"""Real video through the real commands."""

import cv2
import pytest

from kiosk.faces.recordings import replay_frames
from tests.kiosk.faces.visit.test_identify import folder_of
from tests.support import json_rows, kiosk

FIRST_SECOND = 25


@pytest.mark.parametrize(("member", "detector"), [(0, "cascade"), (3, "YuNet")])
def test_a_clips_person_is_let_in_once_and_the_other_clips_are_denied(
    request, shared_faces, tmp_path, monkeypatch, member, detector
):
    settings = "liveness: off\n"
    if detector == "YuNet":
        settings += f"detector_model: {request.getfixturevalue('yunet_model')}\n"
    (tmp_path / "settings.yaml").write_text(settings)
    monkeypatch.setenv("KIOSK_CONFIG", str(tmp_path / "settings.yaml"))
    others = sorted((shared_faces / "grid").iterdir())
    images = [
        cv2.cvtColor(frame.image_bgr, cv2.COLOR_BGR2GRAY)
        for frame in replay_frames(others.pop(member))
    ]
    state = tmp_path / "state"
    photos = folder_of(tmp_path / "start", images[:FIRST_SECOND:5]).iterdir()
    kiosk("enroll", "member", *photos, "--consent", "test", state=state)

    for source in (folder_of(tmp_path / "rest", images[FIRST_SECOND:]), *others):
        kiosk("run", "--source", source, state=state)

    events = [(row["event"], row["person"]) for row in json_rows("log", state=state)]
    visits = [event for event in events if event[0] in ("granted", "denied")]
    assert visits == [("granted", "member")] + [("denied", None)] * len(others)


def replayed(shared_faces, clip, *people):
    """The log's story of one of the reported clips, with its people enrolled."""
    for person in people:
        photos = [shared_faces / "imm" / person / f"{shot}.jpg" for shot in (1, 2, 5)]
        kiosk("enroll", person, *photos, "--consent", "test")
    kiosk("run", "--source", shared_faces.parent / "cases" / "clips" / clip)
    rows = [row for row in json_rows("log") if row["reason"]]
    return [(row["event"], row["reason"], row["person"]) for row in rows]


def test_a_portrait_in_view_is_noted_once_and_slows_nobody(shared_faces):
    story = replayed(shared_faces, "p10-portrait-then-p02.avi", "p02", "p10")
    assert story == [("denied", "no_turn", None), ("granted", "matched", "p02")]


def test_a_member_in_new_glasses_gets_in(shared_faces):
    assert replayed(shared_faces, "p02-thick-glasses.avi", "p02") == [("granted", "matched", "p02")]
