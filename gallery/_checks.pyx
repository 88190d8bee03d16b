"""The functions that SQL calls. They are compiled so that no signal's handler runs inside them:
SQLite would swallow its exception, and a sound file would seem damaged."""

from zlib import crc32

from msgspec.msgpack import encode


def checksum(*values):
    """Part of the format."""
    return crc32(encode(values))


def ensure(holds):
    if not holds:
        raise ValueError
    return 1
