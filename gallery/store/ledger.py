"""The changes that a restore must not undo: the latest about each subject.

The ledger is part of the gallery, and commits with it. The same bytes are then written to a file
of their own, which outlives a damaged gallery. It holds random IDs and rules, never a name or a
secret: one JSON object a line, and then a checksum. Format 1 had no stamps and no checksum.
"""

import re
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gallery.store.calendar import Calendar
from gallery.store.records import Terms
from gallery.store.tombstones import Tombstone


class Erased(msgspec.Struct, tag="erased", omit_defaults=True):
    person_id: str
    tombstone: Tombstone | None = None


class FaceErased(msgspec.Struct, tag="face_erased"):
    person_id: str


class LearntErased(msgspec.Struct, tag="learnt_erased"):
    person_id: str | None  # None is everyone


class TermsSet(msgspec.Struct, tag="terms"):
    person_id: str
    terms: Terms


class Revoked(msgspec.Struct, tag="revoked"):
    credential_id: str


class CalendarSet(msgspec.Struct, tag="calendar"):
    calendar: Calendar


class Gap(msgspec.Struct, tag="gap"):
    """Earlier changes were lost, with both the gallery and the ledger's file."""


Change = Erased | FaceErased | LearntErased | TermsSet | Revoked | CalendarSet | Gap
Erasure = Erased | FaceErased | LearntErased
Subject = tuple[type, str | None]


class Entry(msgspec.Struct, omit_defaults=True):
    id: str
    gallery_id: str
    change: Change
    stamp: int = 0  # the greater is the later

    @property
    def subject(self) -> Subject:
        match change := self.change:
            case Revoked():
                return Revoked, change.credential_id
            case CalendarSet() | Gap():
                return type(change), self.gallery_id
            case _:
                return type(change), change.person_id


class Ledger:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = {entry.subject: entry for entry in entries}

    def lacks(self, entry: Entry) -> bool:
        held = self.entries.get(entry.subject)
        return held is None or held.stamp < entry.stamp

    def add(self, entries: Iterable[Entry]) -> None:
        """One with no stamp is the latest, whatever the clock says."""
        now = time.time_ns() // 1000
        for entry in entries:
            held = self.entries.get(subject := entry.subject)
            stamp = entry.stamp or max(now, held.stamp + 1 if held else 0)
            self.entries[subject] = replace(entry, stamp=stamp)
            if isinstance(entry.change, Erased):  # a group may be named after its only member
                self.entries.pop((TermsSet, entry.change.person_id), None)

    def encode(self) -> bytes:
        entries = sorted(self.entries.values(), key=lambda entry: entry.stamp)
        lines = _encode_lines(entries)
        return lines + _CHECKSUM + b"%d}" % zlib.crc32(lines)


class Reading(NamedTuple):
    stamped: list[Entry]
    # Written before their commit, which may never have come. They are stamped here, in order.
    format_1: list[Entry]
    whole: bool

    def trusted(self) -> list[Entry]:
        """Of a damaged ledger, only what can let nobody in."""
        return [each for each in self.stamped + self.format_1 if self.whole or _shuts_out(each)]


_CHECKSUM = b'{"checksum":'
_FORMAT_1_GROUP = re.compile(rb'"group":("(?:[^"\\]|\\.)*")')
_encode_lines = msgspec.json.Encoder().encode_lines
_decoder = msgspec.json.Decoder(Entry)


def ledger_path(gallery_path: Path) -> Path:
    return gallery_path.with_suffix(".ledger")


def read_file(gallery_path: Path) -> bytes | None:
    """None if there is no file. One that cannot be read is as good as empty."""
    try:
        return ledger_path(gallery_path).read_bytes()
    except FileNotFoundError:
        return None
    except OSError:
        return b""


def decode(content: bytes) -> Reading:
    lines, _, rest = content.partition(_CHECKSUM)
    checksum, _, later = rest.partition(b"}")
    # After a rollback, the release of format 1 adds its own lines at the end.
    stamped, whole = _all_of(lines) if checksum == b"%d" % zlib.crc32(lines) else None, True
    if stamped is None:
        stamped, later, whole = [], content, bool(content.strip()) and b'"stamp"' not in content
    format_1: list[Entry] = []
    newest = max((entry.stamp for entry in stamped), default=0) if later else 0
    for stamp, line in enumerate(filter(None, later.splitlines()), newest + 1):
        try:
            entry = _decoder.decode(_FORMAT_1_GROUP.sub(rb'"groups":[\1]', line))
        except ValueError:
            whole = False
        else:
            (stamped if entry.stamp else format_1).append(
                replace(entry, stamp=entry.stamp or stamp)
            )
    return Reading(stamped, format_1, whole)


def _all_of(lines: bytes) -> list[Entry] | None:
    try:
        return _decoder.decode_lines(lines)
    except ValueError:  # a later release's
        return None


def _shuts_out(entry: Entry) -> bool:
    change = entry.change
    return (
        bool(change.terms.suspended)
        if isinstance(change, TermsSet)
        else (not isinstance(change, CalendarSet))
    )
