"""A checksum for every row that matters, since SQLite notices no damage inside a value.

Triggers keep the checksums, so no writer can forget one. They lie in a table of their own, which
is therefore also a second witness of which rows there should be.
"""

from collections.abc import Iterator
from typing import NamedTuple


class _Sealed(NamedTuple):
    """SQL in which `@` stands for the row."""

    person_id: str
    key: str
    columns: str


# Part of the format: a change needs a migration that seals the table again.
SEALED = {
    "site": _Sealed("''", "''", "id salt calendar days_open last_day_open heard_day"),
    "people": _Sealed(
        "@.id",
        "''",
        "name_bucket enrolled_at pending terms last_seen active_day name member_id"
        " suspension_reason listed face_erased",
    ),
    "consents": _Sealed("@.person_id", "@.rowid || ''", "time operator text"),
    "credentials": _Sealed("@.person_id", "@.id", "kind added_at digest salt format"),
    "shots": _Sealed("@.person_id", "@.id || ' ' || @.pending || @.learnt", "landmarks jpeg"),
}

SEAL_SCHEMA = (
    "DELETE FROM seals WHERE person_id = '' AND part = 'schema'",
    "INSERT INTO seals SELECT '', 'schema', name, checksum(sql) FROM sqlite_schema",
)
CHECK_SCHEMA = (
    "SELECT ensure(count(*) = (SELECT count(*) FROM seals WHERE person_id = '' AND part = 'schema')"
    " AND count(*) > 0) FROM sqlite_schema CROSS JOIN seals"
    " ON person_id = '' AND part = 'schema' AND key = name AND seal = checksum(sql)"
)


def sound(table: str, row: str = "") -> str:
    """SQL that is true of a sound row, and makes its statement fail on a damaged one."""
    row = row or table
    return f"ensure((SELECT seal FROM seals WHERE {_place(table, row)}) = {_checksum(table, row)})"


def known(table: str) -> str:
    """Like `sound`, but it vouches only for the row's key, and so need not read the row."""
    return f"ensure(EXISTS (SELECT 1 FROM seals WHERE {_place(table, table)}))"


def sealing() -> Iterator[str]:
    """The statements that seal the present rows, and all later ones."""
    yield (
        "CREATE TABLE seals (person_id TEXT, part TEXT, key TEXT, seal INTEGER NOT NULL,"
        " PRIMARY KEY (person_id, part, key)) WITHOUT ROWID"
    )
    for table, sealed in SEALED.items():
        yield f"INSERT INTO seals SELECT {_seal(table, table)} FROM {table}"
        add = f"INSERT INTO seals VALUES ({_seal(table, 'new')});"
        drop = f"DELETE FROM seals WHERE {_place(table, 'old')};"
        watched = "pending" if table == "shots" else ", ".join(sealed.columns.split())
        for name, event, body in (
            ("seal", "INSERT", add),
            ("unseal", "DELETE", drop),
            # Checked first, or an update would put a good seal on a damaged row.
            ("reseal", f"UPDATE OF {watched}", f"SELECT {sound(table, 'old')}; {drop} {add}"),
        ):
            yield f"CREATE TRIGGER {name}_{table} AFTER {event} ON {table} BEGIN {body} END"


def _place(table: str, row: str) -> str:
    person_id, key, _ = SEALED[table]
    return f"(person_id, part, key) = ({person_id}, '{table}', {key})".replace("@", row)


def _checksum(table: str, row: str) -> str:
    return f"checksum({', '.join(f'{row}.{column}' for column in SEALED[table].columns.split())})"


def _seal(table: str, row: str) -> str:
    person_id, key, _ = SEALED[table]
    return f"{person_id}, '{table}', {key}, {_checksum(table, row)}".replace("@", row)
