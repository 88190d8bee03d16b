"""A stand-in for gpiod's chips, as unforgiving as the kernel.

A line keeps its level when it is released or its process dies, only one process can claim it, and
an input nobody drives reads as its bias. It lives in a folder, so that processes can share it:
`switch-N` holds the level that the outside world puts on line N, `edges` is a pipe that announces
changes, and every level that is driven goes down the pipe `probe`. Pulses too short to have a
level go down `pulses` as a line and a time, and are queued as the kernel queues edges.
"""

import errno
import fcntl
import os
import select
import struct
import threading
import time
from collections import deque
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

from gpiod import EdgeEvent
from gpiod.line import Bias, Direction, Edge, Value

# As on a Pi 5 with an early kernel: the header is not on the first chip.
CHIPS = {"gpiochip0": "gpio-brcmstb@107d508500", "gpiochip4": "pinctrl-rp1"}
LINES = 28
KERNEL_LINES = {7: "spi0 CS1"}
PULSE = struct.Struct("qq")


def build(folder):
    for name, label in CHIPS.items():
        (folder / name).write_text(label)
    for line in range(LINES):
        (folder / f"claim-{line}").touch()
    os.mkfifo(folder / "edges")
    os.mkfifo(folder / "probe")
    os.mkfifo(folder / "pulses")


def _claim(folder, line):
    claim = os.open(folder / f"claim-{line}", os.O_RDONLY)
    try:
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(claim)
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY)) from None
    return claim


class Chip:
    def __init__(self, path):
        self._path = Path(path)

    def __enter__(self):
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        pass

    def get_info(self):
        return SimpleNamespace(label=self._path.read_text(), num_lines=LINES)

    def get_line_info(self, line):
        if line in KERNEL_LINES:
            return SimpleNamespace(used=True, consumer=KERNEL_LINES[line])
        try:
            os.close(_claim(self._path.parent, line))
        except OSError:
            return SimpleNamespace(used=True, consumer="stringface-kiosk")
        return SimpleNamespace(used=False, consumer="")


class LineRequest:
    def __init__(self, folder, config):
        self._folder = folder
        self._config = config
        self._claims = [_claim(folder, line) for line in config]
        self._probe = os.open(folder / "probe", os.O_RDWR)
        self._edges = os.open(folder / "edges", os.O_RDWR)
        self.fd, self._announce = os.pipe()
        inputs = [line for line in config if config[line].direction is Direction.INPUT]
        self._settled = {line: self._value(line) for line in inputs}
        self._released = threading.Event()
        self._debouncer = threading.Thread(target=self._debounce, daemon=True)
        self._debouncer.start()
        for line, settings in config.items():
            if settings.direction is Direction.OUTPUT:
                self.set_value(line, settings.output_value)

    def set_value(self, line, value):
        if self._config[line].direction is not Direction.OUTPUT:
            raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))
        level = (value is Value.ACTIVE) != self._config[line].active_low
        os.write(self._probe, f"{time.monotonic()} {line} {level:d}\n".encode())

    def get_values(self, lines=None):
        if (self._folder / "failed").exists():
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return [self._settled[line] for line in lines]

    def _debounce(self):
        """As the kernel does: a level counts once no edge has come for the debounce period."""
        periods = (self._config[line].debounce_period for line in self._settled)
        period_s = max(periods, default=timedelta()).total_seconds()
        while self._settled and not self._released.is_set():
            if select.select([self._edges], [], [], 0.1)[0]:
                os.read(self._edges, 4096)
                levels = {line: self._value(line) for line in self._settled}
                if not (period_s and select.select([self._edges], [], [], period_s)[0]):
                    self._settled = levels
                    os.write(self._announce, b"!")

    def _value(self, line):
        settings = self._config[line]
        try:
            level = (self._folder / f"switch-{line}").read_text() == "1"
        except FileNotFoundError:
            level = settings.bias is Bias.PULL_UP
        return Value.ACTIVE if level != settings.active_low else Value.INACTIVE

    def wait_edge_events(self, timeout=None):
        return bool(select.select([self.fd], [], [], timeout)[0])

    def read_edge_events(self, max_events=None):
        """Blocks when there is none, like the real one."""
        return list(os.read(self.fd, max_events or 64))

    def release(self):
        self._released.set()
        self._debouncer.join()
        for descriptor in (*self._claims, self._probe, self._edges, self._announce, self.fd):
            os.close(descriptor)


class PulseRequest:
    """Lines with no debouncing. A full queue drops its oldest edge."""

    def __init__(self, folder, config, size):
        assert all(settings.edge_detection is not Edge.BOTH for settings in config.values())
        self._claims = [_claim(folder, line) for line in config]
        self._pulses = os.open(folder / "pulses", os.O_RDWR)
        self._queue = deque(maxlen=min(size or 16 * len(config), 1024))
        self._count = 0

    def wait_edge_events(self, timeout=None):
        while select.select([self._pulses], [], [], 0 if self._queue else timeout)[0]:
            for line, time_ns in PULSE.iter_unpack(os.read(self._pulses, 256 * PULSE.size)):
                self._count += 1
                rising = EdgeEvent.Type.RISING_EDGE.value
                self._queue.append(EdgeEvent(rising, time_ns, line, self._count, 0))
        return bool(self._queue)

    def read_edge_events(self, max_events=None):
        self.wait_edge_events()
        return [self._queue.popleft() for _ in range(min(len(self._queue), max_events or 64))]

    def release(self):
        for descriptor in (*self._claims, self._pulses):
            os.close(descriptor)


def request_lines(path, config, consumer=None, event_buffer_size=None, output_values=None):
    assert Path(path).read_text().startswith("pinctrl"), "not the header's chip"
    if all(
        line.direction is Direction.INPUT and not line.debounce_period for line in config.values()
    ):
        return PulseRequest(Path(path).parent, config, event_buffer_size)
    return LineRequest(Path(path).parent, config)
