"""Draws grey pictures in a terminal, two pixels to a character."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TextIO

import cv2
import numpy as np

from kiosk.vision.geometry import Image

# The 256-colour palette, which tmux and nearly every terminal have, ends in 24 greys.
_FIRST_GREY, _GREYS = 232, 24
_GREEN = 46
_UPPER_HALF = "▀"


def can_draw(stream: TextIO) -> bool:
    plain = os.environ.get("TERM", "dumb") == "dumb" or os.environ.get("NO_COLOR")
    return stream.isatty() and stream.encoding.lower() == "utf-8" and not plain


@contextmanager
def own_screen(stream: TextIO) -> Iterator[None]:
    """The alternate screen, without a cursor. It keeps faces out of the scrollback."""
    print("\x1b[?1049h\x1b[?25l", end="", file=stream, flush=True)
    try:
        yield
    finally:
        print("\x1b[0m\x1b[?25h\x1b[?1049l", end="", file=stream, flush=True)


def terminal_size(stream: TextIO) -> tuple[int, int]:
    """Columns and rows. A serial console reports none."""
    columns, rows = os.get_terminal_size(stream.fileno())
    return columns or 80, rows or 24


def draw(
    grey: Image, columns: int, rows: int, marks: Iterable[tuple[float, float]] = ()
) -> list[str]:
    """The picture's lines, as large as fits, with a green dot at each (x, y) mark."""
    scale = min(columns / grey.shape[1], 2 * rows / grey.shape[0])
    width, height = max(1, int(grey.shape[1] * scale)), 2 * max(1, int(grey.shape[0] * scale / 2))
    small = np.asarray(cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA), int)
    colours = _FIRST_GREY + small * _GREYS // 256
    for x, y in marks:
        if 0 <= x < grey.shape[1] and 0 <= y < grey.shape[0]:
            colours[int(y * height / grey.shape[0]), int(x * width / grey.shape[1])] = _GREEN
    return [_line(upper, lower) for upper, lower in colours.reshape(-1, 2, width).tolist()]


def _line(upper: list[int], lower: list[int]) -> str:
    pairs = groupby(zip(upper, lower, strict=True))
    runs = (
        f"\x1b[38;5;{top};48;5;{bottom}m{_UPPER_HALF * len(list(run))}"
        for (top, bottom), run in pairs
    )
    return "".join(runs) + "\x1b[0m"
