"""Masking parts of the camera's view. A running daemon notices within a second."""

from collections.abc import Sequence

from gallery.files import write_whole
from kiosk.admin.audit import record_change
from kiosk.core import saved_json
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.core.text import counted
from kiosk.faces.visit.mask import MOST_AREAS, Area, Mask, mask_path, read_mask
from kiosk.log.event import Kind


def masked(site: Site) -> list[Area]:
    return read_mask(site.state_dir, site.warn)


def set_mask(site: Site, areas: Sequence[Area]) -> None:
    """Replaces the mask. No areas clears it."""
    if len(areas) > MOST_AREAS:
        raise KioskError(f"A mask can have {MOST_AREAS} areas at most.")
    if not all(0 <= a.left < a.right <= 1 and 0 <= a.top < a.bottom <= 1 for a in areas):
        raise KioskError(
            "An area must lie inside the view, with its left before its right "
            "and its top above its bottom."
        )
    write_whole(mask_path(site.state_dir), saved_json.pack(Mask(list(areas))))
    record_change(site, Kind.MASK_CHANGED, detail=counted(len(areas), "area"))
