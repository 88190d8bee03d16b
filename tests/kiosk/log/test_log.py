import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kiosk.core.reasons import Reason
from kiosk.log.event import Event, Kind
from kiosk.log.event_log import EventLog, LogError
from kiosk.log.verify import verify
from tests.kiosk.log.support import entry, refusal, stored, tamper

APPENDER = """
import sys
from pathlib import Path
from kiosk.log.event import Event, Kind
from kiosk.log.event_log import EventLog
for number in range(int(sys.argv[3])):
    with EventLog(Path(sys.argv[1])) as log:
        log.append(Event(Kind.GRANTED, person_id=sys.argv[2], detail=str(number)))
    print(flush=True)
"""


def appender(path, name, count):
    command = [sys.executable, "-c", APPENDER, path, name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def test_only_its_owner_can_read_it(log):
    assert log.path.stat().st_mode & 0o777 == 0o600


def test_processes_that_create_and_append_at_once_make_one_unbroken_chain(site):
    for process in [appender(site.events_path, name, 25) for name in "abcd"]:
        process.communicate()
        assert process.returncode == 0
    with EventLog(site.events_path) as log:
        assert verify(log).problems == []
        for name in "abcd":
            assert [int(row.detail) for row in stored(log, person_id=name)] == list(range(25))


def test_a_killed_writer_loses_no_finished_event(site):
    for finished in (1, 4, 9):
        with appender(site.events_path, str(finished), 10**6) as process:
            for _ in range(finished):
                process.stdout.readline()
            process.kill()
        with EventLog(site.events_path) as log:
            assert len(stored(log, person_id=str(finished))) >= finished
            assert verify(log).problems == []


@pytest.mark.parametrize("score", [math.nan, math.inf, -0.0, -1e-9, 1, np.float32(0.3)])
def test_awkward_values_still_verify(log, score):
    log.append(entry(esm=score, detail="a\0b\udcff", time=-5), entry(time=1e18))
    assert (verify(log).checked, verify(log).problems) == (2, [])


def test_a_copy_holds_everything(log, tmp_path):
    log.append(entry(), refusal())
    with log.snapshot() as file:
        (tmp_path / "copy.db").write_bytes(file.read())
    with EventLog(tmp_path / "copy.db") as copy:
        assert stored(copy) == stored(log)


def test_a_full_disk_is_named_and_nothing_is_half_written(log):
    log.append(entry())
    log.run("PRAGMA max_page_count = 1")
    with pytest.raises(LogError) as raised:
        log.append(*[entry()] * 500)
    assert raised.value.reason is Reason.DISK_FULL
    assert (verify(log).checked, verify(log).problems) == (1, [])


def test_a_read_only_log_is_named_and_still_read(log):
    log.append(entry())
    log.run("PRAGMA query_only = ON")
    with pytest.raises(LogError) as raised:
        log.append(entry())
    assert raised.value.reason is Reason.LOG_UNWRITABLE
    assert len(stored(log)) == 1


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("PRAGMA user_version = 99", Reason.LOG_TOO_NEW),
        ("PRAGMA application_id = 7", Reason.LOG_DAMAGED),
    ],
)
def test_a_file_that_is_not_this_releases_log_is_left_alone(log, sql, reason):
    tamper(log.path, sql)
    before = log.path.read_bytes()
    with pytest.raises(LogError) as raised:
        EventLog(log.path)
    assert raised.value.reason is reason
    assert log.path.read_bytes() == before


def test_a_later_format_is_reached_by_migration(log, monkeypatch):
    log.append(entry())
    step = ("ALTER TABLE events ADD COLUMN badge TEXT",)
    monkeypatch.setattr(EventLog, "MIGRATIONS", (*EventLog.MIGRATIONS, step))
    with EventLog(log.path) as later:
        assert later.run("SELECT kind, badge FROM events") == [("granted", None)]


def test_format_1_opens_verifies_and_continues(site):
    tamper(site.events_path, (Path(__file__).parent / "format_1.sql").read_text())
    with EventLog(site.events_path) as log:
        log.append(Event(Kind.STARTED))
        assert [row.kind for row in stored(log)] == ["enrolled", "granted", "denied", "started"]
        assert verify(log).problems == []


@pytest.mark.parametrize("edit", ["network = 0.1", "way = 'clear'", "door = NULL"])
def test_the_columns_of_format_2_are_covered_by_the_hash(log, edit):
    log.append(entry(network=0.7, way="second_opinion", door="back"))
    assert verify(log).problems == []
    tamper(log.path, f"UPDATE events SET {edit}")
    assert verify(log).problems == ["event 1 was edited or inserted"]
