"""Stand-ins for the system's clocks and for USB keypads."""

import errno
import os
import struct
from datetime import datetime

from evdev import ecodes
from evdev.eventio import EventIO

from kiosk.core.clock import SystemTime

DAY_S = 86_400


class FakeSystem(SystemTime):
    """Like a Pi: the marker of synchronisation outlasts a change of the clock, but not a boot."""

    def __init__(self, start="2030-03-04 12:00"):
        self.wall = datetime.fromisoformat(start).timestamp()
        self.uptime, self.boot, self.marker = 50.0, 1, None

    def wall_s(self):
        return self.wall

    def uptime_s(self):
        return self.uptime

    def boot_id(self):
        return f"boot {self.boot}"

    def synchronised_s(self):
        return self.marker

    def synchronise(self):
        self.marker = self.wall

    def wait(self, seconds):
        self.wall += seconds
        self.uptime += seconds

    def reboot(self):
        self.uptime, self.boot, self.marker = 20.0, self.boot + 1, None


class UsbPort:
    """One device path. Its events go as the kernel's own structs through evdev's real reader."""

    def __init__(self):
        self.plugged, self.held_elsewhere, self.grabbed = True, False, False
        self.reached_console = []
        self._writer = None

    def open(self, path):
        if not self.plugged:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        reader, self._writer = os.pipe2(os.O_NONBLOCK)
        return _Device(self, reader, self._writer)

    def unplug(self):
        self.plugged = False
        self._send(ecodes.EV_SYN, 0, 0)

    def press(self, *names, repeats=0):
        for name in names:
            if not self.grabbed:
                self.reached_console.append(name)
                continue
            for value in [1, *[2] * repeats, 0]:
                self._send(ecodes.EV_MSC, ecodes.MSC_SCAN, 0x70059)  # the code of KEY_3, too
                self._send(ecodes.EV_KEY, ecodes.ecodes[f"KEY_{name}"], value)
                self._send(ecodes.EV_SYN, ecodes.SYN_REPORT, 0)

    def _send(self, kind, code, value):
        os.write(self._writer, struct.pack("llHHi", 0, 0, kind, code, value))


class _Device(EventIO):
    def __init__(self, port, reader, writer):
        self._port, self.fd, self._writer = port, reader, writer

    def grab(self):
        if self._port.held_elsewhere:
            raise OSError(errno.EBUSY, "Device or resource busy")
        self._port.grabbed = True

    def read(self):
        if not self._port.plugged:
            raise OSError(errno.ENODEV, "No such device")
        return super().read()

    def close(self):
        self._port.grabbed = False
        os.close(self.fd)
        os.close(self._writer)
