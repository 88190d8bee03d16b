"""`kiosk identify`"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kiosk.cli.options import eyes_option
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.core.site import Site, pass_site
from kiosk.core.text import json_line, printable

if TYPE_CHECKING:
    from kiosk.faces.photos import Eyes
    from kiosk.faces.recognition.evidence import Match


@click.command("identify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@eyes_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each path.")
@pass_site
def command(site: Site, paths: tuple[str, ...], eyes: "Eyes | None", as_json: bool) -> None:
    """Say whom the door would recognise in photos, folders or videos.

    A folder or video is one visit. This is the door's own match decision, without the liveness
    check or access rules; nothing is unlocked or logged. A path that cannot be read does not stop
    the rest, but makes the exit status 1.
    """
    from gallery.store import Store
    from gallery.templates.members import Templates
    from kiosk.faces.finding.finder import open_finder
    from kiosk.faces.recognition.evidence import Match
    from kiosk.faces.recognition.recogniser import Recogniser
    from kiosk.faces.visit.identify import identify

    finder, templates = open_finder(site), Templates()
    with Store(site.gallery_path) as store:
        templates.sync(store)
        names = store.names()
    recogniser = Recogniser(templates)
    all_read = True
    for path in paths:
        try:
            match = identify(Path(path), finder, recogniser, eyes)
        except (KioskError, OSError) as error:
            click.echo(printable(str(error)), err=True)
            match, all_read = Match(None, Reason.UNREADABLE, ()), False
        click.echo((_as_json if as_json else _as_text)(path, match, names))
    if not all_read:
        click.get_current_context().exit(1)


def _as_json(path: str, match: "Match", names: Mapping[str, str]) -> str:
    candidates = [
        {"person": names.get(each.person_id), "esm": round(each.esm, 4), "ds": round(each.ds, 4)}
        for each in match.candidates
    ]
    person = names.get(match.person_id or "")
    return json_line(
        {"path": path, "person": person, "reason": match.reason, "candidates": candidates}
    )


def _as_text(path: str, match: "Match", names: Mapping[str, str]) -> str:
    outcome = f"refused, {match.reason.words}"
    if match.candidates:
        best = match.candidates[0]
        name, scores = names.get(best.person_id), f"ESM {best.esm:.2f}, DS+ {best.ds:.2f}"
        admitted = match.person_id is not None
        outcome = f"{name} ({scores})" if admitted else f"{outcome} (nearest: {name}, {scores})"
    return printable(f"{path}: {outcome}")
