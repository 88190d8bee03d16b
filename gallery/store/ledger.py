"""Changes that a restore must not undo, in a file of their own that outlives a damaged gallery.

The ledger holds random IDs and rules, never a name or a secret. One JSON object a line.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from gallery.errors import GalleryUnwritable
from gallery.store.calendar import Calendar
from gallery.store.records import Terms
from gallery.store.tombstones import Tombstone


class Erased(msgspec.Struct, tag="erased"):
    person_id: str
    tombstone: Tombstone | None = None


class FaceErased(msgspec.Struct, tag="face_erased"):
    person_id: str


class TermsSet(msgspec.Struct, tag="terms"):
    person_id: str
    terms: Terms


class Revoked(msgspec.Struct, tag="revoked"):
    credential_id: str


class CalendarSet(msgspec.Struct, tag="calendar"):
    calendar: Calendar


Change = Erased | FaceErased | TermsSet | Revoked | CalendarSet


class Entry(msgspec.Struct):
    id: str
    gallery_id: str
    change: Change


def ledger_path(gallery_path: Path) -> Path:
    return gallery_path.with_suffix(".ledger")


def append(path: Path, entries: Sequence[Entry]) -> None:
    # The leading newline closes off any line that a power cut left unfinished.
    lines = b"\n" + b"\n".join(map(msgspec.json.encode, entries))
    try:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise GalleryUnwritable(f"Cannot write {path}: {error.strerror}.") from error


def read(path: Path) -> Iterator[Entry]:
    """Every whole entry, oldest first."""
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            line = re.sub(rb'"group":("(?:[^"\\]|\\.)*")', rb'"groups":[\1]', line)  # format 1
            yield msgspec.json.decode(line, type=Entry)
