"""The same members and videos, before the real daemon process with stand-in pins and camera."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.cue.members import Admissions, Standing
from benchmarks.cue.videos import BreakIns
from benchmarks.doorway.actor import Actor
from benchmarks.doorway.stage import Bust, Stage
from kiosk.faces.finding.geometry import Image
from tests.kiosk.rig.actor import perform
from tests.kiosk.rig.bench import FPS, GREEN, PINS, RED, RELAY, Bench


@contextmanager
def running(gallery_folder: Path) -> Iterator[Bench]:
    """With two lights and a buzzer. It learns nothing, so that every visit is like a first."""
    stage = Stage(np.random.default_rng(0))
    np.save(gallery_folder / "empty.npy", np.stack([stage.frame() for _ in range(4)]))
    with tempfile.TemporaryDirectory() as name, closing(Bench(Path(name), gallery_folder)) as bench:
        shutil.copytree(gallery_folder, bench.state, dirs_exist_ok=True)  # with any models
        bench.configure(liveness=True, learning=False)
        bench.start()
        bench.wait_frames(3)
        yield bench


def _first_rise_s(bench: Bench, lines: tuple[int, ...], since_s: float) -> float | None:
    edges = (edge for line in lines for edge in bench.trace(line))
    return min((at_s for at_s, level in edges if level and at_s > since_s), default=None)


def visit(bench: Bench, bust: Bust, rng: np.random.Generator, tally: Admissions) -> None:
    """The lights come on a frame after the member is recognised, so that frame is added."""
    actor = Actor(rng, PINS)
    stage, member = Stage(rng, rng.uniform(1, 4)), Standing(rng, bust, actor)
    began_s, lines_before = time.monotonic(), len(bench.journal)

    def decision() -> str | None:
        lines = bench.journal[lines_before:]
        return next((line for line in lines if "granted:" in line or "denied:" in line), None)

    perform(bench, lambda time_s: stage.frame([member.figure(time_s)]), decision, actor.see)
    time.sleep(2.2)  # until they are forgotten
    line, opened_s = decision() or "denied: not seen", _first_rise_s(bench, (RELAY,), began_s)
    if opened_s:
        tally.add(
            None, opened_s - _first_rise_s(bench, (GREEN, RED), began_s) + 1 / FPS, actor.turns
        )
    else:
        recognised = _first_rise_s(bench, (GREEN,), began_s) is not None
        tally.add(line.split("denied: ")[1].split(" (")[0], 0.0 if recognised else None, 0)


def play(bench: Bench, film: Callable[[float], Image], seconds: float, tally: BreakIns) -> None:
    """A try is a decision in the log, other than one for being paused."""
    began_s, alarm_s = time.monotonic(), None

    def is_in() -> bool:
        nonlocal alarm_s
        if alarm_s is None and bench.journalled("alarm:"):
            alarm_s = time.monotonic() - began_s
        return _first_rise_s(bench, (RELAY,), began_s) is not None

    perform(bench, lambda time_s: film(time_s - began_s), is_in, seconds=seconds)
    bench.stop()
    tries = sum(reason != "throttled" for _, reason in bench.events("granted", "denied"))
    tally.add(is_in(), tries, alarm_s)
