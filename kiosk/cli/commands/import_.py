"""`kiosk import`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kiosk.cli.options import enrolment_options, make_request
from kiosk.core.errors import KioskError
from kiosk.core.site import Site, pass_site
from kiosk.core.text import counted, json_line, printable

if TYPE_CHECKING:
    from kiosk.admin.enrolment.importing import Imported
    from kiosk.faces.photos import Eyes


@click.command("import")
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@enrolment_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each person.")
@pass_site
def command(
    site: Site, /, folder: Path, eyes: "Eyes | None", as_json: bool, **options: Any
) -> None:
    """Enrol many people from a folder of folders.

    DIR holds a folder of photos for each person, named after them. Unusable photos are skipped,
    and anyone already enrolled is left alone unless --add or --replace is given. A refused folder
    does not stop the rest, but makes the exit status 1.
    """
    request = make_request(site, "", **options)

    from tqdm import tqdm

    from gallery.store import Store
    from kiosk.admin.enrolment.importing import Importer

    folders = _folders(folder)
    counts: Counter[str] = Counter()
    with Store(site.gallery_path) as store:
        outcomes = Importer(site, store, request, eyes).run(folders)
        for outcome in tqdm(
            outcomes, total=len(folders), unit=" people", disable=None, leave=False
        ):
            counts[outcome.status] += 1
            if as_json or outcome.reason or outcome.notes:
                with tqdm.external_write_mode():
                    click.echo(_as_json(outcome) if as_json else _as_text(outcome), err=not as_json)
    click.echo(_summary(counts), err=as_json)
    if counts["refused"]:
        click.get_current_context().exit(1)


def _folders(folder: Path) -> list[Path]:
    from kiosk.admin.enrolment.importing import person_folders
    from kiosk.faces.photos import list_photos

    folders = person_folders(folder)
    if not folders:
        raise KioskError(
            f"{folder} holds no folders. Put each person's photos in a folder named after them, "
            "or enrol one person with `kiosk enroll NAME PHOTO...`."
        )
    if loose := list_photos(folder):
        click.echo(f"Skipping {counted(len(loose), 'photo')} in nobody's folder.", err=True)
    return folders


def _as_json(outcome: "Imported") -> str:
    return json_line(
        {
            "person": outcome.name,
            "status": outcome.status,
            "shots": outcome.person.shots if outcome.person else None,
            "reason": outcome.reason,
            "notes": outcome.notes,
        }
    )


def _as_text(outcome: "Imported") -> str:
    name = printable(outcome.name)
    if outcome.reason:
        return f"{name}: refused. " + "\n".join(map(printable, outcome.reason.split("\n")))
    return "\n".join(f"{name}: {printable(note)}" for note in outcome.notes)


def _summary(counts: Counter[str]) -> str:
    parts = [f"Enrolled {counted(counts['enrolled'], 'person', 'people')}."]
    if counts["updated"]:
        parts.append(f"Updated {counts['updated']:,}.")
    if counts["unchanged"]:
        parts.append(f"Left {counts['unchanged']:,} alone as already enrolled.")
    if counts["refused"]:
        parts.append(f"Refused {counts['refused']:,}.")
    return " ".join(parts)
