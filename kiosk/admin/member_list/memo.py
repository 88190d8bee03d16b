"""Remembers the slow hashes of a list's cards, for a repeat or a retry.

A plain cache would let whoever copies the SD card find every number in seconds. So the memo is
keyed, and the key is kept only under the slow hash of four of the list's own cards taken together.
Whoever has the list can open it. Anyone else must first guess four cards at once, at the slow pace.
There are four such locks, so that a changed card seldom costs the memo.

Each hash is also sealed with its row's member ID, name and number, so that what is left of somebody
who has been erased can be read only by whoever has all three already.
"""

import hashlib
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from gallery.files import write_whole
from gallery.store.credentials import slow_hash

_LOCKS = 4
_CARDS_A_LOCK = 4
_TAG_BYTES = 12
_KEY_BYTES = 32  # as long as a slow hash


class _Stored(msgspec.Struct):
    salt: bytes
    locked_keys: dict[int, bytes]
    sealed: bytes  # hashes by their tags, sorted so that their order says nothing
    check: bytes  # of the key, and of `sealed`, where damage would make a wrong card


class Memo:
    """`cards` holds one card's number for each member, by member ID. Threads may share a memo."""

    def __init__(self, path: Path, cards: Mapping[str, str]) -> None:
        self._path, self._lock_secrets = path, dict(_lock_secrets(cards))
        self._key, self._sealed = b"", dict[bytes, bytes]()
        self._used: dict[bytes, bytes] = {}  # only these are kept
        self.unsaved = 0
        with suppress(OSError, msgspec.DecodeError):  # without it, the cards are only hashed again
            stored = msgspec.msgpack.decode(path.read_bytes(), type=_Stored)
            for lock, secret in self._lock_secrets.items():
                key = _xor(stored.locked_keys.get(lock, b""), slow_hash(secret, stored.salt))
                if _keyed(key, stored.sealed) == stored.check:
                    self._key, self._sealed = key, msgspec.msgpack.decode(stored.sealed)
                    break

    def recall(self, member: str, number: str, salt: bytes) -> bytes | None:
        question = _question(member, number, salt)
        tag, pad = _tag_and_pad(self._key, question)
        if tag not in self._sealed:
            return self._used.get(question)
        digest = self._used[question] = _xor(self._sealed[tag], pad)
        return digest

    def hash(self, member: str, number: str, salt: bytes) -> bytes:
        if (digest := self.recall(member, number, salt)) is None:
            digest = self._used[_question(member, number, salt)] = slow_hash(number, salt)
            self.unsaved += 1
        return digest

    def save(self) -> None:
        with suppress(OSError):
            if not self._lock_secrets:
                self._path.unlink(missing_ok=True)
            elif self.unsaved or len(self._used) != len(self._sealed):
                self.unsaved = 0
                write_whole(self._path, msgspec.msgpack.encode(self._stored()))

    def _stored(self) -> _Stored:
        key, salt, locked_keys = self._new_locks
        sealed = {}
        for question, digest in self._used.copy().items():
            tag, pad = _tag_and_pad(key, question)
            sealed[tag] = _xor(digest, pad)
        packed = msgspec.msgpack.encode(dict(sorted(sealed.items())))
        return _Stored(salt, locked_keys, packed, _keyed(key, packed))

    @cached_property
    def _new_locks(self) -> tuple[bytes, bytes, dict[int, bytes]]:
        key, salt = secrets.token_bytes(_KEY_BYTES), secrets.token_bytes(_KEY_BYTES)
        secret_of = self._lock_secrets
        return key, salt, {lock: _xor(key, slow_hash(secret_of[lock], salt)) for lock in secret_of}


def _lock_secrets(cards: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """The same members are picked each time, and are not neighbours, whose cards may be too."""
    picks = sorted((zlib.crc32(member.encode()), number) for member, number in cards.items())
    for lock in range(_LOCKS):
        numbers = [number for pick, number in picks if pick % _LOCKS == lock][:_CARDS_A_LOCK]
        if len(numbers) == _CARDS_A_LOCK:
            yield lock, " ".join(numbers)


def _question(member: str, number: str, salt: bytes) -> bytes:
    return msgspec.msgpack.encode((member, number, salt))


def _tag_and_pad(key: bytes, question: bytes) -> tuple[bytes, bytes]:
    both = _keyed(key, question)
    return both[:_TAG_BYTES], both[_TAG_BYTES:]


def _keyed(key: bytes, content: bytes) -> bytes:
    return hashlib.blake2b(content, key=key, digest_size=_TAG_BYTES + _KEY_BYTES).digest()


def _xor(one: bytes, other: bytes) -> bytes:
    return (int.from_bytes(one[:_KEY_BYTES]) ^ int.from_bytes(other)).to_bytes(_KEY_BYTES)
