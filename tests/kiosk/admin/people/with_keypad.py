"""Runs `python -m MODULE BENCH ARGS...` with a keypad that types each line of `BENCH/keys`."""

import runpy
import sys
import threading
from pathlib import Path

import evdev

from tests.kiosk.entry.support import UsbPort
from tests.support import until


def type_lines(port, pipe):
    while True:
        for secret in pipe.read_text().split():
            until(lambda: port.grabbed)
            port.press(*secret, "ENTER")


if __name__ == "__main__":
    sys.argv = sys.argv[3:]
    port = UsbPort()
    evdev.InputDevice = port.open
    pipe = Path(sys.argv[1]) / "keys"
    threading.Thread(target=type_lines, args=(port, pipe), daemon=True).start()
    runpy.run_module(sys.argv[0], run_name="__main__")
