"""Puts someone before the rig's camera who can see its lights and hear its buzzer."""

import time

import numpy as np

from kiosk.hardware.door.pins import Output
from tests.kiosk.rig.bench import BUZZER, GREEN, RED

_LINES = {Output.GREEN: GREEN, Output.RED: RED, Output.BUZZER: BUZZER}
_DRAWN_EVERY_S = 1 / 30


def perform(bench, film, done, onlooker=None, seconds=60):
    """Shows `film` of the monotonic time until `done`. The onlooker hears of each pin's changes."""
    picture, draft = bench.folder / "actor.npy", bench.folder / "actor-draft.npy"
    heard = {output: len(bench.trace(line)) for output, line in _LINES.items()}
    until_s, showing = time.monotonic() + seconds, False
    while not done() and (now_s := time.monotonic()) < until_s:
        changes = []
        for output, line in _LINES.items() if onlooker else ():
            trace = bench.trace(line)
            changes += [(at_s, output, bool(level)) for at_s, level in trace[heard[output] :]]
            heard[output] = len(trace)
        for at_s, output, on in sorted(changes):
            onlooker(output, on, at_s)
        np.save(draft, film(now_s))
        draft.replace(picture)
        if not showing:
            bench.show(f"actor:{picture}")
            showing = True
        time.sleep(max(now_s + _DRAWN_EVERY_S - time.monotonic(), 0))
    bench.show("empty")
