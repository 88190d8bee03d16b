"""What both ends of the control socket agree on.

A client sends one JSON line: `command`, `operator` and `args`. The daemon answers with one JSON
line a message, then hangs up. A message with the key `error` ends the exchange as a failure.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Message = dict[str, Any]

_MAX_ADDRESS_BYTES = 100


def encode(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """A name for `path` that fits the kernel's short limit on socket addresses."""
    if len(os.fsencode(path)) <= _MAX_ADDRESS_BYTES:
        yield str(path)
        return
    folder_fd = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder_fd}/{path.name}"
    finally:
        os.close(folder_fd)
