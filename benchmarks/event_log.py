"""Times the log's commands on a large made-up log: python -m benchmarks.event_log [EVENTS]."""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from gallery.store import Store
from gallery.store.records import Consent
from kiosk.core.reasons import Reason
from kiosk.core.site import Site
from kiosk.core.text import table
from kiosk.log.event import Event, Kind
from kiosk.log.event_log import EventLog
from kiosk.log.writer import EventWriter

PEOPLE = 1_000
YEAR_S = 365 * 86_400
QUICK = (
    "log",
    "log --person member7",
    "log --person member7 --json",
    "log --person member7 --near --event denied",
    "log --since yesterday --event granted --json",
    "log --event alarm --event fault",
    "log --event granted --reason no_match",
    "log --since 360d --until 2d",
    "log --reason too_dark",
    "log --event denied --reason no_match --until 300d",
    "log --page 1000",
)
SLOW = ("log --json", "log --csv", "log --verify", "report door.html")


def made_up_events(count: int, person_ids: list[str]) -> Iterator[Event]:
    rng = random.Random(0)
    start = time.time() - YEAR_S
    for place in range(count):
        person_id, draw = rng.choice(person_ids), rng.random()
        fields = {"esm": rng.gauss(0.4, 0.03), "ds": 0.8, "time": start + YEAR_S * place / count}
        if draw < 0.0001:
            yield Event(Kind.ALARM, Reason.HELD_OPEN, time=fields["time"])
        elif draw < 0.3:
            yield Event(Kind.DENIED, Reason.NO_MATCH, nearest_id=person_id, **fields)
        else:
            yield Event(Kind.GRANTED, Reason.MATCHED, person_id, **fields)


def fill(site: Site, count: int) -> None:
    consent = Consent("benchmark", site.operator)
    with Store(site.gallery_path) as store, store.transaction():
        person_ids = [store.enrol(f"member{number}", consent).id for number in range(PEOPLE)]
    events = made_up_events(count, person_ids)
    with EventLog(site.events_path) as log:
        while batch := list(itertools.islice(events, 10_000)):
            log.append(*batch)


def run(site: Site, command: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a whole process, its start included."""
    arguments = [sys.executable, "-m", "kiosk", "--state", str(site.state_dir), *command.split()]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(arguments, cwd=site.state_dir, stdout=quiet, stderr=quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"kiosk {command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def door_delay_us(site: Site) -> float:
    """The median time that recording an event takes from the door's thread."""
    delays = []
    with EventWriter(site.events_path, site.settings.log, clock_trusted=lambda: True) as writer:
        for _ in range(200):
            start = time.perf_counter()
            writer.record(Event(Kind.GRANTED, Reason.MATCHED, "someone", esm=0.4, ds=0.8))
            delays.append(time.perf_counter() - start)
            time.sleep(0.01)
    return statistics.median(delays) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=int, nargs="?", default=1_000_000)
    count = parser.parse_args().events
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        site = Site(Path(folder))
        # Filled elsewhere, since a child's peak memory is never reported as less than its parent's.
        pool.submit(fill, site, count).result()
        results = [(each, *min(run(site, each) for _ in range(3))) for each in QUICK]
        results += [(each, *run(site, each)) for each in SLOW]
        print(f"{count:,} events, {site.events_path.stat().st_size / 1e6:.0f} MB")
        lines = [(each, f"{cpu_s:.2f}", f"{peak:.0f}") for each, cpu_s, peak in results]
        print(*table(("kiosk", "CPU s", "peak MB"), lines), sep="\n")
        print(f"Recording an event takes the door {door_delay_us(site):.0f} µs")


if __name__ == "__main__":
    main()
