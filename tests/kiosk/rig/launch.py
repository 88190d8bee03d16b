"""`python -m tests.kiosk.rig.launch BENCH ARGS...` is `kiosk ARGS...` as installed on a Pi."""

import mmap
import os
import struct
import sys
import time
from pathlib import Path


def shift_the_clock(bench):
    with (bench / "clock-shift").open("rb") as file:
        shift = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    true_time = time.time
    time.time = lambda: true_time() + struct.unpack("d", shift)[0]


def stand_in_for_hardware(bench):
    import gpiod

    from kiosk.hardware.door import gpio
    from tests.kiosk.rig import board, picamera2

    gpiod.Chip, gpiod.request_lines, gpio.DEVICES = board.Chip, board.request_lines, bench
    sys.path.insert(0, str(picamera2.install(bench)))


def install_under(bench):
    from kiosk.core import clock, site

    site.SERVICE_STATE, site.SERVICE_RUNTIME = bench / "state", bench / "run"
    site.SERVICE_SETTINGS = bench / "settings.yaml"
    clock._SYNC_MARKER, clock._BATTERY_CLOCK = bench / "synchronized", bench / "since_epoch"
    os.environ["PATH"] = f"{bench}:{os.environ['PATH']}"


def let_the_matcher_hang(bench):
    from kiosk.faces.visit.watcher import Watcher

    step, hang = Watcher.step, bench / "hang"

    def hanging_step(self, frame):
        while hang.exists():
            time.sleep(0.05)
        return step(self, frame)

    Watcher.step = hanging_step


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the stand-ins load numpy before the command can
    bench, arguments = Path(sys.argv[1]), sys.argv[2:]
    shift_the_clock(bench)
    stand_in_for_hardware(bench)
    install_under(bench)
    if (bench / "may-hang").exists():
        let_the_matcher_hang(bench)
    from kiosk.cli.main import main

    main(arguments, prog_name="kiosk")
