"""The small JSON files of the state folder, each with a checksum as its last key."""

import zlib
from typing import TypeVar

import msgspec

T = TypeVar("T", bound=msgspec.Struct)

_KEY = b',"checksum":'


def pack(value: msgspec.Struct) -> bytes:
    body = msgspec.json.encode(value).removesuffix(b"}")
    return body + _KEY + b"%d}" % zlib.crc32(body)


def unpack(content: bytes, shape: type[T]) -> T:
    """Raises ValueError if it is damaged. The files of format 1 have no checksum."""
    body, found, rest = content.rpartition(_KEY)
    if found and rest != b"%d}" % zlib.crc32(body):
        raise ValueError("its checksum does not match")
    return msgspec.json.decode(content, type=shape)
