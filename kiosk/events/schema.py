"""The log's tables. To change them, append a step; each file counts the steps it has had."""

from kiosk.events.row import LATEST_TIME_MS

APPLICATION_ID = int.from_bytes(b"SfEv")

_FORMAT_1 = (
    f"""CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        series TEXT NOT NULL,
        number INTEGER NOT NULL,
        time_ms INTEGER NOT NULL CHECK (time_ms BETWEEN 0 AND {LATEST_TIME_MS}),
        kind TEXT NOT NULL,
        reason TEXT,
        person_id TEXT,
        nearest_id TEXT,
        esm REAL,
        ds REAL,
        operator TEXT,
        detail TEXT,
        replayed INTEGER NOT NULL,
        clock_trusted INTEGER NOT NULL,
        hash BLOB NOT NULL
    ) STRICT""",
    # Times need not rise with IDs, so they are indexed within each window of IDs.
    "CREATE INDEX by_time ON events (id / 4096, time_ms)",
    "CREATE INDEX by_kind ON events (kind)",
    "CREATE INDEX by_reason ON events (reason, kind)",
    "CREATE INDEX by_person ON events (person_id) WHERE person_id IS NOT NULL",
    "CREATE INDEX by_nearest ON events (nearest_id) WHERE nearest_id IS NOT NULL",
    """CREATE TABLE chains (
        series TEXT PRIMARY KEY,
        dropped INTEGER NOT NULL DEFAULT 0,
        anchor BLOB NOT NULL DEFAULT x'',
        length INTEGER NOT NULL DEFAULT 0,
        head BLOB NOT NULL DEFAULT x''
    ) STRICT""",
    """INSERT INTO chains (series)
        VALUES ('entries'), ('refusals'), ('changes'), ('alarms'), ('running')""",
    # Retention's own clock, and the newest event at each reading of it.
    """CREATE TABLE marks (
        id INTEGER PRIMARY KEY,
        age_s REAL NOT NULL,
        newest_id INTEGER NOT NULL,
        expected_time REAL
    ) STRICT""",
    f"PRAGMA application_id = {APPLICATION_ID}",
)

MIGRATIONS = (_FORMAT_1,)
