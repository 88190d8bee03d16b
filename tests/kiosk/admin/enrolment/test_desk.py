import msgspec
import pytest

from gallery.store.records import Consent
from kiosk.admin.enrolment.poses import Cue
from kiosk.admin.enrolment.request import Enrolment
from kiosk.core.errors import KioskError
from kiosk.daemon.desk import AFTERMATH_S, CAMERA_LIMIT_S, EnrolmentDesk
from tests.kiosk.admin.enrolment.staging import ANN, filmed, finder, obliging, still

FRAME = next(filmed(still(ANN, 0.1)))


class Rig:
    """A desk, and the clock, lights and keeper round it."""

    def __init__(self):
        self.now_s, self.cues, self.kept = 0.0, [], []
        self.desk = EnrolmentDesk(finder(), self.cues.append, self, lambda: self.now_s)

    def arm(self, name="Ann", minutes=10):
        self.desk.arm(msgspec.to_builtins(Enrolment(name, Consent("Signed", "owner"))), minutes)

    def armed(self, request, minutes):
        self.kept.append("armed")

    def taken(self, request, shots):
        self.kept.append((request.name, len(shots)))

    def failed(self, operator, cause):
        self.kept.append(cause)


@pytest.fixture
def rig():
    return Rig()


def test_an_idle_desk_leaves_frames_and_button_to_the_door(rig):
    assert not rig.desk.button_pressed()
    assert not rig.desk.step(FRAME)
    assert (rig.desk.status(), rig.cues) == (None, [])


def test_one_terminal_at_a_time_and_hanging_up_cancels(rig):
    messages = rig.desk.capture()
    next(messages)
    assert rig.desk.step(FRAME)
    with pytest.raises(KioskError, match="Another enrolment"):
        next(rig.desk.capture())
    assert rig.desk.status() == "under way"
    messages.close()
    assert (rig.desk.status(), rig.cues[-1], rig.kept) == (None, Cue.OFF, [])
    rig.now_s += AFTERMATH_S
    assert not rig.desk.step(FRAME)


def test_a_silent_camera_ends_it_even_if_the_frame_loop_is_stuck(rig):
    messages = rig.desk.capture()
    next(messages)
    rig.now_s += CAMERA_LIMIT_S + 1
    (last,) = messages
    assert "no pictures" in last["failure"]
    assert rig.cues == [Cue.FAILED]


def test_an_armed_enrolment_waits_for_the_button_and_runs_once(rig):
    rig.arm()
    assert not rig.desk.step(FRAME)
    assert rig.desk.status() == "armed for 10 more minutes"
    rig.now_s = 599
    assert rig.desk.button_pressed()
    rig.now_s = 601
    assert all(rig.desk.step(frame) for frame in filmed(obliging(ANN)))
    assert rig.kept == ["armed", ("Ann", 6)]
    assert not rig.desk.button_pressed()


def test_a_failed_try_leaves_it_armed_until_it_lapses(rig):
    rig.arm(minutes=1)
    rig.desk.button_pressed()
    rig.now_s = 30
    rig.desk.step(None)
    assert "no pictures" in rig.kept[-1]
    assert rig.desk.status().startswith("armed")
    rig.now_s = 60
    assert not rig.desk.button_pressed()
    assert rig.kept[2:] == ["Not completed in time."]


def test_only_one_name_is_armed_and_disarming_stops_it_midway(rig):
    rig.arm()
    with pytest.raises(KioskError, match="already armed for 'Ann'"):
        rig.arm("Bob")
    with pytest.raises(KioskError, match="armed for 'Ann'"):
        rig.desk.disarm("Bob", "owner")
    rig.desk.button_pressed()
    rig.desk.disarm("ann", "owner")
    assert (rig.desk.status(), rig.kept) == (None, ["armed", "Disarmed."])
    with pytest.raises(KioskError, match="No enrolment"):
        rig.desk.disarm("Ann", "owner")
