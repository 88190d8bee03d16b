"""Shows a guided enrolment in the terminal: a mirror with hints, or just the hints."""

import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
import numpy as np

from kiosk.enrolment.blocks import can_draw, draw, own_screen, terminal_size
from kiosk.enrolment.poses import Pose
from kiosk.enrolment.progress import Preview, Progress

_HOME, _CLEAR_LINE, _CLEAR_REST = "\x1b[H", "\x1b[K", "\x1b[J"
_TEXT_ROWS = 3
_MAX_COLUMNS = 120  # more would swamp a slow SSH link


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    if not can_draw(sys.stderr):
        yield _Hints().show
        return
    with own_screen(sys.stderr):
        yield _show_screen


def screen(progress: Progress, columns: int, rows: int) -> str:
    """One whole screen, which overwrites the last without flicker."""
    columns = max(1, min(columns - 1, _MAX_COLUMNS))
    dots = "●" * progress.poses_done + "○" * (len(Pose) - progress.poses_done)
    colour = "yellow" if progress.needs_adjusting else "green"
    hint = [*textwrap.wrap(progress.hint, columns), ""][: _TEXT_ROWS - 1]
    lines = [f"{dots}  Ctrl-C cancels"[:columns]]
    lines += [click.style(line, fg=colour, bold=True) for line in hint]
    if progress.preview and rows > _TEXT_ROWS:
        lines += _mirror(progress.preview, columns, rows - _TEXT_ROWS)
    return _HOME + f"{_CLEAR_LINE}\n".join(lines) + _CLEAR_REST


def _mirror(preview: Preview, columns: int, rows: int) -> list[str]:
    grey = np.frombuffer(preview.grey, np.uint8).reshape(-1, preview.width)
    marks = [(preview.width - x, y) for x, y in preview.landmarks]
    return draw(grey[:, ::-1], columns, rows, marks)


def _show_screen(progress: Progress) -> None:
    print(screen(progress, *terminal_size(sys.stderr)), end="", file=sys.stderr, flush=True)


class _Hints:
    def __init__(self) -> None:
        self._shown = ""

    def show(self, progress: Progress) -> None:
        if progress.hint != self._shown:
            self._shown = progress.hint
            click.echo(progress.hint, err=True)
