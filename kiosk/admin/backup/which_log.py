"""Whether a restore keeps the device's log, or brings the backup's."""

from enum import Enum, auto
from pathlib import Path

from kiosk.core.reasons import Reason
from kiosk.log.event import Kind
from kiosk.log.event_log import EventLog, LogError


class LogChoice(Enum):
    CARRIES_ON = auto()  # the device's, which holds the backup's events and later ones
    OWN = auto()  # the device's, which has a history of its own
    BACKUPS = auto()


def choose_log(incoming: Path, present: Path, same_gallery: bool, *, is_undo: bool) -> LogChoice:
    if not incoming.exists():
        return LogChoice.OWN
    try:
        with EventLog(incoming) as theirs:
            theirs.check()
            return _compare(theirs, present, same_gallery, is_undo)
    except LogError:
        return LogChoice.OWN


def _compare(theirs: EventLog, present: Path, same_gallery: bool, is_undo: bool) -> LogChoice:
    if not present.exists():
        return LogChoice.BACKUPS
    last_id = theirs.newest_id()
    try:
        with EventLog(present) as own:
            own.check_events()
            last_hash = _hash_of(own, last_id)
            dropped_since = same_gallery and last_hash is None and own.newest_id() >= last_id
            if dropped_since or (last_hash and last_hash == _hash_of(theirs, last_id)):
                return LogChoice.CARRIES_ON
            about_people = own.run(
                "SELECT id, hash FROM events WHERE +person_id NOTNULL ORDER BY id DESC LIMIT 1"
            )
            restored_before = own.run("SELECT 1 FROM events WHERE kind = ? LIMIT 1", Kind.RESTORED)
    except LogError as error:
        return LogChoice.BACKUPS if error.reason is Reason.LOG_DAMAGED else LogChoice.OWN
    has_history = any(_hash_of(theirs, event_id) != known for event_id, known in about_people)
    started_anew = same_gallery and not restored_before
    return LogChoice.OWN if has_history and not (started_anew or is_undo) else LogChoice.BACKUPS


def _hash_of(log: EventLog, event_id: int) -> object:
    return log.value("SELECT hash FROM events WHERE id = ?", event_id)
