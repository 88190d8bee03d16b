-- A log in format 1, which every later release must open. Never regenerate it.
BEGIN TRANSACTION;
CREATE TABLE chains (
        series TEXT PRIMARY KEY,
        dropped INTEGER NOT NULL DEFAULT 0,
        anchor BLOB NOT NULL DEFAULT x'',
        length INTEGER NOT NULL DEFAULT 0,
        head BLOB NOT NULL DEFAULT x''
    ) STRICT;
INSERT INTO "chains" VALUES('entries',0,X'',1,X'38055BE5E8D37A537EDF24F4EF1A1834');
INSERT INTO "chains" VALUES('refusals',0,X'',1,X'6998CA71DEB7D6C61FEA7341654CF856');
INSERT INTO "chains" VALUES('changes',0,X'',1,X'D90FA6BBEF4F9A9944A4479D5BB9A1EC');
INSERT INTO "chains" VALUES('alarms',0,X'',0,X'');
INSERT INTO "chains" VALUES('running',0,X'',0,X'');
CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        series TEXT NOT NULL,
        number INTEGER NOT NULL,
        time_ms INTEGER NOT NULL CHECK (time_ms BETWEEN 0 AND 200000000000000),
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
    ) STRICT;
INSERT INTO "events" VALUES(1,'changes',1,1700000000000,'enrolled',NULL,'a1',NULL,NULL,NULL,'owner','café',0,1,X'D90FA6BBEF4F9A9944A4479D5BB9A1EC');
INSERT INTO "events" VALUES(2,'entries',1,1700000001000,'granted','matched','a1',NULL,0.4321,1.0,NULL,NULL,0,1,X'38055BE5E8D37A537EDF24F4EF1A1834');
INSERT INTO "events" VALUES(3,'refusals',1,1700000002000,'denied','no_match',NULL,'a1',NULL,NULL,NULL,NULL,1,0,X'6998CA71DEB7D6C61FEA7341654CF856');
CREATE TABLE marks (
        id INTEGER PRIMARY KEY,
        age_s REAL NOT NULL,
        newest_id INTEGER NOT NULL,
        expected_time REAL
    ) STRICT;
CREATE INDEX by_time ON events (id / 4096, time_ms);
CREATE INDEX by_kind ON events (kind);
CREATE INDEX by_reason ON events (reason, kind);
CREATE INDEX by_person ON events (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX by_nearest ON events (nearest_id) WHERE nearest_id IS NOT NULL;
COMMIT;
PRAGMA application_id = 1399211382;
PRAGMA user_version = 1;
