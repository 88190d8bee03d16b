import logging

import pytest

from kiosk.core.reasons import Reason
from kiosk.core.settings import LogSettings
from kiosk.log import writer as writer_module
from kiosk.log.event import Event, Kind
from kiosk.log.event_log import EventLog, set_aside
from kiosk.log.verify import verify
from kiosk.log.writer import EventWriter
from tests.kiosk.log.support import entry, refusal, stored
from tests.support import until


@pytest.fixture(autouse=True)
def _patient(monkeypatch, caplog):
    monkeypatch.setattr(writer_module, "RETRY_S", 0.01)
    monkeypatch.setattr(writer_module, "CLOSE_TIMEOUT_S", 60)
    caplog.set_level(logging.INFO)


def writing(path, settings=None, *, trusted=True, replayed=False):
    return EventWriter(
        path, settings or LogSettings(), clock_trusted=lambda: trusted, replayed=replayed
    )


def events_in(path):
    with EventLog(path) as log:
        assert verify(log).problems == []
        return stored(log)


def test_events_reach_the_log_in_order_and_the_journal_at_once(site, caplog):
    with writing(site.events_path) as writer:
        writer.record(entry())
        assert caplog.messages == ["granted: face recognised (person a1, esm 0.400, ds 0.800)"]
        for _ in range(50):
            writer.record(refusal())
            writer.record(entry())
    kinds = [row.kind for row in events_in(site.events_path)]
    assert kinds == ["granted"] + ["denied", "granted"] * 50


def test_events_are_flagged(site, caplog):
    with writing(site.events_path, trusted=False, replayed=True) as writer:
        writer.record(refusal())
    [row] = events_in(site.events_path)
    assert (row.replayed, row.clock_trusted) == (1, 0)
    assert caplog.messages == ["denied: face not recognised (replayed, clock untrusted)"]


def test_recording_returns_while_the_file_is_held(log):
    with writing(log.path) as writer, log.transaction():
        for _ in range(3):
            writer.record(entry())
        assert stored(log) == []
    assert len(stored(log)) == 3


def test_a_damaged_log_is_reported_once_kept_and_caught_up_after_repair(site, caplog):
    site.events_path.write_bytes(b"rubbish" * 1000)
    with writing(site.events_path) as writer:
        until(lambda: writer.problem is Reason.LOG_DAMAGED)
        writer.record(entry())
        assert "person a1" in caplog.text
        kept = set_aside(site.events_path)
        until(lambda: writer.problem is None)
    assert kept.read_bytes() == b"rubbish" * 1000
    assert [(row.kind, row.reason) for row in events_in(site.events_path)] == [
        ("fault", "log_damaged"),
        ("granted", "matched"),
        ("recovered", "log_damaged"),
    ]
    assert [record.levelname for record in caplog.records].count("ERROR") == 1


def test_a_flood_while_the_disk_is_away_spares_entries_and_is_owned_up_to(tmp_path, monkeypatch):
    monkeypatch.setattr(writer_module, "BACKLOG", 5)
    path = tmp_path / "disk" / "events.db"
    with writing(path) as writer:
        until(lambda: writer.problem is Reason.LOG_UNWRITABLE)
        for event in [entry(), *[refusal()] * 12]:
            writer.record(event)
        path.parent.mkdir()
        until(lambda: writer.problem is None)
    rows = events_in(path)
    assert [row.kind for row in rows] == ["fault", "granted", *["denied"] * 5, "recovered"]
    assert rows[-1].detail == "7 events only in the journal"


def test_a_restored_file_is_written_to(site, tmp_path):
    with EventLog(tmp_path / "restored.db") as restored:
        restored.append(Event(Kind.RESTORED))
    with writing(site.events_path) as writer:
        writer.record(refusal())
        until(lambda: events_in(site.events_path))
        with EventLog(site.events_path) as old, old.transaction():
            restored.path.replace(site.events_path)
        writer.record(entry())
    assert [row.kind for row in events_in(site.events_path)] == ["restored", "granted"]


def test_retention_runs_by_itself(log):
    log.append(*[refusal()] * 30)
    with writing(log.path, LogSettings(max_events=10)):
        until(lambda: len(stored(log)) == 10)
