"""Making an old copy of the gallery fit to take the live one's place."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gallery.errors import GalleryUnreadable
from gallery.store import ledger
from gallery.store.ledger import (
    CalendarSet,
    Change,
    Entry,
    Erased,
    Erasure,
    FaceErased,
    Gap,
    Ledger,
    Revoked,
    TermsSet,
)
from gallery.store.records import Person
from gallery.store.store import Store
from gallery.store.tombstones import Tombstones


class Present(NamedTuple):
    """What this device knows: from its gallery, or failing that from the ledger's file."""

    entries: list[Entry]
    has_gap: bool
    store: Store | None  # None if it is missing or unreadable


class Kept(NamedTuple):
    """A later change that the copy has been given."""

    name: str | None
    what: str


def read_present(gallery_path: Path, store: Store | None, copy: Store) -> Present:
    entries, whole = None, True
    if store:
        try:
            store.changes.mend()
            entries = list(store.changes.ledger().entries.values())
            store.check()
        except GalleryUnreadable:
            store = None
    if entries is None:
        content = ledger.read_file(gallery_path)
        reading = ledger.decode(content or b"")
        entries, whole = reading.trusted(), reading.whole or content is None
    # A gap that the copy has too lies before it was made.
    gaps = [e for e in entries if isinstance(e.change, Gap)]
    has_gap = not whole or any(map(copy.changes.ledger().lacks, gaps))
    return Present([entry for entry in entries if entry not in gaps], has_gap, store)


def brings_erasures(copy: Store, present: Present) -> bool:
    """Whether the copy has erased anything that this device may still hold."""
    known = Ledger(present.entries)
    entries = copy.changes.ledger().entries.values()
    return any(isinstance(entry.change, Erasure) and known.lacks(entry) for entry in entries)


def prepare_to_replace(copy: Store, present: Present) -> list[Kept]:
    before, calendar = copy.people(), copy.calendar()
    with copy.transaction():
        copy.activity.note_everyone()  # it knows nothing of who has come in since
        copy.skip_shot_ids()
        copy.changes.catch_up(present.entries)
        if present.store:
            with suppress(GalleryUnreadable):
                copy.changes.make(*_lost_in_format_1(copy, present.store))
                copy.changes.make(*_erased_under_another_id(copy, present.store))
                _copy_reasons(copy, present.store)
    after = {person.id: person for person in copy.people()}
    kept = [Kept(old.name, what) for old in before for what in _differences(old, after.get(old.id))]
    return kept + [Kept(None, "the hours and holidays")] * (copy.calendar() != calendar)


def _lost_in_format_1(copy: Store, live: Store) -> Iterator[Change]:
    """Format 1 kept only the IDs of changes in the gallery. If its file lost some, then the
    difference between the two galleries has to tell what they were."""
    lost = {row[0] for row in live.database.run("SELECT id FROM applied_changes WHERE lost")}
    applied = {row[0] for row in copy.database.run("SELECT id FROM applied_changes")}
    if lost <= applied or copy.database.gallery_id() != live.database.gallery_id():
        return
    for old in copy.people():
        if not (new := live.person(old.id)):
            yield Erased(old.id)
            continue
        yield TermsSet(old.id, new.terms)
        if old.shots and not new.shots:
            yield FaceErased(old.id)
    held = "SELECT id FROM credentials"
    yield from (Revoked(*row) for row in {*copy.database.run(held)} - {*live.database.run(held)})
    yield CalendarSet(live.calendar())


def _erased_under_another_id(copy: Store, live: Store) -> Iterator[Erased]:
    """Someone whom a restore left out, who was enrolled again, and who was then erased."""
    gallery_id, here = copy.database.gallery_id(), live.names()
    stones = [
        (entry.stamp / 1e6, stone)
        for entry in live.changes.ledger().entries.values()
        if isinstance(entry.change, Erased) and (stone := entry.change.tombstone)
        if stone.salt == gallery_id
    ]
    ever = Tombstones(stone for _, stone in stones)
    for each in copy.people():
        if each.id not in here and ever.match(each.name, each.member_id):
            later = Tombstones(stone for time, stone in stones if time > each.enrolled_at)
            if later.match(each.name, each.member_id):
                yield Erased(each.id)


def _copy_reasons(copy: Store, live: Store) -> None:
    """Being personal, they are not in the ledger."""
    reasons = {each.id: each.suspension_reason for each in live.people() if each.terms.suspended}
    suspended = [each for each in copy.people() if each.terms.suspended and each.id in reasons]
    copy.update([replace(each, suspension_reason=reasons[each.id]) for each in suspended])


def _differences(old: Person, new: Person | None) -> Iterator[str]:
    if not new:
        yield "erased"
        return
    if bool(old.terms.suspended) != bool(new.terms.suspended):
        yield "suspended" if new.terms.suspended else "resumed"
    unsuspended = (replace(p.terms, suspended=None, suspended_by_list=False) for p in (old, new))
    if len(set(unsuspended)) > 1:
        yield "access changed"
    if old.shots > new.shots:
        yield "face erased"
    elif old.learnt_shots > new.learnt_shots:
        yield "learnt shots forgotten"
    if old.pins > new.pins:
        yield "PIN revoked"
    if old.cards > new.cards:
        yield "card revoked"
