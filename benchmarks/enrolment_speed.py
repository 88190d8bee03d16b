"""Photos a second that `kiosk import` takes in, into an empty gallery and into a full one.

python -m benchmarks.enrolment_speed FACES [--model YUNET.onnx]

FACES holds `lfw` and `georgia_tech`. Each run is the whole command, start-up included. The rate
by CPU time is what one free core gives; the rates by the clock need an idle machine.
"""

import argparse
import functools
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kiosk.faces.photos import list_photos

PEOPLE = 1000
SHOTS_EACH = 6


def linked(folder: Path, people: list[Path], most: int | None = None) -> Path:
    for person in people:
        (folder / person.name).mkdir(parents=True)
        for photo in list_photos(person)[:most]:
            (folder / person.name / photo.name).symlink_to(photo.absolute())
    return folder


def run_import(label: str, folder: Path, state: Path, settings: Path, cores: set[int]) -> None:
    command = [sys.executable, "-m", "kiosk", "import", str(folder), "--consent", "benchmark"]
    before, started_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    result = subprocess.run(
        [*command, "--json", "--state", str(state), "--config", str(settings)],
        capture_output=True,
        check=False,
        preexec_fn=functools.partial(os.sched_setaffinity, 0, cores),
    )
    wall_s, after = time.monotonic() - started_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    if not rows:
        raise SystemExit(result.stderr.decode())
    photos = sum(len(list_photos(person)) for person in folder.iterdir())
    enrolled = sum(row["status"] == "enrolled" for row in rows)
    print(
        f"{label:<44} {photos / cpu_s:4.0f}/s by CPU {photos / wall_s:4.0f}/s by the clock"
        f"   {enrolled} of {len(rows)} people",
        flush=True,
    )


def with_six_shots_each(state: Path) -> None:
    """LFW has too few photos of each person, and only the number of shots affects the speed."""
    from gallery.store import Store
    from gallery.store.records import Consent
    from gallery.templates.describing import TEMPLATE_KEY

    with Store(state / "gallery.db") as store, store.transaction():
        for person_id, ((shot_id, *_), _) in store.shot_ids().items():
            ((_, template),) = store.cached_templates(TEMPLATE_KEY, [shot_id])
            store.add_shots(
                person_id,
                Consent("benchmark", "benchmark"),
                [store.packed_shot(shot_id)] * (SHOTS_EACH - 1),
                templates=[template] * (SHOTS_EACH - 1),
                key=TEMPLATE_KEY,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    lfw = sorted((arguments.faces / "lfw").iterdir())
    every_core = os.sched_getaffinity(0)
    one_core = {min(every_core)}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        settings = work / "settings.yaml"
        model = str(arguments.model.absolute()) if arguments.model else None
        settings.write_text(json.dumps({"detector_model": model}))
        crowd = linked(work / "crowd", lfw[:PEOPLE], most=1)
        run_import(
            "LFW, one photo each, from empty, one core", crowd, work / "full", settings, one_core
        )
        run_import("The same on every core", crowd, work / "other", settings, every_core)
        with_six_shots_each(work / "full")
        sets = {
            "300 more of LFW": linked(work / "more", lfw[PEOPLE : PEOPLE + 300], most=1),
            "Georgia Tech": arguments.faces / "georgia_tech",
        }
        for label, folder in sets.items():
            run_import(f"{label}, empty gallery", folder, work / f"{label} 0", settings, one_core)
            full = shutil.copytree(work / "full", work / f"{label} 1")
            run_import(
                f"{label}, {PEOPLE:,} people × {SHOTS_EACH} shots", folder, full, settings, one_core
            )


if __name__ == "__main__":
    main()
