"""`kiosk identify`"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kiosk.commands._eyes import eyes_option
from kiosk.errors import KioskError
from kiosk.reasons import Reason
from kiosk.site import Site, pass_site
from kiosk.text import json_line, printable

if TYPE_CHECKING:
    from kiosk.photos import Eyes
    from kiosk.recognition.evidence import Verdict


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
    from gallery.templates import Templates
    from kiosk.recognition.evidence import Verdict
    from kiosk.recognition.recogniser import Recogniser
    from kiosk.vision.finder import open_finder
    from kiosk.visit.identify import identify

    finder, templates = open_finder(site), Templates()
    with Store(site.gallery_path) as store:
        templates.sync(store)
        names = store.names()
    recogniser = Recogniser(templates)
    all_read = True
    for path in paths:
        try:
            verdict = identify(Path(path), finder, recogniser, eyes)
        except (KioskError, OSError) as error:
            click.echo(printable(str(error)), err=True)
            verdict, all_read = Verdict(None, Reason.UNREADABLE, ()), False
        click.echo((_as_json if as_json else _as_text)(path, verdict, names))
    if not all_read:
        click.get_current_context().exit(1)


def _as_json(path: str, verdict: "Verdict", names: Mapping[str, str]) -> str:
    candidates = [
        {"person": names.get(each.person_id), "esm": round(each.esm, 4), "ds": round(each.ds, 4)}
        for each in verdict.candidates
    ]
    person = names.get(verdict.person_id or "")
    return json_line(
        {"path": path, "person": person, "reason": verdict.reason, "candidates": candidates}
    )


def _as_text(path: str, verdict: "Verdict", names: Mapping[str, str]) -> str:
    outcome = f"refused, {verdict.reason.words}"
    if verdict.candidates:
        best = verdict.candidates[0]
        name, scores = names.get(best.person_id), f"ESM {best.esm:.2f}, DS+ {best.ds:.2f}"
        admitted = verdict.person_id is not None
        outcome = f"{name} ({scores})" if admitted else f"{outcome} (nearest: {name}, {scores})"
    return printable(f"{path}: {outcome}")
