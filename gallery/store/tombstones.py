"""Recognising somebody who was erased by hand, without keeping their name or member ID."""

import hashlib
from collections.abc import Iterable

import msgspec

from gallery.store.names import clean_member_id, clean_name, member_key, name_key


class Tombstone(msgspec.Struct, frozen=True, array_like=True):
    """Short salted hashes. They can confirm a guess, and cannot be read."""

    salt: str
    name: str
    member_id: str | None

    @classmethod
    def of(cls, salt: str, name: str, member_id: str | None) -> "Tombstone":
        return cls(
            salt, _hash(salt, name_key(name)), member_id and _hash(salt, member_key(member_id))
        )


class Tombstones:
    def __init__(self, stones: Iterable[Tombstone]) -> None:
        self._stones = set(stones)
        self._salts = {stone.salt for stone in self._stones}
        self._names = {stone.name for stone in self._stones}
        self._member_ids = {stone.member_id for stone in self._stones}

    def match(self, name: str, member_id: str | None = None) -> bool:
        """Where both have a member ID it decides, so a namesake is not mistaken for them."""
        for salt in self._salts:
            asked = Tombstone.of(salt, clean_name(name), member_id and clean_member_id(member_id))
            if not member_id:
                if asked.name in self._names:
                    return True
            elif asked.member_id in self._member_ids or (
                Tombstone(salt, asked.name, None) in self._stones
            ):
                return True
        return False


def _hash(salt: str, text: str) -> str:
    return hashlib.blake2b(text.encode(), key=salt.encode(), digest_size=6).hexdigest()
