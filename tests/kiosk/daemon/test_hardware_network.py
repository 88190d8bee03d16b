"""A network camera: the real daemon and a real RTSP server."""

import signal
from contextlib import suppress
from pathlib import Path

import pytest

from kiosk.hardware.cameras.opencv import _for_ffmpeg
from tests.kiosk.rig.rtsp import NetworkCamera
from tests.support import kiosk, until


@pytest.fixture
def server(bench):
    server = NetworkCamera(bench.folder, bench.films / "member.npy")
    yield server
    server.stop()


def everything_shown(bench):
    shown = [*bench.journal, *bench.notifications, str(bench.rows("*")), str(bench.ask("status"))]
    for pid in bench.processes():
        for listing in ("cmdline", "environ"):
            with suppress(OSError):
                shown.append(str(Path(f"/proc/{pid}/{listing}").read_bytes()))
    return "".join(shown)


def test_a_member_gets_in_and_it_recovers_from_absence_silence_and_a_restart(bench, server):
    bench.start(options=["--source", server.address()])
    assert until(bench.faults) == ["camera_missing"]
    bench.expect_pulse(server.start)
    until(lambda: not bench.faults())
    assert bench.ask("status")["source"] == "the network camera"

    server.process.send_signal(signal.SIGSTOP)
    until(bench.faults)
    bench.expect_pulse(bench.press_exit)
    server.stop()
    server.start()
    until(lambda: not bench.faults())
    until(lambda: len(bench.events("fault", "recovered")) == 4)
    assert bench.events("granted")[0] == ("granted", "matched")
    assert "hush" not in everything_shown(bench)


@pytest.mark.parametrize(
    "words",
    ["{}", "identify {}", "sync {}", "enroll Ada {}", "run {}", "list --config={}",
     "identify --source {}", "identify --source={}", "--source {} run", "run --sauce={}"],
)  # fmt: skip
@pytest.mark.parametrize("address", ["RTSP://cam/pw=hunter2", "http://me:hunter2@cam/video"])
def test_an_address_in_the_wrong_place_is_never_shown(words, address):
    output = kiosk(*words.format(address).split(), status=2).output
    assert "hunter2" not in output


def test_a_wrong_password_is_named_as_a_cause_and_never_shown(bench, server):
    server.start()
    bench.configure(camera={"source": server.address("hush/wrong")})
    status, stopped = bench.kiosk("doctor", "--only=camera")
    assert status == 1
    assert "refuses the path, user or password" in stopped
    bench.start()
    until(lambda: bench.events("fault"))
    assert "hush" not in stopped + bench.kiosk("doctor")[1] + everything_shown(bench)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("RTSP://cam/a?b=c", "rtsp://cam/a?b=c"),
        ("rtsp://me:p#/?@w@cam:554/a", "rtsp://me:p%23%2F%3F%40w@cam:554/a"),
        ("rtsp://me:p%23w@cam/a", "rtsp://me:p%23w@cam/a"),
        ("rtsp://me:100%@cam/a", "rtsp://me:100%25@cam/a"),
        ("rtsp://cam:554/user=me&password=p@w", "rtsp://cam:554/user=me&password=p@w"),
    ],
)
def test_a_password_may_be_written_as_it_is_or_escaped(written, sent):
    assert _for_ffmpeg(written) == sent
