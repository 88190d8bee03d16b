"""The real daemon with 1,000 people: start, memory, idle cost, and how soon it reacts.

    python -m benchmarks.daemon LFW_FOLDER [--model YUNET_FILE] [--people N] [--moving]

Run it from a checkout: pins and camera are the tests' stand-ins, whose own cost is included.
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from gallery.store import Store
from gallery.store.records import Consent
from gallery.templates.describing import TEMPLATE_KEY, describe
from gallery.templates.shot import Shot, pack_shot
from kiosk.faces.finding.align import cut_shot
from kiosk.faces.finding.finder import FaceFinder
from kiosk.faces.photos import list_photos, read_photo
from tests.kiosk.faces.finding.doorway import cluttered
from tests.kiosk.rig.bench import RELAY, Bench
from tests.kiosk.rig.films import shoot
from tests.support import until

SHOTS_EACH = 6
REPEATS = 5
IDLE_S = 30.0
CONSENT = Consent("benchmark", "benchmark")


def lfw_shots(folder: Path) -> Iterator[Shot]:
    finder = FaceFinder()
    for person in sorted(folder.iterdir()):
        image = read_photo(list_photos(person)[0])
        if face := finder.subject(image):
            yield cut_shot(image, face)


def enrol_crowd(gallery: Path, folder: Path, people: int) -> None:
    """Each has one shot six times over, which costs the daemon as much as six different ones."""
    with Store(gallery) as store, store.transaction():
        for number, shot in enumerate(itertools.islice(lfw_shots(folder), people - 1)):
            templates = [describe(shot).to_bytes()] * SHOTS_EACH
            shots = [pack_shot(shot)] * SHOTS_EACH
            store.enrol(f"Person {number}", CONSENT, shots, templates=templates, key=TEMPLATE_KEY)


def film_cluttered_porch(path: Path, sway_px: int) -> None:
    rng = np.random.default_rng(0)
    porch = cluttered(rng)
    noise = rng.normal(0, 3, (8, *porch.shape))
    views = np.array([np.roll(porch, sway_px * step, axis=1) for step in range(len(noise))])
    np.save(path, np.clip(views + noise, 0, 255).astype(np.uint8))


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int, field: str = "VmHWM") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def seconds(action: Callable[[], object]) -> float:
    started_s = time.monotonic()
    action()
    return time.monotonic() - started_s


def measure_start(bench: Bench) -> None:
    wall, cpu = [], []
    for _ in range(REPEATS):
        wall.append(seconds(bench.start))
        cpu.append(cpu_s(bench.daemon.pid))
        bench.stop()
    print(f"start to ready: {statistics.median(wall):.2f} s ({statistics.median(cpu):.2f} s CPU)")


def measure_idle(bench: Bench) -> None:
    bench.wait_frames(100)
    used_s = sum(map(cpu_s, bench.processes()))
    time.sleep(IDLE_S)
    share = (sum(map(cpu_s, bench.processes())) - used_s) / IDLE_S
    print(f"nobody in view: {share:.2%} of a core, over all processes")


def measure_changes(bench: Bench) -> None:
    delays = []
    with Store(bench.state / "gallery.db") as store:
        for number in range(REPEATS):
            before = bench.ask("status")["people"]
            store.erase(store.require(f"Person {number}").id)
            delays.append(
                seconds(lambda n=before: until(lambda: bench.ask("status")["people"] < n))
            )
    print(f"a change reaches memory in at most {max(delays):.2f} s")


def measure_relock(bench: Bench, label: str, end: Callable[[], object]) -> None:
    bench.ask("unlock")
    until(lambda: bench.level(RELAY))
    started_s = time.monotonic()
    end()
    print(f"{label} to locked: {bench.trace(RELAY)[-1][0] - started_s:.3f} s")


def measure(bench: Bench) -> None:
    measure_start(bench)
    bench.start()
    measure_idle(bench)
    for film in ("turning", "stranger", "print"):
        bench.visit(film)
    measure_changes(bench)
    # The stand-in camera maps its films, which a real one would not.
    films_mb = max(film.stat().st_size for film in bench.films.glob("*.npy")) / 1e6
    now_mb, peak_mb = memory_mb(bench.daemon.pid, "VmRSS"), memory_mb(bench.daemon.pid)
    print(f"memory: {now_mb:.0f} MB; peak {peak_mb:.0f} MB, with up to {films_mb:.0f} MB of film")
    camera_mb = memory_mb(bench.processes()[-1], "RssAnon")
    print(f"and {camera_mb:.0f} MB in the camera's process")
    measure_relock(bench, "SIGTERM", bench.stop)
    bench.start()
    daemon = bench.daemon
    measure_relock(
        bench, "SIGKILL", lambda: (daemon.kill(), daemon.wait(), bench.run_stop_command())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--moving", action="store_true", help="the view never keeps still")
    arguments = parser.parse_args()
    if arguments.people <= REPEATS:
        parser.error(f"{REPEATS} people are erased on the way, so enrol more")
    with tempfile.TemporaryDirectory() as films, tempfile.TemporaryDirectory() as folder:
        shoot(Path(films))
        film_cluttered_porch(Path(films) / "empty.npy", 8 if arguments.moving else 0)
        enrol_crowd(Path(films) / "gallery.db", arguments.lfw, arguments.people)
        bench = Bench(Path(folder), Path(films))
        model = str(arguments.model.absolute()) if arguments.model else None
        bench.configure(liveness=True, detector_model=model, door={"unlock_s": 120})
        try:
            measure(bench)
        finally:
            bench.close()


if __name__ == "__main__":
    main()
