"""Forgetting what the door has learnt of its members."""

from gallery.store import Store
from kiosk.admin.audit import record_change
from kiosk.core.site import Site
from kiosk.log.event import Kind


def forget(site: Site, name: str | None) -> int:
    """Erase one person's learnt shots, or with None everyone's. Returns how many there were."""
    with Store(site.gallery_path) as store:
        counts = store.forget_learnt(None if name is None else store.require(name).id)
    if counts:
        record_change(site, Kind.SHOTS_CHANGED, *counts, detail="learnt shots forgotten")
    return sum(counts.values())
