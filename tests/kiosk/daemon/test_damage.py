"""The real daemon, on files that it cannot convert."""

import shutil
import sqlite3
from contextlib import closing

from tests.kiosk.admin.people.test_format_1 import FORMAT_1


def test_a_member_gets_in_though_a_full_disk_keeps_the_files_in_format_1(bench):
    with closing(sqlite3.connect(bench.state / "gallery.db")) as made:
        shots = made.execute("SELECT landmarks, jpeg FROM shots").fetchall()
    shutil.copytree(FORMAT_1 / "state", bench.state, dirs_exist_ok=True)
    with closing(sqlite3.connect(bench.state / "gallery.db")) as old, old:
        old.executemany(
            "INSERT INTO shots SELECT NULL, id, 0, 0, spacer, ?, ? FROM people"
            " WHERE name = 'Card Only'",
            shots,
        )
    before = (bench.state / "gallery.db").read_bytes()
    bench.start(prefix=["prlimit", "--fsize=4000"])  # the stand-ins need a little
    bench.expect_pulse(lambda: bench.visit("member"))
    assert bench.journalled("granted:") == 1
    assert (bench.state / "gallery.db").read_bytes() == before
