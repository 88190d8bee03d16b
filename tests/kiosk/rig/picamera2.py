"""A stand-in for picamera2 with its byte order, padded rows, timeouts and ways of failing.

The file `SCENE` names what it sees: a .npy file of B, G, R frames, or one of the faults below.
"""

import threading
import time
from pathlib import Path

import numpy as np

SCENE = Path("scene")
MISSING, UNPLUGGED, STUCK, FROZEN, DARK = "missing", "unplugged", "stuck", "frozen", "dark"
_ROW_ALIGNMENT = 64
_CHANNELS = {"RGB888": [0, 1, 2], "BGR888": [2, 1, 0], "XBGR8888": [2, 1, 0, 0]}
_held = threading.Lock()
_film = {"name": None, "frames": None, "shown": 0}


def _scene():
    return SCENE.read_text()


def _next_picture(scene):
    if scene == DARK:
        return np.full((480, 640, 3), time.monotonic_ns() // 1000 % 4, np.uint8)
    if scene != FROZEN:
        if _film["name"] != scene:
            _film.update(name=scene, frames=np.load(scene, mmap_mode="r"), shown=-1)
        _film["shown"] += 1
    return _film["frames"][_film["shown"] % len(_film["frames"])]


class Picamera2:
    @staticmethod
    def global_camera_info():
        usb = {"Id": "/base/axi/pcie@120000/rp1/usb@200000-1:1.0-046d:0825", "Num": 0}
        ribbon = {"Id": "/base/axi/pcie@120000/rp1/i2c@88000/imx708@1a", "Num": 1}
        return [usb] if _scene() in (MISSING, UNPLUGGED) else [usb, ribbon]

    def __init__(self, camera_num=0):
        assert self.global_camera_info()[camera_num]["Num"] == 1, "a USB camera gives no RGB"
        if not _held.acquire(blocking=False):
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self._config = None
        self._started = False
        self._job_queued = False
        self._due_s = 0.0

    def create_video_configuration(self, main=None, buffer_count=6, controls=None, queue=True):
        return {"format": "XBGR8888", "size": (1280, 720), "FrameRate": 30, **main, **controls}

    def configure(self, camera_config=None):
        self._config = camera_config

    def start(self):
        self._started = self._config is not None

    def capture_array(self, name="main", wait=None):
        self._due_s = max(self._due_s + 1 / self._config["FrameRate"], time.monotonic())
        time.sleep(max(self._due_s - time.monotonic(), 0))
        while (scene := _scene()) == STUCK:  # in the driver, where no timeout reaches
            time.sleep(0.1)
        if scene in (MISSING, UNPLUGGED) or not self._started:
            self._job_queued = True
            threading.Event().wait(wait)
            raise TimeoutError
        return self._as_array(_next_picture(scene))

    def _as_array(self, picture_bgr):
        width, height = self._config["size"]
        order = _CHANNELS[self._config["format"]]
        row_bytes = width * len(order)
        buffer = np.empty((height, -(-row_bytes // _ROW_ALIGNMENT) * _ROW_ALIGNMENT), np.uint8)
        image = buffer[:, :row_bytes].reshape(height, width, len(order))
        picture = picture_bgr[:height, :width]
        image[:] = picture if order == [0, 1, 2] else picture[..., order]
        return np.ascontiguousarray(image)

    def cancel_all_and_flush(self):
        self._job_queued = False

    def close(self):
        if self._job_queued:
            threading.Event().wait()
        _held.release()
