"""A database read from memory, because the disk will not take the writes that opening it needs.

Those are a migration, and the undoing of a write that was cut short.
"""

import sqlite3
import struct
from contextlib import closing
from pathlib import Path

# The rollback journal, as in section 3 of https://sqlite.org/fileformat.html
_MAGIC = bytes.fromhex("d9d505f920a163d7")
_HEADER = struct.Struct(">8sIIIII")
_NUMBER = struct.Struct(">I")


def journal_of(path: Path) -> Path:
    return Path(f"{path}-journal")


def has_unfinished_write(path: Path) -> bool:
    try:
        with journal_of(path).open("rb") as journal:
            return journal.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def load(path: Path, memory: sqlite3.Connection) -> None:
    """Fill `memory` with what was last committed to the file."""
    with closing(sqlite3.connect(path)) as source:
        if has_unfinished_write(path):
            source.deserialize(_rolled_back(path))
        source.backup(memory)


def _rolled_back(path: Path) -> bytearray:
    content, journal, at = bytearray(path.read_bytes()), journal_of(path).read_bytes(), 0
    while journal.startswith(_MAGIC, at) and len(journal) >= at + _HEADER.size:
        _, records, nonce, pages, sector_size, page_size = _HEADER.unpack_from(journal, at)
        if sector_size < _HEADER.size or not page_size:
            break
        del content[pages * page_size :]
        at += sector_size
        for _ in range(records):
            record = journal[at : (at := at + page_size + 2 * _NUMBER.size)]
            page = record[_NUMBER.size : -_NUMBER.size]
            checksum = (nonce + sum(page[page_size - 200 : 0 : -200])) % 2**32
            if len(page) < page_size or not record.endswith(_NUMBER.pack(checksum)):
                return content
            if 0 < (number := _NUMBER.unpack_from(record)[0]) <= pages:
                content[(number - 1) * page_size : number * page_size] = page
        at += -at % sector_size
    return content
