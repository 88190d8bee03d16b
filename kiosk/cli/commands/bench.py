"""`kiosk bench`"""

import click

from kiosk.core.site import Site, pass_site
from kiosk.core.text import counted, json_line, table

_FACES = 24


@click.command("bench")
@click.option(
    "--people",
    type=click.IntRange(1, 20_000),
    default=1000,
    show_default=True,
    help="How many people to pretend are enrolled, with six shots each.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each stage.")
@pass_site
def command(site: Site, people: int, as_json: bool) -> None:
    """Time each stage of recognition on one core of this device.

    It uses drawn faces, and neither the camera nor the gallery.
    """
    import cv2

    from gallery.templates.describing import describe
    from kiosk.cli.bench import crowd, drawn_heads, time_stages
    from kiosk.faces.finding.align import cut_shot
    from kiosk.faces.finding.finder import open_finder
    from kiosk.faces.recognition.recogniser import Recogniser

    cv2.setNumThreads(1)
    finder, stills = open_finder(site), drawn_heads(2 * _FACES)
    packed = [describe(cut_shot(*still)).to_bytes() for still in stills[:_FACES]]
    visits = [[still] * 3 for still in stills[_FACES:]]
    times = time_stages(finder, Recogniser(crowd(packed, people)), visits)
    if as_json:
        lines = [json_line({"stage": name, "ms": round(ms, 3)}) for name, ms in times.items()]
    else:
        heading = f"640×480, {counted(people, 'person', 'people')} enrolled"
        lines = list(table((heading, "    ms"), [(n, f"{ms:6.2f}") for n, ms in times.items()]))
    click.echo("\n".join(lines))
