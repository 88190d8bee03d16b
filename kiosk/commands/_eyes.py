"""The `--eyes` option of the commands that read photos."""

import math

import click

_MIN_DISTANCE_PX = 8


def _parse(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give four numbers in pixels, such as 72,84,152,84") from None
    if not _MIN_DISTANCE_PX <= math.hypot(x2 - x1, y2 - y1) < math.inf:
        raise click.BadParameter(f"the eyes must be at least {_MIN_DISTANCE_PX} pixels apart")
    # The photo is upright, so either eye may be named first.
    return (x1, y1, x2, y2) if x1 <= x2 else (x2, y2, x1, y1)


eyes_option = click.option(
    "--eyes",
    metavar="X1,Y1,X2,Y2",
    callback=_parse,
    help="Eye positions in the upright, full-size photo, used in place of face detection.",
)
