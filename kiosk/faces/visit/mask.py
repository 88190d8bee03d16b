"""The parts of the view in which faces are ignored, such as a portrait or a pavement."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta

if TYPE_CHECKING:
    from kiosk.faces.finding.face import Face

MOST_AREAS = 16

Share = Annotated[float, Meta(ge=0, le=1)]


class Area(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """A rectangle, in shares of the upright frame's width and height."""

    left: Share
    top: Share
    right: Share
    bottom: Share

    def hides(self, face: "Face", shape: tuple[int, ...]) -> bool:
        """Only a face wholly inside, so that a larger one in front of a portrait is still seen."""
        shares = face.landmarks / (shape[1], shape[0])
        inside = (shares >= (self.left, self.top)) & (shares <= (self.right, self.bottom))
        return bool(inside.all())


def mask_path(state_dir: Path) -> Path:
    return state_dir / "mask.json"


def read_mask(state_dir: Path) -> list[Area]:
    """A damaged file masks nothing: every face still has to pass every check."""
    try:
        return msgspec.json.decode(mask_path(state_dir).read_bytes(), type=list[Area])
    except (OSError, ValueError):
        return []
