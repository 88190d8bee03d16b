"""A real RTSP server on loopback, MediaMTX, that asks for a password and loops a film in H.264."""

import shutil
import socket
import subprocess
from contextlib import suppress

import numpy as np
import pytest
import yaml

from tests.support import until

PASSWORD = "hush#hush@9!"


def _tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


class NetworkCamera:
    def __init__(self, folder, film):
        self._command, self.process = [_tool("mediamtx"), folder / "mediamtx.yml"], None
        _encode(np.load(film), folder / "film.mp4")
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtspAuthMethods": ["digest"],
            "authInternalUsers": [
                {"user": "door", "pass": PASSWORD, "permissions": [{"action": "read"}]}
            ],
            "paths": {
                "porch": {"alwaysAvailable": True, "alwaysAvailableFile": str(folder / "film.mp4")}
            },
        }
        self._command[1].write_text(yaml.safe_dump(settings))

    def address(self, password=PASSWORD):
        return f"rtsp://door:{password}@127.0.0.1:{self.port}/porch"

    def start(self):
        self.process = subprocess.Popen(self._command)
        until(self._listens)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _listens(self):
        assert self.process.poll() is None
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


def _encode(frames, path):
    height, width = frames.shape[1:3]
    given = f"-v error -f rawvideo -pix_fmt bgr24 -s {width}x{height} -r 15 -i -"
    wanted = "-c:v libx264 -preset ultrafast -crf 18 -pix_fmt yuv420p"
    command = [_tool("ffmpeg"), *given.split(), *wanted.split(), path]
    subprocess.run(command, input=frames.tobytes(), check=True)
