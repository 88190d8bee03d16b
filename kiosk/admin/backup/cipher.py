"""Backup files: libsodium's secretstream, under a key made from the passphrase by Argon2id.

Format 1 is the line `stringface-kiosk backup 1`, a salt, the stream's header, and the data in
sealed chunks. The last chunk is marked, so a file that was cut short is never taken for whole.
"""

import io
import unicodedata
from collections.abc import Iterator
from typing import Any, BinaryIO

from nacl import bindings as sodium
from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id
from nacl.utils import random

from kiosk.core.errors import KioskError

_NAME = b"stringface-kiosk backup "
_FIRST_LINE = _NAME + b"1\n"
_CHUNK_BYTES = 1 << 16
_PASSES = 3
_MEMORY_BYTES = 128 << 20  # leaves room for the daemon on a Pi with 512 MB

_HEADER_BYTES = sodium.crypto_secretstream_xchacha20poly1305_HEADERBYTES
_SEAL_BYTES = sodium.crypto_secretstream_xchacha20poly1305_ABYTES
_MORE = sodium.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE
_FINAL = sodium.crypto_secretstream_xchacha20poly1305_TAG_FINAL


class Encrypter(io.RawIOBase):
    """Encrypts what is written to it. The result is whole only after `finish`."""

    def __init__(self, out: BinaryIO, passphrase: str) -> None:
        self._out = out
        self._held = bytearray()
        self._state = sodium.crypto_secretstream_xchacha20poly1305_state()
        salt = random(argon2id.SALTBYTES)
        key = _key(passphrase, salt)
        header = sodium.crypto_secretstream_xchacha20poly1305_init_push(self._state, key)
        out.write(_FIRST_LINE + salt + header)

    def write(self, data: Any) -> int:
        self._held += data
        while len(self._held) >= _CHUNK_BYTES:
            self._seal(_MORE)
        return len(data)

    def finish(self) -> None:
        self._seal(_FINAL)

    def _seal(self, tag: int) -> None:
        chunk = bytes(self._held[:_CHUNK_BYTES])
        del self._held[:_CHUNK_BYTES]
        self._out.write(
            sodium.crypto_secretstream_xchacha20poly1305_push(self._state, chunk, tag=tag)
        )


class Decrypter(io.RawIOBase):
    """Reads the plain data. Read to the end to know that none of it is missing."""

    def __init__(self, source: BinaryIO, passphrase: str) -> None:
        self._chunks = _opened_chunks(source, passphrase)
        self._held = memoryview(b"")

    def readinto(self, buffer: Any) -> int:
        self._held = self._held or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._held))
        buffer[:count] = self._held[:count]
        self._held = self._held[count:]
        return count


def check_first_line(source: BinaryIO) -> None:
    line = source.readline(len(_FIRST_LINE))
    if not line.startswith(_NAME):
        raise KioskError("That file is not a backup made by `kiosk backup`.")
    if line != _FIRST_LINE:
        raise KioskError("That backup was made by a later release. Install it, then restore.")


def _opened_chunks(source: BinaryIO, passphrase: str) -> Iterator[bytes]:
    check_first_line(source)
    salt, header = source.read(argon2id.SALTBYTES), source.read(_HEADER_BYTES)
    state = sodium.crypto_secretstream_xchacha20poly1305_state()
    damaged = problem = "The backup is damaged or cut short."
    try:
        key = _key(passphrase, salt)
        sodium.crypto_secretstream_xchacha20poly1305_init_pull(state, header, key)
        problem, tag = "The passphrase is wrong, or the backup is damaged.", _MORE
        while tag != _FINAL:
            sealed = source.read(_CHUNK_BYTES + _SEAL_BYTES)
            chunk, tag = sodium.crypto_secretstream_xchacha20poly1305_pull(state, sealed)
            problem = damaged
            yield chunk
    except CryptoError:
        raise KioskError(f"{problem} Nothing has been changed.") from None


def _key(passphrase: str, salt: bytes) -> bytes:
    secret = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    size = sodium.crypto_secretstream_xchacha20poly1305_KEYBYTES
    return argon2id.kdf(size, secret, salt, opslimit=_PASSES, memlimit=_MEMORY_BYTES)
