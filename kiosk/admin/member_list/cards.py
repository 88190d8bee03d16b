"""Which cards a member list gives and takes back."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from gallery.store import Store
from gallery.store.names import member_key
from gallery.store.records import Person
from kiosk.admin.credentials import card_digest
from kiosk.admin.member_list.entries import Entry, Matching, listed_for
from kiosk.admin.member_list.memo import Memo, write_memo
from kiosk.admin.member_list.rows import Problems
from kiosk.admin.member_list.slow_work import OnProgress, on_every_core
from kiosk.hardware.readers.keys import card_spellings


@dataclass
class Cards:
    """What is left over once each entry has been told of its own cards."""

    taken_back: dict[Person, list[bytes]] = field(default_factory=dict)  # from people who are gone
    left_revoked: list[str] = field(default_factory=list)  # the names of their holders
    _by_member: dict[str, str] = field(default_factory=dict, repr=False)
    _digests: dict[str, bytes] | None = field(default=None, repr=False)  # if the memo lacks some

    def remember(self, store: Store) -> None:
        if self._digests is not None:
            write_memo(_memo_path(store), store.credentials.digest, self._by_member, self._digests)


def plan_cards(store: Store, matching: Matching, progress: OnProgress | None) -> Cards:
    entries = [entry for entry in matching.entries if entry.row.cards is not None]
    if not entries:
        return Cards()
    _refuse_shared(entries)
    holders = store.credentials.holders()
    digests, memo_is_current = _digests(store, entries, holders, progress)
    cards = Cards(_by_member=_first_cards(entries), _digests=None if memo_is_current else digests)
    for entry in entries:
        wanted = tuple(sorted(digests[number] for number in entry.row.cards or ()))
        before, own = entry.listed.cards, (entry.person.id if entry.person else None, "card")
        lacking = [each for each in wanted if holders.get(each) != own]
        if any(each in before for each in lacking):
            cards.left_revoked.append(entry.name)
        if wanted != before:
            entry.new_cards = tuple(each for each in lacking if each not in before)
            dropped = (each for each in before if each not in wanted)
            entry.revoked_cards = tuple(each for each in dropped if holders.get(each) == own)
            entry.listed = replace(entry.listed, cards=wanted)

    problems, gone = Problems(), {person.id: person for person in matching.gone}
    freed = {digest for entry in entries for digest in entry.revoked_cards}
    for entry in entries:
        for digest in entry.new_cards:
            if digest in freed or digest not in holders:
                continue
            holder_id, kind = holders[digest]
            if digest in listed_for(gone.get(holder_id)).cards:
                cards.taken_back.setdefault(gone[holder_id], []).append(digest)
            elif kind == "card" and (holder := store.person(holder_id)):
                problems.add(entry.row.line, f"that card belongs to {holder.name}.")
            else:
                problems.add(entry.row.line, "that card's number is already in use.")
    problems.raise_any()
    return cards


def _refuse_shared(entries: Sequence[Entry]) -> None:
    problems, first_lines = Problems(), dict[str, int]()
    for entry in entries:
        for number in entry.row.cards or ():
            if (first := first_lines.setdefault(number, entry.row.line)) != entry.row.line:
                problems.add(entry.row.line, f"that card is on line {first} too.")
    problems.raise_any()


def _digests(
    store: Store, entries: Sequence[Entry], held: Container[bytes], progress: OnProgress | None
) -> tuple[dict[str, bytes], bool]:
    """Each number's hash, and whether the memo knew exactly these."""
    known = [entry for entry in entries if entry.listed.cards]
    memo = Memo(_memo_path(store), store.credentials.digest, _first_cards(known))
    digests = {
        number: digest
        for entry in known
        for number in entry.row.cards or ()
        for digest in entry.listed.cards
        if memo.vouches(number, digest)
    }
    new = {
        number: (written, [each for each in entry.listed.cards if each not in held])
        for entry in entries
        for number, written in (entry.row.cards or {}).items()
        if number not in digests
    }

    def digest_of(number: str) -> bytes:
        written, revoked = new[number]
        # A revoked card is known only by its hash, which may be of an older spelling.
        spellings = map(store.credentials.digest, card_spellings(written) if revoked else ())
        known = next((each for each in spellings if each in revoked), None)
        return known or card_digest(store, written)

    digests.update(zip(new, on_every_core(digest_of, list(new), "cards", progress), strict=True))
    return digests, not new and len(memo) == len(digests)


def _first_cards(entries: Sequence[Entry]) -> dict[str, str]:
    return {member_key(e.row.member_id): min(e.row.cards) for e in entries if e.row.cards}


def _memo_path(store: Store) -> Path:
    return store.path.with_name("member-list.memo")
