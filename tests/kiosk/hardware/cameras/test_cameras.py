import ast
import inspect
import itertools
import sys
import threading
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from kiosk.core.reasons import Reason
from kiosk.core.settings import CameraSettings
from kiosk.faces.recordings import open_source
from kiosk.hardware.cameras import live, picamera, usb
from kiosk.hardware.cameras.camera import CameraError, Frame
from kiosk.hardware.cameras.health import PictureHealth
from kiosk.hardware.cameras.live import LiveCamera
from tests.kiosk.rig import picamera2
from tests.support import until


@pytest.fixture
def scene(tmp_path, monkeypatch):
    """The stand-in Pi camera, looking at something blue."""
    np.save(tmp_path / "blue.npy", np.full((2, 480, 640, 3), (200, 90, 20), np.uint8))
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    monkeypatch.setattr(picamera2, "SCENE", tmp_path / "scene")
    picamera2.SCENE.write_text(str(tmp_path / "blue.npy"))
    return picamera2.SCENE


def test_the_stand_in_takes_only_what_the_real_picamera2_takes():
    package = find_spec("picamera2")
    if package is None:
        pytest.skip("needs `pip install --no-deps picamera2`")
    # Read rather than imported, since importing it needs a Pi's libcamera.
    module = ast.parse(Path(package.origin).with_name("picamera2.py").read_text())
    (real,) = (node for node in module.body if getattr(node, "name", "") == "Picamera2")
    signatures = {
        node.name: [argument.arg for argument in node.args.args]
        for node in real.body
        if isinstance(node, ast.FunctionDef)
    }
    for name, method in inspect.getmembers(picamera2.Picamera2, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            ours = list(inspect.signature(method).parameters)
            assert ours[:2] == signatures[name][: len(ours[:2])], name
            assert set(ours) <= set(signatures[name]), name


def test_the_pi_camera_gives_blue_green_red_without_padding(scene):
    with closing(picamera.PiCamera(CameraSettings(width=330, height=240))) as camera:
        image = camera.read()
    assert image.shape == (240, 330, 3)
    assert (image == (200, 90, 20)).all()


def test_a_pi_camera_that_timed_out_can_be_closed_and_a_busy_one_says_so(scene, monkeypatch):
    monkeypatch.setattr(picamera, "FIRST_READ_TIMEOUT_S", 0.01)
    with closing(picamera.PiCamera(CameraSettings())) as camera:
        with pytest.raises(CameraError, match="in use"):
            picamera.PiCamera(CameraSettings())
        scene.write_text(picamera2.UNPLUGGED)
        with pytest.raises(CameraError, match="timed out"):
            camera.read()


class Webcam:
    """Stands in for `cv2.VideoCapture`: 30 frames a second, whatever it is asked for."""

    def __init__(self, device, backend):
        self.device, self.grabbed = device, 0

    def isOpened(self):
        return "usb-Webcam" in str(self.device)

    def set(self, setting, value):
        return False

    def grab(self):
        self.grabbed += 1
        return self.grabbed <= 12

    def retrieve(self):
        return True, np.full((120, 160, 3), 100 + self.grabbed, np.uint8)

    def release(self):
        pass


@pytest.fixture
def webcam(tmp_path, monkeypatch):
    (tmp_path / "usb-Webcam-video-index0").touch()
    monkeypatch.setattr(usb, "_BY_ID", tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)


def test_a_fast_webcam_is_thinned_to_the_set_rate_and_its_unplugging_noticed(webcam, monkeypatch):
    camera = usb.UsbCamera(usb.first_usb_camera(), CameraSettings(fps=15))
    clock = type("Clock", (), {"monotonic": lambda: camera._capture.grabbed / 30})
    monkeypatch.setattr(usb, "time", clock)
    assert [camera.read()[0, 0, 0] for _ in range(6)] == [101, 103, 105, 107, 109, 111]
    with pytest.raises(CameraError, match="stopped answering"):
        camera.read()


def test_auto_prefers_the_ribbon_camera_and_falls_back_to_usb(scene, webcam):
    with open_source(CameraSettings(rotate=90)) as frames:
        assert next(frames).image_bgr.shape == (640, 480, 3)
    until(lambda: not picamera2._held.locked())
    scene.write_text(picamera2.MISSING)
    with open_source(CameraSettings()) as frames, pytest.raises(CameraError, match="usb-Webcam"):
        list(frames)


class Counter:
    """A camera whose pictures are numbered, and which hangs after the 50th."""

    name = "counter"

    def __init__(self):
        self.numbers = itertools.count(1)
        self.hung = threading.Event()

    def read(self):
        if (number := next(self.numbers)) > 50:
            self.hung.set()
            threading.Event().wait()
        return np.full((4, 4, 3), 100 + number, np.uint8)

    def close(self):
        pass


def test_a_slow_reader_gets_the_newest_frame_and_only_once():
    counter = Counter()
    with LiveCamera(lambda: counter) as camera:
        counter.hung.wait()
        assert camera.read(0).image_bgr[0, 0, 0] == 150
        assert camera.read(0) is None


def test_a_driver_that_never_returns_asks_for_a_restart(monkeypatch):
    monkeypatch.setattr(live, "STUCK_READING_S", 0.1)
    monkeypatch.setattr(live, "WEDGED_AFTER_S", 0.2)
    counter = Counter()
    with LiveCamera(lambda: counter) as camera:
        until(lambda: camera.read(0) is None and camera.wedged)
        assert camera.fault.reason is Reason.CAMERA_HUNG


def faults_over(levels):
    health, faults = PictureHealth(), []
    for second, level in enumerate(levels):
        health.is_fresh(Frame(np.full((32, 32, 3), level, np.uint8), second))
        faults.append(health.fault)
    return [fault for fault, _ in itertools.groupby(faults)]


def test_dusk_is_one_fault_and_a_passing_shadow_none():
    assert faults_over([90, 2, 3, 90, 91]) == [None]
    dusk = [30, 9, 8, 9, 8, 12, 9, 15, 8, 9, 8, 9, 40]
    assert faults_over(dusk) == [None, Reason.CAMERA_DARK, None]


def test_pure_black_is_dark_rather_than_frozen():
    assert faults_over([0] * 100) == [None, Reason.CAMERA_DARK]
    assert faults_over([90] * 100 + [91]) == [None, Reason.CAMERA_FROZEN, None]
