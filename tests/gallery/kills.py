"""Kills a writer at random moments, and checks the gallery after each: `kills GALLERY COUNT`.

Prints how many enrolments finished, and how many kills fell inside a transaction. It is a program
of its own so that it can fork cheaply, with no threads about.
"""

import os
import random
import signal
import sys
import time
from itertools import count
from pathlib import Path

from gallery.store import Store
from tests.gallery.support import enrol_noise, noise

SHOTS = 6
KEPT = 4


def write_for_ever(path, prefix, report):
    """Erases as well as enrols, so that pages are reused and the ledger is written."""
    with Store(path) as store:
        for number in count():
            enrol_noise(store, f"{prefix}-{number}", SHOTS)
            os.write(report, f"enrolled {prefix}-{number}\n".encode())
            for person in sorted(store.people(), key=lambda each: each.enrolled_at)[:-KEPT]:
                os.write(report, f"erasing {person.name}\n".encode())
                store.erase(person.id)
                os.write(report, f"erased {person.name}\n".encode())


def reports_until_killed(path, prefix, share):
    """The kill comes within a few writes of the first, however fast the disk is."""
    reader, writer = os.pipe()
    started_s = time.monotonic()
    if (child := os.fork()) == 0:
        try:
            write_for_ever(path, prefix, writer)
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader) as lines:
        first = lines.readline()
        time.sleep(share * (time.monotonic() - started_s))
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the writer failed by itself"
        return [line.split() for line in [first, *lines]]


def check(path, names):
    with Store(path) as store:
        store.check()
        present = {person.name: person for person in store.people()}
        assert names["enrolled"] - names["erasing"] <= present.keys()
        assert not names["erased"] & present.keys()
        for name, person in present.items():
            ids = store.shots_of(person.id)
            shots = [store.packed_shot(each).jpeg for each in ids]
            templates = [template for _, template in store.cached_templates("k", ids)]
            assert shots == [noise(f"{name} shot {n}") for n in range(SHOTS)]
            assert templates == [noise(f"{name} template {n}") for n in range(SHOTS)]
            assert len(store.consents(person.id)) == 1


def main(path, kills):
    rng, cut_short = random.Random(0), 0
    names = {"enrolled": set(), "erasing": set(), "erased": set()}
    for kill in range(kills):
        for verb, name in reports_until_killed(path, kill, rng.uniform(0, 2)):
            names[verb].add(name)
        cut_short += Path(f"{path}-journal").exists()
        check(path, names)
    print(len(names["enrolled"]), cut_short)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
