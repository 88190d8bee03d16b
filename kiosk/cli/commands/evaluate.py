"""`kiosk evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kiosk.cli.options import eyes_option
from kiosk.core.errors import KioskError
from kiosk.core.site import Site, pass_site
from kiosk.core.text import json_line, printable, table

if TYPE_CHECKING:
    from kiosk.faces.photos import Eyes
    from kiosk.reports.evaluation.report import Rate

_PLOT_FORMATS = (".png", ".svg", ".pdf")


@click.command("evaluate")
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--plots",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    default="kiosk-evaluation.png",
    show_default=True,
    help="Where to draw the DET and CMC curves: PNG, SVG or PDF.",
)
@click.option(
    "--rounds",
    type=click.IntRange(1, 100),
    default=1,
    show_default=True,
    help="Repeat the visits, with other photos enrolled each time.",
)
@eyes_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each figure.")
@pass_site
def command(
    site: Site, folder: Path, plots: Path, rounds: int, eyes: "Eyes | None", as_json: bool
) -> None:
    """Measure the door on your own photos, a folder for each person.

    Six photos of each person are enrolled and a visit is three others, so nine or more each is
    best. Everyone also visits as a stranger. A face not found counts as a miss. The gallery and
    the log are not touched.
    """
    if plots.suffix.lower() not in _PLOT_FORMATS or not plots.parent.is_dir():
        raise KioskError(
            f"--plots needs a {', '.join(_PLOT_FORMATS)} file in a folder that exists."
        )
    from kiosk.faces.finding.finder import open_finder
    from kiosk.reports.evaluation.pictures import read_albums
    from kiosk.reports.evaluation.plots import save_plots
    from kiosk.reports.evaluation.report import evaluate

    evaluation = evaluate(read_albums(folder, open_finder(site), eyes), rounds)
    rates = evaluation.rates().items()
    if as_json:
        lines = [_as_json(name, rate) for name, rate in rates]
    else:
        rows = [_as_row(name, rate) for name, rate in rates]
        lines = list(table(("", "count", "rate", "95% bounds"), rows))
    click.echo("\n".join(lines))
    save_plots(evaluation, plots)
    click.echo(printable(f"DET and CMC curves: {plots}"), err=True)


def _as_json(name: str, rate: "Rate") -> str:
    low, high = rate.bounds
    counts = {"measure": name, "count": rate.count, "total": rate.total}
    return json_line(counts | {"rate": rate.share, "low": low, "high": high})


def _as_row(name: str, rate: "Rate") -> tuple[str, ...]:
    low, high = rate.bounds
    return (
        name,
        f"{rate.count:,} of {rate.total:,}",
        f"{rate.share:.1%}",
        f"{low:.1%} to {high:.1%}",
    )
