"""`kiosk explain`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gallery.store import Store
from kiosk.cli.options import eyes_option
from kiosk.cli.terminal import say
from kiosk.core.site import Site, pass_site

if TYPE_CHECKING:
    from kiosk.faces.photos import Eyes

# At four bytes a character, the page's name still fits the 255 bytes that file systems allow.
_LONGEST_STEM = 60


@click.command()
@click.argument("photo", type=click.Path(path_type=Path, readable=False))
@click.option("--person", metavar="NAME", help="Compare with this person, not the nearest.")
@eyes_option
@click.option(
    "--output",
    "-o",
    metavar="FILE.html",
    type=click.Path(path_type=Path, readable=False),
    help="The page to write [explain-PHOTO.html, in the current folder].",
)
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier explanation.")
@pass_site
def command(
    site: Site,
    photo: Path,
    person: str | None,
    eyes: "Eyes | None",
    output: Path | None,
    force: bool,
) -> None:
    """Show why the door would recognise or refuse a photo.

    Prints the verdict and the scores, and writes one web page that draws both Stringfaces with
    the matched strings coloured, and the DS+ votes. The page shows faces, so only you can read
    it. Nothing is unlocked or logged.
    """
    from kiosk.core.output import check_output, private_output
    from kiosk.faces.finding.finder import open_finder
    from kiosk.reports.explain.explanation import explain
    from kiosk.reports.explain.page import is_explanation, render_page
    from kiosk.reports.explain.summary import summary

    output = output or Path(f"explain-{photo.stem[:_LONGEST_STEM]}.html")
    if output.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("The explanation is a web page, so its name must end in .html.")
    check_output(output, site.state_dir, overwrite=force or is_explanation(output))
    with Store(site.gallery_path) as store:
        explanation = explain(photo, store, open_finder(site), person, eyes)
    with private_output(output) as file:
        file.write(render_page(explanation))
    for line in summary(explanation):
        say(line)
    say(f"Wrote {output}. Open it in a browser; it shows faces, so delete it afterwards.")
