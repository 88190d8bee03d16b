"""Which cards a member list gives and takes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from gallery.store import Store
from gallery.store.credentials import CredentialKind
from gallery.store.names import member_key, name_key
from gallery.store.records import Person
from kiosk.admin.member_list.entries import Entry, Matching, listed_for
from kiosk.admin.member_list.memo import Memo
from kiosk.admin.member_list.rows import Problems
from kiosk.admin.member_list.slow_work import OnProgress, on_every_core
from kiosk.hardware.readers.keys import card_spellings

# The most slow hashes that an interruption or a dry run throws away.
SAVE_EVERY = 250

Holders = Mapping[bytes, tuple[str, CredentialKind]]


@dataclass
class Cards:
    """What is left over once each entry has been told of its own cards."""

    taken_back: dict[Person, list[bytes]] = field(default_factory=dict)  # from people who are gone
    left_revoked: list[str] = field(default_factory=list)  # the names of their holders
    memo: Memo | None = None


class _Hashes(NamedTuple):
    fresh: bytes  # as the card would be given now
    known: bytes  # as the gallery has it, under an older spelling or salt, or else the same
    known_salt: bytes


def plan_cards(store: Store, matching: Matching, progress: OnProgress | None) -> Cards:
    entries = [entry for entry in matching.entries if entry.row.cards is not None]
    if not entries:
        return Cards()
    _refuse_shared(entries)
    first_cards = {member_key(e.row.member_id): min(e.row.cards) for e in entries if e.row.cards}
    memo = Memo(store.path.with_name("member-list.memo"), first_cards)
    holders, salt, cards = store.credentials.holders(), store.credentials.salt(), Cards(memo=memo)
    hashes = _hashes(store, entries, holders, memo, progress)
    for entry in entries:
        before, own = entry.listed.cards, (entry.person.id if entry.person else None, "card")
        salts = dict(
            (card.known, card.known_salt)
            if card.known in before or holders.get(card.known) == own
            else (card.fresh, salt)
            for card in (hashes[number] for number in entry.row.cards or ())
        )
        wanted = tuple(sorted(salts))
        lacking = [each for each in wanted if holders.get(each) != own]
        if any(each in before for each in lacking):
            cards.left_revoked.append(entry.name)
        if wanted != before:
            entry.new_cards = tuple(each for each in lacking if each not in before)
            dropped = (each for each in before if each not in wanted)
            entry.revoked_cards = tuple(each for each in dropped if holders.get(each) == own)
            used = tuple(sorted({*salts.values()}))
            entry.listed = replace(entry.listed, cards=wanted, salts=used)

    problems, gone = Problems(), {person.id: person for person in matching.gone}
    freed = {digest for entry in entries for digest in entry.revoked_cards}
    known = {card.fresh: card.known for card in hashes.values()}
    for entry in entries:
        for digest in (known[each] for each in entry.new_cards):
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


def _hashes(
    store: Store,
    entries: Sequence[Entry],
    holders: Holders,
    memo: Memo,
    progress: OnProgress | None,
) -> dict[str, _Hashes]:
    """By number. The gallery is not touched while they are worked out."""
    salts, any_older = store.credentials.salts(), store.credentials.any_format_1_cards()
    hashes, rest = {}, {}
    for entry in entries:
        member = f"{member_key(entry.row.member_id)} {name_key(entry.row.name)}"
        for number, written in (entry.row.cards or {}).items():
            if (digest := memo.recall(member, number, salts[0])) and digest in entry.listed.cards:
                hashes[number] = _Hashes(digest, digest, salts[0])
            else:
                rest[number] = member, written, entry.listed

    def work_out(number: str) -> _Hashes:
        member, written, listed = rest[number]
        fresh = memo.hash(member, number, salts[0])
        any_revoked = any(each not in holders for each in listed.cards)
        for spelling in card_spellings(written) if any_older or any_revoked else [number]:
            for salt in dict.fromkeys([*salts, *listed.salts]):
                digest = memo.hash(member, spelling, salt)
                kind = holders[digest][1] if digest in holders else None
                if digest in listed.cards or kind == "card" or (kind and spelling == number):
                    return _Hashes(fresh, digest, salt)
        return _Hashes(fresh, fresh, salts[0])

    results = on_every_core(work_out, list(rest), "cards", progress)
    for number, found in zip(rest, results, strict=True):
        hashes[number] = found
        if memo.unsaved >= SAVE_EVERY:
            memo.save()
    return hashes
