"""Remembers which hash belongs to which card, so that a repeated list is not hashed again.

A plain quick hash would let whoever copies the SD card find every number in seconds. So the marks
here are keyed, and the key is kept only under the slow hash of four of the list's own cards taken
together. Whoever has the list can open the memo. Anyone else must first guess four cards at once,
at the slow pace. There are four such locks, so that a changed card seldom costs the memo.
"""

import hashlib
import secrets
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from gallery.files import write_whole

_LOCKS = 4
_CARDS_A_LOCK = 4
_KEY_BYTES = 32

SlowHash = Callable[[str], bytes]


class _Stored(msgspec.Struct):
    nonce: bytes
    locked_keys: dict[int, bytes]
    marks: list[bytes]  # sorted, so that their order says nothing


class Memo:
    """`cards` holds one card's number for each member that the memo may know, by member ID."""

    def __init__(self, path: Path, slow_hash: SlowHash, cards: Mapping[str, str]) -> None:
        self._key, self._marks = b"", set[bytes]()
        with suppress(OSError, msgspec.DecodeError):  # without it, the cards are only hashed again
            stored = msgspec.msgpack.decode(path.read_bytes(), type=_Stored)
            marks = set(stored.marks)
            for lock, secret in _lock_secrets(cards):
                key = _xor(stored.locked_keys.get(lock, b""), slow_hash(secret), stored.nonce)
                if _mark(key, "", b"") in marks:
                    self._key, self._marks = key, marks
                    break

    def vouches(self, number: str, digest: bytes) -> bool:
        return _mark(self._key, number, digest) in self._marks

    def __len__(self) -> int:
        return max(0, len(self._marks) - 1)


def write_memo(
    path: Path, slow_hash: SlowHash, cards: Mapping[str, str], digests: Mapping[str, bytes]
) -> None:
    """`cards` is as for `Memo`, and `digests` has the hash of every card on the list."""
    key, nonce = secrets.token_bytes(_KEY_BYTES), secrets.token_bytes(_KEY_BYTES)
    locked = {lock: _xor(key, slow_hash(secret), nonce) for lock, secret in _lock_secrets(cards)}
    with suppress(OSError):
        if locked:
            marks = sorted(_mark(key, *pair) for pair in [("", b""), *digests.items()])
            write_whole(path, msgspec.msgpack.encode(_Stored(nonce, locked, marks)))
        else:
            path.unlink(missing_ok=True)


def _lock_secrets(cards: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """The same members are picked each time, and are not neighbours, whose cards may be too."""
    picks = sorted((zlib.crc32(member.encode()), number) for member, number in cards.items())
    for lock in range(_LOCKS):
        numbers = [number for pick, number in picks if pick % _LOCKS == lock][:_CARDS_A_LOCK]
        if len(numbers) == _CARDS_A_LOCK:
            yield lock, " ".join(numbers)


def _xor(key: bytes, slow_digest: bytes, nonce: bytes) -> bytes:
    pad = hashlib.blake2b(nonce, key=slow_digest, digest_size=_KEY_BYTES).digest()
    return bytes(a ^ b for a, b in zip(key, pad, strict=False))


def _mark(key: bytes, number: str, digest: bytes) -> bytes:
    return hashlib.blake2b(digest + number.encode(), key=key, digest_size=12).digest()
