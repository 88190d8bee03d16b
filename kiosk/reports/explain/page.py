"""An explanation as one self-contained web page."""

import base64
from pathlib import Path

import cv2
import numpy as np

from gallery.templates.describing import SITE_WEIGHTS, SITES_PX
from gallery.templates.head import face_on
from gallery.templates.shot import SHOT_SIZE_PX, Shot
from kiosk.faces.recognition.match import THRESHOLDS
from kiosk.faces.recognition.recogniser import Candidate
from kiosk.reports.explain.comparison import CHANCE_VOTE, Line, unlike_parts
from kiosk.reports.explain.explanation import Explanation
from kiosk.reports.pages import page_environment

_OPENING = b"<!doctype html>\n<!-- Written by kiosk explain -->\n"

# Neighbouring strings need unlike colours; the grey of unmatched ones is not among them.
_STRING_COLOURS = (
    *("#ff6b6b", "#4dd8ff", "#ffd43b", "#c08bff", "#5ce88a", "#ff7ad0"),
    *("#ff9f43", "#7aa2ff", "#c3f24d", "#38f0d0"),
)
_VOTE_STOPS = {
    CHANCE_VOTE: (84, 132, 200),
    1.6 * CHANCE_VOTE: (32, 178, 170),
    0.55: (130, 226, 120),
    0.8: (255, 236, 110),
}


def render_page(explanation: Explanation) -> bytes:
    environment = page_environment(__name__)
    environment.filters.update(FILTERS)
    page = environment.get_template("explanation.html.j2").render(page_values(explanation))
    return _OPENING + page.encode()


def page_values(explanation: Explanation) -> dict[str, object]:
    return {
        "why": explanation,
        "blocks": _blocks(explanation.candidate),
        "unlike": unlike_parts(explanation.candidate),
        "chance": CHANCE_VOTE,
        "colours": _STRING_COLOURS,
        "esm_weight": THRESHOLDS.esm_weight,
        "shot_px": SHOT_SIZE_PX,
    }


def is_explanation(path: Path) -> bool:
    """Whether `path` is a page that `render_page` made."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


def _blocks(candidate: Candidate) -> list[list[float]]:
    """The x, y and vote of each block that counts, placed where DS+ found it in the photo."""
    rows = np.dstack([SITES_PX + candidate.displacement.offsets, candidate.votes])
    return [row.tolist() for row in rows.reshape(-1, 3)[SITE_WEIGHTS > 0]]


def _jpeg_uri(shot: Shot) -> str:
    jpeg = cv2.imencode(".jpg", face_on(shot))[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def _points(line: Line) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in line.tolist())


def _vote_colour(vote: float) -> str:
    channels = zip(*_VOTE_STOPS.values(), strict=True)
    return "#" + bytes(int(np.interp(vote, list(_VOTE_STOPS), each)) for each in channels).hex()


FILTERS = {"jpeg_uri": _jpeg_uri, "points": _points, "vote_colour": _vote_colour}
