"""`kiosk fetch-model`"""

import click

from kiosk.core.site import Site, pass_site
from kiosk.core.text import printable


@click.command("fetch-model")
@click.option(
    "--url", help="Another address of the same file; its SHA-256 is checked all the same."
)
@pass_site
def command(site: Site, url: str | None) -> None:
    """Download the YuNet face detector (230 kB).

    It finds turned and covered faces that the built-in cascade misses. Nobody needs to enrol again.
    """
    from kiosk.faces import models as download
    from kiosk.faces.models import model_path

    path = model_path(site.state_dir)
    if download.is_intact(path):
        click.echo(printable(f"YuNet is already in {path}."))
    else:
        download.fetch(url or download.MODEL_URL, path)
        click.echo(printable(f"Saved YuNet to {path}. A running kiosk uses it once restarted."))
    if site.settings.detector_model:
        click.echo("The `detector_model` setting names the file in use; remove it to use this one.")
